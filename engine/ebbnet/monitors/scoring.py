"""Adds a case to the prequential scores, before it is learned."""

import math

from ebbnet.arrays import Codes, Floats, Ints, Record
from ebbnet.inference.families import count_rows, is_seen, read_row
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.jit.runs import fill
from ebbnet.monitors.layout import BINS, Ledger

# A label that its forecast ruled out costs this much, so that one case cannot wipe out a sum.
LEAST_FORECAST = 1e-100


@inlined
def is_audited(totals: Record, options: Record) -> bool:
    """Whether the next case gets the dear scores. Golden-ratio steps fall in with no cycle."""
    place = totals.cases * 0.6180339887498949
    return bool(totals.cases < options.score_first or place % 1 * options.score_every < 1)


@inlined
def score_baseline(totals: Record, baseline: float, live: float) -> None:
    if baseline > -math.inf:
        totals.baseline_cases += 1
        totals.baseline_log_loss += max(-baseline, 0.0)
        totals.live_log_loss += max(-live, 0.0)
    else:
        totals.baseline_impossible += 1


@kernel
def score_families(work: Workspace, ledger: Ledger, probabilities: Floats) -> None:
    """Cowell, Dawid & Spiegelhalter's monitor of each variable given its parents.

    Where the family is in doubt, the surprise and its expectation are averaged over the posterior.
    Their difference still has mean zero, and its square stands in for its variance.
    """
    for v in range(len(work.variables)):
        variable, monitor = work.variables[v], ledger.monitors[v]
        if not variable.informed:
            continue
        weights = work.block[: variable.states]
        fill(weights, 0.0)
        surprise = expected = variance = 0.0
        for number in range(count_rows(work, v)):
            start = read_row(work, v, number, weights)
            weight = entropy = square = 0.0
            for k in range(0 if start == NONE else len(weights)):
                chance = probabilities[start + k]
                cost = -math.log(chance) if 0 < chance < 1 else 0.0
                weight, surprise = weight + weights[k], surprise + weights[k] * cost
                entropy, square = entropy + chance * cost, square + chance * cost * cost
            expected, variance = expected + weight * entropy, square - entropy * entropy
        monitor.cases += 1
        monitor.surprise += surprise
        monitor.expected += expected
        monitor.variance += max(variance, 0.0) if is_seen(work, v) else (surprise - expected) ** 2


@kernel
def read_forecast(work: Workspace, targets: Ints, forecast: Floats) -> None:
    """The posteriors of the targets, side by side, from their families'."""
    place = 0
    for v in targets:
        weights = work.block[: work.variables[v].states]
        fill(weights, 0.0)
        fill(forecast[place : place + len(weights)], 0.0)
        for number in range(count_rows(work, v)):
            read_row(work, v, number, weights)
            for k in range(len(weights)):
                forecast[place + k] += weights[k]
        place += len(weights)


@kernel
def score_targets(
    work: Workspace, ledger: Ledger, targets: Ints, codes: Codes, forecast: Floats
) -> None:
    end = 0
    for v in targets:
        end += work.variables[v].states
        chances, label = forecast[end - work.variables[v].states : end], codes[v]
        if label < 0:
            continue
        monitor, best = ledger.monitors[v], 0
        for k in range(len(chances)):
            best = k if chances[k] > chances[best] else best
            monitor.brier += (chances[k] - (k == label)) ** 2
            group = ledger.bins[v * BINS + min(int(chances[k] * BINS), BINS - 1)]
            group.forecasts += 1
            group.predicted += chances[k]
            group.happened += k == label
        monitor.labels += 1
        monitor.log_loss -= math.log(min(max(chances[label], LEAST_FORECAST), 1.0))
        monitor.correct += best == label
