"""The one writer of a model: it takes the journal's records in order and keeps what follows.

Nothing is shown that a crash could take back. A case is in the journal before it is learned, a
request before its result is published, and the journal's mark is ahead of every version shown, so
that the next run gets at least that far before it puts a new request among the cases.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ebbnetd.protocol.requests import Snapshot
from ebbnetd.service import changes
from ebbnetd.service.herald import Herald
from ebbnetd.service.keeper import Keeper
from ebbnetd.service.ledger import Ledger
from ebbnetd.service.pace import Chore, Slices
from ebbnetd.service.receipts import Receipts
from ebbnetd.service.view import View
from ebbnetd.store.journal import Entry
from ebbnetd.store.retention import MEGABYTE, Retention

# A restart replays the learning since the last checkpoint, and on to the mark.
CHECKPOINT_AFTER_WORK_SECONDS, CHECKPOINT_AFTER_SECONDS = 0.75, 600
MARK_SLICES_AHEAD = 12
STORING_SHARE = 0.05
ANNOUNCED_AFTER_SECONDS = 1.0


class Writer:
    """Belongs to one thread at a time. Others read `view`, which is replaced and never changed.

    `insist` runs a write to disk, and may try it again; if it raises, the writer is of no more use.
    Without `retention`, nothing is ever dropped.
    """

    def __init__(
        self,
        ledger: Ledger,
        keeper: Keeper,
        herald: Herald,
        retention: Retention | None = None,
        insist: Callable[[Callable[[], object]], object] = lambda write: write(),
    ) -> None:
        self.ledger, self.keeper, self.receipts = ledger, keeper, Receipts()
        self._herald, self._retention, self._insist = herald, retention, insist
        self._journal = keeper.folder.journal
        self._slices = Slices(ledger.learners.hardest_case_seconds())
        self._entry: Entry | None = None
        self._work_seconds, self._announced = 0.0, 0
        self._bytes_done = self._checkpoint_bytes = self._journal.read(ledger.position).bytes
        every = (retention or Retention()).version_seconds
        self._publish = Chore(self._publish_view, 0, share=0.1, latest=0.5)
        self._version = Chore(lambda: self._store_version("periodic"), every, STORING_SHARE)
        self._checkpoint = Chore(self._store_checkpoint, CHECKPOINT_AFTER_SECONDS, STORING_SHARE)
        self._mark = Chore(self._mark_announced, ANNOUNCED_AFTER_SECONDS, STORING_SHARE)
        self.view: View
        self.unsaved = False  # whether the ledger holds a request that the journal does not

    def recover(self) -> None:
        """Replays the journal as far as the last run may have got."""
        ledger, mark = self.ledger, self._journal.mark
        until = max(mark.horizon, ledger.version, *self._journal.controls(after=ledger.version))
        started, self._herald.quiet_up_to = time.monotonic(), mark.announced
        for version, record in self._journal.records(ledger.version, ledger.position, until):
            if isinstance(record, dict):
                changes.apply(record, ledger, self.keeper)
            elif ledger.paused:
                break
            else:
                self._learn(version, record)
            self._changed()
        self._work_seconds = time.monotonic() - started
        self._publish.do()

    @property
    def has_cases(self) -> bool:
        return not self.ledger.paused and self.ledger.position < self._journal.tip.position

    @property
    def backlog_bytes(self) -> int:
        return self._journal.tip.bytes - self._bytes_done

    def learn_slice(self) -> None:
        ledger, started = self.ledger, time.monotonic()
        if self._entry is None or self._entry.stop <= ledger.position:
            self._entry = self._journal.read(ledger.position)
        run = self._entry.part(ledger.position, self._slices.cases)
        count, reading = run.stop - run.start, time.monotonic() - started
        if ledger.version + count > self._journal.mark.horizon:
            self._set_mark(horizon=ledger.version + MARK_SLICES_AHEAD * self._slices.cases)
        started = time.monotonic()
        self._learn(ledger.version, run)
        self._slices.took(count, time.monotonic() - started)
        self._work_seconds += reading + time.monotonic() - started
        self._changed()

    def catch_up(self) -> None:
        while self.has_cases:
            self.learn_slice()
        self._publish.do()

    def tend(self) -> float:
        """Does what is due besides learning, and says in how many seconds to ask again."""
        waits = [self._publish.tend()]
        if not self._publish.wanted:
            held = self._journal.tip.position if self.ledger.paused else 0
            self.receipts.send(self.ledger.version, self.ledger.position, held)
        if self._checkpoint.wanted and self._much_to_replay():
            self._checkpoint.do()
        return min(
            waits + [chore.tend() for chore in (self._version, self._checkpoint, self._mark)]
        )

    def change(self, record: changes.Record) -> dict[str, Any]:
        """Applies a request between two cases. One that fails leaves no record."""
        rollback = record["request"]["op"] == "rollback"
        if rollback:
            self._store_version("before rollback", prune=False)
        result = changes.apply(record, self.ledger, self.keeper)
        self.unsaved = True
        self._insist(lambda: self._journal.add_control(self.ledger.version, record))
        self.unsaved = False
        self._herald.changed(self.ledger, record["request"])
        self._changed()
        self._publish.do()
        if rollback:
            self._store_version("rollback", prune=False)
            self._store_checkpoint(prune=False)
        return result

    def snapshot(self, request: Snapshot) -> dict[str, Any]:
        if request.version in (None, self.ledger.version):
            self._store_version("requested", prune=False)
        stored = self.keeper.find(
            self.ledger.version if request.version is None else request.version
        )
        self.keeper.folder.archive.pin(stored, request.pin, request.note)
        result = {"version": stored.version, "cases": stored.cases, "pinned": request.pin}
        changes.remember(request, result, self.ledger)
        return result

    def finish(self) -> None:
        """Leaves the next run nothing to replay."""
        self._publish.do()
        self.tend()
        if self._version.wanted:
            self._store_version("stop")
        if self._checkpoint.wanted:
            self._checkpoint.do()
        self._set_mark(announced=self.ledger.version, horizon=self.ledger.version)

    def _learn(self, version: int, run: Entry) -> None:
        self._bytes_done = run.bytes
        if run.batch is None:
            count = run.stop - run.start
            self.ledger.lose(count)
            reason = self._herald.lost(self.ledger, version)
            duplicate, reasons = np.zeros(count, np.bool_), dict.fromkeys(range(count), reason)
        else:
            engine = self.ledger.learners.engine
            raised = engine.alarm_count
            outcome = self.ledger.learn(run.batch)
            duplicate, alarms = outcome.duplicate, engine.alarms_after(raised)
            reasons = self._herald.learned(self.ledger, version, run.batch, outcome, alarms)
        self.receipts.count(run.start, duplicate, reasons)

    def _changed(self) -> None:
        self._publish.wanted = self._version.wanted = self._checkpoint.wanted = True
        self._mark.wanted |= self._herald.said_up_to > self._journal.mark.announced

    def _publish_view(self) -> None:
        self.view = View.of(self.ledger)

    def _much_to_replay(self) -> bool:
        work = max(CHECKPOINT_AFTER_WORK_SECONDS, self._checkpoint.cost / STORING_SHARE)
        # Only a checkpoint lets the journal be trimmed.
        room = (self._retention or Retention()).journal_mb * MEGABYTE / 4
        return self._work_seconds > work or self._bytes_done - self._checkpoint_bytes > room

    def _store_version(self, reason: str, prune: bool = True) -> None:
        self._publish.do()
        self._version.wanted = False
        if self._insist(lambda: self.keeper.store_version(self.ledger, reason)):
            self._herald.stored(self.ledger, reason)
        self._prune(prune)

    def _store_checkpoint(self, prune: bool = True) -> None:
        self._publish.do()
        self._insist(lambda: self.keeper.checkpoint(self.ledger))
        self._work_seconds, self._checkpoint_bytes = 0.0, self._bytes_done
        self._prune(prune)

    def _prune(self, wanted: bool) -> None:
        """Not wanted around a rollback, whose replay needs what it started from."""
        if wanted and self._retention:
            self._insist(partial(self.keeper.prune, self._retention))

    def _set_mark(self, **changed: int) -> None:
        self._insist(partial(self._journal.set_mark, self._journal.mark._replace(**changed)))

    def _mark_announced(self) -> None:
        """Runs a turn behind the herald, which gives its messages time to reach the broker."""
        if self._announced > self._journal.mark.announced:
            self._set_mark(announced=self._announced)
        self._announced = self._herald.said_up_to
        self._mark.wanted = self._announced > self._journal.mark.announced
