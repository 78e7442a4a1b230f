"""An entry over a model's versions, as Olesen, Lauritzen & Jensen (1992) draw it over cases."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.errors import EbbnetError, InvalidSetting
from ebbnet.model.names import Names, listing, quote
from ebbnetd.plots.drawing import legend, likeliest

MOST_VERSIONS = 200


class Course(NamedTuple):
    """`values` has the axes: version; mean, low and high; state."""

    title: str
    states: list[str]
    versions: list[int]
    values: Floats


def read_entry(
    ask: Callable[..., dict[str, Any]], entry: str, given: Sequence[str], key: str | None
) -> Course:
    """`entry` is `VARIABLE` or `VARIABLE=STATE`, and `given` has `PARENT=STATE` for each parent."""
    variable, _, state = entry.partition("=")
    present = ask("table", variable=variable, key=key)
    variable, parents, states = present["variable"], present["parents"], present["states"]
    row = _row(variable, parents, given)

    def values(reply: dict[str, Any]) -> Floats:
        return np.array([np.array(reply[part], float)[row] for part in ("table", "low", "high")])

    course = {present["version"]: values(present)}
    stored = [version["version"] for version in ask("versions")["versions"]]
    for version in stored[:: 1 + len(stored) // MOST_VERSIONS]:
        try:
            course[version] = values(ask("table", variable=variable, key=key, version=version))
        except EbbnetError as error:
            if error.code != "unknown_version":  # thinned out since it was listed
                raise
    shown = [_find(variable, states, state)] if state else likeliest(values(present)[0])
    condition = ", ".join(f"{p} = {parents[p][at]}" for p, at in zip(parents, row, strict=True))
    title = f"P({variable} | {condition})" if parents else f"P({variable})"
    versions = sorted(course)
    table = np.array([course[version] for version in versions])[:, :, shown]
    return Course(title, [states[at] for at in shown], versions, table)


def draw_entry(axes: Any, course: Course) -> None:
    lines = []
    for mean, low, high in course.values.T:
        lines += axes.plot(course.versions, mean, marker=".")
        axes.fill_between(course.versions, low, high, color=lines[-1].get_color(), alpha=0.2, lw=0)
    axes.set(title=course.title, xlabel="version", ylabel="probability, with its 95% band")
    legend(axes, lines, course.states)


def _row(variable: str, parents: Mapping[str, list[str]], given: Sequence[str]) -> tuple[int, ...]:
    names = Names(list(parents))
    states = {names.find(name): state for name, _, state in (g.partition("=") for g in given)}
    if len(given) != len(parents) or states.keys() != set(range(len(parents))):
        example = " ".join(f"--given {name}={own[0]}" for name, own in parents.items())
        remedy = f"name each of its parents, as in {example}" if parents else "leave out --given"
        raise InvalidSetting(f"that is no row of the table of {variable}; {remedy}")
    return tuple(_find(name, parents[name], states[at]) for at, name in enumerate(parents))


def _find(variable: str, states: list[str], state: str) -> int:
    found = Names(states).find(state)
    if found is None:
        raise InvalidSetting(f"{variable} has no state {quote(state)}; it has {listing(states)}")
    return found
