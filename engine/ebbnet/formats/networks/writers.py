"""Networks as lines of text. `repr` gives the shortest digits that read back to the same bits."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ebbnet.formats.networks.extras import PROPERTY, Extras
from ebbnet.formats.networks.net import ENDLESS
from ebbnet.formats.networks.spelling import Spelled, identifier, net_state, spell
from ebbnet.model.network import Network


def net(network: Network) -> Iterator[str]:
    name = identifier(network.name)
    yield from ("net", "{", f'    name = "{name}";')
    yield from _net_extras(Extras({name: network.name}))
    yield "}"
    nodes = spell(network, net_state).values()
    for spelled, (x, y) in zip(nodes, _positions(network), strict=True):
        yield from ("", f"node {spelled.name}", "{", f"    position = ({x} {-y});")
        yield from _net_states(spelled)
        yield from _net_extras(spelled.extras)
        yield "}"
    for spelled in nodes:
        yield from _net_potential(spelled)


def _net_extras(extras: Extras) -> Iterator[str]:
    if text := str(extras):
        yield f'    {PROPERTY} = "{text}";'


def _net_states(spelled: Spelled) -> Iterator[str]:
    edges, values = spelled.node.edges, spelled.node.values
    yield "    states = ({});".format(" ".join(f'"{state}"' for state in spelled.states))
    if edges and values:
        spelled.extras.values = values
    if scale := edges or values:
        yield f"    subtype = {'interval' if edges else 'number'};"
        yield f"    state_values = ({_join(np.clip(scale, -ENDLESS, ENDLESS).tolist())});"


def _net_potential(spelled: Spelled) -> Iterator[str]:
    given = f" | {' '.join(spelled.parents)}" if spelled.parents else ""
    # pgmpy takes "node " for a declaration wherever it stands, as in "lymph_node size".
    yield from ("", f"potential ({spelled.name}{given})".replace("node ", "node\n    "), "{")
    yield f"    data = {_nested(spelled.node.table)};"
    if spelled.node.experience is not None:
        yield f"    experience = {_nested(np.nan_to_num(spelled.node.experience, nan=-1))};"
    yield "}"


def _nested(numbers: ArrayLike | None) -> str:
    """A pair of brackets for each axis, and a line for each row."""
    array = np.asarray(numbers)
    if array.ndim == 0:
        return repr(float(array))
    parts = [f"({_join(row)})" for row in array.reshape(-1, array.shape[-1]).tolist()]
    for size in reversed(array.shape[:-1]):
        groups = (parts[start : start + size] for start in range(0, len(parts), size))
        parts = ["({})".format("\n        ".join(group)) for group in groups]
    return parts[0]


def _join(numbers: Iterable[float], separator: str = " ") -> str:
    return separator.join(map(repr, numbers))


def _positions(network: Network) -> list[tuple[int, int]]:
    """Places in an editor's window, each variable below its parents."""
    structure = network.structure
    depths = [0] * len(structure)
    for variable in structure.order:
        depths[variable] = max((depths[p] + 1 for p in structure.parents[variable]), default=0)
    filled: Counter[int] = Counter()
    positions = []
    for depth in depths:
        positions.append((40 + 140 * filled[depth], 40 + 100 * depth))
        filled[depth] += 1
    return positions
