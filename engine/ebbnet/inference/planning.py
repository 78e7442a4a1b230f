"""Plans exact inference for the evidence at hand, spending on the plan what it is likely to save.

The order that suits the whole network is free to reuse, and good enough for most evidence. Only
when it is dear are impossible states dropped and other orders tried. A plan depends on the
structure, the zeros and the evidence alone, so a replayed case is learned to the same bits.
"""

import math

from ebbnet.arrays import Floats, Ints, Record
from ebbnet.inference.clusters import LARGEST, LINK_COST, build_clusters
from ebbnet.inference.ordering import greedy_order
from ebbnet.inference.reduction import list_factors
from ebbnet.inference.support import drop_unsupported
from ebbnet.inference.workspace import Search, Workspace
from ebbnet.jit import inlined, kernel

# What the cost must exceed, for each hidden variable, before a step is worth its own price.
WORTH_SUPPORT = 1500.0
WORTH_ORDERING = 6000.0
ATTEMPT_COST = 3000.0
# Clusters up to this size take hardly longer than smaller ones, and are far more accurate.
SMALLEST_BOUND = 128.0
MOST_ATTEMPTS = 60
# Floats in one workspace's `memory`: 1 GiB.
MOST_MEMORY = 2**27


@kernel
def plan(work: Workspace, search: Search, probabilities: Floats, budget: float) -> bool:
    """Builds the clusters, with about `budget` work at most spent on the search for an order.

    Returns False if the evidence is found to be impossible.
    """
    tally = work.tally[0]
    plan_as_usual(work)
    if _is_worth(tally, WORTH_SUPPORT):
        if not drop_unsupported(work, probabilities):
            return False
        plan_as_usual(work)
        if _is_worth(tally, WORTH_ORDERING) and budget > ATTEMPT_COST * tally.hidden:
            improve_order(work, search, budget, 0.15)
    return True


@inlined
def _is_worth(tally: Record, price: float) -> bool:
    """No plan saves on reading each factor, which is all the cost of a naive Bayes model."""
    unavoidable = tally.factor_memory + LINK_COST * tally.factors
    return bool(tally.cost > unavoidable + price * tally.hidden)


@inlined
def plan_within(
    work: Workspace, search: Search, probabilities: Floats, budget: float, rounds: int
) -> bool:
    """As `plan`, but if exact inference would cost over `budget`, settles for loops that fit."""
    if not plan(work, search, probabilities, budget / 4):
        return False
    if work.tally[0].cost > budget or work.tally[0].memory > MOST_MEMORY:
        fit_clusters(work, budget / rounds)
    return True


@kernel
def fit_clusters(work: Workspace, cost: float) -> None:
    """Builds the largest clusters within `cost`, or else the smallest."""
    tally, order = work.tally[0], work.order[: work.tally[0].hidden]
    fits, too_much = (
        int(math.log2(SMALLEST_BOUND)),
        int(math.log2(min(max(cost, 2.0), LARGEST))) + 1,
    )
    while too_much - fits > 1:
        middle = (fits + too_much) // 2
        if build_clusters(work, order, 2.0**middle) <= cost and tally.memory <= MOST_MEMORY:
            fits = middle
        else:
            too_much = middle
    build_clusters(work, order, 2.0**fits)


@kernel
def plan_as_usual(work: Workspace) -> None:
    list_factors(work)
    tally = work.tally[0]
    if tally.hidden:
        take_order(work, work.usual_order)
        build_clusters(work, work.order[: tally.hidden], math.inf)
    else:
        tally.clusters, tally.cost, tally.memory, tally.loopy = 0, 0.0, tally.factor_memory, False


@kernel
def take_order(work: Workspace, order: Ints) -> None:
    """Puts the hidden variables in `work.order`, in the order in which they stand in `order`."""
    count = 0
    for v in order:
        work.order[count] = v
        count += work.variables[v].relevant & (work.variables[v].size > 1)


@kernel
def improve_order(work: Workspace, search: Search, budget: float, share: float) -> None:
    """Tries orders until they have taken `budget`, or `share` of what the best would cost."""
    tally, meter = work.tally[0], work.meter[0]
    order, trial = work.order[: tally.hidden], search.trial[: tally.hidden]
    best, start = tally.cost, meter.spent
    for attempt in range(MOST_ATTEMPTS):
        if meter.spent - start >= min(budget, share * best) or meter.expired:
            break
        if greedy_order(work, search, attempt) and build_clusters(work, trial, math.inf) < best:
            best = tally.cost
            for place in range(len(order)):
                order[place] = trial[place]
    build_clusters(work, order, math.inf)
