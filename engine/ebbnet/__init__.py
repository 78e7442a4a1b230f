"""Discrete Bayesian networks that adapt to a stream of cases and answer queries on time."""

from ebbnet.errors import (
    EbbnetError,
    ImpossibleEvidence,
    InvalidCase,
    InvalidNetwork,
    InvalidSetting,
    TooLarge,
    UnknownState,
    UnknownVariable,
)
from ebbnet.formats.networks import load, save
from ebbnet.model.cases import Cases
from ebbnet.model.network import Network, Snapshot
from ebbnet.model.node import Node

__all__ = [
    "Cases",
    "EbbnetError",
    "ImpossibleEvidence",
    "InvalidCase",
    "InvalidNetwork",
    "InvalidSetting",
    "Network",
    "Node",
    "Snapshot",
    "TooLarge",
    "UnknownState",
    "UnknownVariable",
    "load",
    "save",
]
