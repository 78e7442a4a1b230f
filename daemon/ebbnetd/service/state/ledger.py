"""Everything that follows from the journal. The same records always give the same ledger.

It reads no clock, no file and no setting that is not itself a record.
"""

from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ebbnet import Network
from ebbnet.arrays import Ints
from ebbnetd.assembly.assembler import Assembler
from ebbnetd.assembly.predictions import Predictor
from ebbnetd.assembly.stage import Stage, Taken
from ebbnetd.learning.learners import Learners
from ebbnetd.learning.once import Outcome, learn_once
from ebbnetd.learning.recent_ids import RecentIds
from ebbnetd.service.state.lineage import Lineage
from ebbnetd.store.journal import Assembled, CaseBatch

MOST_REQUESTS_REMEMBERED = 10_000


class Totals(NamedTuple):
    """What became of the journal's cases. Unlike a model's `cases`, a rollback lowers none."""

    learned: int = 0
    duplicate: int = 0
    impossible: int = 0
    lost: int = 0
    unjoined: int = 0  # refused by the assembler, or impossible once assembled


@dataclass
class Ledger:
    learners: Learners
    ids: RecentIds
    declared: dict[str, Any]  # the learner's settings as the settings file last gave them
    assembler: Assembler
    version: int = 0
    position: int = 0
    paused: bool = False
    baseline: int | None = None  # the version scored beside the live one, if not the start
    totals: Totals = field(default_factory=Totals)
    lineage: Lineage = field(default_factory=Lineage)
    # By request id: a checksum of the request, and its result.
    applied: dict[str, Any] = field(default_factory=dict)
    # Runs of versions that were duplicates, until a checkpoint notes them in the journal.
    duplicates: list[Ints] = field(default_factory=list)
    # What the assembler gave the learner, until then too.
    assembled: list[Assembled] = field(default_factory=list)

    def learn(self, batch: CaseBatch) -> Outcome:
        outcome = learn_once(batch, self.ids, self.learners.learn)
        duplicate, impossible = (int(np.count_nonzero(flags)) for flags in outcome)
        if duplicate:
            edges = np.flatnonzero(np.diff(outcome.duplicate, prepend=False, append=False))
            self.duplicates.append(self.version + edges.reshape(-1, 2) + np.array([1, 0]))
        learned = len(batch.ids) - duplicate - impossible
        self._advance(Totals(learned, duplicate, impossible), len(batch.ids))
        return outcome

    def assemble(self, batch: CaseBatch, predictor: Predictor | None) -> Taken:
        """As `learn`, for records that may be parts of cases. Each record is still one version."""
        taken = Stage(self.assembler, [self.learners], self.ids, predictor).take(batch)
        first, count = self.version + 1, len(batch.ids)
        versions = first + np.array([step.at for step in taken.learned], np.int64)
        self.assembled.append(Assembled(first, self.version + count, versions, taken.cases))
        totals = Totals(len(taken.learned), taken.duplicates, unjoined=len(taken.refusals))
        self._advance(totals, count)
        return taken

    def lose(self, count: int) -> None:
        """Passes over cases that cannot be read, so that later versions keep their numbers."""
        self._advance(Totals(lost=count), count)

    def remember(self, request_id: str, fingerprint: int, result: dict[str, Any]) -> None:
        self.applied[request_id] = [fingerprint, result]
        if len(self.applied) > MOST_REQUESTS_REMEMBERED:
            del self.applied[next(iter(self.applied))]

    def past(self) -> dict[str, Any]:
        """What a stored version holds: enough to query it, or to go back to it."""
        return {"learners": self.learners.state(), "lineage": vars(self.lineage)}

    def state(self) -> dict[str, Any]:
        """What a checkpoint holds. Learning on changes none of it."""
        plain = {name: copy(getattr(self, name)) for name in _PLAIN}
        plain["assembler"] = self.assembler.state()
        return self.past() | plain | {"ids": self.ids.state(), "totals": self.totals._asdict()}

    @classmethod
    def restore(cls, network: Network, state: dict[str, Any]) -> "Ledger":
        return cls(
            Learners.restore(network, state["learners"]),
            RecentIds(**state["ids"]),
            assembler=Assembler.restore(state["assembler"]),
            totals=Totals(**state["totals"]),
            lineage=Lineage(**state["lineage"]),
            **{name: state[name] for name in _PLAIN},
        )

    def _advance(self, by: Totals, records: int) -> None:
        self.totals = Totals._make(old + new for old, new in zip(self.totals, by, strict=True))
        self.version += records
        self.position += records


_PLAIN = ("declared", "version", "position", "paused", "baseline", "applied")
