"""The steps of a query, as Python calls them. Each returns by `deadline`, on the meter's clock."""

import math

from ebbnet.arrays import Codes, Floats, Ints
from ebbnet.inference.clusters import build_clusters
from ebbnet.inference.families import count_rows, read_row, row_start
from ebbnet.inference.meter import NO_DEADLINE, start_meter
from ebbnet.inference.planning import fit_clusters, improve_order, plan, plan_as_usual, take_order
from ebbnet.inference.propagation import propagate
from ebbnet.inference.reduction import enter_evidence, list_factors, load_factors
from ebbnet.inference.workspace import Search, Workspace
from ebbnet.jit import entry, kernel
from ebbnet.jit.runs import fill

USUAL_ORDER_BUDGET = 2e8


@entry
def find_usual_order(work: Workspace, search: Search, nothing: Codes, likelihoods: Floats) -> None:
    """Orders the whole network. What suits it is never worse for a part of it."""
    start_meter(work.meter, NO_DEADLINE)
    for v in range(len(work.variables)):
        work.variables[v].kept = True
    enter_evidence(work, nothing, likelihoods)
    plan_as_usual(work)
    improve_order(work, search, USUAL_ORDER_BUDGET, 1e3)
    place = 0
    for at in range(len(work.usual_order)):
        if work.variables[work.usual_order[at]].size > 1:
            work.usual_order[at] = work.order[place]
            place += 1


@entry
def plan_query(
    work: Workspace,
    search: Search,
    probabilities: Floats,
    codes: Codes,
    likelihoods: Floats,
    targets: Ints,
    joint: bool,
    families: bool,
    budget: float,
    deadline: int,
) -> tuple[bool, float, float]:
    """Returns False if the evidence is found to be impossible; then the cost, and the memory."""
    start_meter(work.meter, deadline)
    _ask(work, targets, families)
    work.tally[0].joint = len(targets) if joint else 0
    for at in range(work.tally[0].joint):
        work.joint[at] = targets[at]
    enter_evidence(work, codes, likelihoods)
    possible = plan(work, search, probabilities, budget)
    return possible, work.tally[0].cost, work.tally[0].memory


@entry
def enter_query(work: Workspace, codes: Codes, likelihoods: Floats, targets: Ints) -> None:
    _ask(work, targets, False)
    enter_evidence(work, codes, likelihoods)


@entry
def replan_query(
    work: Workspace, targets: Ints, families: bool, order: Ints, cost: float, bound: float
) -> tuple[float, float, bool]:
    """Replans within `cost`, or else `bound`. Returns the cost, the memory, and if it has loops."""
    _ask(work, targets, families)
    list_factors(work)
    take_order(work, order)
    if cost < math.inf:
        fit_clusters(work, cost)
    else:
        build_clusters(work, work.order[: work.tally[0].hidden], bound)
    return work.tally[0].cost, work.tally[0].memory, work.tally[0].loopy


@entry
def run_query(
    work: Workspace,
    probabilities: Floats,
    likelihoods: Floats,
    rounds: int,
    resume: bool,
    marginals: Floats,
    deadline: int,
) -> float:
    """As `propagate`. `resume` goes on from the messages of the last run."""
    start_meter(work.meter, deadline)
    if not resume:
        load_factors(work, probabilities, likelihoods)
    log_evidence = propagate(work, rounds)
    _read_marginals(work, marginals)
    return log_evidence


@entry
def read_families(work: Workspace, posteriors: Floats) -> None:
    """Writes each relevant family's posterior over zeros, laid out like the tables."""
    for v in range(len(work.variables)):
        if work.variables[v].relevant:
            for number in range(count_rows(work, v)):
                read_row(work, v, number, posteriors[row_start(work, v, number) :])


@kernel
def _ask(work: Workspace, targets: Ints, families: bool) -> None:
    for v in range(len(work.variables)):
        variable = work.variables[v]
        variable.target, variable.family_wanted, variable.kept = False, families, False
    for at in range(len(targets)):
        work.variables[targets[at]].target = True


@kernel
def _read_marginals(work: Workspace, marginals: Floats) -> None:
    """Writes each target's posterior to its slots, one for each state of each variable."""
    count = len(work.variables)
    for v in range(count):
        variable, link = work.variables[v], work.links[count + v]
        if variable.target:
            own = marginals[variable.first_state :][: variable.states]
            fill(own, 0.0)
            for i in range(variable.size):
                value = min(work.memory[link.down + i], 1.0) if link.arity else 1.0
                own[work.live[variable.first_state + i]] = value
