"""The parts of the status page, from the top down."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import ebbnet
from ebbnetd.metrics.health import Health
from ebbnetd.service.model import ModelService
from ebbnetd.service.readings import reading_of
from ebbnetd.status.chart import chart, clock
from ebbnetd.status.entries import entries
from ebbnetd.status.graph import graph
from ebbnetd.status.history import History
from ebbnetd.status.markup import Markup, Place, note, table, tag

MOST_LISTED = 6
MOST_SIDE_BY_SIDE = 12


def heading(models: Sequence[str], chosen: str, health: Health) -> list[Markup]:
    links = (
        tag("a", name, href=f"?model={name}", aria_current="page" if name == chosen else None)
        for name in models
    )
    obstacles = health.obstacles()
    state = tag(
        "span", "not ready" if obstacles else "ready", class_=f"state{' bad' * bool(obstacles)}"
    )
    header = tag("header", tag("h1", "ebbnet"), *links, state, tag("a", "metrics", href="metrics"))
    return [header, *(tag("p", line, class_="trouble") for line in obstacles or health.losses())]


def sections(service: ModelService, history: History, place: Place) -> list[Markup]:
    start, status = service.library.network, service.reports.status(place.key)
    if status["keyed"] and place.key is None:
        now, drift = None, cast(Mapping[str, float], reading_of(service).values["drift_distance"])
    else:
        now = service.library.snapshot(place.key, None)
        drift = ebbnet.drift(start, now)
    most_drifted = max(start.variables, key=lambda name: drift.get(name, 0))
    chosen = start.vocabulary.index(place.variable or most_drifted)
    name, alarmed = start.variables[chosen], {alarm["variable"] for alarm in status["alarms"]}
    rows = entries(start, now, name) if now else [note("Each key has its own; choose one above.")]
    large = len(start.variables) > MOST_SIDE_BY_SIDE
    network = _section("Network", graph(start.structure, drift, alarmed, chosen, place), large)
    loss = _section("Log loss", chart(history.points()))
    own = _section(f"Table of {name}", rows, wide=True, id="table")
    alarms = _section("Alarms", _alarms(status, place))
    versions = _section("Stored versions", _versions(service.reports.versions()), large)
    parts = [loss, alarms, network, own] if large else [network, loss, own, alarms]
    return [*([_key_form(place)] if status["keyed"] else []), _figures(status), *parts, versions]


def _section(title: str, parts: list[Markup], wide: bool = False, id: str | None = None) -> Markup:
    return tag("section", tag("h2", title), *parts, class_="wide" if wide else None, id=id)


def _key_form(place: Place) -> Markup:
    model = tag("input", type="hidden", name="model", value=place.model)
    key = tag("input", name="key", value=place.key, placeholder="all keys")
    return tag("form", model, tag("label", "Key ", key), " ", tag("button", "Show"))


def _figures(status: dict[str, Any]) -> Markup:
    counts = ["version", "learned", "duplicate", "rejected", "waiting"] + ["keys"] * status["keyed"]
    figures = {"mode": "paused" if status["paused"] else status["settings"].get("mode", "fading")}
    figures |= {name: f"{status[name]:,}" for name in counts}
    for name, score in list(status["scores"]["targets"].items())[:MOST_LISTED]:
        if score["cases"]:
            figures[f"{name}: log loss"] = f"{score['mean_log_loss']:.3f}"
            figures[f"{name}: accuracy"] = f"{score['accuracy']:.1%}"
    return tag("dl", *(tag("div", tag("dt", n), tag("dd", v)) for n, v in figures.items()))


def _alarms(status: dict[str, Any], place: Place) -> list[Markup]:
    rows = []
    for alarm in status["alarms"][::-1][:MOST_LISTED]:
        link = place._replace(key=alarm["key"]).link(alarm["variable"])
        cases = f"{alarm['case']:,}", f"{alarm['since']:,}"
        rows.append([tag("a", alarm["variable"], href=link), *cases, alarm["key"]])
    headings = ["table", "raised at case", "changed near case", "key" * status["keyed"]]
    return [table(headings, rows) if rows else note("No table has been seen to change.")]


def _versions(reply: dict[str, Any]) -> list[Markup]:
    versions = reply["versions"]
    rows = [
        [
            f"{stored['version']:,}",
            f"{stored['cases']:,}",
            clock(stored["time"]),
            (stored["note"] or stored["reason"]) + ", pinned" * stored["pinned"],
        ]
        for stored in versions[::-1][:MOST_LISTED]
    ]
    more = f"The latest of {len(versions):,}; `ebbnet versions` lists them all."
    listed = table(["version", "cases", "stored", "why"], rows)
    return [listed, note(more)] if len(rows) < len(versions) else [listed]
