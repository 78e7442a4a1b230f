"""A running model's values for the metrics."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import ebbnet
from ebbnet import Network, Snapshot
from ebbnet.monitors.scores import Scores
from ebbnetd.assembly.assembler import EVENTS
from ebbnetd.learning.learners import Tables
from ebbnetd.metrics.models import Reading
from ebbnetd.service.model import ModelService

# A keyed model's drift is the mean over as many keys as have about this many entries in all.
DRIFT_ENTRIES = 100_000
MOST_DRIFT_KEYS = 100


def reading_of(service: ModelService) -> Reading:
    view, folder = service.writer.view, service.writer.keeper.folder
    tip, learners = folder.journal.tip, view.learners
    keys = learners.keys
    values: dict[str, Any] = {
        "cases": view.outcomes(tip),
        "version": view.version,
        "version_cases": view.tables.cases,
        "paused": view.paused,
        "open_cases": view.assembly["open"],
        "assembly": {event: view.assembly.get(event, 0) for event in EVENTS},
        "backlog_cases": tip.position - view.position,
        "consumer_lag": service.stream.lag,
        "state_bytes": folder.database.size(),
        "keys": len(keys) if learners.keyed else {},
    }
    sample = _some(keys, learners.network) if learners.keyed else [None]
    values.update(_drift(learners.network, view.tables, sample))
    values.update(_scores(learners.engine.scores()))
    return Reading(service.links.model, values)


def _some(keys: list[str], network: Network) -> list[Any]:
    most = min(max(DRIFT_ENTRIES // len(network.probabilities), 1), MOST_DRIFT_KEYS)
    return keys[:: max(-(-len(keys) // most), 1)]


def _drift(start: Network, tables: Tables, keys: list[Any]) -> Iterator[tuple[str, Any]]:
    def distances(now: Snapshot) -> list[float]:
        return list(ebbnet.drift(start, now).values())

    def sizes(now: Snapshot) -> Any:
        return np.add.reduceat(now.experience, start.structure.row_starts[:-1])

    snapshots = list(map(tables.snapshot, keys))
    for family, measure in (("drift_distance", distances), ("drift_sample_size", sizes)):
        if snapshots:
            means = np.mean([measure(now) for now in snapshots], axis=0).tolist()
            yield family, dict(zip(start.variables, means, strict=True))


def _scores(scores: Scores) -> Iterator[tuple[str, Any]]:
    baseline, variables, targets = scores.baseline, scores.variables, scores.targets
    yield "approximate_cases", scores.approximate_cases
    yield "score_cases", scores.cases
    yield "score_log_loss", scores.log_loss
    yield "score_baseline_cases", baseline.cases
    yield "score_baseline_log_loss", {"baseline": baseline.log_loss, "live": baseline.live_log_loss}
    yield "score_baseline_impossible", baseline.impossible
    yield "drift_alarms", _each(variables, "alarms")
    yield "drift_informed_cases", _each(variables, "informed")
    for field in ("cases", "surprise", "expected", "variance", "z"):
        yield f"score_variable_{field}", _each(variables, field)
    for field in ("cases", "log_loss", "brier", "correct"):
        yield f"score_target_{field}", _each(targets, field)
    bins = {(name, f"{b.upper:g}"): b for name, score in targets.items() for b in score.calibration}
    for field in ("forecasts", "predicted", "happened"):
        yield f"score_calibration_{field}", _each(bins, field)


def _each(scores: dict[Any, Any], field: str) -> dict[Any, float]:
    return {labels: getattr(score, field) for labels, score in scores.items()}
