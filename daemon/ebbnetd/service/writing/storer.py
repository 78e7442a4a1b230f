"""When a writer's versions and checkpoints are stored.

The state is copied between two cases. The regular ones are then written on another thread, one at
a time, so that learning does not wait for the disk.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial

from ebbnetd.service.state.keeper import Keeper
from ebbnetd.service.state.ledger import Ledger
from ebbnetd.service.writing.herald import Herald
from ebbnetd.service.writing.insistence import Insist
from ebbnetd.service.writing.pace import Chore
from ebbnetd.store.retention import MEGABYTE, Retention

# A restart replays the learning since the last checkpoint.
CHECKPOINT_AFTER_WORK_SECONDS, CHECKPOINT_AFTER_SECONDS = 0.75, 600
# The most of the time that each may take, which for a large model makes them rarer.
CHECKPOINT_SHARE, VERSION_SHARE = 0.2, 0.005
# A checkpoint's likely cost. The last one's is no guide to it while keys are pouring in.
SECONDS_AN_ENTRY = 1e-7
POLL_SECONDS = 0.05


class Storer:
    """Without `retention` nothing is dropped, and without `thread` every write is waited for."""

    def __init__(
        self,
        ledger: Ledger,
        keeper: Keeper,
        herald: Herald,
        retention: Retention | None,
        insist: Insist,
        thread: Executor | None,
    ) -> None:
        self._ledger, self._keeper, self._herald = ledger, keeper, herald
        self._retention, self._insist, self._thread = retention, insist, thread
        bounds = retention or Retention()
        self._versions = Chore(bounds.version_seconds, VERSION_SHARE)
        self._checkpoints = Chore(CHECKPOINT_AFTER_SECONDS, CHECKPOINT_SHARE)
        # Only a checkpoint lets the journal be trimmed.
        self._most_bytes = bounds.journal_mb * MEGABYTE / 4
        self._work_seconds, self._bytes = 0.0, 0
        self._writing: Future[None] | None = None

    def changed(self, work_seconds: float = 0, journal_bytes: int = 0) -> None:
        self._versions.wanted = self._checkpoints.wanted = True
        self._work_seconds += work_seconds
        self._bytes += journal_bytes

    def seconds_until_due(self) -> float:
        if self._writing and not self._writing.done():
            return POLL_SECONDS
        self.settle()
        return min(self._versions.seconds_until_due(), self._seconds_until_checkpoint())

    def store_what_is_due(self) -> None:
        started = time.monotonic()
        if self._seconds_until_checkpoint() == 0:
            job = partial(self._write, self._checkpoint(), self._checkpoints, started)
        else:
            job = partial(self._write, self._version("periodic"), self._versions, started)
        if self._thread:
            self._writing = self._thread.submit(job)
        else:
            job()

    def store_version(self, reason: str) -> None:
        """This and the next prune nothing: a rollback's replay needs what it started from."""
        self.settle()
        self._version(reason)()

    def store_checkpoint(self) -> None:
        self.settle()
        self._checkpoint()()

    def finish(self) -> None:
        self.settle()
        if self._versions.wanted:
            self.store_version("stop")
        if self._checkpoints.wanted:
            self._write(self._checkpoint(), self._checkpoints, time.monotonic())

    def settle(self) -> None:
        """Waits for the write in hand, and raises its error."""
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def _seconds_until_checkpoint(self) -> float:
        cost = max(self._checkpoints.cost, SECONDS_AN_ENTRY * self._ledger.learners.entries)
        work = max(CHECKPOINT_AFTER_WORK_SECONDS, cost / CHECKPOINT_SHARE)
        much = self._work_seconds > work or self._bytes > self._most_bytes
        return min(self._checkpoints.seconds_until_due(), 0 if much else math.inf)

    def _version(self, reason: str) -> Callable[[], None]:
        self._versions.wanted = False
        if self._keeper.folder.archive.find("version", self._ledger.version):
            return lambda: None
        save = self._keeper.version_of(self._ledger, reason)
        announce = self._herald.stored(self._ledger, reason)

        def save_and_announce() -> None:
            self._insist(save)
            announce()

        return save_and_announce

    def _checkpoint(self) -> Callable[[], None]:
        self._checkpoints.wanted, self._work_seconds, self._bytes = False, 0.0, 0
        return partial(self._insist, self._keeper.checkpoint_of(self._ledger))

    def _write(self, save: Callable[[], None], chore: Chore, started: float) -> None:
        save()
        if self._retention:
            self._insist(partial(self._keeper.prune, self._retention))
        chore.done(started)
