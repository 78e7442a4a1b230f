"""The memories that `auto` keeps, and how a table starts on them.

Memory 0 never forgets, and 1 to 4 fade. The rest accumulate, but every few cases the weakest of
them is restarted with a small sample size and a small weight: if the table has just changed, that
one soon takes over.
"""

import numpy as np

from ebbnet.arrays import Flags, Floats
from ebbnet.jit.lanes import LANES

# The maximal sample sizes, for a row that every case visits.
SIZES = np.array([np.inf, 1800, 600, 200, 14, np.inf, np.inf, np.inf])
FIRST_RESTARTED = 5
START_WEIGHTS = np.array([0.95, 0.0125, 0.0125, 0.0125, 0.0125, 0, 0, 0])

# Where drift is steady, a row's best size goes as the root of how often it is visited. The
# shortest memory is for runs of like cases instead, and is the same for every row.
FORGET_BY_RARITY = np.array([0, 1, 1, 1, 0, 0, 0, 0]) / SIZES
FORGET_ALWAYS = 1 / SIZES - FORGET_BY_RARITY
MOST_FORGOTTEN = 0.2
# Past this many cases the two longest fading memories stretch, so as to suit slower drift too.
STRETCH_AFTER, MOST_STRETCH = 40_000, 4.0

# A change grows less likely as a table ages: on each case, a memory is given its chance over the
# table's age. A stream that never changes then costs only the logarithm of its length.
AGE_AT_START = 1000
COMEBACK = np.array([0.02, 0.03, 0.03, 0.02, 0.01, 0, 0, 0])
RESTART_EVERY, RESTART_CHANCE = 32, 1.0
# A restarted row has the means of this memory, and this sample size.
RESTART_FROM, RESTART_SIZE = 2, 3.0

# Where a family includes a target, memories are judged by the target's probability given the
# rest of the case, and only this much by that of the rest.
REST_COUNTS = 0.02

# A table's mixture: three sets of lanes, then two numbers.
WEIGHTS, BORN, FORGET = range(3)
CLOCK, LAST_RESTART, MIXTURE = range(3 * LANES, 3 * LANES + 3)
# The stamp of a row that never changes.
STILL = -1.0


def start_memories(counts: Floats, frozen: Flags) -> tuple[Floats, Floats, Floats]:
    """The memories, stamps and mixture of a table that has these counts."""
    memories = counts[..., None].repeat(LANES, axis=-1)
    still = frozen | (np.count_nonzero(counts, axis=-1, keepdims=True) < 2)
    mixture = np.concatenate([START_WEIGHTS, np.zeros(LANES), FORGET_BY_RARITY, [0, 0]])
    return memories, np.where(still, STILL, 0.0), mixture
