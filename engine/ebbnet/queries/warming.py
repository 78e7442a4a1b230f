"""Getting compilation out of the way before any deadline runs."""

import numpy as np

from ebbnet.adaptation.learner import Learner
from ebbnet.model.cases import MISSING
from ebbnet.model.network import Network


def warm_up(network: Network) -> None:
    """Compiles or loads every kernel and plans for `network`, so that no later call has to."""
    Learner(network).learn(np.full((1, len(network.variables)), MISSING))
    network.query([network.variables[network.structure.order[0]]], deadline_ms=10)
