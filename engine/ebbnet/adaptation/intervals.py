"""How sure each entry of a table is."""

import numpy as np

from ebbnet.adaptation.checks import number
from ebbnet.arrays import Floats
from ebbnet.model.network import Network


def intervals(network: Network, variable: str, level: float = 0.95) -> tuple[Floats, Floats]:
    """The low and high ends of each entry's central interval, shaped like the table.

    An entry with count `a` in a row of size `s` is distributed as Beta(a, s - a). A zero, and the
    only possible state of a row, are certain. Where no sample size is known the ends are NaN.
    """
    # Imported late: it takes longer than most commands do.
    from scipy.special import betaincinv

    tail = (1 - number("level", level, 0, 1)) / 2
    means, sizes = network.table(variable), network.ess(variable)[..., None]
    certain = (means == 0) | (means >= 1) | (np.count_nonzero(means, axis=-1, keepdims=True) < 2)
    low, high = (
        np.where(certain, means, betaincinv(means * sizes, (1 - means) * sizes, share))
        for share in (tail, 1 - tail)
    )
    return low, high
