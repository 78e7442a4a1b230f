"""How the writer shares its time between learning and everything else."""

import math
import time

# Between two slices the writer waits several times for Python's lock, so shorter ones learn less.
SLICE_SECONDS = 0.05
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
    """Something wanted after a change, but at most every `seconds`, and in `share` of the time."""

    def __init__(self, seconds: float, share: float, latest: float = math.inf) -> None:
        self._seconds, self._share, self._latest = seconds, share, latest
        self._next = time.monotonic() + seconds
        self.wanted = False
        self.cost = 0.0

    def seconds_until_due(self) -> float:
        return max(self._next - time.monotonic(), 0) if self.wanted else math.inf

    def done(self, started: float) -> None:
        now = time.monotonic()
        self.cost = now - started
        self._next = now + min(max(self._seconds, self.cost / self._share), self._latest)
