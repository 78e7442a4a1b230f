"""States that stand for intervals of numbers, and their labels."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

NUMBER = r"[-+]?(?:inf(?:inity)?|(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?)"
# As R, pandas, pyAgrum and Weka write them: (1,2]  [1, 2)  [1;2[  '\'(1-2]\''
INTERVAL = re.compile(
    rf"['\\]*+([\[(\]]) *({NUMBER}) *[-,;_] *({NUMBER}) *([\])\[])['\\]*+", re.IGNORECASE
)


def edges_in(states: Sequence[str]) -> list[float] | None:
    """The edges of states whose labels are intervals that follow one another."""
    found = []
    for state in states:
        match = INTERVAL.fullmatch(state)
        if not match or not float(match[2]) < float(match[3]):
            return None
        found.append((float(match[2]), float(match[3]), match[4] == "]"))
    if any(left[1] != right[0] for left, right in pairwise(found)):
        return None
    # An edge belongs to the state above it, so an interval closed on the right ends a bit later.
    inner = [math.nextafter(high, math.inf) if closed else high for _, high, closed in found[:-1]]
    return [found[0][0], *inner, found[-1][1]]


def interval_labels(edges: Sequence[float]) -> list[str]:
    """Names for the states between `edges`: `0..2.5`, `2.5..inf`, or `2.5` for a single point."""
    spans = pairwise(map(number_label, edges))
    return [low if low == high else f"{low}..{high}" for low, high in spans]


def number_label(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
