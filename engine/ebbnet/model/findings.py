"""What one value in a case says about one variable."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from numbers import Real
from typing import TypeAlias

import numpy as np

from ebbnet.errors import InvalidCase, UnknownState
from ebbnet.model.cases import MISSING
from ebbnet.model.names import Names, fold, listing, quote
from ebbnet.model.node import Node

# A state's index, MISSING, or a likelihood for each state.
Finding: TypeAlias = int | list[float]

BOOLEAN_STATES = (("false", "true"), ("no", "yes"), ("off", "on"), ("0", "1"))


class FindingReader:
    """Reads the values given for one variable."""

    def __init__(self, node: Node, missing: frozenset[str]) -> None:
        self._node = node
        self._missing = missing
        self._states = Names(node.states)
        self._numbers = _states_by_number(node)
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
        raise self._unknown(value)

    def _find(self, value: object) -> int | None:
        if isinstance(value, str):
            state = self._states.find(value)
            if state is None:
                state = self._booleans.get(fold(value))
            return self._by_number(_number(value)) if state is None else state
        if isinstance(value, bool | np.bool_):
            return self._find("true" if value else "false")
        if isinstance(value, Real):
            named = self._states.exact.get(str(value)) if abs(_number(value)) < 1e300 else None
            return self._by_number(_number(value)) if named is None else named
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
        if not edges[0] <= number <= edges[-1]:
            return None
        state = min(bisect_right(edges, number), len(edges) - 1) - 1
        # An interval of no width holds its one point, ahead of the next that starts there.
        return state - 1 if state > 0 and edges[state - 1] == number else state

    def _is_missing(self, value: object) -> bool:
        if isinstance(value, str):
            return fold(value) in self._missing
        return value is None or (isinstance(value, float | np.floating) and math.isnan(value))

    def _likelihood(self, given: Mapping[object, object]) -> Finding:
        name = self._node.name
        weights = [0.0] * len(self._node.states)
        for state, weight in given.items():
            number = _number(weight) if isinstance(weight, Real) else math.nan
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
        return UnknownState(
            f"{node.name} has no state {quote(value)}; it has {listing(node.states)}{span}"
        )


def _number(value: str | Real) -> float:
    """NaN, which finds no state, for anything that is not a number."""
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan


def _states_by_number(node: Node) -> dict[float, int]:
    numbers = list(node.values or map(_number, node.states))
    states: dict[float, int | None] = {}
    for state, number in enumerate(numbers):
        states[number] = None if number in states else state
    return {n: state for n, state in states.items() if state is not None and not math.isnan(n)}
