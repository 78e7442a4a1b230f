"""The memories that `auto` keeps, and how a table starts on them."""

import numpy as np

from ebbnet.adaptation.auto.lanes import LANES
from ebbnet.arrays import Flags, Floats

# A table's mixture: two sets of lanes, then two numbers.
WEIGHTS, BORN = range(2)
CLOCK, LAST_RESTART, MIXTURE = range(2 * LANES, 2 * LANES + 3)
# The stamp of a row that never changes.
STILL = -1.0

FORGET, SHARE = range(2)
KNOBS = 2 * LANES
MEMORIES = np.array([np.inf, 1500, 300, 60, 12, np.inf, np.inf, np.inf])
START = np.array([0.9, 0.05, 0.02, 0.01, 0.01, 0.01, 1e-9, 1e-9])
RECIPE = np.concatenate([1 / MEMORIES, [1e-5] * 5 + [0] * 3, [25, 5, 1e-3, 1, 5, 2, 0, 0]])


def start_memories(counts: Floats, frozen: Flags) -> tuple[Floats, Floats, Floats]:
    """The memories, stamps and mixture of a table that has these counts; axes: row, state."""
    sizes = counts.sum(axis=-1, keepdims=True)
    memories = counts[..., None] * np.minimum(1, MEMORIES / sizes[..., None])
    still = frozen | (np.count_nonzero(counts, axis=-1, keepdims=True) < 2)
    mixture = np.zeros(MIXTURE)
    mixture[:LANES] = START / START.sum()
    return memories, np.where(still, STILL, 0.0), mixture
