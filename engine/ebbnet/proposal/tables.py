"""Counting cases, and tables in which nothing is impossible for not having been seen."""

import math
from collections.abc import Sequence

import numpy as np

from ebbnet.arrays import Codes, Floats

# How many cases the guess that each row starts from is worth.
PRIOR_CASES = 5.0


def counts(codes: Codes, sizes: Sequence[int], family: Sequence[int]) -> Floats:
    """How often each configuration of `family` occurs in `codes`, which has a row a variable."""
    shape = [sizes[member] + 1 for member in family]
    places = np.zeros(codes.shape[1], np.int64)
    for member, size in zip(family, shape, strict=True):
        places = places * size + codes[member] + 1
    with_missing = np.bincount(places, minlength=math.prod(shape)).reshape(shape)
    return with_missing[(slice(1, None),) * len(family)].astype(np.float64)


def smoothed_table(
    codes: Codes, sizes: Sequence[int], family: Sequence[int]
) -> tuple[Floats, Floats]:
    """The table of the last of `family`, and its experience.

    Each row starts from the table with one parent fewer, and the first of those from uniform. A
    state that never occurred is as likely in one row as in another: otherwise it would count as
    strong evidence for whichever parent state is rarest.
    """
    *parents, child = family
    table = np.full(sizes[child], 1 / sizes[child])
    seen = counts(codes, sizes, [child]) > 0
    for known in range(len(family)):
        guess = table[..., None, :] if known else table
        weights = counts(codes, sizes, [*parents[:known], child]) + PRIOR_CASES * guess
        experience = weights.sum(axis=-1)
        table = weights / experience[..., None]
        if known:
            wanted, found = (one[..., seen].sum(-1, keepdims=True) for one in (guess, table))
            table = np.where(seen, table * (wanted / found), guess)
    return table, experience
