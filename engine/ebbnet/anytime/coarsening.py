"""Builds and evaluates an abstract network: the same graph, with states joined into superstates.

An abstract table sums over the variable's own states and takes a weighted mean over its parents'
(Wellman & Liu 1994). States that the evidence rules out belong to no superstate, and likelihoods
are folded into the tables, so the abstract network needs no evidence of its own. It runs on a
second desk, whose layout is rewritten for each partition.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ebbnet.anytime.attempt import Attempt, checked
from ebbnet.arrays import Flags, Floats, Ints, Record
from ebbnet.bundle import Bundle
from ebbnet.inference.desk import Desk, Problem
from ebbnet.inference.meter import out_of_time, start_meter
from ebbnet.inference.reduction import list_rows
from ebbnet.inference.workspace import NONE, Workspace, copy_workspace
from ebbnet.jit import entry, inlined, kernel, vectorised
from ebbnet.model.cases import MISSING, NO_LIKELIHOODS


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


class AbstractNetwork:
    """The attempt's desk must be planned. Arrays here have one item for each possible state of
    each relevant variable; a partition is given by which of those start a superstate."""

    def __init__(self, attempt: Attempt, spreads: bool) -> None:
        work = attempt.desk.work
        self._attempt = attempt
        self._arrays, self._desk = _kept_arrays(attempt)
        self._desk.work.usual_order[:] = work.usual_order
        relevant = np.flatnonzero(work.variables["relevant"])
        self.relevant, self.sizes = relevant, work.variables["size"][relevant]
        self.slots, self.owners = attempt.desk.live_slots(relevant)
        self.firsts = np.cumsum(self.sizes) - self.sizes
        self.places = np.arange(len(self.owners)) - self.firsts[self.owners]
        self._bases = attempt.first_states[relevant][self.owners]
        nothing = np.full(len(work.variables), MISSING, np.int32)
        tables = self._arrays.tables
        self._problem = Problem(tables, nothing, NO_LIKELIHOODS, relevant, families=spreads)
        self._arrays.weights[self.slots] = math.nan

    def follow(self, order: Ints) -> None:
        """Takes over an order that was found for the hidden variables."""
        usual, rest = self._desk.work.usual_order, np.ones(len(self._problem.codes), np.bool_)
        rest[order] = False
        usual[: len(order)], usual[len(order) :] = order, np.flatnonzero(rest)

    def plan(self, starts: Flags) -> None:
        """Lays out the network for a partition."""
        self._number_groups(starts)
        _lay_out(self._desk.work, self.relevant, self._groups[self.firsts + self.sizes - 1] + 1)
        self._desk.plan(self._problem, 0.0, self._attempt.deadline)

    def run_ns(self) -> float:
        return self._desk.run_ns()

    def evaluate(self, weights: Floats, deadline: int, sweep: bool = False) -> float:
        """Runs the plan, and returns the log evidence: NaN if time ran out.

        With `sweep`, each variable must be one superstate. It then weighs its states by its own
        blended table, before its children use those weights.
        """
        arrays, fine = self._arrays, self._attempt.problem
        shares = self._shares(weights)
        differ = (arrays.groups[self.slots] != self._groups) | (
            arrays.weights[self.slots] != shares
        )
        arrays.changed[self.relevant] = np.logical_or.reduceat(differ, self.firsts)
        arrays.groups[self.slots], arrays.weights[self.slots] = self._groups, shares
        works = self._attempt.desk.work, self._desk.work
        if not _coarsen(*works, arrays, fine.probabilities, fine.likelihoods, sweep, deadline):
            return math.nan
        log_evidence, self._marginals = self._desk.run(self._problem, deadline)
        return checked(log_evidence)

    def superstate_probabilities(self) -> Floats:
        """For each state, the posterior of the superstate that it is in."""
        return np.asarray(self._marginals[self._bases + self._groups])

    def spread(self) -> Floats:
        """Each state's posterior: its superstate's, shared out by the variable's own table."""
        marginals = np.zeros(len(self._marginals))
        _spread(self._attempt.desk.work, self._desk.work, self._arrays, marginals)
        return marginals[self.slots]

    def in_slots(self, values: Floats) -> Floats:
        slots = np.zeros(len(self._marginals))
        slots[self.slots] = values
        return slots

    def table_means(self) -> Floats:
        """Each state's probability in its own table, averaged over the rows."""
        structure, probabilities = self._attempt.structure, self._attempt.problem.probabilities
        means = np.zeros(len(self._arrays.weights))
        for v, first in zip(self.relevant.tolist(), self._bases[self.firsts], strict=True):
            table = structure.table(probabilities, v)
            means[first:][: table.shape[-1]] = table.reshape(-1, table.shape[-1]).mean(axis=0)
        return means[self.slots]

    def _number_groups(self, starts: Flags) -> None:
        self._numbers = np.cumsum(starts) - 1
        self._starts = np.flatnonzero(starts)
        self._groups = self._numbers - self._numbers[self.firsts][self.owners]

    def _shares(self, weights: Floats) -> Floats:
        return np.asarray(weights / np.add.reduceat(weights, self._starts)[self._numbers])


def _kept_arrays(attempt: Attempt) -> tuple[Coarsening, Desk]:
    desk, entries = attempt.desk, len(attempt.problem.probabilities)
    if Coarsening not in desk.kept:
        members, order = desk.work.members.copy(), desk.work.usual_order.copy()
        work = replace(copy_workspace(desk.work), members=members, usual_order=order)
        work.variables["has_zeros"] = False
        slots, rows = len(work.live), int(np.diff(attempt.structure.row_starts).max())
        arrays = Coarsening(
            groups=np.zeros(slots, np.int64),
            weights=np.zeros(slots),
            changed=np.zeros(len(work.variables), np.bool_),
            row_groups=np.empty(rows, np.int64),
            row_weights=np.empty(rows),
            blended=np.empty(entries),
            tables=np.empty(entries),
        )
        desk.kept[Coarsening] = arrays, Desk(work, desk.paces, desk.store)
    return desk.kept[Coarsening]  # type: ignore[no-any-return]


@entry
def _lay_out(coarse: Workspace, relevant: Ints, counts: Ints) -> None:
    for at in range(len(relevant)):
        coarse.variables[relevant[at]].states = counts[at]
    for v in relevant:
        variable, stride = coarse.variables[v], 1
        for at in range(variable.end_member - 1, variable.first_member - 1, -1):
            coarse.members[at].stride = stride
            stride *= coarse.variables[coarse.members[at].variable].states
        variable.end_table = variable.table + stride


@entry
def _coarsen(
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
                arrays.row_weights[i * count + row] = arrays.row_weights[row] * weight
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
def _spread(work: Workspace, coarse: Workspace, arrays: Coarsening, marginals: Floats) -> None:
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
