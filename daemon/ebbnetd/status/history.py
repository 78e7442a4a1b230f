"""Each model's scores over time, kept in memory since the daemon started."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from ebbnet.monitors.scores import Scores
from ebbnetd.service.model import ModelService

TICK_SECONDS = 0.5
MOST_MARKS = 240
# With this many seconds between marks, they span about a day.
LONGEST_GAP = 360
# The mean loss of fewer cases would be mostly noise.
LEAST_CASES = 100


class Mark(NamedTuple):
    """Running sums at one time. The frozen tables are scored on a sample of the cases."""

    time: float
    cases: int
    loss: float
    sampled: int
    frozen_excess: float


class Point(NamedTuple):
    """The mean log losses of the cases between two marks."""

    time: float
    live: float
    frozen: float | None


class History:
    """When it is full, every other mark is dropped, and later ones are taken half as often."""

    def __init__(self) -> None:
        self._marks: list[Mark] = []
        self._gap = TICK_SECONDS / 2

    def add(self, now: float, scores: Scores) -> None:
        marks, baseline = self._marks, scores.baseline
        excess = baseline.log_loss - baseline.live_log_loss
        mark = Mark(now, scores.cases, scores.log_loss, baseline.cases, excess)
        if marks and mark.cases < marks[-1].cases:  # the sums began again
            marks = []
        if marks and (
            now - marks[-1].time < self._gap or mark.cases - marks[-1].cases < LEAST_CASES
        ):
            return
        if len(marks) == MOST_MARKS:
            marks = marks[::2] if self._gap < LONGEST_GAP else marks[1:]
            self._gap = min(2 * self._gap, LONGEST_GAP)
        self._marks = [*marks, mark]

    def points(self) -> list[Point]:
        return [_between(*pair) for pair in pairwise(self._marks)]


def _between(old: Mark, new: Mark) -> Point:
    """The frozen loss is the live one plus their difference on the sample, which is steadier."""
    live, sampled = (new.loss - old.loss) / (new.cases - old.cases), new.sampled - old.sampled
    frozen = live + (new.frozen_excess - old.frozen_excess) / sampled if sampled > 0 else None
    return Point(new.time, live, frozen)


@contextmanager
def recording(services: Mapping[str, ModelService]) -> Iterator[Mapping[str, History]]:
    """Reads the scores on a thread of its own, since that may have to wait for the learner."""
    histories: defaultdict[str, History] = defaultdict(History)
    stop = threading.Event()

    def record() -> None:
        while not stop.wait(TICK_SECONDS):
            for name, service in dict(services).items():
                histories[name].add(time.time(), service.writer.view.learners.engine.scores())

    threading.Thread(target=record, name="history", daemon=True).start()
    try:
        yield histories
    finally:
        stop.set()
