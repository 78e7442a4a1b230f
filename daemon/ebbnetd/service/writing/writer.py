"""The one writer of a model: it takes the journal's records in order and keeps what follows.

Nothing is shown that a crash could take back. A case is in the journal before it is learned, a
request before its result is published, and the journal's mark is ahead of every version shown, so
that the next run gets at least that far before it puts a new request among the cases.
"""

import time
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from ebbnetd.assembly.piles import Piles
from ebbnetd.assembly.predictions import Predictor
from ebbnetd.assembly.stage import concerns
from ebbnetd.protocol.requests import Snapshot
from ebbnetd.service.state import changes
from ebbnetd.service.state.keeper import Keeper
from ebbnetd.service.state.ledger import Ledger
from ebbnetd.service.writing.herald import Herald
from ebbnetd.service.writing.insistence import Insist
from ebbnetd.service.writing.pace import Chore, Slices
from ebbnetd.service.writing.receipts import Receipts
from ebbnetd.service.writing.storer import Storer
from ebbnetd.service.writing.view import View
from ebbnetd.store.journal import CaseBatch, Entry
from ebbnetd.store.retention import Retention

MARK_SLICES_AHEAD = 12
ANNOUNCED_AFTER_SECONDS = 1.0
# Copying the tables for a view takes at most this share of the time, unless that is too seldom.
VIEW_SHARE, LATEST_VIEW_SECONDS = 0.1, 0.5


class Writer:
    """Belongs to one thread at a time. Others read `view`, which is replaced and never changed.

    If `insist` raises, the writer is of no more use.
    """

    def __init__(
        self,
        ledger: Ledger,
        keeper: Keeper,
        herald: Herald,
        retention: Retention | None = None,
        insist: Insist = lambda write: write(),
        storing: Executor | None = None,
        predictor: Predictor | None = None,
    ) -> None:
        self.ledger, self.keeper, self.receipts = ledger, keeper, Receipts()
        self._herald, self._insist, self._journal = herald, insist, keeper.folder.journal
        self._storer = Storer(ledger, keeper, herald, retention, insist, storing)
        self._predictor, self._piles = predictor, Piles(keeper.network)
        self._slices = Slices(ledger.learners.hardest_case_seconds())
        self._entry = self._journal.read(ledger.position)
        self._bytes_done, self._announced = self._entry.bytes, 0
        self._views = Chore(0, VIEW_SHARE, LATEST_VIEW_SECONDS)
        self._marks = Chore(ANNOUNCED_AFTER_SECONDS, share=1)
        self.view: View
        self.unsaved = False  # whether the ledger holds a request that the journal does not

    def recover(self) -> None:
        """Replays the journal as far as the last run may have got."""
        ledger, mark = self.ledger, self._journal.mark
        until = max(mark.horizon, ledger.version, *self._journal.controls(after=ledger.version))
        self._herald.quiet_up_to = mark.announced
        for _, record in self._journal.records(ledger.version, ledger.position, until):
            if isinstance(record, dict):
                changes.apply(record, ledger, self.keeper)
                self._storer.changed()
            elif ledger.paused:
                break
            else:
                self._learn(record)
        self._publish()

    @property
    def has_cases(self) -> bool:
        return not self.ledger.paused and self.ledger.position < self._journal.tip.position

    @property
    def backlog_bytes(self) -> int:
        return self._journal.tip.bytes - self._bytes_done

    def learn_slice(self) -> None:
        ledger = self.ledger
        if self._entry.stop <= ledger.position:
            self._entry = self._journal.read(ledger.position)
        run = self._entry.part(ledger.position, self._slices.cases)
        if ledger.version + run.stop - run.start > self._journal.mark.horizon:
            self._set_mark(horizon=ledger.version + MARK_SLICES_AHEAD * self._slices.cases)
        self._slices.took(run.stop - run.start, self._learn(run))

    def catch_up(self) -> None:
        while self.has_cases:
            self.learn_slice()
        self._publish()

    def tend(self) -> float:
        """Does what is due besides learning, and says in how many seconds to ask again."""
        storing = self._storer.seconds_until_due() == 0
        if self._views.seconds_until_due() == 0 or (storing and self._views.wanted):
            self._publish()
        if not self._views.wanted:
            held = self._journal.tip.position if self.ledger.paused else 0
            self.receipts.send(self.ledger.version, self.ledger.position, held)
        if storing:
            self._storer.store_what_is_due()
        if self._marks.seconds_until_due() == 0:
            self._mark_announced()
        return min(chore.seconds_until_due() for chore in (self._views, self._storer, self._marks))

    def change(self, record: changes.Record) -> dict[str, Any]:
        """Applies a request between two cases. One that fails leaves no record."""
        rollback = record["request"]["op"] == "rollback"
        if rollback:
            self._publish()
            self._storer.store_version("before rollback")
        result = changes.apply(record, self.ledger, self.keeper)
        self.unsaved = True
        self._insist(partial(self._journal.add_control, self.ledger.version, record))
        self.unsaved = False
        self._storer.changed()
        self._publish()
        self._herald.changed(self.ledger, record["request"])
        if rollback:
            self._storer.store_version("rollback")
            self._storer.store_checkpoint()
        return result

    def snapshot(self, request: Snapshot) -> dict[str, Any]:
        version = self.ledger.version if request.version is None else request.version
        self._storer.settle()
        if version == self.ledger.version:
            self._publish()
            self._storer.store_version("requested")
        stored = self.keeper.find(version)
        self.keeper.folder.archive.pin(stored, request.pin, request.note)
        result = {"version": version, "cases": stored.cases, "pinned": request.pin}
        changes.remember(request, result, self.ledger)
        return result

    def finish(self) -> None:
        """Leaves the next run nothing to replay."""
        self._publish()
        self.tend()
        self._storer.finish()
        self._set_mark(announced=self.ledger.version, horizon=self.ledger.version)

    def _learn(self, run: Entry) -> float:
        """Returns the seconds that it took."""
        ledger, started = self.ledger, time.monotonic()
        version, count = ledger.version, run.stop - run.start
        if run.batch is None:
            ledger.lose(count)
            reason = self._herald.lost(ledger, version)
            reasons = dict.fromkeys(range(count), reason)
            self.receipts.count(run.start, np.zeros(count, np.bool_), reasons)
        else:
            raised = ledger.learners.engine.alarm_count
            assembles = self._predictor or concerns(ledger.assembler, run.batch)
            learned = (self._assemble if assembles else self._learn_whole)(run.start, run.batch)
            alarms = ledger.learners.engine.alarms_after(raised)
            self._herald.noticed(ledger, alarms, list(self._piles.watch(learned.cases.codes)))
        seconds = time.monotonic() - started
        self._storer.changed(seconds, run.bytes - self._bytes_done)
        self._bytes_done, self._views.wanted = run.bytes, True
        self._marks.wanted |= self._herald.said_up_to > self._journal.mark.announced
        return seconds

    def _learn_whole(self, position: int, batch: CaseBatch) -> CaseBatch:
        version = self.ledger.version
        outcome = self.ledger.learn(batch)
        reasons = self._herald.learned(self.ledger, version, batch, outcome)
        self.receipts.count(position, outcome.duplicate, reasons)
        return batch

    def _assemble(self, position: int, batch: CaseBatch) -> CaseBatch:
        version = self.ledger.version
        taken = self.ledger.assemble(batch, self._predictor)
        reasons = self._herald.assembled(self.ledger, version, taken)
        duplicate, held = np.zeros(len(batch.ids), np.bool_), np.ones(len(batch.ids), np.bool_)
        duplicate[taken.repeats] = True
        held[[*taken.repeats, *reasons, *(step.at for step in taken.learned if step.own)]] = False
        self.receipts.count(position, duplicate, reasons, held)
        return taken.cases

    def _publish(self) -> None:
        started = time.monotonic()
        self.view, self._views.wanted = View.of(self.ledger), False
        self._views.done(started)

    def _set_mark(self, **changed: int) -> None:
        self._insist(partial(self._journal.set_mark, self._journal.mark._replace(**changed)))

    def _mark_announced(self) -> None:
        """Runs a turn behind the herald, which gives its messages time to reach the broker."""
        if self._announced > self._journal.mark.announced:
            self._set_mark(announced=self._announced)
        self._announced = self._herald.said_up_to
        self._marks.wanted = self._announced > self._journal.mark.announced
        self._marks.done(time.monotonic())
