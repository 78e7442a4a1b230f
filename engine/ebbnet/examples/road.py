"""A road from A to E in three levels of detail, after Wellman & Liu (1994, section 4)."""

from itertools import pairwise

import numpy as np

from ebbnet.examples.travel import bell, unit_grid
from ebbnet.model.levels import Sources, with_levels
from ebbnet.model.network import Network
from ebbnet.model.node import Node

PLACES = "ABCDE"
WEATHER = {"dry": 0.0, "wet": 0.08, "snow": 0.25}


def road(minutes: int = 20) -> Network:
    """`TX` is the minute of arrival at X, and `XY` the minutes from X to Y.

    Each of the four stretches takes up to `minutes`; longer in the rush hour and in bad weather,
    and when the one before was slow. The levels know the road as one stretch and as two, and
    start from a rough guess.
    """
    weather = Node("Weather", list(WEATHER), table=[0.7, 0.25, 0.05])
    nodes, before = [weather, Node("TA", _minutes(minutes))], None
    for start, end in pairwise(PLACES):
        starts = len(nodes[-1].states)
        rush = np.exp(-(((np.arange(starts) / minutes - 1.2) / 0.6) ** 2))
        means = 0.2 + 0.25 * rush[:, None] + np.array(list(WEATHER.values()))
        parents = [f"T{start}", "Weather"]
        if before:
            means, parents = means[..., None] + 0.3 * (unit_grid(minutes) - 0.4), [*parents, before]
        before = start + end
        nodes.append(
            Node(before, _minutes(minutes), parents, bell(means, unit_grid(minutes), 0.08))
        )
        nodes.append(_arrival(start, end, starts, minutes))
    levels = [_level("whole", "AE", minutes), _level("halves", "ACE", minutes)]
    return with_levels(Network(nodes, "road"), levels)


def _level(name: str, stops: str, minutes: int) -> tuple[Network, Sources]:
    nodes, sums = [Node("TA", _minutes(minutes))], {}
    for start, end in pairwise(stops):
        passed = PLACES[PLACES.index(start) : PLACES.index(end) + 1]
        sums[start + end] = [here + there for here, there in pairwise(passed)]
        starts, longest = len(nodes[-1].states), (len(passed) - 1) * (minutes - 1) + 1
        guess = bell(np.full(starts, 0.4), unit_grid(longest), 0.2)
        nodes.append(Node(start + end, _minutes(longest), [f"T{start}"], guess, experience=5))
        nodes.append(_arrival(start, end, starts, longest))
    return Network(nodes, name), sums


def _arrival(start: str, end: str, starts: int, durations: int) -> Node:
    ends = starts + durations - 1
    table = np.eye(ends)[np.add.outer(np.arange(starts), np.arange(durations))]
    return Node(f"T{end}", _minutes(ends), [f"T{start}", start + end], table)


def _minutes(count: int) -> list[str]:
    return list(map(str, range(count)))
