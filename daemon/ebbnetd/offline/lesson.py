"""Learning a file of cases as the daemon would learn their stream, under one memory or several."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ebbnet import Learner, Network
from ebbnet.arrays import Floats
from ebbnet.errors import ImpossibleEvidence, InvalidSetting
from ebbnet.model.findings import OTHER
from ebbnetd.offline.coding import Coded, Rejection
from ebbnetd.service.once import learn_once
from ebbnetd.service.recent_ids import RecentIds
from ebbnetd.store.journal import CaseBatch


def with_memory(settings: Mapping[str, Any], memory: str) -> dict[str, Any]:
    """The settings under a mode's name, or fading with a number as the maximal sample size."""
    try:
        return {**settings, "mode": "fading", "mss": float(memory)}
    except ValueError:
        return {**settings, "mode": memory}


class Lesson:
    """The first of `learners` is the one that the settings describe; the others are its rivals."""

    def __init__(
        self, network: Network, settings: Mapping[str, Any], rivals: Iterable[str], ids: int
    ) -> None:
        self.learners = {_describe(settings): Learner(network, **settings)}
        for rival in (with_memory(settings, memory) for memory in rivals):
            try:
                self.learners.setdefault(_describe(rival), Learner(network, **rival))
            except InvalidSetting as error:
                raise InvalidSetting(f"in --compare, which also takes numbers: {error}") from None
        self.learner = next(iter(self.learners.values()))
        self.counts = Counter(learned=0, duplicate=0, rejected=0)
        self.unnamed_values: Counter[str] = Counter()
        self._ids = RecentIds(ids)
        self._catch_alls = [
            (variable, node.name, node.states.index(OTHER))
            for variable, node in enumerate(network.structure.nodes)
            if OTHER in node.states
        ]

    def run(self, batches: Iterable[Coded], on_reject: Callable[[Rejection], object]) -> None:
        """Each batch is learned on a second thread while the next is read."""
        with ThreadPoolExecutor(1) as thread:
            learning: Future[list[Rejection]] = thread.submit(list)
            for coded in batches:
                done, learning = learning, thread.submit(self._take, coded)
                for rejection in done.result():
                    on_reject(rejection)
            for rejection in learning.result():
                on_reject(rejection)

    def _take(self, coded: Coded) -> list[Rejection]:
        duplicate, impossible = learn_once(coded.batch, self._ids, self._learn)
        rejections = coded.rejections + [
            self._impossible(coded, row) for row in np.flatnonzero(impossible).tolist()
        ]
        self.counts.update(
            learned=int((~duplicate & ~impossible).sum()),
            duplicate=int(duplicate.sum()),
            rejected=len(rejections),
        )
        return sorted(rejections, key=lambda rejection: rejection.line)

    def _learn(self, batch: CaseBatch) -> Floats:
        scores = [learner.learn(batch.cases) for learner in self.learners.values()]
        for variable, name, state in self._catch_alls:
            self.unnamed_values[name] += int((batch.cases.codes[:, variable] == state).sum())
        return scores[0]

    def _impossible(self, coded: Coded, row: int) -> Rejection:
        one = coded.batch.part(row, row + 1).cases
        (case,) = self.learner.network.vocabulary.decode(one)
        reason = self.learner.explain(one)
        return Rejection(int(coded.lines[row]), ImpossibleEvidence.code, reason, case)


def _describe(settings: Mapping[str, Any]) -> str:
    mode, mss = settings.get("mode", "fading"), settings.get("mss")
    return f"fading {mss:g}" if mode == "fading" and isinstance(mss, int | float) else str(mode)
