"""Learning a file of cases as the daemon would learn their stream, under one memory or several."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from typing import Any, TypeAlias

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

Notices: TypeAlias = list[Rejection | Prediction]


def _with_memory(settings: Mapping[str, Any], memory: str) -> dict[str, Any]:
    """The settings under a mode's name, or fading with a number as the maximal sample size."""
    try:
        return {**settings, "mode": "fading", "mss": float(memory)}
    except ValueError:
        return {**settings, "mode": memory}


class Lesson:
    """The first of `learners` is the one that the settings describe; the others are its rivals."""

    def __init__(
        self,
        network: Network,
        settings: Mapping[str, Any],
        rivals: Iterable[str],
        rules: Rules,
        predictor: Predictor | None,
    ) -> None:
        self.learners = {_describe(settings): Learner(network, **settings)}
        for rival in (_with_memory(settings, memory) for memory in rivals):
            try:
                self.learners.setdefault(_describe(rival), Learner(network, **rival))
            except InvalidSetting as error:
                raise InvalidSetting(f"in --compare, which also takes numbers: {error}") from None
        self.learner = next(iter(self.learners.values()))
        self.counts = Counter(learned=0, duplicate=0, rejected=0)
        self.unnamed_values: Counter[str] = Counter()
        self.assembler, self.warnings = Assembler(rules), list[str]()
        self._predictor = predictor
        self._ids, self._piles = RecentIds(rules.most_closed), Piles(network)
        self._records = self._last_line = 0
        self._catch_alls = [
            (variable, node.name, node.states.index(OTHER))
            for variable, node in enumerate(network.structure.nodes)
            if OTHER in node.states
        ]

    def run(self, batches: Iterable[Coded]) -> Iterator[Rejection | Prediction]:
        """Each batch is learned on a second thread while the next is read."""
        with ThreadPoolExecutor(1) as thread:
            learning = thread.submit(Notices)
            for coded in batches:
                done, learning = learning, thread.submit(self._take, coded)
                yield from done.result()
            yield from learning.result()
        for out in self.assembler.ending():
            taken = self._stage().learn(out)
            yield from self._tally(taken, np.array([self._last_line]))
            yield from taken.predictions

    def report(self) -> dict[str, Any]:
        scores = ((memory, learner.scores()) for memory, learner in self.learners.items())
        return {
            **self.counts,
            "assembly": {"open": self.assembler.joiner.open, **+self.assembler.counts},
            "memories": [{"memory": memory, **own.as_dict()} for memory, own in scores],
            "alarm_count": self.learner.alarm_count,
            "alarms": [alarm._asdict() for alarm in self.learner.alarms],
        }

    def _take(self, coded: Coded) -> Notices:
        if self._predictor or concerns(self.assembler, coded.batch):
            taken = self._stage().take(coded.batch, ticking=True)
            rejections, predictions = self._tally(taken, coded.lines), taken.predictions
        else:
            rejections, predictions = self._take_whole(coded), []
        self.counts.update(rejected=len(coded.rejections))
        self._records += len(coded.lines)
        self._last_line = int(coded.lines.max(initial=self._last_line))
        return [*sorted(coded.rejections + rejections, key=attrgetter("line")), *predictions]

    def _take_whole(self, coded: Coded) -> list[Rejection]:
        duplicate, impossible = learn_once(coded.batch, self._ids, self._learn)
        self.counts.update(
            learned=int((~duplicate & ~impossible).sum()),
            duplicate=int(duplicate.sum()),
            rejected=int(impossible.sum()),
        )
        return [self._impossible(coded, at) for at in np.flatnonzero(impossible).tolist()]

    def _stage(self) -> Stage:
        learners = list(map(Learners, self.learners.values()))
        return Stage(self.assembler, learners, self._ids, self._predictor)

    def _tally(self, taken: Taken, lines: Ints) -> list[Rejection]:
        """A case that expires is rejected at the line that made it do so."""
        self.counts.update(
            learned=len(taken.learned), duplicate=taken.duplicates, rejected=len(taken.refusals)
        )
        self._watch(taken.cases)
        for prediction in taken.predictions:
            prediction.version += self._records + 1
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
