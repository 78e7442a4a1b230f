"""One query being worked on against the clock, and the estimates that come of it."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from time import perf_counter_ns

import numpy as np

from ebbnet.arrays import Floats, Ints
from ebbnet.errors import ImpossibleEvidence
from ebbnet.inference.desk import Desk, Problem
from ebbnet.inference.meter import NO_DEADLINE
from ebbnet.model.levels import Level
from ebbnet.model.structure import Structure

# Planning may take these shares of the time: for a better order, and in all.
ORDERING_SHARE, PLANNING_SHARE = 0.12, 0.25
PLANNING_NS_PER_WORK = 0.5
MOST_ORDERING_WORK = 2e9
# Exact inference this short is finished whatever the clock says: any substitute takes as long.
BRIEF_NS = 200_000
ROUNDING = 1e-13


@dataclass(slots=True)
class Estimate:
    """`marginals` has a slot for each state of each variable; only the targets' are filled."""

    method: str
    marginals: Floats
    log_evidence: float | None
    error: float
    exact: bool = False
    possible: bool = False
    joint: Floats | None = None


def impossible() -> ImpossibleEvidence:
    return ImpossibleEvidence(
        "the evidence has probability zero: the network's zeros rule out these findings together; "
        "leave out or correct one of them"
    )


def checked(log_evidence: float) -> float:
    """Approximations only add possibilities, so evidence that one finds impossible truly is."""
    if log_evidence == -math.inf:
        raise impossible()
    return 0.0 if log_evidence > -ROUNDING else log_evidence


@dataclass(slots=True)
class Attempt:
    """`deadline` is a reading of `time.perf_counter_ns`. `watched`: early estimates are wanted."""

    structure: Structure
    problem: Problem
    desk: Desk
    deadline: int
    watched: bool = False
    levels: tuple[Level, ...] = ()

    @property
    def unhurried(self) -> bool:
        return self.deadline == NO_DEADLINE

    def left(self) -> int:
        """Nanoseconds to the deadline."""
        return self.deadline - perf_counter_ns()

    def after(self, share: float) -> int:
        """The clock's reading once this share of the time left has gone."""
        now = perf_counter_ns()
        return now + int(share * (self.deadline - now))

    def within(self, share: float) -> "Attempt":
        """The same attempt, with only this share of the time left."""
        return self if self.unhurried else replace(self, deadline=self.after(share))

    def plan(self) -> None:
        left = self.left()
        budget = min(ORDERING_SHARE * left / PLANNING_NS_PER_WORK, MOST_ORDERING_WORK)
        if not self.desk.plan(
            self.problem, budget, self.deadline - int((1 - PLANNING_SHARE) * left)
        ):
            raise impossible()

    def propagate(self, deadline: int, rounds: int = 1, resume: bool = False) -> Estimate | None:
        """Runs the desk's plan. None if time ran out."""
        desk = self.desk
        if not desk.loopy and desk.cost * desk.pace.ns < BRIEF_NS:
            deadline = NO_DEADLINE
        log_evidence, marginals = desk.run(self.problem, deadline, rounds, resume)
        log_evidence = checked(log_evidence)
        if math.isnan(log_evidence):
            return None
        joint = desk.joint(self.problem) if self.problem.joint else None
        if desk.loopy:
            return Estimate("join-graph", marginals, log_evidence, 1.0, joint=joint)
        return Estimate("exact", marginals, log_evidence, 0.0, True, True, joint)

    def last_resort(self) -> Estimate:
        """For when there was no time for anything: all states that may be possible count alike."""
        work, problem = self.desk.work, self.problem
        slots, owners = self.desk.live_slots(problem.targets)
        marginals = np.zeros(len(work.live))
        marginals[slots] = 1 / work.variables["size"][problem.targets][owners]
        joint = None
        if problem.joint:
            starts = self.structure.state_starts
            joint = reduce(
                np.multiply.outer, (marginals[starts[v] : starts[v + 1]] for v in problem.targets)
            )
        return Estimate("uniform", marginals, None, 1.0, joint=joint)

    @property
    def first_states(self) -> Ints:
        return self.desk.first_states

    def distances(self, first: Floats, second: Floats) -> Floats:
        """The Hellinger distance for each variable. Leading axes are kept."""
        gaps = np.sqrt(first) - np.sqrt(second)
        squares = np.add.reduceat(gaps * gaps, self.first_states, axis=-1)
        return np.sqrt(squares / 2)

    def distance(self, first: Estimate, second: Estimate) -> float:
        return float(self.distances(first.marginals, second.marginals)[self.problem.targets].mean())
