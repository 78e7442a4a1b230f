"""Checking the numbers that nodes bring, and laying them out flat."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ebbnet.arrays import Flags, Floats, Ints
from ebbnet.errors import InvalidNetwork
from ebbnet.model.node import Node
from ebbnet.model.structure import Structure

# Rows this close to 1 are left alone, so that saving and loading changes no bit.
ROUNDING = 1e-14


def flat_tables(nodes: Sequence[Node], structure: Structure) -> Floats:
    """The nodes' probabilities, each row summing to 1."""
    tables = list(map(_table, nodes, structure.shapes))
    entries = np.concatenate(tables, axis=None)
    if bad := _first(~np.isfinite(entries) | (entries < 0), structure.table_starts, nodes):
        raise InvalidNetwork(f"the table of {bad[0]} needs finite numbers of 0 or more")
    with np.errstate(over="ignore"):
        sums = np.concatenate([table.sum(axis=1) for table in tables])
    if bad := _first((sums == 0) | np.isinf(sums), structure.row_starts, nodes):
        raise InvalidNetwork(
            f"row {bad[1] + 1} of the table of {bad[0]} sums to 0 or to infinity; "
            "give it probabilities that sum to 1"
        )
    entries /= structure.per_entry(np.where(np.abs(sums - 1) <= ROUNDING, 1.0, sums))
    return entries


def flat_experience(nodes: Sequence[Node], structure: Structure) -> Floats:
    """The sample size of each row; NaN where a node has none."""
    sizes = np.full(structure.row_starts[-1], np.nan)
    for variable, node in enumerate(nodes):
        if node.experience is not None:
            start, end = structure.row_starts[variable : variable + 2]
            sizes[start:end] = _experience(node, structure.shapes[variable][:-1])
    if bad := _first(np.isinf(sizes) | (sizes < 0), structure.row_starts, nodes):
        raise InvalidNetwork(f"the experience of {bad[0]} needs finite numbers of 0 or more")
    return sizes


def _first(flags: Flags, starts: Ints, nodes: Sequence[Node]) -> tuple[str, int] | None:
    """The node in whose part the first flag lies, and the flag's place in that part."""
    if not flags.any():
        return None
    at = int(flags.argmax())
    variable = int(np.searchsorted(starts, at, side="right")) - 1
    return nodes[variable].name, at - int(starts[variable])


def _table(node: Node, shape: tuple[int, ...]) -> Floats:
    rows, states = math.prod(shape[:-1]), shape[-1]
    if node.table is None:
        return np.full((rows, states), 1 / states)
    table = _numbers(node.table, f"the table of {node.name}")
    if table.shape not in (shape, (rows, states), (rows * states,)):
        raise InvalidNetwork(
            f"the table of {node.name} has the shape {table.shape}; it needs {shape}: "
            "an axis for each parent in order, then its own states"
        )
    return table.reshape(rows, states)


def _experience(node: Node, shape: tuple[int, ...]) -> Floats:
    rows, experience = math.prod(shape), _numbers(node.experience, f"the experience of {node.name}")
    if experience.shape not in (shape, (rows,), ()):
        raise InvalidNetwork(
            f"the experience of {node.name} has the shape {experience.shape}; "
            f"it needs one number, or one for each of its {rows} parent configurations"
        )
    return experience.ravel()


def _numbers(values: ArrayLike | None, what: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InvalidNetwork(f"{what} must be numbers, in rows of equal length") from None
