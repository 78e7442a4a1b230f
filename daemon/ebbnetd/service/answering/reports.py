"""The control requests that change nothing. Each returns its reply's fields."""

from typing import Any

import numpy as np

from ebbnet import Snapshot, intervals
from ebbnet.errors import InvalidSetting
from ebbnet.formats.networks import dumps
from ebbnet.model.structure import Structure
from ebbnet.monitors.drift import row_distances
from ebbnetd.protocol.requests import Diff, Export, Table
from ebbnetd.service.answering.library import Library

# Even if every character needs escaping, a part fits in a default Kafka message.
EXPORT_CHARACTERS = 150_000
MOST_ALARMS = MOST_MONITORS = 20


class Reports:
    """Belongs to one thread at a time, apart from `status`."""

    def __init__(self, library: Library) -> None:
        self._library, self._folder = library, library.keeper.folder
        self._exported: tuple[object, Snapshot, str] | None = None

    def status(self, key: str | None) -> dict[str, Any]:
        view, tip = self._library.present(), self._folder.journal.tip
        learners = view.learners
        alarms = [alarm for alarm in learners.engine.alarms if key in (None, alarm.key)]
        scores = learners.engine.scores().as_dict()
        # Everything else that goes by the variable is in the metrics.
        z = {name: score["z"] for name, score in scores.pop("variables").items()}
        scores["z"] = dict(sorted(z.items(), key=lambda item: -abs(item[1]))[:MOST_MONITORS])
        return {
            "version": view.version,
            "cases": view.tables.cases if key is None else view.tables.snapshot(key).cases,
            "paused": view.paused,
            **view.outcomes(tip),
            "waiting": tip.position - view.position,
            "assembly": view.assembly,
            "keyed": learners.keyed,
            "keys": len(learners.keys),
            "variables": learners.network.variables,
            "settings": learners.settings(key),
            "scores": {**scores, "baseline": scores["baseline"] | {"version": view.baseline}},
            "alarms": [alarm._asdict() for alarm in alarms[-MOST_ALARMS:]],
            "uninformed": learners.engine.uninformed() if scores["cases"] else [],
        }

    def versions(self) -> dict[str, Any]:
        shown = ("version", "cases", "time", "reason", "note", "bytes")
        versions = [
            {name: getattr(stored, name) for name in shown} | {"pinned": bool(stored.pinned)}
            for stored in self._folder.archive.all("version")
        ]
        return {"versions": versions}

    def table(self, request: Table) -> dict[str, Any]:
        snapshot = self._library.snapshot(request.key, request.version)
        name = snapshot.variables[snapshot.structure.index(request.variable)]
        parents, (low, high) = snapshot.parents(name), intervals(snapshot, name)
        return _stamp(snapshot) | {
            "variable": name,
            "states": snapshot.states(name),
            "parents": {parent: snapshot.states(parent) for parent in parents},
            "table": snapshot.table(name).tolist(),
            "ess": snapshot.ess(name).tolist(),
            "low": low.tolist(),
            "high": high.tolist(),
        }

    def diff(self, request: Diff) -> dict[str, Any]:
        old, new = (self._library.snapshot(request.key, v) for v in (request.old, request.new))
        distances = row_distances(old, new)
        moved = int(np.count_nonzero(distances))
        furthest = np.argsort(-distances, kind="stable")[: min(request.limit, moved)].tolist()
        return {
            "old": _stamp(old),
            "new": _stamp(new),
            "total_rows": len(distances),
            "moved_rows": moved,
            "rows": [_row(old, new, row) | {"distance": float(distances[row])} for row in furthest],
        }

    def export(self, request: Export) -> dict[str, Any]:
        """The text is kept, so that the rest of it can be had after the model has moved on."""
        if request.offset and request.version is None:
            raise InvalidSetting("give the first part's `version` when asking for the next")
        wanted = (request.key, request.format, request.version)
        if self._exported is None or self._exported[0] != wanted:
            snapshot = self._library.snapshot(request.key, request.version)
            text = dumps(snapshot, request.format)
            self._exported = ((request.key, request.format, snapshot.version), snapshot, text)
        _, snapshot, text = self._exported
        end = request.offset + EXPORT_CHARACTERS
        part = {"format": request.format, "text": text[request.offset : end]}
        return _stamp(snapshot) | part | {"next": end if end < len(text) else None}


def _stamp(snapshot: Snapshot) -> dict[str, Any]:
    return {"version": snapshot.version, "cases": snapshot.cases}


def _row(old: Snapshot, new: Snapshot, row: int) -> dict[str, Any]:
    name, place = _locate(old.structure, row)
    given = {
        parent: old.states(parent)[at] for parent, at in zip(old.parents(name), place, strict=True)
    }
    fields: dict[str, Any] = {"variable": name, "given": given}
    for side, snapshot in (("old", old), ("new", new)):
        fields[side] = dict(
            zip(old.states(name), snapshot.table(name)[place].tolist(), strict=True)
        )
        fields[f"{side}_ess"] = float(snapshot.experience[row])
    return fields


def _locate(structure: Structure, row: int) -> tuple[str, tuple[int, ...]]:
    """A row's variable, and the states of its parents."""
    variable = int(np.searchsorted(structure.row_starts, row, "right")) - 1
    place = np.unravel_index(row - structure.row_starts[variable], structure.shapes[variable][:-1])
    return structure.variables[variable], tuple(map(int, place))
