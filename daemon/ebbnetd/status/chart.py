"""The log loss over time, of the live tables and of the frozen ones."""

import time
from collections.abc import Sequence

import numpy as np

from ebbnetd.status.history import LEAST_CASES, Point
from ebbnetd.status.markup import Markup, note, tag

LEFT, RIGHT, TOP, BOTTOM = 46, 560, 26, 196


def chart(points: Sequence[Point]) -> list[Markup]:
    if len(points) < 2:
        return [note(f"A point is drawn for every {LEAST_CASES} cases or more, as they arrive.")]
    lines = {
        "frozen": [(point.time, point.frozen) for point in points if point.frozen is not None],
        "live": [(point.time, point.live) for point in points],
    }
    losses = [loss for line in lines.values() for _, loss in line]
    margin = (max(losses) - min(losses)) / 20 or 0.5
    span, period = (min(losses) - margin, max(losses) + margin), (points[0].time, points[-1].time)

    def place(when: float, loss: float) -> str:
        x, y = np.interp(when, period, (LEFT, RIGHT)), np.interp(loss, span, (BOTTOM, TOP))
        return f"{x:.1f},{y:.1f}"

    parts = _axes(span, period)
    for kind, line in lines.items():
        parts.append(tag("polyline", points=" ".join(place(*point) for point in line), class_=kind))
    parts.append(tag("text", "━ live", x=LEFT, y=12, class_="live"))
    parts.append(tag("text", "╍ frozen baseline", x=LEFT + 60, y=12))
    size = f"0 0 {RIGHT + 4} {BOTTOM + 22}"
    drawing = tag("svg", *parts, viewBox=size, role="img", aria_label="Log loss over time")
    return [drawing, note("Nats a case, each scored before it is learned. Lower is better.")]


def _axes(span: tuple[float, float], period: tuple[float, float]) -> list[Markup]:
    parts = []
    places = int(np.clip(1 - np.floor(np.log10(span[1] - span[0])), 0, 4))
    for loss, y in zip(np.linspace(*span, 4), np.linspace(BOTTOM, TOP, 4), strict=True):
        parts.append(tag("line", x1=LEFT, x2=RIGHT, y1=y, y2=y, class_="grid"))
        parts.append(tag("text", f"{loss:.{places}f}", x=LEFT - 6, y=y + 4, text_anchor="end"))
    for when, x, anchor in zip(period, (LEFT, RIGHT), ("start", "end"), strict=True):
        parts.append(tag("text", clock(when), x=x, y=BOTTOM + 18, text_anchor=anchor))
    return parts


def clock(when: float) -> str:
    return time.strftime("%d %b %H:%M:%S %Z", time.localtime(when))
