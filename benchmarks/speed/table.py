"""One line of the table: our figure, what it is set beside, and if the ratio meets its target."""

import statistics
from typing import NamedTuple

ROW = "| {:58} | {:>15} | {:>32} | {:>7} | {:14} |"
HEADER = ROW.format("Work", "ebbnet", "Beside", "Ratio", "Target")
RULE = ROW.format("-" * 58, "-" * 14 + ":", "-" * 31 + ":", "-" * 6 + ":", "-" * 14)


class Line(NamedTuple):
    work: str
    ours: str
    beside: str
    ratio: float
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self):
        ratio = f"{figure(self.ratio)}x"
        return ROW.format(self.work, self.ours, self.beside, ratio, self._verdict())

    def _verdict(self):
        if self.at_least is not None:
            return f"≥ {self.at_least:g} {'met' if self.ratio >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            return f"≤ {self.at_most:g} {'met' if self.ratio <= self.at_most else 'MISSED'}"
        return ""


def speed(work, ours, peer, theirs, at_least=None):
    """From two times in seconds. The ratio is how many times as fast we are."""
    return Line(work, duration(ours), f"{peer} {duration(theirs)}", theirs / ours, at_least)


def slowness(work, ours, peer, theirs, at_most):
    """From two times in seconds. The ratio is how many times as long we take."""
    return Line(work, duration(ours), f"{peer} {duration(theirs)}", ours / theirs, None, at_most)


def summary(work, lines, at_least):
    mean = statistics.geometric_mean(line.ratio for line in lines)
    return Line(f"{work}: geometric mean of {len(lines)}", "", "pyAgrum", mean, at_least)


def duration(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{figure(seconds / size)} {unit}"


def figure(number):
    return f"{number:,.{0 if number >= 10 else 1 if number >= 1 else 2}f}"
