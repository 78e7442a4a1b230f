"""Where to draw a network's variables: each below its parents, and near its neighbours."""

from collections.abc import Collection
from statistics import fmean

from ebbnet.model.structure import Structure

SWEEPS = 4


def layers(structure: Structure, shown: Collection[int], widest: int) -> list[list[int]]:
    """The variables in `shown`, in rows from the top down, none longer than `widest`."""
    order = [variable for variable in structure.order.tolist() if variable in shown]
    parents = {v: [parent for parent in structure.parents[v] if parent in shown] for v in order}
    children: dict[int, list[int]] = {variable: [] for variable in order}
    depths: dict[int, int] = {}
    for variable in order:
        depths[variable] = max((depths[parent] + 1 for parent in parents[variable]), default=0)
        for parent in parents[variable]:
            children[parent].append(variable)
    rows: list[list[int]] = [[] for _ in range(max(depths.values()) + 1)]
    for variable in order:
        # A root sinks to just above its first child, which shortens its arcs.
        below = [] if parents[variable] else [depths[child] - 1 for child in children[variable]]
        rows[min(below, default=depths[variable])].append(variable)
    _untangle(rows, {variable: parents[variable] + children[variable] for variable in order})
    return [part for row in rows for part in _wrapped(row, widest)]


def _wrapped(row: list[int], widest: int) -> list[list[int]]:
    parts = -(-len(row) // widest)
    return [row[start::parts] for start in range(parts)]


def _untangle(rows: list[list[int]], neighbours: dict[int, list[int]]) -> None:
    """Sorts each row by the mean place of its variables' neighbours (Sugiyama et al. 1981)."""
    places = {v: at - len(row) / 2 for row in rows for at, v in enumerate(row)}
    for row in (rows + rows[::-1]) * SWEEPS:
        row.sort(key=lambda v: fmean(places[other] for other in neighbours[v] or [v]))
        places.update((variable, at - len(row) / 2) for at, variable in enumerate(row))
