"""Discrete Bayesian networks that adapt to a stream of cases and answer queries on time."""

from importlib import import_module
from typing import TYPE_CHECKING

from ebbnet import examples
from ebbnet.adaptation.intervals import intervals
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
from ebbnet.formats.peers import from_pgmpy, from_pyagrum, to_pgmpy, to_pyagrum
from ebbnet.model.answer import Answer
from ebbnet.model.cases import Cases
from ebbnet.model.levels import with_levels
from ebbnet.model.network import Network, Snapshot
from ebbnet.model.node import Node
from ebbnet.model.wording import reword
from ebbnet.monitors.alarms import Alarm
from ebbnet.monitors.drift import drift

if TYPE_CHECKING:
    from ebbnet.adaptation.keyed import KeyedLearner
    from ebbnet.adaptation.learner import Learner
    from ebbnet.monitors.scores import Scores
    from ebbnet.queries.warming import warm_up

# These need numba, which is slow to import, so they are imported when first used.
_COMPILED = {
    "KeyedLearner": "ebbnet.adaptation.keyed",
    "Learner": "ebbnet.adaptation.learner",
    "Scores": "ebbnet.monitors.scores",
    "warm_up": "ebbnet.queries.warming",
}

__all__ = [
    "Alarm",
    "Answer",
    "Cases",
    "EbbnetError",
    "ImpossibleEvidence",
    "InvalidCase",
    "InvalidNetwork",
    "InvalidSetting",
    "KeyedLearner",
    "Learner",
    "Network",
    "Node",
    "Scores",
    "Snapshot",
    "TooLarge",
    "UnknownState",
    "UnknownVariable",
    "drift",
    "examples",
    "from_pgmpy",
    "from_pyagrum",
    "intervals",
    "load",
    "reword",
    "save",
    "to_pgmpy",
    "to_pyagrum",
    "warm_up",
    "with_levels",
]

if not TYPE_CHECKING:

    def __dir__():
        return [*__all__, "__version__"]

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version("ebbnet")
        if name not in _COMPILED:
            raise AttributeError(f"module 'ebbnet' has no attribute {name!r}")
        return getattr(import_module(_COMPILED[name]), name)
