"""Ids in the order of their coming, found by digest.

Flat arrays hold a million in a fifth of a dict's memory. Entries are only appended or blanked.
Those that share a bucket are chained from newest to oldest, and now and then the blanks are swept.
"""

from array import array
from typing import Any

import numpy as np

from ebbnetd.assembly.pages import Pages

ABSENT = -1
LEAST_ROOM = 1024
LINKS_AT_ONCE = 16_384
RECORDS_A_PAGE = 4096


class Roll:
    """Each digest has a number in `marks`. A place holds until the next `add`."""

    def __init__(self, kind: str, state: dict[str, Any] | None = None) -> None:
        self.digests: array[int] = _column("Q", state and state["digests"])
        self.marks = _column(kind, state and state["marks"])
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
        kept = np.asarray(self.digests) != 0
        for column in self._columns():
            np.asarray(column)[: self.count] = np.asarray(column)[kept]
            del column[self.count :]
        self._chain()

    def state(self) -> dict[str, Any]:
        kept = np.asarray(self.digests) != 0
        return {"digests": np.asarray(self.digests)[kept], "marks": np.asarray(self.marks)[kept]}

    def _columns(self) -> list["array[Any]"]:
        return [self.digests, self.marks]

    def _chain(self) -> None:
        self.count, self._first = len(self.digests), 0
        self._room = self.count + self.count // 4 + LEAST_ROOM
        self._mask = (1 << self._room.bit_length() - 1) - 1
        self._newest = array("i", [ABSENT]) * (self._mask + 1)
        self._older = array("i", [ABSENT]) * self.count
        for start in range(0, self.count, LINKS_AT_ONCE):
            self._link(start)

    def _link(self, start: int) -> None:
        """A piece at a time, to need little memory."""
        digests = np.asarray(self.digests)[start : start + LINKS_AT_ONCE]
        buckets = (digests & np.uint64(self._mask)).astype(np.int64)
        order = np.argsort(buckets, kind="stable")
        buckets, places, newest = buckets[order], order + start, np.asarray(self._newest)
        follows = np.diff(buckets, prepend=-1) == 0
        np.asarray(self._older)[places] = np.where(follows, np.roll(places, 1), newest[buckets])
        last = ~np.roll(follows, -1)
        newest[buckets[last]] = places[last]


class Lane(Roll):
    """Open cases: a record for each, and as its mark a time that never falls.

    New and changed records lie loose, until `pack` finds enough of them for a page.
    """

    def __init__(self, state: dict[str, Any] | None = None) -> None:
        self._addresses = _column("q", state and state["addresses"])
        self._pages = Pages(state["pages"] if state else None)
        self._loose: dict[int, bytes] = state["loose"] if state else {}  # by digest
        super().__init__("d", state)

    def put(self, digest: int, time: float, record: bytes) -> None:
        self.add(digest, time)
        self._addresses.append(ABSENT)
        self._loose[digest] = record

    def read(self, place: int) -> bytes:
        address = self._addresses[place]
        return self._loose[self.digests[place]] if address == ABSENT else self._pages.read(address)

    def write(self, place: int, record: bytes) -> None:
        self._free(place)
        self._loose[self.digests[place]] = record

    def remove(self, place: int) -> None:
        self._free(place)
        super().remove(place)

    def pack(self) -> None:
        if len(self._loose) >= RECORDS_A_PAGE:
            self._make_page(list(map(self.find, self._loose)))

    def sweep(self) -> None:
        super().sweep()
        places = self._pages.wasteful(np.asarray(self._addresses))
        for start in range(0, len(places), RECORDS_A_PAGE):
            self._make_page(places[start : start + RECORDS_A_PAGE].tolist())

    def state(self) -> dict[str, Any]:
        addresses = np.asarray(self._addresses)[np.asarray(self.digests) != 0]
        records = {
            "addresses": addresses,
            "pages": self._pages.state(),
            "loose": dict(sorted(self._loose.items())),
        }
        return super().state() | records

    def _columns(self) -> list["array[Any]"]:
        return [*super()._columns(), self._addresses]

    def _make_page(self, places: list[int]) -> None:
        addresses = self._pages.write(list(map(self.read, places)))
        for place, address in zip(places, addresses, strict=True):
            self._free(place)
            self._addresses[place] = address

    def _free(self, place: int) -> None:
        if self._addresses[place] == ABSENT:
            del self._loose[self.digests[place]]
        else:
            self._pages.free(self._addresses[place])
            self._addresses[place] = ABSENT


def _column(kind: str, stored: Any) -> "array[Any]":
    column = array(kind)
    if stored is not None:
        column.frombytes(stored.astype(kind, copy=False).view(np.uint8))
    return column
