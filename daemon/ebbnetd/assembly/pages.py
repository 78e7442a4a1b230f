"""Many small records, packed into pages that never change, so a checkpoint need copy none."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from ebbnet.arrays import Ints

_LENGTH = struct.Struct("<I")
_OFFSET_BITS = 32


class Pages:
    """An address is a page's number and an offset in it. A page goes with its last record."""

    def __init__(self, state: dict[int, Any] | None = None) -> None:
        stored = (state or {}).items()
        self._pages: dict[int, Any] = {number: page.data for number, (page, _, _) in stored}
        self._written: dict[int, int] = {number: written for number, (_, written, _) in stored}
        self._live: dict[int, int] = {number: live for number, (_, _, live) in stored}

    def state(self) -> dict[int, Any]:
        return {
            number: (np.asarray(page), self._written[number], self._live[number])
            for number, page in self._pages.items()
        }

    def write(self, records: Sequence[bytes]) -> list[int]:
        """Makes one page of them, and returns their addresses."""
        number = next(reversed(self._pages), -1) + 1
        page, addresses = bytearray(), []
        for record in records:
            addresses.append(number << _OFFSET_BITS | len(page))
            page += _LENGTH.pack(len(record)) + record
        self._pages[number] = memoryview(bytes(page))
        self._written[number] = self._live[number] = len(records)
        return addresses

    def read(self, address: int) -> bytes:
        number, offset = divmod(address, 1 << _OFFSET_BITS)
        page, start = self._pages[number], offset + _LENGTH.size
        return bytes(page[start : start + _LENGTH.unpack_from(page, offset)[0]])

    def free(self, address: int) -> None:
        number = address >> _OFFSET_BITS
        self._live[number] -= 1
        if not self._live[number]:
            del self._pages[number], self._written[number], self._live[number]

    def wasteful(self, addresses: Ints) -> Ints:
        """Which of these are on pages that are mostly freed."""
        sparse = [number for number, live in self._live.items() if 2 * live < self._written[number]]
        return np.flatnonzero(np.isin(addresses >> _OFFSET_BITS, sparse))
