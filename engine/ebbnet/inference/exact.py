"""The steps of an exact query, as Python calls them."""

from ebbnet.arrays import Codes, Floats, Ints
from ebbnet.inference.meter import NO_DEADLINE, start_meter
from ebbnet.inference.planning import fit_clusters, improve_order, plan, plan_as_usual
from ebbnet.inference.propagation import propagate
from ebbnet.inference.reduction import enter_evidence, load_factors
from ebbnet.inference.workspace import Search, Workspace
from ebbnet.jit import entry, kernel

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
) -> bool:
    """Returns False if the evidence is found to be impossible."""
    start_meter(work.meter, deadline)
    for v in range(len(work.variables)):
        variable = work.variables[v]
        variable.target, variable.family_wanted, variable.kept = False, families, False
    for at in range(len(targets)):
        work.variables[targets[at]].target = True
        if joint:
            work.joint[at] = targets[at]
    work.tally[0].joint = len(targets) if joint else 0
    enter_evidence(work, codes, likelihoods)
    return plan(work, search, probabilities, budget)


@entry
def plan_loops(work: Workspace, cost: float) -> float:
    return fit_clusters(work, cost)


@entry
def run_query(
    work: Workspace, probabilities: Floats, likelihoods: Floats, rounds: int, marginals: Floats
) -> float:
    load_factors(work, probabilities, likelihoods)
    log_evidence = propagate(work, rounds)
    read_marginals(work, marginals)
    return log_evidence


@kernel
def read_marginals(work: Workspace, marginals: Floats) -> None:
    """Writes each target's posterior to its slots, one for each state of each variable."""
    count = len(work.variables)
    for v in range(count):
        variable, link = work.variables[v], work.links[count + v]
        if variable.target:
            own = marginals[variable.first_state :][: variable.states]
            own[:] = 0.0
            for i in range(variable.size):
                value = work.memory[link.down + i] if link.arity else 1.0
                own[work.live[variable.first_state + i]] = value
