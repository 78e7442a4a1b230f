"""Teaching a network the words and numbers that a stream really uses."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import msgspec

from ebbnet.errors import InvalidSetting
from ebbnet.model.names import Names, fold, listing, quote
from ebbnet.model.network import Network
from ebbnet.model.node import Node
from ebbnet.model.vocabulary import MISSING_WORDS, Vocabulary


class Wording(msgspec.Struct, forbid_unknown_fields=True):
    """How cases speak of one variable."""

    aliases: list[str] | str = []
    state_aliases: dict[str, list[str | int] | str | int] = {}
    edges: list[float] | None = None


def reword(
    network: Network,
    *,
    missing: Iterable[str] = MISSING_WORDS,
    variables: Mapping[str, Mapping[str, Any]] | None = None,
) -> Network:
    """The same network, understanding more.

    For each of `variables`: `aliases` are other names for it, `state_aliases` lists other names
    for its states, and `edges` are the numbers at which one state ends and the next begins.

    >>> from ebbnet import Network, Node
    >>> pulse = Network([Node("HR", ["low", "normal", "high"])])
    >>> pulse = reword(pulse, variables={"HR": {"aliases": ["bpm"], "edges": [60, 100]}})
    >>> pulse.vocabulary.encode([{"bpm": 112}], print).codes.tolist()
    [[2]]
    """
    nodes = list(map(network.node, network.variables))
    aliases, state_aliases = {}, {}
    for name, given in (variables or {}).items():
        variable, wording = network.structure.index(name), _wording(name, given)
        node = nodes[variable]
        aliases[variable] = wording.aliases
        by_state = {_state(node, state): words for state, words in wording.state_aliases.items()}
        state_aliases[variable] = _numbered(by_state, node.states)
        if wording.edges is not None:
            nodes[variable] = replace(node, edges=_edges(node, wording.edges))
    reworded = Network(nodes, network.name)
    reworded.vocabulary = Vocabulary(
        reworded.structure, missing, _numbered(aliases, network.variables), state_aliases
    )
    return reworded


def split_wording(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Settings without the keys of `variables` that are for `reword`, and those keys."""
    variables, ours = settings.get("variables"), Wording.__struct_fields__
    if not isinstance(variables, dict) or not all(isinstance(v, dict) for v in variables.values()):
        return dict(settings), {}

    def keys(wording: bool) -> dict[str, Any]:
        return {
            name: chosen
            for name, table in variables.items()
            if (chosen := {key: table[key] for key in table if (key in ours) == wording})
        }

    return {**settings, "variables": keys(wording=False)}, keys(wording=True)


def _wording(name: str, given: Mapping[str, Any]) -> Wording:
    try:
        plain = msgspec.to_builtins(given, enc_hook=lambda array: array.tolist())
        return msgspec.convert(plain, Wording)
    except (msgspec.ValidationError, AttributeError) as error:
        keys = ", ".join(Wording.__struct_fields__)
        raise InvalidSetting(f"{name}: {error}; the wording of a variable has {keys}") from None


def _state(node: Node, name: str) -> int:
    state = Names(node.states).find(name)
    if state is None:
        raise InvalidSetting(
            f"{node.name} has no state {quote(name)} to give aliases; it has {listing(node.states)}"
        )
    return state


def _numbered(aliases: Mapping[int, Any], names: Sequence[str]) -> list[tuple[str, int]]:
    """Each alias with the position that it stands for, if none could stand for another."""
    owners = {fold(name): at for at, name in enumerate(names)}
    numbered = []
    for at, given in aliases.items():
        for alias in map(str, given if isinstance(given, list) else [given]):
            if (other := owners.setdefault(fold(alias), at)) != at:
                raise InvalidSetting(
                    f"{quote(alias)} would name both {names[other]} and {names[at]}; drop one alias"
                )
            numbered.append((alias, at))
    return numbered


def _edges(node: Node, given: list[float]) -> list[float]:
    count = len(node.states)
    edges = [-math.inf, *given, math.inf] if len(given) == count - 1 else given
    if len(edges) != count + 1 or not all(low <= high for low, high in pairwise(edges)):
        raise InvalidSetting(
            f"{node.name} has the states {listing(node.states)}, so its edges are {count - 1} "
            f"rising numbers to part them, or {count + 1} to bound them too"
        )
    return edges
