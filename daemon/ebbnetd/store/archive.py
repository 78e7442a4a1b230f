"""Stored states: the starting network, checkpoints to recover from, and past versions."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import islice, repeat
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ebbnetd.store.database import Database
from ebbnetd.store.errors import Damaged
from ebbnetd.store.packing import Buffer, Read, checksum, outline, pack_parts, unpack

Kind: TypeAlias = Literal["network", "checkpoint", "version"]

# Small enough that copying one does not hold up the other threads.
PART_BYTES = 2**19
PARTS_A_COMMIT = 8


class Stored(NamedTuple):
    """What is known of a state without loading it. `time` is in seconds since 1970."""

    id: int
    kind: Kind
    version: int
    position: int
    cases: int
    time: float
    reason: str
    pinned: bool
    note: str | None
    bytes: int
    checksum: int


class Archive:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, kind: Kind) -> list[Stored]:
        """Oldest first."""
        rows = self._database.rows("SELECT * FROM states WHERE kind = ? ORDER BY version", kind)
        return list(map(Stored._make, rows))

    def find(self, kind: Kind, version: int) -> Stored | None:
        query = "SELECT * FROM states WHERE kind = ? AND version = ?"
        return next(map(Stored._make, self._database.rows(query, kind, version)), None)

    def save(
        self,
        kind: Kind,
        state: object,
        version: int = 0,
        position: int = 0,
        cases: int = 0,
        reason: str = "",
        pinned: bool = False,
    ) -> None:
        """Replaces any state of the same kind and version.

        A large state takes many commits, so that the journal's can come between them. It has no
        kind until the last, and what a crash leaves of it goes at the next save.
        """
        parts = pack_parts(state)
        size, check = sum(map(len, parts)), 0
        pieces = _pieces([b"".join(parts)] if size <= PART_BYTES else parts)
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM states WHERE kind IS NULL")
            insert = "INSERT INTO states VALUES (NULL, NULL, ?, ?, ?, ?, ?, ?, NULL, ?, NULL)"
            row = (version, position, cases, time.time(), reason, pinned, size)
            state_id = sql.execute(insert, row).lastrowid
        while some := list(islice(pieces, PARTS_A_COMMIT)):
            check = checksum(some, check)
            with self._database.transaction() as sql:
                sql.executemany(
                    "INSERT INTO parts VALUES (NULL, ?, ?)", zip(repeat(state_id), some)
                )
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM states WHERE kind = ? AND version = ?", (kind, version))
            update = "UPDATE states SET kind = ?, checksum = ? WHERE id = ?"
            sql.execute(update, (kind, check, state_id))

    def load(self, stored: Stored) -> Any:
        """Raises `Damaged` unless every byte is as it was saved."""
        return unpack(self._reader(stored)(0, stored.bytes))

    def outline(self, stored: Stored) -> Any:
        """As `load`, but leaves the arrays on disk until they are asked for."""
        return outline(self._reader(stored))

    def pin(self, stored: Stored, pinned: bool, note: str | None) -> None:
        with self._database.transaction() as sql:
            update = "UPDATE states SET pinned = ?, note = coalesce(?, note) WHERE id = ?"
            sql.execute(update, (pinned, note, stored.id))

    def clear(self) -> None:
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM states")

    def delete(self, states: list[Stored]) -> None:
        with self._database.transaction() as sql:
            for stored in states:
                sql.execute("DELETE FROM states WHERE id = ?", (stored.id,))

    def _reader(self, stored: Stored) -> Read:
        """Checks the whole state first, a part at a time."""
        query = "SELECT id FROM parts WHERE state = ? ORDER BY id"
        parts, starts, check = [part for (part,) in self._database.rows(query, stored.id)], [0], 0
        for body in map(partial(self._body, stored), parts):
            starts.append(starts[-1] + len(body))
            check = checksum([body], check)
        if (check, starts[-1]) != (stored.checksum, stored.bytes):
            raise self._damaged(stored)

        def read(start: int, stop: int) -> Buffer:
            data = np.empty(stop - start, np.uint8).data
            for at in range(bisect_right(starts, start) - 1, bisect_left(starts, stop)):
                first, last = max(start, starts[at]), min(stop, starts[at + 1])
                body = memoryview(self._body(stored, parts[at]))
                data[first - start : last - start] = body[first - starts[at] : last - starts[at]]
            return data

        return read

    def _body(self, stored: Stored, part: int) -> bytes:
        query = "SELECT CAST(body AS BLOB) FROM parts WHERE id = ? AND state = ?"
        for (body,) in self._database.rows(query, part, stored.id):
            return body or b""
        raise self._damaged(stored)

    def _damaged(self, stored: Stored) -> Damaged:
        return self._database.mismatched(f"{stored.kind} {stored.version}")


def _pieces(parts: list[Buffer]) -> Iterator[Buffer]:
    for part in parts:
        for start in range(0, len(part), PART_BYTES):
            yield memoryview(part)[start : start + PART_BYTES]
