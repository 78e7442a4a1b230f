"""The lagged and calendar variables that `ebbnet init` proposes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from ebbnet.errors import InvalidCase
from ebbnet.model.findings import as_number
from ebbnet.model.names import Names
from ebbnet.proposal.columns import MOST_CATEGORIES, bin_edges
from ebbnetd.assembly.rules import WEEKDAYS
from ebbnetd.protocol.marks import Marker

DAY = 86_400
# A plain number is taken for a time only between the years 2001 and 2100.
EARLIEST, LATEST = 1e9, 4.1e9
TRIED = 20


class Derived(NamedTuple):
    """New columns, and the `assembly` settings that give them in a stream."""

    columns: dict[str, list[str]]
    settings: dict[str, Any]


def derive(
    fields: Mapping[str, list[str]], target: str | None, lagged: Sequence[str], guess: bool
) -> Derived:
    """The previous values of `lagged`; and if `guess`, whatever tells something of the target."""
    derived, previous = Derived({}, {}), {}
    labels = fields[target] if target and guess else None
    keys = fields.get("_key") or [""] * max(map(len, fields.values()))
    for of in dict.fromkeys([*lagged, *([target] if target and guess else [])]):
        name, column = f"previous_{of}", _shifted(fields[of], keys)
        if name in fields or of in lagged or (labels and _tells(column, labels)):
            derived.columns[name], previous[name] = fields.get(name, column), of
    field, times = _times(fields) if guess else ("", [])
    for name, column in _calendar(times).items():
        if Names(list(fields)).find(name) is None and (not labels or _tells(column, labels)):
            derived.columns[name] = column
            derived.settings.update({"time": field, name: name})
    if previous:
        derived.settings["previous"] = previous
    return derived


def _shifted(column: list[str], keys: list[str]) -> list[str]:
    last: dict[str, str] = {}
    shifted = []
    for key, text in zip(keys, column, strict=True):
        shifted.append(last.get(key, ""))
        last[key] = text
    return shifted


def _times(fields: Mapping[str, list[str]]) -> tuple[str, list[float]]:
    """The first field that holds times. Numbers must mostly rise, or they could be anything."""
    read = Marker().time
    for name in sorted(fields, key=lambda name: name != "_time"):
        with suppress(InvalidCase):
            first = list(map(read, filter(None, fields[name][:TRIED])))
            if first and min(first) > EARLIEST and max(first) < LATEST:
                times = list(map(read, fields[name]))
                steps, is_text = np.diff(times), math.isnan(as_number(fields[name][0]))
                if name == "_time" or is_text or (steps < 0).sum() <= 0.1 * (steps > 0).sum():
                    return name, times
    return "", []


def _calendar(times: list[float]) -> dict[str, list[str]]:
    """Each cycle, if the times go round it at least twice."""
    moments = [datetime.fromtimestamp(time, UTC) if time == time else None for time in times]
    span = np.nanmax(times) - np.nanmin(times) if times else 0
    hours = [str(at.hour) if at else "" for at in moments]
    days = [WEEKDAYS[at.weekday()] if at else "" for at in moments]
    cycles = (("hour", hours, DAY), ("weekday", days, 7 * DAY))
    return {
        name: column
        for name, column, length in cycles
        if span >= 2 * length and len(set(column) - {""}) > 1
    }


def _tells(one: list[str], other: list[str]) -> bool:
    """Whether an arc between two columns would pay for its parameters (BIC)."""
    pairs = Counter((a, b) for a, b in zip(_coarse(one), _coarse(other), strict=True) if a and b)
    rows, columns, total = Counter[str](), Counter[str](), pairs.total()
    for (a, b), uses in pairs.items():
        rows[a] += uses
        columns[b] += uses
    gain = sum(n * math.log(n * total / rows[a] / columns[b]) for (a, b), n in pairs.items())
    return gain > max((len(rows) - 1) * (len(columns) - 1) * math.log(total + 1) / 2, 1e-9)


def _coarse(column: list[str]) -> list[str]:
    if len(set(column)) <= MOST_CATEGORIES:
        return column
    numbers = np.array(list(map(as_number, column)))
    if not (known := np.isfinite(numbers)).any():
        return column
    places = np.searchsorted(bin_edges(numbers[known], 4), numbers).astype(str)
    texts: list[str] = np.where(known, places, "").tolist()
    return texts
