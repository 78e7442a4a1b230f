"""Taking cases back: by returning to a stored version, or by learning the journal again."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ebbnet.arrays import Flags, Ints
from ebbnet.errors import InvalidSetting
from ebbnetd.learning.learners import Learners
from ebbnetd.learning.recent_ids import NOTHING, digests_of
from ebbnetd.protocol.replies import UnknownVersion
from ebbnetd.protocol.requests import Rollback
from ebbnetd.service.state.keeper import Keeper
from ebbnetd.service.state.ledger import Ledger
from ebbnetd.service.state.lineage import Lineage, merged, within
from ebbnetd.store.archive import Stored
from ebbnetd.store.errors import Damaged
from ebbnetd.store.journal import Assembled, CaseBatch


def roll_back(ledger: Ledger, keeper: Keeper, request: Rollback) -> None:
    """Changes the ledger only if all goes well. The settings stay as they are."""
    key = request.key
    if request.without is not None:
        first, last = _checked_range(request.without, request.version, ledger.version)
        lineage = ledger.lineage.taking(ledger.lineage.without(first, last), key)
        learners = _relearn(ledger, keeper, lineage, first, key)
    elif request.version is not None:
        stored = keeper.find(request.version)
        since = keeper.lineage_of(stored).without(request.version + 1, ledger.version)
        lineage, learners = ledger.lineage.taking(since, key), keeper.learners_of(stored)
    else:
        raise InvalidSetting('a rollback needs "version", or "without": [first, last]')
    gone, back = _changed_ids(ledger, keeper, lineage)
    # A join's ids are not their keys' own.
    joined = ledger.learners.keyed and ledger.assembler.rules.joined
    unkeyed = _changed_ids(ledger, keeper, lineage, by_key=False)[0] if joined else gone
    ledger.learners.take_tables(learners, key)
    ledger.assembler.joiner.forget(np.union1d(gone, unkeyed))
    ledger.lineage = lineage
    ledger.ids.forget(gone)
    while len(back):
        back = back[len(ledger.ids.admit(back)) :]


def _checked_range(without: tuple[int, int], base: int | None, now: int) -> tuple[int, int]:
    first, last = max(without[0], 1), min(without[1], now)
    if first > last:
        raise InvalidSetting(
            f"the range {without[0]} to {without[1]} holds none of the versions 1 to {now}; "
            "give the first and the last version to leave out"
        )
    if base is not None and base >= first:
        raise InvalidSetting(f"version {base} already holds part of the range; give only the range")
    return first, last


def _relearn(
    ledger: Ledger, keeper: Keeper, lineage: Lineage, first: int, key: str | None
) -> Learners:
    base = _base(keeper, lineage, first, key)
    learners = keeper.learners_of(base)
    for versions, record, fresh in _records(ledger, keeper, base):
        if isinstance(record, CaseBatch):
            wanted = fresh & ~lineage.leaves_out(versions, record.keys)
            if key is not None:
                wanted &= [other == key for other in record.keys or ()]
            learners.learn(record.where(wanted))
        elif "declared" in record:
            learners.engine.replace_settings(**record["declared"])
        elif settings := record["request"].get("settings"):
            # Of a request that is left out, the settings stay and the sample sizes do not.
            left_out = partial(lineage.leaves_out_one, int(versions[0]))
            learners.configure_keeping(settings, record["request"].get("key"), left_out)
    return learners


def _base(keeper: Keeper, lineage: Lineage, first: int, key: str | None) -> Stored:
    """The latest version before the range that the journal follows on from."""
    for stored in reversed(_followed(keeper)):
        if stored.version < first:
            with suppress(Damaged):
                if lineage.agrees(keeper.lineage_of(stored), stored.version, key):
                    return stored
    raise UnknownVersion(
        f"the journal no longer reaches back to a stored version before {first}; "
        "go back to a version instead, and raise retention.journal_mb for next time"
    )


def _followed(keeper: Keeper) -> list[Stored]:
    oldest = keeper.folder.journal.first_position
    return [stored for stored in keeper.folder.archive.all("version") if stored.position >= oldest]


def _records(ledger: Ledger, keeper: Keeper, start: Stored) -> Iterator[tuple[Ints, Any, Flags]]:
    """Each request or run of cases since `start`: its versions, and which were not duplicates."""
    journal = keeper.folder.journal
    runs = [*journal.duplicates(after=start.version), *ledger.duplicates]
    duplicates = np.array(merged(pair for pairs in runs for pair in pairs.tolist()), np.int64)
    assembled = _Assembled(chain(journal.assembled(after=start.version), ledger.assembled))
    for version, record in journal.records(start.version, start.position, ledger.version):
        if isinstance(record, dict):
            yield np.array([version + 1]), record, np.ones(1, np.bool_)
        elif record.batch is None:
            raise Damaged(
                f"the journal is damaged after version {version}; go back to a version instead"
            )
        else:
            for versions, batch, whole in assembled.within(version, record.batch):
                yield versions, batch, ~(whole & within(duplicates, versions))


class _Assembled:
    """Puts the cases that the assembler made in place of the records that they were made from."""

    def __init__(self, runs: Iterator[Assembled]) -> None:
        self._runs, self._next = runs, next(runs, None)

    def within(self, version: int, batch: CaseBatch) -> Iterator[tuple[Ints, CaseBatch, bool]]:
        """The cases of the records after `version`, and whether they are those records."""
        done, end = version, version + len(batch.ids)
        while done < end:
            while self._next and self._next.last <= done:
                self._next = next(self._runs, None)
            if (run := self._next) and run.first <= done + 1:
                stop = min(run.last, end)
                wanted = (run.versions > done) & (run.versions <= stop)
                if wanted.any():
                    yield run.versions[wanted], run.batch.where(wanted), False
            else:
                stop = min(run.first - 1, end) if run else end
                yield np.arange(done, stop) + 1, batch.part(done - version, stop - version), True
            done = stop


def _changed_ids(
    ledger: Ledger, keeper: Keeper, lineage: Lineage, by_key: bool = True
) -> tuple[Any, Any]:
    """The ids of cases taken back, which may be sent again, and of those brought back."""
    followed = _followed(keeper)
    unaffected = [s for s in followed if lineage.agrees(ledger.lineage, s.version, None)]
    none = digests_of([])
    gone, kept, back = [none], [none], [none]
    with suppress(Damaged):
        for start in unaffected[-1:] or followed[:1]:
            for versions, batch, fresh in _records(ledger, keeper, start):
                if isinstance(batch, CaseBatch):
                    digests = digests_of(batch.ids, batch.keys if by_key else None)
                    named = fresh & (digests != NOTHING)
                    was_out = ledger.lineage.leaves_out(versions, batch.keys)
                    is_out = lineage.leaves_out(versions, batch.keys)
                    gone.append(digests[named & is_out & ~was_out])
                    kept.append(digests[named & ~is_out])
                    back.append(digests[named & was_out & ~is_out])
    return np.setdiff1d(np.concatenate(gone), np.concatenate(kept)), np.concatenate(back)
