"""The assembler in front of a learner: in the daemon's ledger, and in `ebbnet learn`."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from ebbnet.arrays import Flags, Floats, Ints
from ebbnet.errors import EbbnetError, ImpossibleEvidence
from ebbnetd.assembly.assembler import Assembler
from ebbnetd.assembly.coding import cases_of, parts_in
from ebbnetd.assembly.parts import Output, Step
from ebbnetd.assembly.predictions import CASES_A_LOOK, Predictor
from ebbnetd.learning.learners import Learners
from ebbnetd.learning.once import learn_once
from ebbnetd.learning.recent_ids import RecentIds
from ebbnetd.protocol.marks import CASE
from ebbnetd.protocol.replies import Prediction
from ebbnetd.store.journal import CaseBatch


@dataclass
class Taken:
    """What came of some records. A prediction's `version` numbers its record among them."""

    refusals: list[tuple[Step, EbbnetError]]
    repeats: list[int]  # records that were duplicates
    duplicates: int
    learned: list[Step] = field(default_factory=list)
    cases: CaseBatch = field(init=False)  # those learned
    predictions: list[Prediction] = field(default_factory=list)


def concerns(assembler: Assembler, batch: CaseBatch) -> bool:
    """If not, the assembler would pass on every case as it is, and keep nothing of it."""
    rules, marks = assembler.rules, batch.marks
    if rules.derives or (assembler.joiner.used and (any(batch.ids) or marks is not None)):
        return True
    has_parts = marks is not None and bool((marks["role"] != CASE).any())
    return has_parts or (batch.keys is not None and not rules.keyed)


class Stage:
    """The first of `learners` is the model; any others are rivals that learn the same cases."""

    def __init__(
        self,
        assembler: Assembler,
        learners: Sequence[Learners],
        ids: RecentIds,
        predictor: Predictor | None,
    ) -> None:
        self._assembler, self._learners, self._ids = assembler, learners, ids
        self._predictor, self._network = predictor, learners[0].network
        self._targets = targets_of(learners[0])
        self._width = sum(len(self._network.states(name)) for name in self._targets)
        # A forecast is of no use once the targets have been changed.
        self._tag = struct.pack("<H", zlib.crc32(repr(self._targets).encode()) & 0xFFFF)
        self._forecasts: dict[int, bytes] = {}

    def take(self, batch: CaseBatch, ticking: bool = False) -> Taken:
        return self.learn(self._assembler.take(parts_in(batch, self._network.structure), ticking))

    def learn(self, out: Output) -> Taken:
        taken = Taken(list(out.refusals), out.repeats, len(out.repeats))
        wanted = self._targets or self._predictor
        steps = [step for step in out.steps if wanted or not step.opens]
        batch, learned = self._batch(steps), np.empty(len(steps), np.bool_)
        for start, stop in self._runs(steps):
            learned[start:stop] = self._learn_run(steps[start:stop], batch.part(start, stop), taken)
        for digest, forecast in self._forecasts.items():
            self._assembler.joiner.remember(digest, forecast)
        self._forecasts.clear()
        taken.learned, taken.cases = list(compress(steps, learned.tolist())), batch.where(learned)
        taken.refusals.sort(key=lambda refusal: refusal[0].at)
        return taken

    def _batch(self, steps: list[Step]) -> CaseBatch:
        """A case that only opens has no id here, since it is not yet learned."""
        ids = ["" if step.opens else step.id for step in steps]
        keys = [step.key for step in steps] if self._learners[0].keyed else None
        return CaseBatch(cases_of(steps, len(self._network.variables)), ids, keys)

    def _runs(self, steps: list[Step]) -> Iterator[tuple[int, int]]:
        """A case is not learned in the run that predicts it."""
        start, opening = 0, set[int]()
        most = CASES_A_LOOK if self._predictor else len(steps)
        for at, step in enumerate(steps):
            if step.digest in opening or at - start == most:
                yield start, at
                start, opening = at, set()
            if step.opens:
                opening.add(step.digest)
        if steps:
            yield start, len(steps)

    def _learn_run(self, steps: list[Step], batch: CaseBatch, taken: Taken) -> Flags:
        """Returns which of the steps were learned."""
        model, opens = self._learners[0], np.array([step.opens for step in steps])
        forecasts, scores = self._earlier_forecasts(steps), np.full(len(steps), np.nan)
        look = self._predictor and self._predictor.look(model, batch)

        def learn(some: CaseBatch) -> Floats:
            rows: Ints = some.marks
            for learner, own in reversed(list(zip(self._learners, forecasts, strict=True))):
                given = own[rows] if self._width else None
                scores[rows] = learner.learn(some, given, opens[rows])
                own[rows] = given if self._width else 0
            return scores[rows]

        numbered = batch._replace(marks=np.arange(len(steps)))
        duplicate, impossible = learn_once(numbered, self._ids, learn)
        self._keep_forecasts(steps, forecasts, opens)
        taken.duplicates += int(duplicate.sum())
        taken.repeats += [step.at for step in compress(steps, duplicate.tolist()) if step.own]
        for at in np.flatnonzero(impossible).tolist():
            error = ImpossibleEvidence(model.explain(batch.part(at, at + 1)))
            taken.refusals.append((steps[at], error))
        if look:
            taken.predictions += look.predictions(
                steps, ~duplicate, scores, forecasts[0], self._targets
            )
        learned: Flags = ~(opens | duplicate | impossible)
        return learned

    def _earlier_forecasts(self, steps: list[Step]) -> Floats:
        """For each learner and step, the forecast from when its case opened, or else NaN."""
        blank = np.full((len(self._learners), self._width), np.nan, "<f8").tobytes()
        kept = (
            b"" if step.opens else self._forecasts.pop(step.digest, step.forecast) for step in steps
        )
        size, tag = len(self._tag) + len(blank), self._tag
        data = b"".join(
            [one[len(tag) :] if len(one) == size and one.startswith(tag) else blank for one in kept]
        )
        by_step = np.frombuffer(data, "<f8").reshape(len(steps), len(self._learners), self._width)
        return by_step.transpose(1, 0, 2).astype(np.float64)

    def _keep_forecasts(self, steps: list[Step], forecasts: Floats, opens: Flags) -> None:
        size = 8 * len(forecasts) * self._width
        data = forecasts.transpose(1, 0, 2).astype("<f8").tobytes()
        for at in np.flatnonzero(opens).tolist() if size else ():
            self._forecasts[steps[at].digest] = self._tag + data[at * size : (at + 1) * size]


def targets_of(learners: Learners) -> list[str]:
    settings: dict[str, Any] = learners.settings(None)
    return list(settings.get("targets") or ())
