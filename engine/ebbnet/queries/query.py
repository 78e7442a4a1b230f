"""A query, checked and ready to answer."""

import math
from collections.abc import Callable, Iterable, Mapping
from time import perf_counter_ns

import numpy as np

from ebbnet.errors import ImpossibleEvidence, InvalidSetting, TooLarge
from ebbnet.inference.engine import Desk, engine_for
from ebbnet.inference.exact import plan_query, run_query
from ebbnet.inference.meter import NO_DEADLINE
from ebbnet.inference.planning import MOST_MEMORY
from ebbnet.model.answer import Answer
from ebbnet.model.network import Network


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
        structure = network.structure
        self._engine = engine_for(structure, network._probabilities)
        self.created = perf_counter_ns()
        self._network = network
        if method not in ("auto", "exact") or joint or credible is not None:
            raise InvalidSetting("only exact marginals are available; use method auto or exact")
        cases = network.vocabulary.encode([evidence or {}], structure.index)
        self._codes, self._likelihoods = cases.codes[0], cases.likelihoods
        names = [targets] if isinstance(targets, str) else targets
        asked = [structure.index(name) for name in names or ()]
        self._targets = np.array(asked) if asked else np.flatnonzero(self._codes < 0)

    @property
    def cost(self) -> float:
        """The table entries that one pass of exact inference reads and writes."""
        desk = self._engine.borrow()
        try:
            self._plan(desk)
            return float(desk.work.tally[0]["cost"])
        finally:
            self._engine.give_back(desk)

    @property
    def exact_ms(self) -> float:
        return self.cost * 1e-6

    def answer(
        self,
        deadline_ms: float | None = None,
        on_progress: Callable[[Answer], object] | None = None,
        *,
        since: int | None = None,
    ) -> Answer:
        desk = self._engine.borrow()
        try:
            self._plan(desk)
            if desk.work.tally[0]["memory"] > MOST_MEMORY:
                raise TooLarge("exact inference needs too much memory")
            desk.make_room()
            slots = np.empty(len(desk.work.live))
            log_evidence = run_query(
                desk.work, self._network._probabilities, self._likelihoods, 1, slots
            )
            if log_evidence == -math.inf:
                raise ImpossibleEvidence("the evidence has probability zero")
            values, starts = slots.tolist(), desk.work.variables["first_state"]
            nodes = self._network.structure.nodes
            marginals = {
                nodes[v].name: dict(
                    zip(
                        nodes[v].states,
                        values[starts[v] : starts[v] + len(nodes[v].states)],
                        strict=True,
                    )
                )
                for v in self._targets.tolist()
            }
            return Answer(marginals, True, "exact", 0.0, log_evidence)
        finally:
            self._engine.give_back(desk)

    def _plan(self, desk: Desk) -> None:
        if not plan_query(
            desk.work,
            desk.search,
            self._network._probabilities,
            self._codes,
            self._likelihoods,
            self._targets,
            False,
            False,
            1e9,
            NO_DEADLINE,
        ):
            raise ImpossibleEvidence("the evidence has probability zero")
