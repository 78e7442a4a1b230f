"""Cases as the kernels read them."""

from typing import NamedTuple

import numpy as np

from ebbnet.arrays import Codes, Floats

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
