"""Spelling names so that other tools can read them. `Extras` keeps the true ones."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ebbnet.formats.networks.extras import Extras
from ebbnet.model.network import Network
from ebbnet.model.node import Node

# Words that pyAgrum's NET or BIF grammar does not take as names.
KEYWORDS = frozenset(
    ("net", "node", "potential", "data", "experience", "network", "variable", "probability"),
) | {"property", "type", "discrete", "table", "default"}
SIGNS = {"<=": "le_", ">=": "ge_", "<": "lt_", ">": "gt_", "+": "_plus", "..": "_to_"}


class Spelled(NamedTuple):
    """A node, and how a file spells it."""

    node: Node
    name: str
    states: list[str]
    parents: list[str]
    extras: Extras


def identifier(name: str) -> str:
    """Letters, digits and underscores, starting with a letter."""
    for sign, word in SIGNS.items():
        name = name.replace(sign, word)
    name = re.sub(r"\W+", "_", _ascii(name))
    if not name[:1].isalpha():
        return f"x{name}"
    return f"{name}_" if name in KEYWORDS else name


def bif_state(name: str) -> str:
    return name if re.fullmatch("0|[1-9][0-9]{0,8}", name) else identifier(name)


def net_state(name: str) -> str:
    """Any text would do for HUGIN, but pgmpy takes no spaces, commas or round brackets."""
    return re.sub(r'[^!-~]+|[(),"\\]|/(?=[/*])', "_", _ascii(name)) or "_"


def spell(network: Network, spell_state: Callable[[str], str]) -> dict[str, Spelled]:
    """Every node, by its true name."""
    # pgmpy confuses variables whose names differ only in case.
    written = _distinct(network.variables, identifier, str.lower)
    names = dict(zip(network.variables, written, strict=True))
    spelled = {}
    for node in map(network.node, network.variables):
        name, states = names[node.name], _distinct(node.states, spell_state, str)
        extras = Extras({name: node.name}, dict(zip(states, node.states, strict=True)))
        spelled[node.name] = Spelled(node, name, states, [names[p] for p in node.parents], extras)
    return spelled


def _ascii(name: str) -> str:
    return unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()


def _distinct(
    names: Sequence[str], respell: Callable[[str], str], key: Callable[[str], str]
) -> list[str]:
    """A spelling for each name, no two with the same `key`. Names that need no change go first."""
    spellings = list(map(respell, names))
    taken = set()
    for at in sorted(range(len(names)), key=lambda at: spellings[at] != names[at]):
        while key(spellings[at]) in taken:
            spellings[at] += f"_{at}"
        taken.add(key(spellings[at]))
    return spellings
