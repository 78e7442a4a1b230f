"""Iterative join-graph propagation with a growing bound (Mateescu, Kask, Gogate & Dechter 2010).

It copes with treewidth, which abstraction cannot. The first rung is close to Pearl's loopy
propagation; each later one allows larger clusters and so has fewer loops; the last is exact.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter_ns

import numpy as np

from ebbnet.anytime.attempt import Attempt, Estimate
from ebbnet.inference.planning import SMALLEST_BOUND

GROWTH = 8.0
FIRST_ROUNDS, USUAL_ROUNDS, MOST_ROUNDS = 2, 7, 24
# A rung has settled once a round moves the marginals by no more than this.
SETTLED = 5e-4
# Rungs share much of their error, so it is judged from several disagreements, each by its weight.
LAST_ROUND, LAST_RUNG, OTHER_ORDER, OTHER_VARIABLES = 1.5, 1.3, 0.5, 0.4
UNCHECKED_ERROR, LEAST_ERROR = 0.018, 1e-9


def join_graph(attempt: Attempt) -> Iterator[Estimate]:
    """The desk must be planned."""
    graph = JoinGraph(attempt)
    if first := graph.start(attempt):
        yield first
        yield from graph.climb(attempt)


class JoinGraph:
    """The desk must be planned, and is planned for exact inference again after each step.

    `after_round` is called while a round's family posteriors are still on the desk.
    """

    def __init__(self, attempt: Attempt, after_round: Callable[[], object] | None = None) -> None:
        self._desk, self._problem = attempt.desk, attempt.problem
        self._after_round = after_round or (lambda: None)
        self._order, self._exact_ns = attempt.desk.order(), attempt.desk.run_ns()
        # Every hidden variable is watched: their disagreements tell of the targets' error too.
        self._watched = self._problem._replace(
            targets=np.union1d(self._order, self._problem.targets), families=bool(after_round)
        )
        self._last: Estimate | None = None
        self._other: Estimate | None = None
        self._last_cost = 0.0

    def start(self, attempt: Attempt) -> Estimate | None:
        """The first rung. One that guides a sampler leaves it some of the time."""
        with self._borrowing_the_plan():
            self._desk.replan(self._watched, self._order, bound=SMALLEST_BOUND)
            return self._rung(attempt, attempt.after(0.6 if self._watched.families else 1.0))

    def climb(self, attempt: Attempt) -> Iterator[Estimate]:
        if self._last is None or attempt.left() < 8 * self._last_cost * self._desk.paces.loopy.ns:
            return
        with self._borrowing_the_plan():
            if 30 * self._last_cost * self._desk.paces.loopy.ns < attempt.left():
                # Children first cuts other loops than the best order, so it errs in other ways.
                other_order = self._desk.work.parents_first[::-1].copy()
                self._desk.replan(self._watched, other_order, bound=SMALLEST_BOUND)
                self._other = attempt.propagate(attempt.deadline, USUAL_ROUNDS - 1)
            while self._plan_next_rung(attempt) and (
                found := self._rung(attempt, attempt.deadline)
            ):
                yield found
                if found.exact:
                    return

    @contextmanager
    def _borrowing_the_plan(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._plan(math.inf)

    def _plan(self, cost: float) -> None:
        self._desk.replan(
            self._problem if cost == math.inf else self._watched, self._order, cost=cost
        )

    def _plan_next_rung(self, attempt: Attempt) -> bool:
        """Rungs are spaced down from the largest that the time allows, so that none is idle."""
        desk, left = self._desk, 0.9 * attempt.left()
        top = min(left, self._exact_ns) / USUAL_ROUNDS / desk.paces.loopy.ns
        rungs = math.floor(math.log(max(top / self._last_cost / 2, 1), GROWTH))
        cost = math.inf if rungs == 0 and self._exact_ns < left else top / GROWTH**rungs
        for _ in range(4):
            self._plan(cost)
            if desk.run_ns(USUAL_ROUNDS - 2 if desk.loopy else 1) < left:
                return desk.cost > 1.5 * self._last_cost or not desk.loopy
            cost = desk.cost / 2
        return False

    def _rung(self, attempt: Attempt, stop: int) -> Estimate | None:
        """Makes rounds until they change little. None if that leaves it worse than the last."""
        began, estimate = perf_counter_ns(), attempt.propagate(attempt.deadline, FIRST_ROUNDS)
        if estimate is None or estimate.exact:
            return estimate
        self._after_round()
        round_ns, change = (perf_counter_ns() - began) / FIRST_ROUNDS, 0.1
        for _ in range(FIRST_ROUNDS, MOST_ROUNDS):
            if change <= SETTLED or perf_counter_ns() + round_ns > stop:
                break
            following = attempt.propagate(attempt.deadline, resume=True)
            if following is None:
                break
            change, estimate = self._disagreement(attempt, estimate, following), following
            self._after_round()
        if self._last and LAST_ROUND * change > self._last.error / 2 and change > SETTLED:
            return None
        estimate.error = min(self._error(attempt, estimate, change), 1.0)
        self._last, self._last_cost = estimate, self._desk.cost
        return estimate

    def _error(self, attempt: Attempt, estimate: Estimate, change: float) -> float:
        error = LAST_ROUND * change + LEAST_ERROR
        if self._last is None:
            return error + UNCHECKED_ERROR
        error += LAST_RUNG * self._disagreement(attempt, estimate, self._last)
        if self._other is None:
            return error + UNCHECKED_ERROR / 2
        return error + OTHER_ORDER * self._disagreement(attempt, estimate, self._other)

    def _disagreement(self, attempt: Attempt, first: Estimate, second: Estimate) -> float:
        distances = attempt.distances(first.marginals, second.marginals)
        own, all_watched = distances[self._problem.targets].mean(), distances[self._order].mean()
        return float((1 - OTHER_VARIABLES) * own + OTHER_VARIABLES * max(own, all_watched))
