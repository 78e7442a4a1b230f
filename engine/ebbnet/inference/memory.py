"""The array in which tables and messages live, and how much of it has been paid for."""

import numpy as np

from ebbnet.inference.planning import MOST_MEMORY

# The first touch of a page costs far more than the arithmetic on it; most of all in a VM.
FIRST_TOUCH_NS = 6.0


class Memory:
    """Sizes are in floats."""

    def __init__(self) -> None:
        self.array = np.empty(1 << 12)
        self.touched = 0.0

    def first_touch_ns(self, size: float) -> float:
        fresh = size - self.touched if size <= len(self.array) else size
        return max(fresh, 0) * FIRST_TOUCH_NS

    def grow(self, size: float) -> None:
        """Makes room. The contents may be lost."""
        if size > len(self.array):
            # Room that is never touched costs nothing, and growing loses what was.
            self.array, self.touched = np.empty(int(max(min(8 * size, MOST_MEMORY), size))), 0.0

    def touch(self, size: float) -> None:
        """Pays now for the first touch of this much."""
        self.grow(size)
        self.array[int(self.touched) : int(size)] = 0
        self.touched = max(self.touched, size)
