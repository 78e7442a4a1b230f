"""The network as a drawing, each variable coloured by how far its table has drifted."""

from collections.abc import Collection, Mapping
from itertools import islice, pairwise
from typing import TypeAlias

import numpy as np

from ebbnet.model.layers import layers
from ebbnet.model.structure import Structure
from ebbnetd.status.markup import Markup, Place, note, tag

Spot: TypeAlias = tuple[float, float]

MOST_DRAWN = 60
WIDEST_ROW = 9
LONGEST_LABEL = 15
WIDTH, HEIGHT, ACROSS, DOWN = 114, 26, 134, 60
# Colours at some Hellinger distances, all light enough for dark text.
SCALE = {0: (238, 241, 245), 0.05: (255, 237, 180), 0.15: (253, 180, 98), 0.3: (244, 114, 94)}


def graph(
    structure: Structure,
    drift: Mapping[str, float],
    alarmed: Collection[str],
    chosen: int,
    place: Place,
) -> list[Markup]:
    rows = layers(structure, _to_draw(structure, drift, chosen), WIDEST_ROW)
    width, height = ACROSS * max(map(len, rows)) + 12, DOWN * (len(rows) - 1) + HEIGHT + 8
    centres = {
        variable: (width / 2 + ACROSS * (at - (len(row) - 1) / 2), DOWN * depth + HEIGHT / 2 + 4)
        for depth, row in enumerate(rows)
        for at, variable in enumerate(row)
    }
    lanes = [(centres[row[0]][0] - ACROSS / 2, centres[row[0]][1], len(row)) for row in rows]
    arcs = [
        _arc(centres[parent], centre, lanes, near=chosen in (parent, child))
        for child, centre in centres.items()
        for parent in structure.parents[child]
        if parent in centres
    ]
    nodes = [
        _node(name, centre, drift.get(name, 0), name in alarmed, variable == chosen, place)
        for variable, centre in centres.items()
        for name in [structure.variables[variable]]
    ]
    size = {"viewBox": f"0 0 {width} {height}", "width": width, "height": height}
    drawing = tag("svg", _arrowhead(), *arcs, *nodes, class_="graph", **size)
    caption = "Drift is the mean Hellinger distance from the start. A red rim marks an alarm."
    if len(centres) < len(structure):
        caption += (
            f" Of {len(structure):,} variables, the most drifted and the chosen one's nearest."
        )
    return [drawing, _scale(), note(caption)]


def _to_draw(structure: Structure, drift: Mapping[str, float], chosen: int) -> set[int]:
    children = [child for child, parents in enumerate(structure.parents) if chosen in parents]
    nearest = [chosen, *structure.parents[chosen], *children][: MOST_DRAWN // 2]
    furthest = sorted(range(len(structure)), key=lambda v: -drift.get(structure.variables[v], 0))
    return set(islice(dict.fromkeys(nearest + furthest), MOST_DRAWN))


def _colour(distance: float) -> str:
    shades = (np.interp(distance, list(SCALE), part) for part in zip(*SCALE.values(), strict=True))
    return "#" + bytes(map(round, shades)).hex()


def _node(
    name: str, centre: Spot, drift: float, alarmed: bool, chosen: bool, place: Place
) -> Markup:
    x, y = centre
    box = {"x": x - WIDTH / 2, "y": y - HEIGHT / 2, "width": WIDTH, "height": HEIGHT}
    label = name if len(name) <= LONGEST_LABEL else f"{name[:8]}…{name[-5:]}"
    return tag(
        "a",
        tag("title", f"{name}: drift {drift:.3f}"),
        tag("rect", rx=6, fill=_colour(drift), **box),
        tag("text", label, x=x, y=y),
        href=place.link(name),
        class_="alarmed" if alarmed else None,
        aria_current="true" if chosen else None,
    )


def _arc(start: Spot, end: Spot, lanes: list[tuple[float, float, int]], near: bool) -> Markup:
    """An arc passes each row on its way through a gap, never behind a variable.

    `lanes` has each row's left edge, its height on the page, and how many variables it holds.
    """
    way = [start]
    for left, y, count in lanes:
        if start[1] < y < end[1]:
            straight = float(np.interp(y, (way[-1][1], end[1]), (way[-1][0], end[0])))
            x = left + ACROSS * round((straight - left) / ACROSS)
            x += float(np.clip((end[0] - x) / 40, -4, 4))
            in_the_clear = not left <= way[-1][0] <= left + ACROSS * count
            way.append((way[-1][0] if in_the_clear else x, y))
    way.append(end)
    way[0], way[-1] = _leaning(start, way[1]), _leaning(end, way[-2])
    path = f"M{way[0][0]:g} {way[0][1]:g}"
    for (x0, y0), (x1, y1) in pairwise(way):
        top, middle, bottom = y0 + HEIGHT / 2, (y0 + y1) / 2, y1 - HEIGHT / 2 - 6
        path += f"V{top:g}C{x0:g} {middle:g} {x1:g} {middle - 6:g} {x1:g} {bottom:g}"
    return tag("path", d=f"{path}v5", class_="arc near" if near else "arc")


def _leaning(centre: Spot, towards: Spot) -> Spot:
    """Where an arc meets a variable: off centre, so that its arcs stay apart."""
    x, y = centre
    return x + float(np.clip((towards[0] - x) / 5, -WIDTH / 3, WIDTH / 3)), y


def _arrowhead() -> Markup:
    size = {"markerWidth": 7, "markerHeight": 7, "markerUnits": "userSpaceOnUse"}
    triangle = tag("path", d="M0 0L7 3.5L0 7z")
    return tag("marker", triangle, id="head", refX=6, refY=3.5, orient="auto", **size)


def _scale() -> Markup:
    parts = []
    for at, distance in enumerate(SCALE):
        parts.append(tag("rect", x=70 * at, width=22, height=14, rx=3, fill=_colour(distance)))
        parts.append(tag("text", f"{distance:g}", x=70 * at + 28, y=11))
    return tag("svg", *parts, width=70 * len(SCALE), height=14, class_="scale")
