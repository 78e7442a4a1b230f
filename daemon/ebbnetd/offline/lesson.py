"""Learning a file of cases as the daemon would learn their stream, under one memory or several."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ebbnet import Learner, Network
from ebbnet.arrays import Floats, Ints
from ebbnet.errors import ImpossibleEvidence, InvalidSetting
from ebbnet.model.findings import OTHER
from ebbnetd.assembly.assembler import Assembler
from ebbnetd.assembly.coding import named
from ebbnetd.assembly.piles import Piles
from ebbnetd.assembly.predictions import Predictor
from ebbnetd.assembly.rules import Rules
from ebbnetd.assembly.stage import Stage, Taken, concerns
from ebbnetd.learning.learners import Learners
from ebbnetd.learning.once import learn_once
from ebbnetd.learning.recent_ids import RecentIds
from ebbnetd.offline.coding import Coded, Rejection
from ebbnetd.protocol.replies import Prediction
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
        self, network: Network, settings: Mapping[str, Any], rivals: Iterable[str], rules: Rules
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
        self.assembler, self.warnings = Assembler(rules), list[str]()
        self.predictor: Predictor | None = None
        self.on_prediction: Callable[[Prediction], object] = print
        self._ids, self._piles = RecentIds(rules.most_closed), Piles(network)
        self._records = self._last_line = 0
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
        for out in self.assembler.ending():
            for rejection in self._tally(self._stage().learn(out), np.array([self._last_line])):
                on_reject(rejection)

    def _take(self, coded: Coded) -> list[Rejection]:
        if self.predictor or concerns(self.assembler, coded.batch):
            rejections = self._tally(self._stage().take(coded.batch, ticking=True), coded.lines)
        else:
            duplicate, impossible = learn_once(coded.batch, self._ids, self._learn)
            rejections = [self._impossible(coded, at) for at in np.flatnonzero(impossible).tolist()]
            self.counts.update(
                learned=int((~duplicate & ~impossible).sum()),
                duplicate=int(duplicate.sum()),
                rejected=len(rejections),
            )
        self.counts.update(rejected=len(coded.rejections))
        self._records += len(coded.lines)
        self._last_line = int(coded.lines.max(initial=self._last_line))
        return sorted(coded.rejections + rejections, key=lambda rejection: rejection.line)

    def _stage(self) -> Stage:
        learners = list(map(Learners, self.learners.values()))
        return Stage(self.assembler, learners, self._ids, self.predictor)

    def _tally(self, taken: Taken, lines: Ints) -> list[Rejection]:
        """A case that expires is rejected at the line that made it do so."""
        counts = len(taken.learned), taken.duplicates, len(taken.refusals)
        self.counts.update(dict(zip(("learned", "duplicate", "rejected"), counts, strict=True)))
        self._watch(taken.cases)
        for prediction in taken.predictions:
            prediction.version += self._records + 1
            self.on_prediction(prediction)
        return [
            Rejection(
                int(lines[step.at]), error.code, str(error), named(step, self.learner.network)
            )
            for step, error in taken.refusals
        ]

    def _learn(self, batch: CaseBatch) -> Floats:
        scores = [learner.learn(batch.cases) for learner in self.learners.values()]
        self._watch(batch)
        return scores[0]

    def _watch(self, batch: CaseBatch) -> None:
        self.warnings += self._piles.watch(batch.cases.codes)
        for variable, name, state in self._catch_alls:
            self.unnamed_values[name] += int((batch.cases.codes[:, variable] == state).sum())

    def _impossible(self, coded: Coded, row: int) -> Rejection:
        one = coded.batch.part(row, row + 1).cases
        (case,) = self.learner.network.vocabulary.decode(one)
        reason = self.learner.explain(one)
        return Rejection(int(coded.lines[row]), ImpossibleEvidence.code, reason, case)


def _describe(settings: Mapping[str, Any]) -> str:
    mode, mss = settings.get("mode", "fading"), settings.get("mss")
    return f"fading {mss:g}" if mode == "fading" and isinstance(mss, int | float) else str(mode)
