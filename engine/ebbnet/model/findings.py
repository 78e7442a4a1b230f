"""What one value in a case says about one variable."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from ebbnet.arrays import Codes
from ebbnet.errors import InvalidCase, UnknownState
from ebbnet.model.cases import MISSING
from ebbnet.model.names import Names, fold, listing, quote
from ebbnet.model.node import Node

# A state's index, MISSING, or a likelihood for each state.
Finding: TypeAlias = int | list[float]

# A state of this name takes every value that no other state does.
OTHER = "(other)"
# Among codes, marks a value that is still to be read.
UNREAD = np.iinfo(np.int32).min
BOOLEAN_STATES = (("false", "true"), ("no", "yes"), ("off", "on"), ("0", "1"))


class FindingReader:
    """Reads the values given for one variable."""

    def __init__(
        self, node: Node, missing: frozenset[str], aliases: Iterable[tuple[str, int]] = ()
    ) -> None:
        self._node = node
        self._missing = missing
        self._states = Names(node.states, aliases)
        self._numbers = _states_by_number(node)
        self._cuts = _cuts(node.edges or ())
        self._booleans = self._states_by_truth()

    def read(self, value: object) -> Finding:
        if isinstance(value, Mapping):
            return self._likelihood(value)
        if isinstance(value, list | tuple | set | frozenset):
            return self._likelihood({self._node.states[self.state(item)]: 1 for item in value})
        state = self._find(value)
        if state is not None:
            return state
        if self._is_missing(value):
            return MISSING
        if OTHER in self._states.exact and isinstance(value, str | Real | np.bool_):
            return self._states.exact[OTHER]
        raise self._unknown(value)

    def read_numbers(self, values: Sequence[object]) -> Codes:
        """The states of those values that are numbers within the edges; UNREAD for the others."""
        edges, names = self._node.edges, self._states.exact
        if edges is None or not set(map(type, values)) <= {str, float, int}:
            return np.full(len(values), UNREAD, np.int32)
        try:
            numbers = np.array(values, np.float64)
        except (ValueError, OverflowError):
            numbers = np.fromiter(map(as_number, values), np.float64, len(values))
        named = np.isin(numbers, list(map(as_number, names)))
        within = (edges[0] <= numbers) & (numbers <= edges[-1]) & ~named
        states = np.searchsorted(self._cuts, numbers, side="right")
        return np.where(within, states, UNREAD).astype(np.int32)

    def _find(self, value: object) -> int | None:
        if isinstance(value, str):
            state = self._states.find(value)
            if state is None:
                state = self._booleans.get(fold(value))
            return self._by_number(as_number(value)) if state is None else state
        if isinstance(value, bool | np.bool_):
            return self._find("true" if value else "false")
        if isinstance(value, Real):
            named = self._states.exact.get(str(value)) if abs(as_number(value)) < 1e300 else None
            return self._by_number(as_number(value)) if named is None else named
        return None

    def state(self, value: object) -> int:
        state = self._find(value)
        if state is None:
            raise self._unknown(value)
        return state

    def _by_number(self, number: float) -> int | None:
        edges = self._node.edges
        if edges is None:
            return self._numbers.get(number)
        return bisect_right(self._cuts, number) if edges[0] <= number <= edges[-1] else None

    def _is_missing(self, value: object) -> bool:
        if isinstance(value, str):
            return fold(value) in self._missing
        return value is None or (isinstance(value, float | np.floating) and math.isnan(value))

    def _likelihood(self, given: Mapping[object, object]) -> Finding:
        name = self._node.name
        weights = [0.0] * len(self._node.states)
        for state, weight in given.items():
            number = as_number(weight) if isinstance(weight, Real) else math.nan
            if not 0 <= number < math.inf:
                raise InvalidCase(
                    f"the likelihood of {name} gives {quote(state)} the weight {quote(weight)}; "
                    "weights are finite numbers of 0 or more"
                )
            weights[self.state(state)] = number
        most = max(weights)
        if most == 0:
            raise InvalidCase(
                f"the finding on {name} leaves no state possible; use null if unknown"
            )
        if weights.count(0.0) == len(weights) - 1:
            return weights.index(most)
        return MISSING if min(weights) == most else [weight / most for weight in weights]

    def _states_by_truth(self) -> dict[str, int]:
        states = [fold(state) for state in self._node.states]
        for no, yes in BOOLEAN_STATES:
            if sorted(states) == sorted((no, yes)):
                return {"false": states.index(no), "true": states.index(yes)}
        return {}

    def _unknown(self, value: object) -> UnknownState:
        node = self._node
        span = f" (numbers from {node.edges[0]:g} to {node.edges[-1]:g})" if node.edges else ""
        if span and isinstance(value, str) and re.fullmatch(r"[-+\d.]+,\d+", value):
            span += "; write numbers with a decimal point and no comma"
        elif not span and not node.values and re.fullmatch(r"-?\d[\d.]*", str(value)):
            span = "; to read numbers, give it `edges` or `state_aliases` in the settings"
        return UnknownState(
            f"{node.name} has no state {quote(value)}; it has {listing(node.states)}{span}"
        )


def _cuts(edges: Sequence[float]) -> list[float]:
    """Where each state but the first starts. An interval of no width holds its one point."""
    return [math.nextafter(b, math.inf) if a == b else b for a, b in pairwise(edges[:-1])]


def as_number(value: Any) -> float:
    """NaN, which finds no state, for anything that is not a number."""
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan


def _states_by_number(node: Node) -> dict[float, int]:
    numbers = list(node.values or map(as_number, node.states))
    states: dict[float, int | None] = {}
    for state, number in enumerate(numbers):
        states[number] = None if number in states else state
    return {n: state for n, state in states.items() if state is not None and not math.isnan(n)}
