"""Prequential scores: how well each case was predicted before it was learned.

All are sums that only grow, so the difference of two readings is the score of the cases between.
Losses are in nats. A mean over no cases is None.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

from ebbnet.arrays import Ints
from ebbnet.model.structure import Structure
from ebbnet.monitors.layout import BINS, Ledger


class BaselineScore(NamedTuple):
    """The frozen tables and the live ones, on the same cases."""

    cases: int
    log_loss: float
    live_log_loss: float
    impossible: int  # cases that the frozen tables rule out, which the sums leave out

    @property
    def mean_log_loss(self) -> float | None:
        return _mean(self.log_loss, self.cases)

    @property
    def mean_live_log_loss(self) -> float | None:
        return _mean(self.live_log_loss, self.cases)


class VariableScore(NamedTuple):
    """How surprising a variable was given its parents, beside how surprising it should be."""

    informed: int  # cases that said anything about its table
    alarms: int
    cases: int  # those of them that the next three sum over
    surprise: float
    expected: float
    variance: float

    @property
    def z(self) -> float:
        """About standard normal while the table is right."""
        return (self.surprise - self.expected) / math.sqrt(self.variance) if self.variance else 0.0


class Bin(NamedTuple):
    """The forecasts, of any of a target's states, in the tenth that ends at `upper`."""

    upper: float
    forecasts: int
    predicted: float
    happened: int


class TargetScore(NamedTuple):
    cases: int
    log_loss: float
    brier: float
    correct: int
    calibration: tuple[Bin, ...]

    @property
    def mean_log_loss(self) -> float | None:
        return _mean(self.log_loss, self.cases)

    @property
    def mean_brier(self) -> float | None:
        return _mean(self.brier, self.cases)

    @property
    def accuracy(self) -> float | None:
        return _mean(self.correct, self.cases)

    @property
    def calibration_error(self) -> float | None:
        """The mean gap between a bin's forecasts and how often they came true."""
        gaps = sum(abs(group.predicted - group.happened) for group in self.calibration)
        return _mean(gaps, sum(group.forecasts for group in self.calibration))


class Scores:
    """A learner's scores at one moment."""

    def __init__(self, structure: Structure, ledger: Ledger, targets: Ints) -> None:
        self._names, self._monitors = structure.variables, ledger.monitors.copy()
        self._bins = {v: ledger.bins[v * BINS :][:BINS].tolist() for v in targets.tolist()}
        cases, log_loss, approximate_cases, *baseline = ledger.totals[0].item()
        self.cases: int = cases
        self.log_loss: float = log_loss
        self.approximate_cases: int = approximate_cases
        self.baseline = BaselineScore(*baseline)

    @property
    def mean_log_loss(self) -> float | None:
        return _mean(self.log_loss, self.cases)

    @cached_property
    def variables(self) -> dict[str, VariableScore]:
        sums = self._monitors[list(VariableScore._fields)].tolist()
        return dict(zip(self._names, map(VariableScore._make, sums), strict=True))

    @cached_property
    def targets(self) -> dict[str, TargetScore]:
        sums = self._monitors[["labels", "log_loss", "brier", "correct"]]
        return {
            self._names[v]: TargetScore._make(
                (*sums[v].item(), tuple(Bin((n + 1) / BINS, *bins[n]) for n in range(BINS)))
            )
            for v, bins in self._bins.items()
        }

    def as_dict(self) -> dict[str, Any]:
        """Plain values, with the means."""
        totals = ("cases", "log_loss", "mean_log_loss", "approximate_cases")
        parts = ("baseline", "variables", "targets")
        return {name: _plain(getattr(self, name)) for name in totals + parts}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if not isinstance(value, tuple):
        return value
    if not hasattr(value, "_fields"):
        return list(map(_plain, value))
    derived = [name for name, item in vars(type(value)).items() if isinstance(item, property)]
    return {name: _plain(getattr(value, name)) for name in (*value._fields, *derived)}


def _mean(total: float, count: int) -> float | None:
    return total / count if count else None
