"""How the writer shares its time between learning and everything else."""

import math
import time
from collections.abc import Callable

SLICE_SECONDS = 0.02
LONGEST_SLICE_SECONDS = 1.0
MOST_CASES = 8192


class Slices:
    """How many cases to learn at a go, so that requests and new versions are never long in coming.

    The pace of the last slice foretells the next, unless easy cases give way to hard ones: hence
    the bound from the time of the hardest.
    """

    def __init__(self, hardest_case_seconds: float) -> None:
        self._most = min(int(LONGEST_SLICE_SECONDS / max(hardest_case_seconds, 1e-6)), MOST_CASES)
        self.cases = max(1, min(16, self._most))

    def took(self, cases: int, seconds: float) -> None:
        fitting = int(cases * SLICE_SECONDS / max(seconds, 1e-6))
        self.cases = max(1, min(fitting, 4 * self.cases, self._most))


class Chore:
    """Something done after a change, but at most every `seconds`, and in `share` of the time."""

    def __init__(
        self, action: Callable[[], object], seconds: float, share: float, latest: float = math.inf
    ) -> None:
        self._action, self._seconds, self._share, self._latest = action, seconds, share, latest
        self._next = time.monotonic() + seconds
        self.wanted = False
        self.cost = 0.0

    def tend(self) -> float:
        """Does the chore if it is due, and says in how many seconds to ask again."""
        if self.wanted and time.monotonic() >= self._next:
            self.do()
        return max(self._next - time.monotonic(), 0) if self.wanted else math.inf

    def do(self) -> None:
        start = time.monotonic()
        self.wanted = False
        self._action()
        end = time.monotonic()
        self.cost = end - start
        self._next = end + min(max(self._seconds, self.cost / self._share), self._latest)
