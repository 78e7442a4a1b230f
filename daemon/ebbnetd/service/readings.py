"""A running model's values for the metrics."""

from typing import Any

import numpy as np

import ebbnet
from ebbnetd.metrics.models import Reading
from ebbnetd.service.model import ModelService


def reading_of(service: ModelService) -> Reading:
    view, folder = service.writer.view, service.writer.keeper.folder
    tip, start, now = folder.journal.tip, service.library.network, view.tables.snapshot(None)
    sizes = np.add.reduceat(now.experience, start.structure.row_starts[:-1])
    values: dict[str, Any] = {
        "cases": view.outcomes(tip),
        "version": view.version,
        "version_cases": view.tables.cases,
        "paused": view.paused,
        "backlog_cases": tip.position - view.position,
        "consumer_lag": service.stream.lag,
        "state_bytes": folder.database.size(),
        "drift_distance": ebbnet.drift(start, now),
        "drift_sample_size": dict(zip(start.variables, sizes.tolist(), strict=True)),
    }
    return Reading(service.links.model, values)
