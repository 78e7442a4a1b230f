"""The kernels that make an abstract network's tables, and spread its results over the states."""

from dataclasses import dataclass

from ebbnet.arrays import Flags, Floats, Ints, Record
from ebbnet.inference.meter import out_of_time, start_meter
from ebbnet.inference.reduction import list_rows
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import entry, inlined, kernel, vectorised
from ebbnet.jit.bundle import Bundle

# A row that is possible keeps this weight, lest underflow make possible evidence look impossible.
LEAST_WEIGHT = 1e-20


@dataclass(frozen=True, eq=False)
class Coarsening(Bundle):
    """Tables start where the original ones do, so one that has not changed can stay."""

    groups: Ints  # for each slot, its superstate
    weights: Floats  # for each slot, its share of its superstate
    changed: Flags  # for each variable, whether those differ from the last round's
    row_groups: Ints
    row_weights: Floats
    blended: Floats  # tables with abstract parents, but the variable's own states still apart
    tables: Floats


@entry
def lay_out(coarse: Workspace, relevant: Ints, counts: Ints) -> None:
    for at in range(len(relevant)):
        coarse.variables[relevant[at]].states = counts[at]
    for v in relevant:
        variable, stride = coarse.variables[v], 1
        for at in range(variable.end_member - 1, variable.first_member - 1, -1):
            coarse.members[at].stride = stride
            stride *= coarse.variables[coarse.members[at].variable].states
        variable.end_table = variable.table + stride


@entry
def coarsen(
    work: Workspace,
    coarse: Workspace,
    arrays: Coarsening,
    probabilities: Floats,
    likelihoods: Floats,
    sweep: bool,
    deadline: int,
) -> bool:
    """Returns False if time ran out."""
    start_meter(work.meter, deadline)
    for v in work.parents_first:
        variable, abstract = work.variables[v], coarse.variables[v]
        if variable.relevant and _family_changed(work, arrays, variable):
            _weigh_rows(work, coarse, arrays, variable)
            _blend_rows(work, arrays, variable, _count_rows(abstract), probabilities)
            if work.meter[0].expired:
                return False
            _join_states(work, arrays, variable, abstract, likelihoods, sweep)
    return True


@inlined
def _count_rows(abstract: Record) -> int:
    return int((abstract.end_table - abstract.table) // abstract.states)


@inlined
def _family_changed(work: Workspace, arrays: Coarsening, variable: Record) -> bool:
    changed = False
    for at in range(variable.first_member, variable.end_member):
        changed |= arrays.changed[work.members[at].variable]
    return changed


@kernel
def _weigh_rows(work: Workspace, coarse: Workspace, arrays: Coarsening, variable: Record) -> None:
    """Finds each row's abstract row and its weight there, in the order of `list_rows`."""
    list_rows(work, variable)
    arrays.row_groups[0], arrays.row_weights[0], count, stride = 0, 1.0, 1, 1
    for at in range(variable.end_member - 2, variable.first_member - 1, -1):
        parent = work.variables[work.members[at].variable]
        for i in range(parent.size - 1, -1, -1):
            slot = parent.first_state + work.live[parent.first_state + i]
            shift, weight = arrays.groups[slot] * stride, arrays.weights[slot]
            for row in range(count):
                arrays.row_groups[i * count + row] = arrays.row_groups[row] + shift
                before = arrays.row_weights[row]
                possible = before > 0 and weight > 0
                arrays.row_weights[i * count + row] = max(before * weight, LEAST_WEIGHT * possible)
        count *= parent.size
        stride *= coarse.variables[work.members[at].variable].states


@vectorised
def _blend_rows(
    work: Workspace, arrays: Coarsening, variable: Record, rows: int, probabilities: Floats
) -> None:
    blended, states = arrays.blended[variable.table :], variable.states
    for at in range(rows * states):
        blended[at] = 0.0
    for row in range(variable.rows):
        weight = arrays.row_weights[row]
        if weight > 0:
            source = probabilities[work.row_starts[variable.first_row + row] :]
            target = blended[arrays.row_groups[row] * states :]
            for state in range(states):
                target[state] += weight * source[state]
            if out_of_time(work.meter, 2 * states):
                return


@kernel
def _join_states(
    work: Workspace,
    arrays: Coarsening,
    variable: Record,
    abstract: Record,
    likelihoods: Floats,
    sweep: bool,
) -> None:
    live = work.live[variable.first_state :][: variable.size]
    groups = arrays.groups[variable.first_state :]
    for at in range(abstract.table, abstract.end_table):
        arrays.tables[at] = 0.0
    for row in range(_count_rows(abstract)):
        blended = arrays.blended[variable.table + row * variable.states :]
        joined = arrays.tables[variable.table + row * abstract.states :]
        for state in live:
            if variable.likelihood != NONE:
                blended[state] *= likelihoods[variable.likelihood + state]
            joined[groups[state]] += blended[state]
    out_of_time(work.meter, 4 * _count_rows(abstract) * len(live))
    if sweep and arrays.tables[variable.table] > 0:
        for state in live:
            share = arrays.blended[variable.table + state] / arrays.tables[variable.table]
            arrays.weights[variable.first_state + state] = share


@entry
def spread(work: Workspace, coarse: Workspace, arrays: Coarsening, marginals: Floats) -> None:
    for v in range(len(work.variables)):
        if work.variables[v].relevant:
            _spread_variable(work, coarse, arrays, v, marginals[work.variables[v].first_state :])


@kernel
def _spread_variable(
    work: Workspace, coarse: Workspace, arrays: Coarsening, v: int, marginal: Floats
) -> None:
    variable, abstract, link = work.variables[v], coarse.variables[v], coarse.links[v]
    groups, ratios = arrays.groups[variable.first_state :], work.block
    for row in range(_count_rows(abstract)):
        for group in range(abstract.states):
            cell = row * abstract.states + group
            posterior = coarse.memory[link.down + cell] if link.arity else 1.0
            ratios[group] = posterior / arrays.tables[variable.table + cell] if posterior else 0.0
        blended = arrays.blended[variable.table + row * variable.states :]
        for state in work.live[variable.first_state :][: variable.size]:
            marginal[state] += blended[state] * ratios[groups[state]]
