"""Cuts a network down to what one piece of evidence leaves in doubt.

A variable is *relevant* unless it is barren: unobserved, not asked for, and without a relevant
child. It is *hidden* if it is relevant and has more than one possible state. Each relevant family
becomes a *factor* over its hidden members, or a constant if it has none.
"""

import math

from ebbnet.arrays import Codes, Floats, Ints, Record
from ebbnet.inference.meter import out_of_time
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.jit.hints import pick
from ebbnet.model.cases import MISSING, SOFT

SMALL = 1e-150


@kernel
def enter_evidence(work: Workspace, codes: Codes, likelihoods: Floats) -> None:
    """Finds the relevant variables and their possible states."""
    count = 0
    for at in range(len(codes) - 1, -1, -1):
        v = work.parents_first[at]
        variable, code = work.variables[v], codes[v]
        variable.likelihood, variable.informed, variable.relevant = NONE, True, True
        variable.size, variable.state, work.live[variable.first_state] = 1, code, code
        work.unobserved[count] = v
        count += code < 0
    for v in work.unobserved[:count]:
        variable = work.variables[v]
        if codes[v] == MISSING:
            _inherit_relevance(work, variable)
        else:
            variable.likelihood = SOFT - codes[v]
        if variable.relevant:
            _list_states(variable, work.live[variable.first_state :], likelihoods)


@inlined
def _inherit_relevance(work: Workspace, variable: Record) -> None:
    informed, relevant = False, variable.target or variable.kept
    for at in range(variable.first_child, variable.end_child):
        child = work.variables[work.children[at]]
        informed, relevant = informed | child.informed, relevant | child.relevant
    variable.informed, variable.relevant = informed, relevant


@inlined
def _list_states(variable: Record, live: Ints, likelihoods: Floats) -> None:
    size = 0
    for state in range(variable.states):
        if variable.likelihood == NONE or likelihoods[variable.likelihood + state] > 0:
            live[size] = state
            size += 1
    variable.size, variable.state = size, live[0]


@kernel
def list_factors(work: Workspace) -> None:
    """Gives each relevant family, and each question, its scope and its place in memory."""
    tally, count = work.tally[0], len(work.variables)
    tally.factor_scopes = tally.factor_memory = tally.hidden = 0
    tally.certain = tally.factors = tally.targets = 0
    for v in range(count):
        variable, link = work.variables[v], work.links[v]
        if variable.relevant:
            _list_family(work, variable, link)
            # It is written to the end of each list, and only some of them grow.
            work.certain[tally.certain], work.factors[tally.factors] = v, v
            work.targets[tally.targets] = v
            tally.certain += link.arity == 0
            tally.factors += link.arity > 0
            tally.targets += variable.target
            tally.hidden += variable.size > 1
    for v in work.factors[: tally.factors]:
        link = work.links[v]
        link.wanted = work.variables[v].family_wanted
        link.up, link.down = tally.factor_memory, tally.factor_memory + link.size
        tally.factor_memory += link.size * (1 + link.wanted)
    for v in work.targets[: tally.targets]:
        _list_question(work, work.links[count + v], work.numbers[v : v + 1])
    if tally.joint:
        _list_question(work, work.links[2 * count], work.joint[: tally.joint])


@inlined
def _list_family(work: Workspace, variable: Record, link: Record) -> None:
    tally = work.tally[0]
    entry, size, end = variable.table, 1, tally.factor_scopes
    for at in range(variable.first_member, variable.end_member):
        member = work.members[at]
        other = work.variables[member.variable]
        entry += pick(other.size == 1, other.state * member.stride, 0)
        work.scopes[end] = member.variable
        end += other.size > 1
        size *= other.size
    variable.entry = entry
    link.scope, link.arity, link.size = tally.factor_scopes, end - tally.factor_scopes, size
    tally.factor_scopes = end


@inlined
def _list_question(work: Workspace, link: Record, asked: Ints) -> None:
    """A question sends nothing up, and gets back the posterior of its scope."""
    tally = work.tally[0]
    link.scope, link.arity, link.size = tally.factor_scopes, 0, 1
    for v in asked:
        if work.variables[v].size > 1:
            work.scopes[link.scope + link.arity] = v
            link.arity += 1
            link.size *= work.variables[v].size
    link.up, link.down, link.wanted = NONE, tally.factor_memory, True
    tally.factor_scopes += link.arity
    tally.factor_memory += link.size


@inlined
def list_rows(work: Workspace, variable: Record) -> int:
    """Lists where each row that is still possible starts, last parent fastest, and counts them."""
    starts = work.row_starts[variable.first_row :]
    starts[0], count = variable.table, 1
    for at in range(variable.end_member - 2, variable.first_member - 1, -1):
        member = work.members[at]
        parent = work.variables[member.variable]
        for i in range(parent.size - 1, -1, -1):
            shift = work.live[parent.first_state + i] * member.stride
            for row in range(count):
                starts[i * count + row] = starts[row] + shift
        count *= parent.size
    variable.rows = count
    return count


@kernel
def load_factors(work: Workspace, probabilities: Floats, likelihoods: Floats) -> None:
    """Copies the entries that are still possible into the factors, and multiplies the constants."""
    tally = work.tally[0]
    tally.logs, tally.rounds = False, 0
    for v in work.factors[: tally.factors]:
        if not _load_factor(work, work.variables[v], work.links[v], probabilities, likelihoods):
            return
    log_constant, product = 0.0, 1.0
    for v in work.certain[: tally.certain]:
        variable = work.variables[v]
        constant = probabilities[variable.entry]
        if variable.likelihood != NONE:
            log_constant += math.log(likelihoods[variable.likelihood + variable.state])
        # A logarithm for each family would cost more than all the rest of a complete case.
        if constant < SMALL or product < SMALL:
            log_constant += math.log(constant) + math.log(product)
            product = 1.0
        else:
            product *= constant
    tally.log_constant = log_constant + math.log(product)


@inlined
def _load_factor(
    work: Workspace, variable: Record, link: Record, probabilities: Floats, likelihoods: Floats
) -> bool:
    live, at = work.live[variable.first_state :][: variable.size], link.up
    for start in work.row_starts[variable.first_row :][: list_rows(work, variable)]:
        row, values = probabilities[start:], work.memory[at:]
        for i in range(len(live)):
            values[i] = row[live[i]]
        if variable.likelihood != NONE:
            for i in range(len(live)):
                values[i] *= likelihoods[variable.likelihood + live[i]]
        at += len(live)
        if out_of_time(work.meter, 2 * len(live)):
            return False
    return True
