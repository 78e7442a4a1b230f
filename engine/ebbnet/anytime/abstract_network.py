"""Builds and evaluates an abstract network: the same graph, with states joined into superstates.

An abstract table sums over the variable's own states and takes a weighted mean over its parents'
(Wellman & Liu 1994). States that the evidence rules out belong to no superstate, and likelihoods
are folded into the tables, so the abstract network needs no evidence of its own. It runs on a
second desk, whose layout is rewritten for each partition.
"""

import math
from dataclasses import replace

import numpy as np

from ebbnet.anytime.attempt import Attempt, checked
from ebbnet.anytime.coarsening import Coarsening, coarsen, lay_out, spread
from ebbnet.arrays import Flags, Floats, Ints
from ebbnet.inference.desk import Desk, Problem
from ebbnet.inference.workspace import copy_workspace
from ebbnet.model.cases import MISSING, NO_LIKELIHOODS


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
        lay_out(self._desk.work, self.relevant, self._groups[self.firsts + self.sizes - 1] + 1)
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
        if not coarsen(*works, arrays, fine.probabilities, fine.likelihoods, sweep, deadline):
            return math.nan
        log_evidence, self._marginals = self._desk.run(self._problem, deadline)
        return checked(log_evidence)

    def superstate_probabilities(self) -> Floats:
        """For each state, the posterior of the superstate that it is in."""
        return np.asarray(self._marginals[self._bases + self._groups])

    def spread(self) -> Floats:
        """Each state's posterior: its superstate's, shared out by the variable's own table."""
        marginals = np.zeros(len(self._marginals))
        spread(self._attempt.desk.work, self._desk.work, self._arrays, marginals)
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
