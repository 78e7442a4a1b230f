"""One variable with its table: the unit from which networks are built and files are written."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Node:
    """A discrete variable and its conditional probabilities.

    `table` has one axis per parent, in order, then the variable's own; the same numbers in one
    flat list, or one row per parent configuration, do as well. Rows are weights, and are scaled
    to sum to 1. Without a table every row is uniform.

    `experience` is the equivalent sample size: one number, or one per parent configuration.

    A number in a case finds its state through `edges` (state `i` covers `edges[i]` up to but not
    including `edges[i + 1]`; the last includes its upper edge) or `values` (one number a state).
    """

    name: str
    states: Sequence[str]
    parents: Sequence[str] = ()
    table: ArrayLike | None = None
    experience: ArrayLike | None = None
    edges: Sequence[float] | None = None
    values: Sequence[float] | None = None
