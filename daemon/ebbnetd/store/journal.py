"""The journal: every case that was acknowledged, and every control request that was applied.

Cases wait in order of arrival, and a *position* counts those before it. A control request takes
its place among them when it is applied, which is how it overtakes a backlog. Each case and each
request is one record, and a *version* counts the records applied: a request stored under version
`v` comes after exactly `v - 1` others, in every replay.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ebbnet.arrays import Flags, Ints
from ebbnet.model.cases import Cases
from ebbnetd.store.database import Database, sealed
from ebbnetd.store.errors import Damaged


class CaseBatch(NamedTuple):
    """`ids` has "" for a case without one. `keys` is None if no case has one.

    `marks` is for the assembler: an array that tells each case's role and times.
    """

    cases: Cases
    ids: list[str]
    keys: list[str] | None = None
    marks: Any = None

    def part(self, start: int, stop: int) -> "CaseBatch":
        cases = self.cases._replace(codes=self.cases.codes[start:stop])
        marks = None if self.marks is None else self.marks[start:stop]
        return CaseBatch(cases, self.ids[start:stop], self.keys and self.keys[start:stop], marks)

    def where(self, wanted: Flags) -> "CaseBatch":
        if wanted.all():
            return self
        cases, flags = self.cases._replace(codes=self.cases.codes[wanted]), wanted.tolist()
        keys = self.keys and list(compress(self.keys, flags))
        marks = None if self.marks is None else self.marks[wanted]
        return CaseBatch(cases, list(compress(self.ids, flags)), keys, marks)


class Assembled(NamedTuple):
    """The cases that were learned from the records `first` to `last`, in place of those records."""

    first: int
    last: int
    versions: Ints
    batch: CaseBatch


class Tip(NamedTuple):
    """Running totals of all that was ever journalled, and where to read on from the broker."""

    position: int = 0
    bytes: int = 0
    refused: int = 0
    offsets: Mapping[str, int] = {}


class Entry(NamedTuple):
    """The cases from position `start` up to `stop`; `batch` is None if they are damaged."""

    start: int
    stop: int
    bytes: int  # journalled up to `stop`
    batch: CaseBatch | None

    def part(self, position: int, most: int) -> "Entry":
        stop = min(position + most, self.stop)
        batch = self.batch and self.batch.part(position - self.start, stop - self.start)
        return Entry(position, stop, self.bytes, batch)


class Mark(NamedTuple):
    """Bounds on how far learning had got, for the run that follows a crash."""

    announced: int = 0  # events and rejects up to this version have been sent
    horizon: int = 0  # no version past this has been shown to anyone


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.reload()

    def reload(self) -> None:
        self.tip = Tip(**self._database.fact("tip") or {})
        self.mark = Mark(**self._database.fact("mark") or {})
        if self._row_after(self.tip.position):
            raise self._database.damaged("the record of where the journal ends")

    def append(self, batch: CaseBatch, refused: int, offsets: Mapping[str, int]) -> None:
        """Stores cases, the count of those refused, and the offsets after them, all or nothing."""
        old, count = self.tip, len(batch.ids)
        tip = Tip(
            old.position + count, old.bytes, old.refused + refused, {**old.offsets, **offsets}
        )
        check, body = sealed(_body(batch) | _reach(tip)) if count else (0, b"")
        tip = tip._replace(bytes=old.bytes + len(body))
        with self._database.transaction() as sql:
            if count:
                row = (tip.position, old.position, tip.bytes, check, body)
                sql.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?)", row)
            self._database.set_fact("tip", tip._asdict())
        self.tip = tip

    def read(self, position: int) -> Entry:
        """The batch that holds the case after `position`. At the tip, it has no cases."""
        row = self._row_after(position)
        if row is None or row[1] > position:
            return Entry(position, row[1] if row else self.tip.position, self.tip.bytes, None)
        stop, start, size, check, sealed_body = row
        try:
            body = self._database.unsealed(check, sealed_body, "batch")
        except Damaged:
            return Entry(start, stop, size, None)
        if len(body["codes"]) != stop - start:
            raise self._database.damaged("the journal's numbering")
        return Entry(start, stop, size, _batch(body))

    def records(
        self, version: int, position: int, until: int
    ) -> Iterator[tuple[int, Entry | dict[str, Any]]]:
        """The requests and runs of cases that follow a state, each after the version before it.

        Ends at version `until`, or where the journal does.
        """
        controls, entry = self.controls(after=version), None
        for limit in [*(v - 1 for v in controls if v <= until), until]:
            while version < limit and position < self.tip.position:
                if entry is None or entry.stop == position:
                    entry = self.read(position)
                run = entry.part(position, limit - version)
                yield version, run
                version, position = version + run.stop - run.start, run.stop
            if version == limit < until:
                yield version, controls[version + 1]
                version += 1

    def end_at(self, position: int) -> dict[str, Any]:
        """For `restart`: the batch that goes on from `position`, if any, and the tip after it."""
        tip = self.tip
        if tip.position == position:
            return {"tip": tip._asdict(), "rows": []}
        row = stop, _, size, check, sealed_body = self._row_after(position)
        body = self._database.unsealed(check, sealed_body, "batch")
        return {"tip": Tip(stop, size, body["refused"], body["offsets"])._asdict(), "rows": [row]}

    def restart(self, tip: Mapping[str, Any], rows: Sequence[Any] = ()) -> None:
        """Drops every record, and goes on from `tip`. Call `reload` once this is committed."""
        with self._database.transaction() as sql:
            for table in ("batches", "controls", "duplicates", "assembled"):
                sql.execute(f"DELETE FROM {table}")
            sql.executemany("INSERT INTO batches VALUES (?, ?, ?, ?, ?)", rows)
            self._database.set_fact("tip", tip)
            self._database.set_fact("mark", {})

    @property
    def first_position(self) -> int:
        """Where the cases that are still kept begin."""
        row = self._row_after(-1)
        return int(row[1]) if row else self.tip.position

    def add_control(self, version: int, record: Mapping[str, object]) -> None:
        with self._database.transaction() as sql:
            sql.execute("INSERT INTO controls VALUES (?, ?, ?)", (version, *sealed(record)))

    def controls(self, after: int) -> dict[int, dict[str, Any]]:
        """The requests applied after a version, by their own versions, in order."""
        rows = self._database.rows("SELECT * FROM controls WHERE version > ? ORDER BY 1", after)
        return {
            version: self._database.unsealed(check, body, f"request of version {version}")
            for version, check, body in rows
        }

    def add_duplicates(self, runs: Ints) -> None:
        """Notes runs of versions, (first, last), whose cases relearning must pass over."""
        if len(runs):
            with self._database.transaction() as sql:
                row = (int(runs[-1, 1]), *sealed(runs))
                sql.execute("REPLACE INTO duplicates VALUES (?, ?, ?)", row)

    def duplicates(self, after: int) -> list[Ints]:
        rows = self._database.rows("SELECT checksum, body FROM duplicates WHERE last > ?", after)
        return [self._database.unsealed(check, body, "list of duplicates") for check, body in rows]

    def add_assembled(self, runs: Sequence[Assembled]) -> None:
        """Replaces any that a run noted before a crash kept it from storing its checkpoint."""
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM assembled WHERE last >= ?", (runs[0].first,))
            for run in runs:
                body = _body(run.batch) | {"first": run.first, "versions": run.versions}
                sql.execute("INSERT INTO assembled VALUES (?, ?, ?)", (run.last, *sealed(body)))

    def assembled(self, after: int) -> Iterator[Assembled]:
        query = "SELECT * FROM assembled WHERE last > ? ORDER BY last LIMIT 16"
        while rows := self._database.rows(query, after):
            for after, check, sealed_body in rows:
                body = self._database.unsealed(check, sealed_body, "list of assembled cases")
                yield Assembled(body["first"], after, body["versions"], _batch(body))

    def set_mark(self, mark: Mark) -> None:
        self._database.set_fact("mark", mark._asdict())
        self.mark = mark

    def trim(self, keep_bytes: int, position: int, version: int) -> None:
        """Drops the oldest records past `keep_bytes`, but none that a state needs to go on."""
        with self._database.transaction() as sql:
            oldest_kept = sql.execute(
                "SELECT start FROM batches WHERE stop >= ? OR bytes > ? ORDER BY stop LIMIT 1",
                (position, self.tip.bytes - keep_bytes),
            ).fetchone()
            # A version is never less than its position, so these keep enough.
            start = oldest_kept[0] if oldest_kept else 0
            sql.execute("DELETE FROM batches WHERE stop <= ?", (start,))
            sql.execute("DELETE FROM duplicates WHERE last <= ?", (start,))
            sql.execute("DELETE FROM assembled WHERE last <= ?", (start,))
            sql.execute("DELETE FROM controls WHERE version <= ?", (min(start, version),))

    def _row_after(self, position: int) -> Any:
        query = "SELECT * FROM batches WHERE stop > ? ORDER BY stop LIMIT 1"
        for row in self._database.rows(query, position):
            if not all(isinstance(number, int) for number in row[:3]) or row[0] <= position:
                raise self._database.damaged("the journal's numbering")
            return row
        return None


def _body(batch: CaseBatch) -> dict[str, object]:
    codes = batch.cases.codes
    narrow = np.min_scalar_type(min(int(codes.min(initial=-1)), -int(codes.max(initial=0)) - 1))
    return {
        "codes": codes.astype(narrow),
        "likelihoods": batch.cases.likelihoods,
        "ids": batch.ids if any(batch.ids) else None,
        "keys": batch.keys,
        "marks": batch.marks,
    }


def _reach(tip: Tip) -> dict[str, object]:
    return {"refused": tip.refused, "offsets": tip.offsets}


def _batch(body: dict[str, Any]) -> CaseBatch:
    cases = Cases(body["codes"].astype(np.int32, copy=False), body["likelihoods"])
    return CaseBatch(cases, body["ids"] or [""] * len(cases.codes), body["keys"], body["marks"])
