"""Turns an order of elimination into clusters, without touching a probability.

Each table waits in the bucket of whichever of its variables goes first. A bucket becomes a
cluster, which sums that variable out and sends the rest on as a message (Dechter's bucket tree).
Where that message would cost more than it saves, the two clusters are merged.

A bucket too large for `bound` becomes several clusters, chained by messages about its variable
alone. The clusters then have loops, and propagation is approximate (a join graph; Mateescu,
Kask, Gogate & Dechter 2010).
"""

import math

from ebbnet.arrays import Ints, Record
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.jit.hints import pick

# The fixed prices of a table in a cluster, and of a visit to a cluster, in units of work.
LINK_COST = 100.0
VISIT_COST = 200.0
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
            size, taken = _take_links(work, cluster, variable, bound)
            if size > LARGEST:
                tally.cost = tally.memory = math.inf
                return math.inf
            scope += cluster.arity
            cluster.size, left = size, cluster.arity - 1
            if bound < math.inf or not _merge_sender(work, cluster, taken):
                tally.cost += (size + LINK_COST) * (taken + 1)
            sideways = _add_outputs(work, cluster, variable, left, size / variable.size)
    _place_messages(work)
    return float(tally.cost)


@inlined
def first_message(work: Workspace) -> int:
    return 2 * len(work.variables) + 1


@inlined
def _fill_buckets(work: Workspace, order: Ints) -> None:
    tally, count = work.tally[0], len(work.variables)
    for position in range(len(order)):
        variable = work.variables[order[position]]
        variable.position, variable.bucket = position, NONE
    for v in work.factors[: tally.factors]:
        _post(work, v)
    for v in work.targets[: tally.targets]:
        _post(work, count + v)
    if tally.joint:
        _post(work, 2 * count)


@inlined
def _post(work: Workspace, number: int) -> None:
    """Puts a link in the bucket of its first variable to go."""
    link = work.links[number]
    if link.arity:
        v, position = NONE, len(work.variables)
        for other in work.scopes[link.scope :][: link.arity]:
            v = pick(work.variables[other].position < position, other, v)
            position = min(position, work.variables[other].position)
        first = work.variables[v]
        link.next, first.bucket = first.bucket, number


@inlined
def _take_links(
    work: Workspace, cluster: Record, variable: Record, bound: float
) -> tuple[float, int]:
    """Moves from the bucket into the cluster the links that fit. Returns its size, and how many."""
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
        following = link.next
        if bound < math.inf and size * _growth(work, link) > max(bound, size):
            link.next, variable.bucket = variable.bucket, number
        else:
            size *= _widen(work, cluster, link)
            if size > LARGEST:
                return math.inf, taken
            link.next, cluster.inputs = cluster.inputs, number
            cluster.wanted |= link.wanted
            taken += 1
        number = following
    return size, taken


@inlined
def _merge_sender(work: Workspace, cluster: Record, taken: int) -> bool:
    """Takes over a cluster whose message spans this one, if that pays."""
    before, number = NONE, cluster.inputs
    while number != NONE:
        link = work.links[number]
        if number >= first_message(work) and link.arity == cluster.arity:
            sender = work.clusters[link.sender]
            added = (sender.size + LINK_COST) * (taken - 1)
            if added <= (cluster.size + LINK_COST) * (taken + 1) + VISIT_COST:
                _splice(work, cluster, before, link, sender)
                work.tally[0].cost += added
                return True
        before, number = number, link.next
    return False


@inlined
def _splice(work: Workspace, cluster: Record, before: int, message: Record, sender: Record) -> None:
    """The sender's inputs take the place of its message."""
    last = work.links[sender.inputs]
    while last.next != NONE:
        last = work.links[last.next]
    last.next = message.next
    if before == NONE:
        cluster.inputs = sender.inputs
    else:
        work.links[before].next = sender.inputs
    cluster.scope, cluster.arity, cluster.size = sender.scope, sender.arity, sender.size
    sender.arity = 0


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
        growth *= pick(variable.mark != work.tally[0].mark, variable.size, 1)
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
def _add_outputs(work: Workspace, cluster: Record, variable: Record, left: int, size: float) -> int:
    """Sends on the last `left` axes. Returns the message to the bucket's next cluster, if any."""
    tally, sideways = work.tally[0], NONE
    cluster.first_output = tally.links
    if left:
        _post(work, _add_message(work, cluster, cluster.arity - left, left, size))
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
    link.sender, link.next, link.wanted = tally.clusters - 1, NONE, cluster.wanted
    tally.links += 1
    return int(tally.links - 1)


@inlined
def _place_messages(work: Workspace) -> None:
    """Drops the clusters that were merged, and gives the others' messages their memory."""
    tally, count = work.tally[0], 0
    for number in range(tally.clusters):
        cluster = work.clusters[number]
        if cluster.arity:
            for at in range(cluster.first_output, cluster.end_output):
                link = work.links[at]
                link.up = int(min(tally.memory, LARGEST))
                link.down = link.up + link.size
                tally.memory += float(link.size) * (1 + link.wanted)
            work.clusters[count] = cluster
            count += 1
    tally.clusters = count
