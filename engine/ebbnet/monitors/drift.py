"""How far each table has moved between two versions of a network."""

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.errors import InvalidNetwork
from ebbnet.model.network import Network
from ebbnet.model.structure import Structure


def row_distances(before: Network, after: Network) -> Floats:
    """The Hellinger distance that each row has moved, from 0 to 1."""
    old, new = before.structure, after.structure
    if old is not new and _outline(old) != _outline(new):
        raise InvalidNetwork(
            f"{before.name} and {after.name} differ in their variables, states or arcs; "
            "compare two versions of one network"
        )
    gaps = np.sqrt(before.probabilities) - np.sqrt(after.probabilities)
    return np.sqrt(after.structure.row_sums(gaps * gaps) / 2)


def drift(before: Network, after: Network) -> dict[str, float]:
    """Each table's mean row distance. Rows count by their sample size in `after`, if it has any."""
    starts = after.structure.row_starts[:-1]
    weights = np.where(after.experience > 0, after.experience, 1.0)
    moved = np.add.reduceat(weights * row_distances(before, after), starts)
    means = moved / np.add.reduceat(weights, starts)
    return dict(zip(after.variables, means.tolist(), strict=True))


def _outline(structure: Structure) -> list[object]:
    return [(node.name, node.states, node.parents) for node in structure.nodes]
