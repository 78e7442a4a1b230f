"""A workspace as Python uses it: plan, see what the plan will take, then run it."""

import math
from dataclasses import replace
from time import perf_counter_ns
from typing import Any, NamedTuple

import numpy as np

from ebbnet.arrays import Codes, Floats, Ints
from ebbnet.inference.entries import enter_query, plan_query, replan_query, run_query
from ebbnet.inference.memory import Memory
from ebbnet.inference.planning import MOST_MEMORY
from ebbnet.inference.workspace import Workspace, new_search

SHORTEST_TIMED_NS = 300_000
OVERRUN = 1.5


class Problem(NamedTuple):
    """What to infer, in numbers."""

    probabilities: Floats
    codes: Codes
    likelihoods: Floats
    targets: Ints
    joint: bool = False
    families: bool = False


class Pace:
    """How long a unit of a plan's cost takes on this machine and this network, as last seen."""

    def __init__(self, ns: float) -> None:
        self.ns = self._quickest = ns

    def observe(self, ns: float) -> None:
        # One run that the operating system interrupted should not scare off the next.
        self.ns += 0.3 * (min(ns, 2 * self.ns) - self.ns)
        self._quickest = min(self._quickest, self.ns)

    def relax(self) -> None:
        """For a run that was judged too slow to try, and so will not show if a busy spell ended."""
        self.ns += 0.05 * (self._quickest - self.ns)


class Paces(NamedTuple):
    """Small clusters with loops go at another pace than the large ones of an exact plan."""

    exact: Pace
    loopy: Pace


class Desk:
    """One thread's arrays, for as long as it has borrowed them."""

    def __init__(self, work: Workspace, paces: Paces, store: Memory) -> None:
        self.work, self.search, self.paces, self.store = work, new_search(work), paces, store
        self.cost = self.memory = 0.0
        self.loopy = False
        self.first_states = np.ascontiguousarray(work.variables["first_state"])
        # Arrays that an approximation keeps from one query to the next, by their type.
        self.kept: dict[type, Any] = {}

    @property
    def pace(self) -> Pace:
        return self.paces.loopy if self.loopy else self.paces.exact

    def enter(self, problem: Problem) -> None:
        """Finds the relevant variables and their possible states, and plans nothing."""
        enter_query(self.work, problem.codes, problem.likelihoods, problem.targets)

    def plan(self, problem: Problem, budget: float, deadline: int) -> bool:
        """Plans exact inference. Returns False if the evidence is found to be impossible."""
        possible, self.cost, self.memory = plan_query(
            self.work, self.search, *problem, budget, deadline
        )
        self.loopy = False
        return possible

    def replan(
        self, problem: Problem, order: Ints, cost: float = math.inf, bound: float = math.inf
    ) -> None:
        """Plans the same evidence with the largest clusters for which a round fits `cost`.

        With neither that nor a `bound` on their size, the plan is exact.
        The targets must be relevant already.
        """
        self.cost, self.memory, self.loopy = replan_query(
            self.work, problem.targets, problem.families, order, cost, bound
        )

    def order(self) -> Ints:
        """The plan's order of elimination."""
        return self.work.order[: self.work.tally[0]["hidden"]].copy()

    def factor_memory(self) -> int:
        return int(self.work.tally[0]["factor_memory"])

    def live_slots(self, variables: Ints) -> tuple[Ints, Ints]:
        """The slots of these variables' possible states, and which of the variables has each."""
        sizes = self.work.variables["size"][variables]
        owners = np.repeat(np.arange(len(variables)), sizes)
        bases = self.first_states[variables][owners]
        places = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
        return bases + self.work.live[bases + places], owners

    def run_ns(self, rounds: int = 1) -> float:
        """How long the plan is likely to take; infinite if it needs more memory than allowed."""
        if self.memory > MOST_MEMORY:
            return math.inf
        return rounds * self.cost * self.pace.ns + self.store.first_touch_ns(self.memory)

    def run(
        self, problem: Problem, deadline: int, rounds: int = 1, resume: bool = False
    ) -> tuple[float, Floats]:
        """The log evidence (NaN if time ran out), and the marginals with a slot for each state."""
        warm = self.memory <= self.store.touched
        if not warm or self.work.memory is not self.store.array:
            self.make_room()
        marginals, start = np.zeros(len(self.work.live)), perf_counter_ns()
        log_evidence = run_query(
            self.work,
            problem.probabilities,
            problem.likelihoods,
            rounds,
            resume,
            marginals,
            deadline,
        )
        spent = perf_counter_ns() - start
        if warm and spent > SHORTEST_TIMED_NS and self.cost * rounds > SHORTEST_TIMED_NS:
            self._note_pace(spent / (rounds * self.cost), log_evidence)
        elif not warm and log_evidence > -math.inf:
            self.store.touched = self.memory
        return log_evidence, marginals

    def joint(self, problem: Problem) -> Floats:
        """The joint posterior that the last run left; axes: the targets."""
        work = self.work
        targets, link = work.variables[problem.targets], work.links[2 * len(work.variables)]
        live = [work.live[target["first_state"] :][: target["size"]] for target in targets]
        found = work.memory[link["down"] :][: link["size"]] if link["arity"] else np.ones(1)
        table = np.zeros(targets["states"])
        table[np.ix_(*live)] = found.reshape(targets["size"])
        return table

    def make_room(self) -> None:
        """Grows the memory to what the last plan needs, also one that a kernel made for itself."""
        self.store.grow(self.work.tally[0]["memory"])
        if self.work.memory is not self.store.array:
            self.work = replace(self.work, memory=self.store.array)

    def _note_pace(self, ns: float, log_evidence: float) -> None:
        """A run that overran was slower still. Unnoted, the same mistake would be made again."""
        if log_evidence > -math.inf:
            self.pace.observe(ns)
        elif math.isnan(log_evidence) and ns > self.pace.ns:
            self.pace.observe(OVERRUN * ns)
