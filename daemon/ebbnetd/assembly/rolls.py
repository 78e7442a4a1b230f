"""Ids in the order of their coming, found by digest.

Flat arrays hold a million in a fifth of a dict's memory. Entries are only appended or blanked.
Those that share a bucket are chained from newest to oldest, and now and then the blanks are swept.
"""

from array import array
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from ebbnet.arrays import Flags

ABSENT = -1
LEAST_ROOM = 1024
RECORDS_A_PIECE = 16_384


class Roll:
    """Each digest has a number in `marks`. A place holds until the next `add`."""

    def __init__(self, kind: str, state: dict[str, Any] | None = None) -> None:
        self.digests, self.marks = array("Q"), array(kind)
        if state:
            self.digests.frombytes(state["digests"].astype(np.uint64, copy=False).view(np.uint8))
            self.marks.frombytes(state["marks"].astype(kind, copy=False).view(np.uint8))
        self._chain()

    def find(self, digest: int) -> int:
        digests, place = self.digests, self._newest[digest & self._mask]
        while place != ABSENT and digests[place] != digest:
            place = self._older[place]
        return place

    def add(self, digest: int, mark: Any) -> None:
        if len(self.digests) == self._room:
            self.sweep()
        bucket = digest & self._mask
        self._older.append(self._newest[bucket])
        self._newest[bucket] = len(self.digests)
        self.digests.append(digest)
        self.marks.append(mark)
        self.count += 1

    def remove(self, place: int) -> None:
        self.digests[place] = 0
        self.count -= 1

    def oldest(self) -> int:
        """The roll must not be empty."""
        while not self.digests[self._first]:
            self._first += 1
        return self._first

    def sweep(self) -> None:
        self._keep(np.asarray(self.digests) != 0)
        self._chain()

    def state(self) -> dict[str, Any]:
        kept = np.asarray(self.digests) != 0
        return {"digests": np.asarray(self.digests)[kept], "marks": np.asarray(self.marks)[kept]}

    def _keep(self, kept: Flags) -> None:
        for column in (self.digests, self.marks):
            count = int(kept.sum())
            np.asarray(column)[:count] = np.asarray(column)[kept]
            del column[count:]

    def _chain(self) -> None:
        self.count, self._first = len(self.digests), 0
        self._room = self.count + self.count // 4 + LEAST_ROOM
        self._mask = (1 << self._room.bit_length() - 1) - 1
        self._newest = array("i", [ABSENT]) * (self._mask + 1)
        self._older = array("i", [ABSENT]) * self.count
        for start in range(0, self.count, RECORDS_A_PIECE):
            self._link(start)

    def _link(self, start: int) -> None:
        """A piece at a time, to need little memory."""
        digests = np.asarray(self.digests)[start : start + RECORDS_A_PIECE]
        buckets = (digests & np.uint64(self._mask)).astype(np.int64)
        order = np.argsort(buckets, kind="stable")
        buckets, places, newest = buckets[order], order + start, np.asarray(self._newest)
        follows = np.diff(buckets, prepend=-1) == 0
        np.asarray(self._older)[places] = np.where(follows, np.roll(places, 1), newest[buckets])
        last = ~np.roll(follows, -1)
        newest[buckets[last]] = places[last]


class Lane(Roll):
    """Open cases: a record for each, and as its mark a time that never falls."""

    def __init__(self, state: dict[str, Any] | None = None) -> None:
        super().__init__("d", state)
        self.records: list[bytes] = []
        pieces = state["records"] if state else []
        while pieces:  # freed as they are read
            self.records += msgspec.msgpack.decode(pieces.pop(0).data)

    def put(self, digest: int, time: float, record: bytes) -> None:
        self.add(digest, time)
        self.records.append(record)

    def remove(self, place: int) -> None:
        super().remove(place)
        self.records[place] = b""

    def state(self) -> dict[str, Any]:
        records = list(filter(None, self.records))
        pieces = (
            np.frombuffer(msgspec.msgpack.encode(records[at : at + RECORDS_A_PIECE]), np.uint8)
            for at in range(0, len(records), RECORDS_A_PIECE)
        )
        return super().state() | {"records": [piece.copy() for piece in pieces]}

    def _keep(self, kept: Flags) -> None:
        super()._keep(kept)
        self.records = list(compress(self.records, kept.tobytes()))
