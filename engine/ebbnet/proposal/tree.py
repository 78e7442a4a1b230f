"""The arcs that carry most information, one into each variable beside the target's."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ebbnet.arrays import Codes, Floats
from ebbnet.proposal.tables import counts

# Cases times pairs of variables: a few seconds. Past it, only every so many cases is looked at.
MOST_WORK = 5 * 10**8


def tree_parents(codes: Codes, sizes: Sequence[int], target: int | None) -> list[list[int]]:
    """Each variable's parents, the target first. An arc that chance explains is left out."""
    given = [] if target is None else [target]
    others = [variable for variable in range(len(sizes)) if variable != target]
    codes = np.ascontiguousarray(codes[:, :: 1 + codes.size * len(sizes) // 2 // MOST_WORK])
    gains = np.zeros((len(others), len(others)))
    for one, other in combinations(range(len(others)), 2):
        table = counts(codes, sizes, [*given, others[one], others[other]])
        gains[one, other] = gains[other, one] = _gain(table.reshape(-1, *table.shape[-2:]))
    parents = [[] if variable == target else list(given) for variable in range(len(sizes))]
    for parent, child in _heaviest_forest(gains):
        parents[others[child]].append(others[parent])
    return parents


def _gain(table: Floats) -> float:
    """The log likelihood that an arc between the last two axes adds, less its parameters (AIC)."""
    rows, columns = table.sum(axis=2, keepdims=True), table.sum(axis=1, keepdims=True)
    expected = rows * columns / np.maximum(rows.sum(axis=1, keepdims=True), 1)
    seen = table > 0
    free_rows, free_columns = (np.maximum((m > 0).sum(axis=(1, 2)) - 1, 0) for m in (rows, columns))
    return float(table[seen] @ np.log(table[seen] / expected[seen]) - free_rows @ free_columns)


def _heaviest_forest(gains: Floats) -> list[tuple[int, int]]:
    """Prim's algorithm, on the positive gains."""
    best, source = np.zeros(len(gains)), np.zeros(len(gains), np.int64)
    waiting, arcs = np.ones(len(gains), np.bool_), []
    while waiting.any():
        joined = int(np.argmax(np.where(waiting, best, -1)))
        if best[joined] > 0:
            arcs.append((int(source[joined]), joined))
        waiting[joined] = False
        better = waiting & (gains[joined] > best)
        best[better], source[better] = gains[joined, better], joined
    return arcs
