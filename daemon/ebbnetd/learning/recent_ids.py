"""The ids of the cases learned lately.

An id is kept as a 64-bit digest, in a ring that overwrites the oldest. Digests that share a bucket
are chained from newest to oldest, so nothing is ever deleted: a search stops where its chain
leaves the ring. Two different ids among a million are confused about once in 2e13 cases.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebbnet.arrays import Ints
from ebbnet.jit import entry, inlined

Digests: TypeAlias = NDArray[np.uint64]

NOTHING = 0  # the digest of no id, and of one that has been forgotten
DUPLICATE = -1
UNNAMED = -2


class RecentIds:
    def __init__(self, capacity: int, oldest_first: Digests | None = None) -> None:
        self.capacity = capacity
        self._ring: Digests = np.zeros(capacity, np.uint64)
        # Entries are numbered from 1 as they come. These hold such numbers, or 0.
        self._older = np.zeros(capacity, np.int64)
        self._newest = np.zeros(1 << capacity.bit_length(), np.int64)
        kept = self._ring[:0] if oldest_first is None else oldest_first[-capacity:]
        self._count = len(kept)
        _fill(self._ring, self._older, self._newest, kept)

    def admit(self, digests: Digests) -> Ints:
        """For each of a leading run: its place in the ring, `DUPLICATE` or `UNNAMED`.

        The run ends before any repeat of one of its own, which is a duplicate only if the first
        turns out to be learned. So how cases are batched never changes which are learned.
        """
        places = np.empty(len(digests), np.int64)
        ring, older, newest = self._ring, self._older, self._newest
        length, self._count = _admit(ring, older, newest, self._count, digests, places)
        return places[:length]

    def withdraw(self, places: Ints) -> None:
        """Forgets ids of the last `admit`, whose cases were not learned after all."""
        self._ring[places[places >= 0]] = NOTHING

    def forget(self, digests: Digests) -> None:
        self._ring[np.isin(self._ring, digests)] = NOTHING

    def state(self) -> dict[str, Any]:
        used = self._ring[: self._count]
        return {"capacity": self.capacity, "oldest_first": np.roll(used, -self._count)}


def digests_of(ids: Sequence[str], keys: Sequence[str] | None = None) -> Digests:
    """Stored with checkpoints, so the same in every release. Each key has ids of its own."""
    digests = np.ones(len(ids), np.uint64)
    for texts in [ids] if keys is None else [keys, ids]:
        characters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
        _digest(characters, np.fromiter(map(len, texts), np.int64, len(texts)), digests)
    return digests


@entry
def _digest(characters: NDArray[np.uint32], lengths: Ints, digests: Digests) -> None:
    start = 0
    for text, length in enumerate(lengths):
        digest = _mix(digests[text] + np.uint64(length))
        for at in range(start, start + length):
            digest = _mix(digest ^ np.uint64(characters[at]))
        digests[text] = max(digest, np.uint64(1)) if length else np.uint64(NOTHING)
        start += length


@inlined
def _mix(bits: Any) -> Any:
    """One step of SplitMix64 (Steele, Lea and Flood 2014, with Stafford's constants)."""
    bits += np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@entry
def _admit(
    ring: Digests, older: Ints, newest: Ints, count: int, digests: Digests, places: Ints
) -> tuple[int, int]:
    settled = count
    for case, digest in enumerate(digests):
        if digest == NOTHING:
            places[case] = UNNAMED
            continue
        number = newest[_bucket(newest, digest)]
        while number > max(count - len(ring), 0) and ring[(number - 1) % len(ring)] != digest:
            number = older[(number - 1) % len(ring)]
        if number <= max(count - len(ring), 0):
            # A ring that wrapped within one run would give two of its cases one place.
            if count - settled == len(ring):
                return case, count
            places[case] = count % len(ring)
            count += 1
            _put(ring, older, newest, count, digest)
        elif number <= settled:
            places[case] = DUPLICATE
        else:
            return case, count
    return len(digests), count


@entry
def _fill(ring: Digests, older: Ints, newest: Ints, digests: Digests) -> None:
    for before, digest in enumerate(digests):
        _put(ring, older, newest, before + 1, digest)


@inlined
def _put(ring: Digests, older: Ints, newest: Ints, number: int, digest: Any) -> None:
    place, bucket = (number - 1) % len(ring), _bucket(newest, digest)
    ring[place], older[place], newest[bucket] = digest, newest[bucket], number


@inlined
def _bucket(newest: Ints, digest: Any) -> Any:
    return digest & np.uint64(len(newest) - 1)
