"""Networks as lines of text. `repr` gives the shortest digits that read back to the same bits."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ebbnet.formats.networks.extras import PROPERTY, Extras
from ebbnet.formats.networks.net import ENDLESS
from ebbnet.formats.networks.spelling import Spelled, bif_state, identifier, net_state, spell
from ebbnet.model.layers import layers
from ebbnet.model.network import Network

# pyAgrum ends the process on a token of some 64 kB, so a longer property is written in pieces.
LONGEST_PROPERTY = 10_000
GENIE_STYLE = (
    '<interior color="e5f6f7" /><outline color="000080" />'
    '<font color="000000" name="Arial" size="8" />'
)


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


def bif(network: Network) -> Iterator[str]:
    name = identifier(network.name)
    # pgmpy starts a block at "variable" or "probability", even within the network's name.
    plain = not re.search("variable|probability", name)
    yield f"network {name if plain else 'unknown'} {{"
    yield from (*_bif_extras(Extras({name: network.name} if plain else {})), "}")
    nodes = spell(network, bif_state)
    for spelled in nodes.values():
        yield f"variable {spelled.name} {{"
        yield f"  type discrete [ {len(spelled.states)} ] {{ {', '.join(spelled.states)} }};"
        yield from (*_bif_extras(_with_numbers(spelled)), "}")
    for spelled in nodes.values():
        given = f" | {', '.join(spelled.parents)}" if spelled.parents else ""
        yield f"probability ( {spelled.name}{given} ) {{"
        keys = product(*(nodes[parent].states for parent in spelled.node.parents))
        rows = np.reshape(network.table(spelled.node.name), (-1, len(spelled.states))).tolist()
        for key, row in zip(keys, rows, strict=True):
            opening = f"({', '.join(key)})" if key else "table"
            yield f"  {opening} {_join(row, ', ')};"
        yield "}"


def xdsl(network: Network) -> Iterator[str]:
    """GeNIe needs parents before their children, so a network not in that order is put in it."""
    name, structure = identifier(network.name), network.structure
    yield from ('<?xml version="1.0" encoding="UTF-8"?>', f'<smile version="1.0" id="{name}">')
    for extras in _xdsl_extras(Extras({name: network.name})):
        yield f"  <properties>{extras.strip()}</properties>"
    nodes = list(spell(network, identifier).values())
    ordered = all(p < child for child, parents in enumerate(structure.parents) for p in parents)
    yield "  <nodes>"
    for variable in range(len(nodes)) if ordered else structure.order.tolist():
        if not ordered:
            nodes[variable].extras.place = [variable]
        yield from _xdsl_node(nodes[variable])
    yield from ("  </nodes>", "  <extensions>", f'    <genie version="1.0" name="{name}">')
    for spelled, (x, y) in zip(nodes, _positions(network), strict=True):
        yield f'      <node id="{spelled.name}"><name>{spelled.name}</name>{GENIE_STYLE}'
        yield f"        <position>{x} {y} {x + 110} {y + 40}</position></node>"
    yield from ("    </genie>", "  </extensions>", "</smile>")


def _xdsl_node(spelled: Spelled) -> Iterator[str]:
    yield f'    <cpt id="{spelled.name}">'
    yield from (f'      <state id="{state}" />' for state in spelled.states)
    if spelled.parents:
        yield f"      <parents>{' '.join(spelled.parents)}</parents>"
    entries = np.asarray(spelled.node.table).ravel().tolist()
    yield f"      <probabilities>{_join(entries)}</probabilities>"
    yield from (*_xdsl_extras(_with_numbers(spelled)), "    </cpt>")


def _with_numbers(spelled: Spelled) -> Extras:
    node = spelled.node
    experience = None if node.experience is None else np.ravel(node.experience).tolist()
    return replace(spelled.extras, edges=node.edges, values=node.values, experience=experience)


def _xdsl_extras(extras: Extras) -> Iterator[str]:
    if text := str(extras):
        yield f'      <property id="{PROPERTY}">{text}</property>'


def _bif_extras(extras: Extras) -> Iterator[str]:
    text = str(extras)
    for start in range(0, len(text), LONGEST_PROPERTY):
        yield f'  property {PROPERTY} = "{text[start : start + LONGEST_PROPERTY]}";'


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
    rows = layers(structure, range(len(structure)), widest=20)
    places = {
        v: (40 + 140 * x, 40 + 100 * y) for y, row in enumerate(rows) for x, v in enumerate(row)
    }
    return [places[variable] for variable in range(len(structure))]
