"""Coarser networks for the same question (Wellman & Liu 1994, section 4)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from ebbnet.arrays import Codes, Floats
from ebbnet.errors import EbbnetError, InvalidSetting
from ebbnet.model.cases import MISSING, Cases
from ebbnet.model.findings import as_number
from ebbnet.model.names import quote
from ebbnet.model.network import Network
from ebbnet.model.node import Node
from ebbnet.model.structure import Structure

# For a coarse variable: the fine variable that it stands for, or several whose numbers it sums.
Sources: TypeAlias = Mapping[str, str | Sequence[str]]


def with_levels(network: Network, levels: Iterable[tuple[Network, Sources]]) -> Network:
    """The same network, with coarser ones to answer from when time is short; coarsest first.

    A coarse variable stands for the fine one of its name, unless its level's mapping says
    otherwise. It reads that one's state as it would a value in a case: by name, alias or number.
    """
    layered = copy(network)
    layered.levels = tuple(
        Level(coarse, Translation(network.structure, coarse, sources)) for coarse, sources in levels
    )
    if len({level.network.name for level in layered.levels}) < len(layered.levels):
        raise InvalidSetting("two levels have the same name; give each network its own")
    return layered


class Translation:
    """Says of a coarse network's variables what a case says of the fine one's."""

    def __init__(self, fine: Structure, coarse: Network, sources: Sources) -> None:
        self._fine, self._coarse = fine, coarse
        # Fine variables that the level has unchanged, with their numbers there.
        self.shared: dict[int, int] = {}
        self._lookups: dict[int, tuple[int, Codes]] = {}
        self._sums: dict[int, list[tuple[int, Floats]]] = {}
        named = {name: name for name in coarse.variables if name in fine.names.exact}
        try:
            stated = {coarse.structure.index(name): s for name, s in {**named, **sources}.items()}
            for variable, source in stated.items():
                if isinstance(source, str):
                    self._stand_for(variable, fine.index(source))
                else:
                    self._sum(variable, [fine.index(name) for name in source])
        except EbbnetError as error:
            raise InvalidSetting(f"in the level {coarse.name}: {error}") from None

    def __call__(self, cases: Cases) -> Cases:
        """A likelihood counts as missing, except on a shared variable."""
        codes = np.full((len(cases.codes), len(self._coarse.structure)), MISSING, np.int32)
        known = np.maximum(cases.codes, MISSING)
        for variable, (source, states) in self._lookups.items():
            codes[:, variable] = states[known[:, source]]
        for source, variable in self.shared.items():
            codes[:, variable] = cases.codes[:, source]
        for variable, terms in self._sums.items():
            sums, places = np.unique(sum(n[known[:, s]] for s, n in terms), return_inverse=True)
            codes[:, variable] = np.array([self._read(variable, x) for x in sums.tolist()])[places]
        return Cases(codes, cases.likelihoods)

    def _stand_for(self, variable: int, source: int) -> None:
        node = self._fine.nodes[source]
        if (
            node.states == self._coarse.structure.nodes[variable].states
            and source not in self.shared
        ):
            self.shared[source] = variable
            return
        states = []
        for name, number in zip(node.states, _numbers(node), strict=True):
            by_number = self._read(variable, name) == MISSING and not math.isnan(number)
            states.append(self._code(variable, number if by_number else name))
        self._lookups[variable] = source, np.array([*states, MISSING], np.int32)

    def _sum(self, variable: int, sources: list[int]) -> None:
        terms = [(source, np.array(_numbers(self._fine.nodes[source]))) for source in sources]
        if not terms or not all(np.isfinite(numbers).all() for _, numbers in terms):
            raise InvalidSetting(
                f"{quote(self._coarse.variables[variable])} can only sum variables whose states "
                "are numbers, or have values or finite edges"
            )
        for end in (min, max):
            self._code(variable, float(sum(end(numbers) for _, numbers in terms)))
        # The last place is the one that MISSING finds.
        self._sums[variable] = [(source, np.append(numbers, np.nan)) for source, numbers in terms]

    def _code(self, variable: int, value: Any) -> int:
        return self._coarse.vocabulary.code(variable, value, [])

    def _read(self, variable: int, value: Any) -> int:
        try:
            return self._code(variable, value)
        except EbbnetError:
            return MISSING


@dataclass(frozen=True)
class Level:
    network: Network
    translate: Translation


def _numbers(node: Node) -> list[float]:
    if node.edges:
        return [(low + high) / 2 for low, high in pairwise(node.edges)]
    return list(node.values or map(as_number, node.states))
