"""Turns an order of elimination into clusters, without touching a probability.

Each table waits in the bucket of whichever of its variables goes first. A bucket becomes a
cluster, which sums that variable out and sends the rest on as a message (Dechter's bucket tree).
A bucket too large for `bound` becomes several clusters, chained by messages about its variable
alone. The clusters then have loops, and propagation is approximate (a join graph; Mateescu,
Kask, Gogate & Dechter 2010).
"""

import math

from ebbnet.arrays import Ints, Record
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel

# The fixed price of a table in a cluster, in units of work.
LINK_COST = 100.0
LARGEST = 2.0**61


@kernel
def build_clusters(work: Workspace, order: Ints, bound: float) -> float:
    """Returns the cost of one pass: infinite if no memory could hold the clusters."""
    tally = work.tally[0]
    tally.clusters, tally.links, tally.loopy = 0, first_message(work), False
    tally.cost, tally.memory = 0.0, tally.factor_memory
    _fill_buckets(work, order)
    scope = tally.factor_scopes
    for v in order:
        variable, sideways = work.variables[v], NONE
        while variable.bucket != NONE:
            cluster = work.clusters[tally.clusters]
            tally.clusters += 1
            cluster.scope, cluster.inputs = scope, sideways
            size = _take_links(work, cluster, variable, bound)
            if size > LARGEST:
                tally.cost = tally.memory = math.inf
                return math.inf
            scope += cluster.arity
            sideways = _add_outputs(work, cluster, variable, size)
    return float(tally.cost)


@inlined
def first_message(work: Workspace) -> int:
    return 2 * len(work.variables) + 1


@inlined
def _fill_buckets(work: Workspace, order: Ints) -> None:
    count = len(work.variables)
    for position in range(len(order)):
        variable = work.variables[order[position]]
        variable.position, variable.bucket = position, NONE
    for v in range(count):
        if work.variables[v].relevant:
            _post(work, v)
            if work.variables[v].target:
                _post(work, count + v)
    if work.tally[0].joint:
        _post(work, 2 * count)


@inlined
def _post(work: Workspace, number: int) -> None:
    """Puts a link in the bucket of its first variable to go."""
    link = work.links[number]
    if link.arity:
        first = work.variables[work.scopes[link.scope]]
        for at in range(link.scope + 1, link.scope + link.arity):
            other = work.variables[work.scopes[at]]
            if other.position < first.position:
                first = other
        link.next, first.bucket = first.bucket, number


@inlined
def _take_links(work: Workspace, cluster: Record, variable: Record, bound: float) -> float:
    """Moves from the bucket into the cluster the links that fit, and returns its size."""
    tally = work.tally[0]
    tally.mark += 1
    # With loops, every message goes both ways.
    cluster.arity, cluster.wanted = 0, bound < math.inf
    size, taken = 1.0, 0
    if bound < math.inf:
        # Small tables hold the strong, local dependencies, so they are kept together first.
        size = _widen(work, cluster, _smallest(work, variable.bucket))
    number, variable.bucket = variable.bucket, NONE
    while number != NONE:
        link = work.links[number]
        following, growth = link.next, _growth(work, link)
        if growth > 1 and size * growth > bound:
            link.next, variable.bucket = variable.bucket, number
        elif size * growth > LARGEST:
            return math.inf
        else:
            if growth > 1:
                size *= _widen(work, cluster, link)
            link.next, cluster.inputs = cluster.inputs, number
            cluster.wanted |= link.wanted
            taken += 1
        number = following
    tally.cost += (size + LINK_COST) * (taken + 1)
    return size


@inlined
def _smallest(work: Workspace, number: int) -> Record:
    smallest = work.links[number]
    while number != NONE:
        if work.links[number].size < smallest.size:
            smallest = work.links[number]
        number = work.links[number].next
    return smallest


@inlined
def _growth(work: Workspace, link: Record) -> float:
    growth = 1.0
    for at in range(link.scope, link.scope + link.arity):
        variable = work.variables[work.scopes[at]]
        if variable.mark != work.tally[0].mark:
            growth *= variable.size
    return growth


@inlined
def _widen(work: Workspace, cluster: Record, link: Record) -> float:
    """Adds a link's new variables to the cluster's scope, which stays in order of elimination."""
    scope, growth = work.scopes[cluster.scope :], 1.0
    for at in range(link.scope, link.scope + link.arity):
        v = work.scopes[at]
        variable = work.variables[v]
        if variable.mark != work.tally[0].mark:
            variable.mark = work.tally[0].mark
            growth *= variable.size
            slot = cluster.arity
            while slot > 0 and work.variables[scope[slot - 1]].position > variable.position:
                scope[slot] = scope[slot - 1]
                slot -= 1
            scope[slot] = v
            cluster.arity += 1
    return growth


@inlined
def _add_outputs(work: Workspace, cluster: Record, variable: Record, size: float) -> int:
    """Returns the message to the bucket's next cluster, if there is one."""
    tally, sideways = work.tally[0], NONE
    cluster.first_output = tally.links
    if cluster.arity > 1:
        _post(work, _add_message(work, cluster, 1, cluster.arity - 1, size / variable.size))
    if variable.bucket != NONE:
        sideways = _add_message(work, cluster, 0, 1, variable.size)
        tally.loopy = True
    cluster.end_output = tally.links
    return sideways


@inlined
def _add_message(work: Workspace, cluster: Record, skip: int, arity: int, size: float) -> int:
    tally = work.tally[0]
    link = work.links[tally.links]
    link.scope, link.arity, link.size = cluster.scope + skip, arity, int(size)
    link.up, link.next, link.wanted = int(min(tally.memory, LARGEST)), NONE, cluster.wanted
    link.down = link.up + link.size
    tally.memory += size * (1 + link.wanted)
    tally.links += 1
    return int(tally.links - 1)
