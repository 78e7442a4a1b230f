"""`ebbnet status`, `set`, `pause`, `resume` and `table`."""

import itertools
import tomllib
from typing import Annotated, Any

from typer import Argument, Option, echo

from ebbnetd.cli import options
from ebbnetd.cli.reach import Key, Place, State, Version, reach
from ebbnetd.cli.showing import show_json, show_rows

COUNTS = ("version", "cases", "paused", "learned", "duplicate", "rejected", "waiting")


def status(
    name: options.Name = None,
    broker: options.Broker = None,
    config: options.Config = None,
    state: State = None,
    key: Key = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a model's counts, settings, scores and alarms."""
    with reach(Place(name, broker, config, state)) as ask:
        reply = ask("status", key=key)
    if as_json:
        return show_json(reply)
    show_rows((field, reply[field]) for field in COUNTS)


def set_(
    assignments: Annotated[
        list[str] | None,
        Argument(metavar="[[VARIABLE.]SETTING=VALUE]...", help="Such as mss=200 or HR.mode=fixed."),
    ] = None,
    variable: Annotated[
        list[str] | None,
        Option("--variable", metavar="NAME", help="Change only this variable; may be repeated."),
    ] = None,
    mode: options.Mode = None,
    ess: options.Ess = None,
    mss: options.Mss = None,
    name: options.Name = None,
    broker: options.Broker = None,
    config: options.Config = None,
    state: State = None,
) -> None:
    """Change how a model learns, from its next case on."""
    flags = {"mode": mode, "ess": ess, "mss": mss}
    given = {setting: value for setting, value in flags.items() if value is not None}
    settings = _settings(given, assignments or [], variable or [])
    _change(Place(name, broker, config, state), "set", "changed", settings=settings)


def pause(
    name: options.Name = None,
    broker: options.Broker = None,
    config: options.Config = None,
    state: State = None,
) -> None:
    """Stop learning. Cases are still stored, and queries answered."""
    _change(Place(name, broker, config, state), "pause", "paused")


def resume(
    name: options.Name = None,
    broker: options.Broker = None,
    config: options.Config = None,
    state: State = None,
) -> None:
    """Learn again, starting with the cases stored during the pause."""
    _change(Place(name, broker, config, state), "resume", "resumed")


def table(
    variable: Annotated[str, Argument(metavar="VARIABLE")],
    version: Version = None,
    name: options.Name = None,
    broker: options.Broker = None,
    config: options.Config = None,
    state: State = None,
    key: Key = None,
    as_json: options.AsJson = False,
) -> None:
    """Show one variable's table, with sample sizes and 95% intervals."""
    import numpy as np

    with reach(Place(name, broker, config, state)) as ask:
        reply = ask("table", variable=variable, version=version, key=key)
    if as_json:
        return show_json(reply)
    givens = itertools.product(*reply["parents"].values())
    entries = np.reshape(reply["table"], (-1, len(reply["states"]))).tolist()
    rows = zip(givens, entries, np.ravel(reply["ess"]).tolist(), strict=True)
    heading = (*reply["parents"], *reply["states"], "ess")
    show_rows([heading, *((*given, *row, ess) for given, row, ess in rows)])


def _change(place: Place, op: str, done: str, **fields: Any) -> None:
    with reach(place) as ask:
        reply = ask(op, **fields)
    echo(f"{done} at version {reply['version']}, after {reply['cases']} cases")


def _settings(common: dict[str, Any], assignments: list[str], only: list[str]) -> dict[str, Any]:
    from ebbnet.errors import InvalidSetting

    own: dict[str, dict[str, Any]] = {}
    for assignment in assignments:
        target, equals, text = assignment.rpartition("=")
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
