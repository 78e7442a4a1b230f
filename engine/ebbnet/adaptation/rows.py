"""Settings for some rows of a table: a sample size, an expert's intervals, or being frozen."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from ebbnet.adaptation.checks import LARGEST_ESS, SMALLEST_ESS, known, listed, number
from ebbnet.arrays import Floats
from ebbnet.errors import InvalidSetting
from ebbnet.model.findings import FindingReader
from ebbnet.model.names import listing, quote
from ebbnet.model.structure import Structure

Rows: TypeAlias = dict[str, Any]


def merged_rows(
    structure: Structure, variable: int, before: list[Rows], changes: Any
) -> list[Rows]:
    """Later items win over earlier ones, and take over from one that has the same `given`."""
    merged = {tuple(rows["given"].items()): rows for rows in before}
    for item in listed("rows", changes):
        rows = checked_rows(structure, variable, item)
        which = tuple(rows["given"].items())
        earlier = merged.pop(which, {})
        if rows.keys() & {"ess", "intervals"}:
            earlier = earlier | {"ess": None, "intervals": None}
        merged[which] = {n: v for n, v in (earlier | rows).items() if v is not None}
    return [rows for rows in merged.values() if len(rows) > 1]


def checked_rows(structure: Structure, variable: int, item: object) -> Rows:
    """With every name spelled as the network does."""
    rows = known(item, ("given", "ess", "intervals", "frozen"))
    rows["given"] = _given(structure, variable, _mapping("given", rows.get("given", {})))
    if not isinstance(rows.get("frozen"), bool | None):
        raise InvalidSetting(f"frozen must be true or false, not {quote(rows['frozen'])}")
    if rows.get("ess") is not None:
        number("ess", rows["ess"], SMALLEST_ESS, LARGEST_ESS)
    if rows.get("intervals") is not None:
        if rows.get("ess") is not None:
            raise InvalidSetting("give a row `ess` or `intervals`, not both")
        rows["intervals"] = {
            _state(structure, variable, state): _interval(bounds)
            for state, bounds in _mapping("intervals", rows["intervals"]).items()
        } or None
    return rows


def selection(structure: Structure, variable: int, rows: Rows) -> tuple[slice, ...]:
    """An index into the table for the rows that `given` names. It keeps every axis."""
    index = []
    for node in (structure.nodes[parent] for parent in structure.parents[variable]):
        state = node.states.index(rows["given"][node.name]) if node.name in rows["given"] else None
        index.append(slice(None) if state is None else slice(state, state + 1))
    return tuple(index)


def sizes_of(structure: Structure, variable: int, rows: Rows, means: Floats) -> Floats | None:
    """The sample sizes that the settings give to rows that have these means, if any.

    An interval reaches one standard deviation each way, and a row takes the least of its sizes.
    """
    if rows.get("intervals") is None:
        return None if rows.get("ess") is None else np.array(float(rows["ess"]))
    node, sizes = structure.nodes[variable], []
    for state, (low, high) in rows["intervals"].items():
        mean = means[..., node.states.index(state), None]
        sizes.append(mean * (1 - mean) / max((high - low) / 2, 1e-20) ** 2 - 1)
        about = f"{node.name}: the interval {low:g} to {high:g} for {state}"
        if len(outside := mean[(mean < low - 1e-9) | (mean > high + 1e-9)]):
            raise InvalidSetting(
                f"{about} leaves out the table's {outside[0]:.4g}; an interval only says how "
                "sure an entry is, so put it around the entry, or correct the network"
            )
        if sizes[-1].min() < SMALLEST_ESS:
            raise InvalidSetting(f"{about} is too wide to be worth any cases; narrow it")
    least: Floats = np.minimum(np.min(sizes, axis=0), LARGEST_ESS)
    return least


def _given(structure: Structure, variable: int, given: Mapping[Any, Any]) -> dict[str, str]:
    parents, states = structure.parents[variable], {}
    for name, value in given.items():
        parent = structure.index(name)
        if parent not in parents:
            names = listing([structure.variables[parent] for parent in parents]) or "none"
            raise InvalidSetting(f"{quote(name)} is not one of its parents, which are: {names}")
        states[parent] = _state(structure, parent, value)
    return {structure.variables[parent]: states[parent] for parent in parents if parent in states}


def _state(structure: Structure, variable: int, value: object) -> str:
    node = structure.nodes[variable]
    return node.states[FindingReader(node, frozenset()).state(value)]


def _interval(bounds: object) -> list[float]:
    ends = [number("the end of an interval", end, 0, 1) for end in listed("an interval", bounds)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InvalidSetting(f"an interval is [low, high] with low < high, unlike {quote(bounds)}")
    return ends


def _mapping(name: str, value: object) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InvalidSetting(f"`{name}` maps names to values, unlike {quote(value)}")
    return value
