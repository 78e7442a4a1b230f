"""Where queries run, and in what order.

There are four places, so that nothing waits behind work much longer than its own: the event loop
itself for answers that take less time than a change of thread, an easy lane, a hard lane, and a
slow lane for hard queries with distant deadlines. Each lane takes the earliest deadline first.
Learning has a thread of its own and uses none of them.
"""

import itertools
import os
import sys
import threading
import time
from collections.abc import Callable
from queue import PriorityQueue
from typing import TypeAlias

Work: TypeAlias = Callable[[], None]

EASY_THREADS = 2
# An anytime query uses all of its deadline, so more threads than cores still means fewer refusals.
HARD_THREADS = min(max(4, os.cpu_count() or 1), 16)
SLOW_NICENESS = 5
INLINE_BURST_SECONDS = 0.002


class Lane:
    def __init__(self, name: str, threads: int, niceness: int = 0) -> None:
        self._waiting: PriorityQueue[tuple[float, int, Work | None]] = PriorityQueue()
        self._arrivals = itertools.count()
        self._threads, self._niceness = threads, niceness
        for _ in range(threads):
            # Daemon threads, so that a minute-long query cannot hold up a stop.
            threading.Thread(target=self._work, name=name, daemon=True).start()

    def __len__(self) -> int:
        return self._waiting.qsize()

    def fair_share(self) -> float:
        """How much of the time until a common deadline each piece of work could have."""
        return self._threads / (self._threads + len(self))

    def put(self, deadline: float, work: Work | None) -> None:
        """`work` must not raise."""
        self._waiting.put((deadline, next(self._arrivals), work))

    def close(self) -> None:
        for _ in range(self._threads):
            self.put(-1.0, None)

    def _work(self) -> None:
        if self._niceness and sys.platform == "linux":  # elsewhere it would hold for the process
            os.nice(self._niceness)
        while work := self._waiting.get()[-1]:
            work()


class Scheduler:
    """Shared by every model of a daemon."""

    def __init__(self) -> None:
        self.easy = Lane("easy queries", EASY_THREADS)
        self.hard = Lane("hard queries", HARD_THREADS)
        self.slow = Lane("slow queries", HARD_THREADS, SLOW_NICENESS)
        self._paid_until = 0.0

    def close(self) -> None:
        for lane in (self.easy, self.hard, self.slow):
            lane.close()

    def run_inline(self, work: Work) -> bool:
        """Runs `work` now, unless that would jump the queue or take over half the loop's time."""
        start = time.monotonic()
        if len(self.easy) or self._paid_until > start + 2 * INLINE_BURST_SECONDS:
            return False
        work()
        self._paid_until = max(self._paid_until, start) + 2 * (time.monotonic() - start)
        return True
