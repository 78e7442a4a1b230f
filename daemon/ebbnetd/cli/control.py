"""`ebbnet status`, `set`, `pause`, `resume` and `table`."""

import itertools
import tomllib
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option, echo

from ebbnetd.cli import options
from ebbnetd.cli.reach import Place, placed
from ebbnetd.cli.showing import show_json, show_rows

COUNTS = ("version", "cases", "paused", "learned", "duplicate", "rejected", "waiting")


@placed
def status(place: Place, key: options.Key = None, as_json: options.AsJson = False) -> None:
    """Show a model's counts, settings, scores and alarms."""
    reply = place.ask("status", key=key)
    if as_json:
        return show_json(reply)
    for part in reply.get("shards", [reply]):
        show_rows([*([("shard", part["shard"])] if "shard" in part else []), *_status_lines(part)])


@placed
def set_(
    place: Place,
    assignments: Annotated[
        list[str] | None,
        Argument(metavar="[VARIABLE.]SETTING=VALUE", help="Such as mss=200 or HR.mode=fixed."),
    ] = None,
    variable: Annotated[
        list[str] | None,
        Option("--variable", metavar="NAME", help="Change only this variable; may be repeated."),
    ] = None,
    mode: options.Mode = None,
    ess: options.Ess = None,
    mss: options.Mss = None,
    key: options.Key = None,
) -> None:
    """Change how a model learns, from its next case on."""
    flags = {"mode": mode, "ess": ess, "mss": mss}
    given = {setting: value for setting, value in flags.items() if value is not None}
    settings = _settings(given, assignments or [], variable or [])
    fields = {"baseline": settings.pop("baseline", None), "settings": settings, "key": key}
    _change(place, "set", "changed", **fields)


@placed
def pause(place: Place) -> None:
    """Stop learning. Cases are still stored, and queries answered."""
    _change(place, "pause", "paused")


@placed
def resume(place: Place) -> None:
    """Learn again, starting with the cases stored during the pause."""
    _change(place, "resume", "resumed")


@placed
def table(
    place: Place,
    variable: Annotated[str, Argument(metavar="VARIABLE")],
    version: options.Version = None,
    key: options.Key = None,
    as_json: options.AsJson = False,
) -> None:
    """Show one variable's table, with sample sizes and 95% intervals."""
    import numpy as np

    reply = place.ask("table", variable=variable, version=version, key=key)
    if as_json:
        return show_json(reply)
    givens = itertools.product(*reply["parents"].values())
    cell = np.vectorize("{:.4g} ({:.3g} to {:.3g})".format)
    cells = cell(reply["table"], reply["low"], reply["high"])
    entries = cells.reshape(-1, len(reply["states"])).tolist()
    rows = zip(givens, entries, np.ravel(reply["ess"]).tolist(), strict=True)
    heading = (*reply["parents"], *reply["states"], "ess")
    show_rows([heading, *((*given, *row, ess) for given, row, ess in rows)])


def _status_lines(reply: dict[str, Any]) -> Iterator[tuple[str, object]]:
    yield from ((field, reply[field]) for field in COUNTS)
    if reply["keyed"]:
        yield "keys", reply["keys"]
    settings, scores = dict(reply["settings"]), reply["scores"]
    own = settings.pop("variables")
    yield "settings", {name: value for name, value in settings.items() if value not in (None, [])}
    yield from ((f"  {name}", changed) for name, changed in own.items())
    if scores["cases"]:
        yield "log loss", scores["mean_log_loss"]
    if (baseline := scores["baseline"])["cases"]:
        frozen = "start" if baseline["version"] is None else f"version {baseline['version']}"
        yield (
            "  on a sample",
            {"live": baseline["mean_live_log_loss"], frozen: baseline["mean_log_loss"]},
        )
    for name, target in scores["targets"].items():
        yield (
            f"  {name}",
            {what: target[what] for what in ("mean_log_loss", "mean_brier", "accuracy")},
        )
    for alarm in reply["alarms"]:
        table = alarm["variable"] + (f" of {alarm['key']}" if alarm["key"] else "")
        yield "alarm", f"{table} changed near case {alarm['since']}, seen at {alarm['case']}"
    if reply["uninformed"]:
        yield "uninformed", ", ".join(reply["uninformed"])


def _change(place: Place, op: str, done: str, **fields: Any) -> None:
    reply = place.ask(op, **fields)
    echo(f"{done} at version {reply['version']}, after {reply['cases']} cases")


def _settings(common: dict[str, Any], assignments: list[str], only: list[str]) -> dict[str, Any]:
    from ebbnet.errors import InvalidSetting

    own: dict[str, dict[str, Any]] = {}
    for assignment in assignments:
        target, equals, text = assignment.partition("=")
        if not equals:
            raise InvalidSetting(f"write a setting as NAME=VALUE, unlike {assignment!r}")
        variable, _, setting = target.strip().rpartition(".")
        (own.setdefault(variable, {}) if variable else common)[setting] = _value(text)
    if not (common or own):
        raise InvalidSetting("say what to change, such as --mode fixed, mss=200 or HR.mss=200")
    if only:
        return {"variables": own | {name: common | own.get(name, {}) for name in only}}
    return common | ({"variables": own} if own else {})


def _value(text: str) -> object:
    """As in the settings file, except that a word needs no quotes; `default` is null."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return None if text.strip() == "default" else text.strip()
