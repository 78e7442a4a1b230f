"""One target's posterior as a query refines it."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np

from ebbnet.errors import InvalidSetting
from ebbnet.model.names import Names, listing, quote
from ebbnetd.plots.drawing import legend, likeliest

REMEDY = "pipe in the output of `ebbnet query --progress --json`"


class Step(msgspec.Struct):
    """What is drawn of a query's reply."""

    marginals: dict[str, dict[str, float]]
    elapsed_ms: float
    error_estimate: float
    method: str
    exact: bool


def read_answers(lines: Iterable[bytes]) -> list[Step]:
    try:
        steps = [msgspec.json.decode(line, type=Step) for line in lines if line.strip()]
    except (ValueError, RecursionError) as error:
        raise InvalidSetting(f"this is not an answer ({error}); {REMEDY}") from None
    shapes = [{name: [*own] for name, own in step.marginals.items()} for step in steps]
    if not steps or not shapes[0] or any(shape != shapes[0] for shape in shapes):
        raise InvalidSetting(f"these are not the answers to one query; {REMEDY}")
    return steps


def draw_answer(axes: Any, steps: Sequence[Step], target: str | None) -> None:
    last, targets = steps[-1], list(steps[-1].marginals)
    found = Names(targets).find(target or targets[0])
    if found is None:
        raise InvalidSetting(f"the answer has no target {quote(target)}; it has {listing(targets)}")
    name, times = targets[found], [step.elapsed_ms for step in steps]
    chances = np.array([list(step.marginals[name].values()) for step in steps])
    states, shown = list(last.marginals[name]), likeliest(chances[-1])
    lines = axes.step(times, chances[:, shown], where="post", marker=".")
    lines += axes.step(times, [step.error_estimate for step in steps], "k:", where="post")
    ending = "exact" if last.exact else f"by {last.method}"
    axes.set(title=f"{name}: {ending} after {last.elapsed_ms:.3g} ms", xlabel="milliseconds")
    axes.set(ylabel="probability", xlim=(0, None))
    legend(axes, lines, [*(states[at] for at in shown), "error estimate"])
