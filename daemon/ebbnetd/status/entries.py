"""One variable's table, with a 95% interval for each entry."""

import numpy as np

from ebbnet import Network, Node, intervals
from ebbnetd.status.markup import Markup, note, table, tag

MOST_ROWS = 30
MOST_STATES = 70
BAR = 130


def entries(start: Network, now: Network, name: str) -> list[Markup]:
    states, parents, sizes = now.states(name), now.parents(name), now.ess(name)
    rows = np.sort(np.argsort(-sizes.ravel(), kind="stable")[:MOST_ROWS])
    means, firsts = (n.table(name).reshape(-1, len(states))[rows] for n in (now, start))
    # Intervals are dear, so they are taken in a network of just these rows.
    row = Node("row", list(map(str, rows)))
    part = Network([row, Node("part", states, ["row"], means, sizes.ravel()[rows])])
    cells = np.stack([means, *intervals(part, "part"), firsts], axis=-1)[:, :MOST_STATES]
    lines = []
    for number, line in zip(rows, cells.tolist(), strict=True):
        given = zip(parents, np.unravel_index(number, sizes.shape) if parents else (), strict=True)
        labels = [now.states(parent)[int(state)] for parent, state in given]
        lines.append([*labels, f"{sizes.flat[number]:,.0f}", *(_entry(*cell) for cell in line)])
    caption = "Each probability with its 95% interval. The dark tick is where it started."
    if len(rows) < sizes.size:
        caption += f" Of {sizes.size:,} rows, the {len(rows)} that have seen most."
    if len(states) > MOST_STATES:
        caption += f" Of {len(states):,} states, the first {MOST_STATES}."
    return [table([*parents, "sample size", *states[:MOST_STATES]], lines), note(caption)]


def _entry(mean: float, low: float, high: float, start: float) -> Markup:
    bar = tag(
        "svg",
        tag("rect", x=1, y=3, width=BAR, height=2, class_="track"),
        tag("rect", x=1 + BAR * low, width=BAR * (high - low), height=8, class_="band"),
        tag("rect", x=0.5 + BAR * start, width=1, height=8, class_="start"),
        tag("rect", x=BAR * mean, width=2, height=8, class_="mean"),
        width=BAR + 2,
        height=8,
    )
    span = "" if low == high else f" {low:.3f} to {high:.3f}"
    return tag("div", _figure(mean), tag("small", span), bar, class_="entry")


def _figure(chance: float) -> str:
    return f"{chance:.3f}" if chance == 0 or chance >= 0.0005 else f"{chance:.0e}"
