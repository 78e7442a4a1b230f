"""A query: checked when it is made, and then answered by a deadline."""

import math
from collections.abc import Callable, Iterable, Mapping
from time import perf_counter_ns

import numpy as np

from ebbnet.anytime.attempt import Attempt, Estimate
from ebbnet.errors import ImpossibleEvidence, InvalidCase, InvalidSetting, TooLarge
from ebbnet.inference.desk import Problem
from ebbnet.inference.engine import engine_for
from ebbnet.inference.meter import NO_DEADLINE
from ebbnet.model.answer import Answer
from ebbnet.model.cases import NO_LIKELIHOODS
from ebbnet.model.names import quote
from ebbnet.model.network import Network
from ebbnet.queries.credible import credible_intervals
from ebbnet.queries.methods import exact, find_method
from ebbnet.queries.warming import compile_methods
from ebbnet.queries.wording import in_words, intervals_in_words, wording_ns

MOST_JOINT_TARGETS, MOST_JOINT_ENTRIES = 16, 10_000
# Kept back from the deadline, besides the time for wording the answer.
RESERVE_NS = 100_000
# `exact_ms` plans as if the deadline were this far off.
GLANCE_NS = 3_000_000
# With intervals to work out, the marginals get this share of the time.
MARGINALS_SHARE = 0.4
LONGEST_MS = 1e11
NUMBERS = (int, float, np.integer, np.floating)


class Query:
    def __init__(
        self,
        network: Network,
        targets: Iterable[str] | None,
        evidence: Mapping[str, object] | None,
        method: str,
        joint: bool,
        credible: float | None,
    ) -> None:
        self._network, vocabulary = network, network.vocabulary
        self._engine = engine_for(network.structure, network._probabilities)
        self.created = perf_counter_ns()
        self._method, self._credible = find_method(method, joint), credible
        if credible is not None and not (isinstance(credible, NUMBERS) and 0 < credible < 1):
            raise InvalidSetting(f"credible is a level such as 0.95, not {quote(credible)}")
        soft: list[float] = []
        codes = vocabulary.row({} if evidence is None else evidence, soft, vocabulary.index)
        named = dict.fromkeys(map(vocabulary.index, _listed(targets)))
        self._targets = list(named) or [v for v, code in enumerate(codes) if code < 0]
        self._joint_entries = self._count_joint_entries() if joint else 0
        self._problem = Problem(
            network._probabilities,
            np.array(codes, np.int32),
            np.array(soft) if soft else NO_LIKELIHOODS,
            np.array(self._targets, np.int64),
            bool(joint),
        )

    @property
    def cost(self) -> float:
        """The table entries that one pass of exact inference reads and writes."""
        return self._plan_only(NO_DEADLINE)[0]

    @property
    def exact_ms(self) -> float:
        """How long the exact answer is likely to take. It is quick to ask, and errs high."""
        once = self._plan_only(perf_counter_ns() + GLANCE_NS)[1]
        if self._credible is not None:
            once += (1 + self._count_states()) * (
                once + 10 * len(self._problem.probabilities) + 6e4
            )
        return (once + self._wording_ns()) / 1e6

    def answer(
        self,
        deadline_ms: float | None = None,
        on_progress: Callable[[Answer], object] | None = None,
        *,
        since: int | None = None,
    ) -> Answer:
        """The deadline runs from `since`, a reading of `time.perf_counter_ns`, or else from now."""
        deadline = NO_DEADLINE if deadline_ms is None else self._deadline(deadline_ms, since)
        structure, desk = self._network.structure, self._engine.borrow()
        try:
            attempt = Attempt(
                structure,
                self._problem,
                desk,
                deadline,
                on_progress is not None,
                self._network.levels,
            )
            if self._credible is None:
                return in_words(self._estimate(attempt, on_progress), structure, self._targets)
            estimate = self._estimate(attempt.within(MARGINALS_SHARE), on_progress)
            answer = in_words(estimate, structure, self._targets)
            found = credible_intervals(
                attempt, estimate, self._network.sample_sizes, self._credible
            )
            answer.intervals = intervals_in_words(found, structure)
            return answer
        finally:
            self._engine.give_back(desk)

    def _estimate(
        self, attempt: Attempt, on_progress: Callable[[Answer], object] | None
    ) -> Estimate:
        attempt.plan()
        best = None
        for best in (exact if attempt.unhurried or not self._targets else self._method)(attempt):
            if best.exact:
                break
            if on_progress and attempt.left() > self._wording_ns():
                on_progress(in_words(best, attempt.structure, self._targets))
        return best or attempt.last_resort()

    def _deadline(self, deadline_ms: float, since: int | None) -> int:
        if not (isinstance(deadline_ms, NUMBERS) and deadline_ms >= 0):
            raise InvalidSetting(f"deadline_ms is a number of 0 or more, not {quote(deadline_ms)}")
        if deadline_ms > LONGEST_MS:
            return NO_DEADLINE
        if compile_methods() or since is None:
            since = perf_counter_ns()
        return since + int(deadline_ms * 1e6) - RESERVE_NS - self._wording_ns()

    def _wording_ns(self) -> int:
        return wording_ns(len(self._targets), self._count_states(), self._joint_entries)

    def _count_states(self) -> int:
        starts = self._network.structure.state_starts
        return sum([starts[v + 1] - starts[v] for v in self._targets])

    def _count_joint_entries(self) -> int:
        entries = math.prod(self._network.structure.shapes[v][-1] for v in self._targets)
        if entries > MOST_JOINT_ENTRIES or len(self._targets) > MOST_JOINT_TARGETS:
            raise TooLarge(
                f"a joint posterior may have {MOST_JOINT_TARGETS} variables and "
                f"{MOST_JOINT_ENTRIES:,} entries; name fewer targets"
            )
        return entries

    def _plan_only(self, deadline: int) -> tuple[float, float]:
        desk = self._engine.borrow()
        try:
            Attempt(self._network.structure, self._problem, desk, deadline).plan()
            return desk.cost, desk.run_ns()
        except ImpossibleEvidence:
            return 0.0, 0.0
        finally:
            self._engine.give_back(desk)


def _listed(targets: Iterable[str] | None) -> Iterable[str]:
    if isinstance(targets, str):
        return [targets]
    if isinstance(targets, dict):
        raise InvalidCase("targets is a list of variables; give findings as `evidence`")
    try:
        return iter(() if targets is None else targets)
    except TypeError:
        raise InvalidCase(f"targets is a list of variables, not {quote(targets)}") from None
