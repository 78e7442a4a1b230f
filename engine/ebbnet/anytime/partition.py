"""Chooses the superstates for guided abstraction: how many each variable gets, and where."""

import math

from ebbnet.arrays import Flags, Floats, Record
from ebbnet.inference.clusters import LINK_COST
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import entry, inlined, kernel

# A variable's share of the resolution falls by DECAY with each family between it and a target.
DECAY, LEAST_SHARE = 0.93, 0.5
SEARCH_STEPS = 9


@entry
def rate_variables(work: Workspace, shares: Floats) -> None:
    """Gives each variable its share. One that no hidden path joins to a target gets none, and so
    does one without relevant children: spreading recovers all of its detail."""
    for v in range(len(shares)):
        shares[v] = 1.0 if work.variables[v].target else 0.0
    unsettled, downwards = True, True
    while unsettled:
        unsettled = False
        for step in range(len(shares)):
            v = work.parents_first[step if downwards else len(shares) - 1 - step]
            if work.variables[v].relevant:
                unsettled |= _share_in_family(work, work.links[v], shares)
        downwards = not downwards
    for v in range(len(shares)):
        if not _has_relevant_child(work, work.variables[v]):
            shares[v] = 0.0


@kernel
def _share_in_family(work: Workspace, link: Record, shares: Floats) -> bool:
    scope, most, changed = work.scopes[link.scope :][: link.arity], 0.0, False
    for v in scope:
        most = max(most, shares[v])
    passed_on = max(DECAY * most, LEAST_SHARE) if most else 0.0
    for v in scope:
        changed |= shares[v] < passed_on
        shares[v] = max(shares[v], passed_on)
    return changed


@inlined
def _has_relevant_child(work: Workspace, variable: Record) -> bool:
    found = False
    for at in range(variable.first_child, variable.end_child):
        found |= work.variables[work.children[at]].relevant
    return found


@entry
def cut_within(
    work: Workspace, shares: Floats, importance: Floats, cost: float, starts: Flags
) -> float:
    """Marks the finest partition that `cost` allows in `starts`, and returns its resolution."""
    low, high = 0.0, math.log(4.0 * len(starts))
    for _ in range(SEARCH_STEPS):
        middle = (low + high) / 2
        _cut(work, shares, importance, math.exp(middle), starts)
        if _cost(work) <= cost:
            low = middle
        else:
            high = middle
    _cut(work, shares, importance, math.exp(low), starts)
    return math.exp(low)


@kernel
def _cut(
    work: Workspace, shares: Floats, importance: Floats, resolution: float, starts: Flags
) -> None:
    """Leaves each variable's number of superstates in its `digit`."""
    first = 0
    for v in range(len(shares)):
        variable = work.variables[v]
        if variable.relevant:
            own = importance[first:][: variable.size]
            variable.digit = _cut_states(own, resolution * shares[v], starts[first:])
            first += variable.size


@inlined
def _cut_states(importance: Floats, resolution: float, starts: Flags) -> int:
    total = 0.0
    for weight in importance:
        total += weight
    pieces = max(round(resolution), 1)
    scale, below, last, count = pieces / total, 0.0, -1, 0
    for at in range(len(importance)):
        piece = int((below + importance[at] / 2) * scale)
        below += importance[at]
        starts[at] = piece != last or pieces >= len(importance)
        last, count = piece, count + starts[at]
    return count


@kernel
def _cost(work: Workspace) -> float:
    """What the exact plan's clusters would cost with superstates for states."""
    cost = 0.0
    for number in range(work.tally[0].clusters):
        cluster, size, tables = work.clusters[number], 1.0, 1
        for v in work.scopes[cluster.scope :][: cluster.arity]:
            size *= work.variables[v].digit
        link = cluster.inputs
        while link != NONE:
            link, tables = work.links[link].next, tables + 1
        cost += (size + LINK_COST) * tables
    return cost
