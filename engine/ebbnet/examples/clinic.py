"""The chest clinic of Lauritzen & Spiegelhalter (1988), also known as Asia."""

import numpy as np
from numpy.typing import ArrayLike

from ebbnet.model.network import Network
from ebbnet.model.node import Node


def chest_clinic(smoking: float = 0.5) -> Network:
    """Eight variables, each `yes` or `no`. `smoking` is the share of smokers."""
    nodes = [
        _yes_no("Asia", [], 0.01),
        _yes_no("Smoker", [], smoking),
        _yes_no("Tuberculosis", ["Asia"], [0.05, 0.01]),
        _yes_no("Cancer", ["Smoker"], [0.1, 0.01]),
        _yes_no("Bronchitis", ["Smoker"], [0.6, 0.3]),
        _yes_no("Either", ["Tuberculosis", "Cancer"], [[1, 1], [1, 0]]),
        _yes_no("Xray", ["Either"], [0.98, 0.05]),
        _yes_no("Dyspnoea", ["Either", "Bronchitis"], [[0.9, 0.7], [0.8, 0.1]]),
    ]
    return Network(nodes, name="clinic")


def _yes_no(name: str, parents: list[str], chance_of_yes: ArrayLike) -> Node:
    yes = np.asarray(chance_of_yes, dtype=np.float64)
    return Node(name, ["yes", "no"], parents, np.stack([yes, 1 - yes], axis=-1))
