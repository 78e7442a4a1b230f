"""The loop over cases: propagate with the tables as they stand, then update them."""

import math

from ebbnet.adaptation.dirichlet import (
    BY_CASE,
    BY_VISIT,
    absorb,
    fade,
    is_logic,
    normalise,
    observe,
)
from ebbnet.arrays import Codes, Floats, Record, Records
from ebbnet.inference.meter import NO_DEADLINE, start_meter
from ebbnet.inference.planning import plan_within
from ebbnet.inference.propagation import propagate
from ebbnet.inference.reduction import enter_evidence, load_factors
from ebbnet.inference.workspace import Search, Workspace
from ebbnet.jit import entry, inlined, kernel

# The kernel hands control back after this much work, so that Ctrl-C is heard.
WORK_AT_ONE_GO = 1e9
LOOPY_ROUNDS = 3


@entry
def learn_cases(
    work: Workspace,
    search: Search,
    rules: Records,
    counts: Floats,
    probabilities: Floats,
    codes: Codes,
    likelihoods: Floats,
    budget: float,
    scores: Floats,
) -> tuple[int, int, int]:
    """Returns how many cases were dealt with, learned, and learned approximately.

    Stops early, before touching a case, if that case needs more memory than `work` has.
    """
    _ask_for_families(work, rules)
    learned = approximate = 0
    spent = 0.0
    for case in range(len(codes)):
        start_meter(work.meter, NO_DEADLINE)
        if not enter_evidence(work, codes[case], likelihoods):
            scores[case] = 0.0
        elif not plan_within(work, search, probabilities, budget, LOOPY_ROUNDS):
            scores[case] = -math.inf
        elif work.tally[0].memory > len(work.memory) or spent > WORK_AT_ONE_GO:
            return case, learned, approximate
        else:
            load_factors(work, probabilities, likelihoods)
            scores[case] = propagate(work, LOOPY_ROUNDS)
            if scores[case] > -math.inf:
                _update_tables(work, rules, counts, probabilities)
                learned += 1
                approximate += work.tally[0].loopy
        spent += work.meter[0].spent + 50 * len(rules)
    return len(codes), learned, approximate


@inlined
def _ask_for_families(work: Workspace, rules: Records) -> None:
    work.tally[0].joint = 0
    for v in range(len(rules)):
        variable, rule = work.variables[v], rules[v]
        variable.target, variable.family_wanted = False, rule.adapts
        # These two rules change a barren family, which the others leave as it is.
        visits = rule.forget > 0 and rule.fade_by == BY_VISIT
        variable.kept = rule.adapts and (visits or rule.fractional)


@kernel
def _update_tables(work: Workspace, rules: Records, counts: Floats, probabilities: Floats) -> None:
    for v in range(len(rules)):
        variable, rule = work.variables[v], rules[v]
        if not rule.adapts:
            continue
        if rule.fade_by == BY_CASE and rule.forget > 0:
            _fade_table(variable, rule, counts, probabilities)
        if not (variable.informed or variable.kept):
            continue
        if work.links[v].arity:
            _update_rows(work, variable, work.links[v], rule, counts, probabilities)
        else:
            start = variable.entry - variable.state
            row = counts[start:][: variable.states]
            if not is_logic(row):
                observe(row, variable.state, rule)
                normalise(row, probabilities[start:])


@inlined
def _fade_table(variable: Record, rule: Record, counts: Floats, probabilities: Floats) -> None:
    for start in range(variable.table, variable.end_table, variable.states):
        row = counts[start:][: variable.states]
        if not is_logic(row):
            fade(row, rule.forget, rule.floor)
            normalise(row, probabilities[start:])


@inlined
def _update_rows(
    work: Workspace,
    variable: Record,
    link: Record,
    rule: Record,
    counts: Floats,
    probabilities: Floats,
) -> None:
    live = work.live[variable.first_state :][: variable.size]
    weights, posterior = work.block[: variable.states], work.memory[link.down :]
    weights[:] = 0.0
    for number in range(variable.rows):
        visited = False
        for i in range(len(live)):
            weights[live[i]] = posterior[number * len(live) + i]
            visited |= weights[live[i]] > 0
        start = work.row_starts[variable.first_row + number]
        row = counts[start:][: variable.states]
        if visited and not is_logic(row):
            absorb(row, weights, rule, not variable.informed)
            normalise(row, probabilities[start:])
