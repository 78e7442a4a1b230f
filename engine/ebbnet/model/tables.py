"""Checking the numbers that a node brings, and laying them out flat."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ebbnet.arrays import Floats
from ebbnet.errors import InvalidNetwork
from ebbnet.model.node import Node

# Rows this close to 1 are left alone, so that saving and loading changes no bit.
ROUNDING = 1e-14


def flat_table(node: Node, shape: tuple[int, ...]) -> Floats:
    """The node's probabilities, each row summing to 1."""
    rows, states = math.prod(shape[:-1]), shape[-1]
    if node.table is None:
        return np.full(rows * states, 1 / states)
    table = _numbers(node.table, f"the table of {node.name}")
    if table.shape not in (shape, (rows, states), (rows * states,)):
        raise InvalidNetwork(
            f"the table of {node.name} has the shape {table.shape}; it needs {shape}: "
            "an axis for each parent in order, then its own states"
        )
    if not np.all(np.isfinite(table) & (table >= 0)):
        raise InvalidNetwork(f"the table of {node.name} needs finite numbers of 0 or more")
    table = table.reshape(rows, states)
    sums = table.sum(axis=1, keepdims=True)
    unusable = np.flatnonzero((sums == 0) | np.isinf(sums))
    if len(unusable):
        raise InvalidNetwork(
            f"row {unusable[0] + 1} of the table of {node.name} sums to {sums[unusable[0], 0]:g}; "
            "give it probabilities that sum to 1"
        )
    return (table / np.where(np.abs(sums - 1) <= ROUNDING, 1.0, sums)).ravel()


def flat_experience(node: Node, shape: tuple[int, ...]) -> Floats:
    """The node's sample size for each row; NaN where it has none."""
    rows = math.prod(shape[:-1])
    if node.experience is None:
        return np.full(rows, np.nan)
    experience = _numbers(node.experience, f"the experience of {node.name}")
    if experience.shape not in (shape[:-1], (rows,), ()):
        raise InvalidNetwork(
            f"the experience of {node.name} has the shape {experience.shape}; "
            f"it needs one number, or one for each of its {rows} parent configurations"
        )
    if np.any(np.isinf(experience) | (experience < 0)):
        raise InvalidNetwork(f"the experience of {node.name} needs finite numbers of 0 or more")
    return np.broadcast_to(experience.ravel(), rows)


def _numbers(values: ArrayLike, what: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InvalidNetwork(f"{what} must be numbers, in rows of equal length") from None
