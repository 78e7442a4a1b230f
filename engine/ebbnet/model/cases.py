"""Cases as the kernels read them."""

from typing import NamedTuple

import numpy as np

from ebbnet.arrays import Codes, Floats
from ebbnet.errors import InvalidCase, UnknownState
from ebbnet.model.structure import Structure

MISSING = -1
# A code of SOFT or less stands for a likelihood, which starts at `likelihoods[SOFT - code]`.
SOFT = -2

NO_LIKELIHOODS: Floats = np.empty(0)


class Cases(NamedTuple):
    """`codes[case, variable]` is a state's index, `MISSING`, or a pointer into `likelihoods`.

    A likelihood has one number a state and a maximum of 1. Any choice of rows from `codes` goes
    with the same `likelihoods`.
    """

    codes: Codes
    likelihoods: Floats = NO_LIKELIHOODS


def checked(cases: Cases, structure: Structure) -> Cases:
    """The cases in the layout that kernels expect. Kernels check no index, so this does."""
    codes, likelihoods = cases
    if codes.dtype.kind not in "iu" or codes.ndim != 2 or codes.shape[1] != len(structure):
        raise InvalidCase(
            f"an array of cases holds integers and has the shape (cases, {len(structure)}), "
            f"with -1 for missing; this one holds {codes.dtype} and has the shape {codes.shape}"
        )
    if codes.size:
        _check_states(codes, structure)
        if codes.min() < MISSING:
            _check_likelihoods(cases, structure)
    return Cases(
        np.require(codes, np.int32, ("C", "A", "W")),
        np.require(likelihoods, np.float64, ("C", "A", "W")),
    )


def _check_states(codes: Codes, structure: Structure) -> None:
    beyond = codes >= structure.cardinalities.astype(np.int32)
    if beyond.any():
        case, variable = np.argwhere(beyond)[0]
        raise _unknown_index(codes, case, variable, structure)


def _check_likelihoods(cases: Cases, structure: Structure) -> None:
    codes, likelihoods = cases
    rows, variables = np.nonzero(codes < MISSING)
    starts = SOFT - codes[rows, variables].astype(np.int64)
    ends = starts + structure.cardinalities[variables]
    beyond = np.flatnonzero(starts > len(likelihoods) - structure.cardinalities[variables])
    if len(beyond):
        raise _unknown_index(codes, rows[beyond[0]], variables[beyond[0]], structure)
    positives = np.concatenate(([0], np.cumsum(likelihoods > 0)))
    if not np.all((likelihoods >= 0) & (likelihoods <= 1)) or any(
        positives[starts] == positives[ends]
    ):
        raise InvalidCase("a likelihood needs weights from 0 to 1, at least one of them above 0")


def _unknown_index(codes: Codes, case: int, variable: int, structure: Structure) -> UnknownState:
    return UnknownState(
        f"row {case} gives {structure.variables[variable]} the index {codes[case, variable]}; "
        f"use 0 to {structure.cardinalities[variable] - 1}, or -1 for missing"
    )
