"""Finds an order of elimination greedily: always the variable whose removal looks cheapest.

No one measure of "cheapest" is best on all networks, so attempts take turns among three, and
later attempts shake the scores. An attempt depends on its number alone, never on a clock.
"""

import math

from ebbnet.arrays import Ints, Record
from ebbnet.inference.meter import out_of_time
from ebbnet.inference.workspace import MAX_AXES, NONE, Search, Workspace
from ebbnet.jit import inlined, kernel

WEIGHTED_FILL, FILL, WEIGHT = range(3)
HOPELESS = 1e300
# The price of looking at one pair of neighbours, and at one variable, in units of work.
PAIR_COST = 16.0
VERTEX_COST = 250.0


@kernel
def greedy_order(work: Workspace, search: Search, attempt: int) -> bool:
    """Reorders the hidden variables, from `work.order` into `search.trial`. May give up."""
    hidden, rule = work.order[: work.tally[0].hidden], attempt % 3
    _connect_factors(work, search, hidden)
    for place in range(len(hidden)):
        v = hidden[place]
        work.variables[v].position = place
        search.vertices[v].noise = 1.0 if attempt < 3 else 1.0 + 0.6 * _shake(v, attempt)
        search.tournament[place] = search.tournament[len(hidden) + place] = v
    for v in hidden:
        _measure(work, search, v, rule)
    for place in range(len(hidden) - 1, 0, -1):
        _play(search, place)
    for place in range(len(hidden)):
        v = search.tournament[1]
        search.trial[place] = v
        if search.vertices[v].score >= HOPELESS or not _eliminate(work, search, v, rule):
            return False
    return True


@inlined
def _shake(v: int, attempt: int) -> float:
    """A number in [0, 1) that looks random."""
    mixed = ((v + 1) * 2654435761 + attempt * 40503) % 4294967291
    return (mixed * (mixed % 65521 + attempt) % 1000003) / 1000003


@kernel
def _connect_factors(work: Workspace, search: Search, hidden: Ints) -> None:
    tally, count = work.tally[0], len(work.variables)
    tally.edges = 0
    tally.epoch += count * count
    for v in hidden:
        vertex = search.vertices[v]
        vertex.edges, vertex.degree, vertex.gone = NONE, 0, False
    for at in range(tally.factors + (tally.joint > 0)):
        link = work.links[work.factors[at] if at < tally.factors else 2 * count]
        scope = work.scopes[link.scope :][: link.arity]
        for i in range(len(scope)):
            for j in range(i):
                _connect(work, search, scope[i], scope[j])


@inlined
def _find_pair(work: Workspace, search: Search, a: int, b: int) -> tuple[int, int]:
    """The pair's slot in a hash set, and its key. Keys of earlier attempts count as empty."""
    epoch, mask = work.tally[0].epoch, len(search.pairs) - 1
    pair = min(a, b) * len(work.variables) + max(a, b)
    slot = ((pair & 0x7FFFFFFF) * 2654435761 >> 12) & mask
    while search.pairs[slot] >= epoch and search.pairs[slot] != epoch + pair:
        slot = (slot + 1) & mask
    return slot, epoch + pair


@inlined
def _adjacent(work: Workspace, search: Search, a: int, b: int) -> bool:
    slot, key = _find_pair(work, search, a, b)
    return bool(search.pairs[slot] == key)


@kernel
def _connect(work: Workspace, search: Search, a: int, b: int) -> bool:
    """Returns whether the edge is new."""
    slot, key = _find_pair(work, search, a, b)
    if search.pairs[slot] == key:
        return False
    search.pairs[slot] = key
    tally = work.tally[0]
    for start, end in ((a, b), (b, a)):
        vertex, edge = search.vertices[start], search.edges[tally.edges]
        edge.to, edge.next, vertex.edges = end, vertex.edges, tally.edges
        vertex.degree += 1
        tally.edges += 1
    return True


@inlined
def _list_neighbours(search: Search, vertex: Record, found: Ints) -> None:
    """Lists the neighbours that are left, and forgets the edges to the others."""
    number, vertex.edges, count = vertex.edges, NONE, 0
    while number != NONE:
        edge = search.edges[number]
        following = edge.next
        if not search.vertices[edge.to].gone:
            edge.next, vertex.edges = vertex.edges, number
            found[count] = edge.to
            count += 1
        number = following


@inlined
def _edge_price(work: Workspace, a: int, b: int, rule: int) -> float:
    return 1.0 if rule == FILL else float(work.variables[a].size * work.variables[b].size)


@kernel
def _measure(work: Workspace, search: Search, v: int, rule: int) -> None:
    vertex = search.vertices[v]
    if vertex.degree >= MAX_AXES - 1:
        vertex.score = HOPELESS
        return
    near = search.neighbours[MAX_AXES:][: vertex.degree]
    _list_neighbours(search, vertex, near)
    fill, weight = 0.0, float(work.variables[v].size)
    for i in range(len(near)):
        weight *= work.variables[near[i]].size
        for j in range(i):
            if not _adjacent(work, search, near[i], near[j]):
                fill += _edge_price(work, near[i], near[j], rule)
    vertex.fill, vertex.weight = fill, weight
    _score(vertex, rule)
    out_of_time(work.meter, VERTEX_COST + PAIR_COST * len(near) * len(near) / 2)


@inlined
def _score(vertex: Record, rule: int) -> None:
    tie_break = 1 - 1 / math.sqrt(vertex.weight)
    price = vertex.weight if rule == WEIGHT and vertex.fill > 0 else vertex.fill
    vertex.score = min(price * vertex.noise + tie_break * 0.01, HOPELESS)


@kernel
def _eliminate(work: Workspace, search: Search, v: int, rule: int) -> bool:
    vertex = search.vertices[v]
    near = search.neighbours[: vertex.degree]
    _list_neighbours(search, vertex, near)
    if work.tally[0].edges + len(near) ** 2 > len(search.edges) or work.meter[0].expired:
        return False
    vertex.gone, vertex.score = True, math.inf
    _replay(work, search, v)
    for i in range(len(near)):
        search.vertices[near[i]].degree -= 1
        for j in range(i):
            if _connect(work, search, near[i], near[j]):
                _credit_common_neighbours(work, search, near[i], near[j], rule)
    for other in near:
        _measure(work, search, other, rule)
        _replay(work, search, other)
    return True


@inlined
def _credit_common_neighbours(work: Workspace, search: Search, a: int, b: int, rule: int) -> None:
    """A new edge is one that their common neighbours no longer have to add."""
    if search.vertices[a].degree > search.vertices[b].degree:
        a, b = b, a
    number = search.vertices[a].edges
    while number != NONE:
        other, number = search.edges[number].to, search.edges[number].next
        vertex = search.vertices[other]
        if vertex.score < HOPELESS and _adjacent(work, search, other, b):
            vertex.fill -= _edge_price(work, a, b, rule)
            _score(vertex, rule)
            _replay(work, search, other)
    out_of_time(work.meter, 3 * PAIR_COST * search.vertices[a].degree)


@inlined
def _play(search: Search, place: int) -> None:
    """The tournament is a binary tree over the variables, with the lowest score at place 1."""
    left, right = search.tournament[2 * place], search.tournament[2 * place + 1]
    better = search.vertices[left].score <= search.vertices[right].score
    search.tournament[place] = left if better else right


@kernel
def _replay(work: Workspace, search: Search, v: int) -> None:
    place = (work.tally[0].hidden + work.variables[v].position) >> 1
    while place:
        _play(search, place)
        place >>= 1
