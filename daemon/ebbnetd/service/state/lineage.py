"""Which records a model has taken back.

Every state is the start, plus all records up to its version, less some ranges of them. Going back
to version `v` leaves out what `v` left out and everything since; relearning adds one range. So
rollbacks can follow one another in any order, and none brings back what another removed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from ebbnet.arrays import Flags, Ints

# Versions (first, last), both included; sorted, and neither overlapping nor touching.
Ranges: TypeAlias = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Lineage:
    """The ranges left out: `shared`, except for the keys that have their `own`."""

    shared: Ranges = ()
    own: dict[str, Ranges] = field(default_factory=dict)

    def of(self, key: str | None) -> Ranges:
        return self.shared if key is None else self.own.get(key, self.shared)

    def without(self, first: int, last: int) -> "Lineage":
        own = {key: merged([*ranges, (first, last)]) for key, ranges in self.own.items()}
        return Lineage(merged([*self.shared, (first, last)]), own)

    def taking(self, other: "Lineage", key: str | None) -> "Lineage":
        """`other` for one key, or with no key for all."""
        return other if key is None else Lineage(self.shared, self.own | {key: other.of(key)})

    def agrees(self, other: "Lineage", version: int, key: str | None) -> bool:
        """Whether both leave out the same up to `version`, for one key or for all."""
        keys = [None, *self.own, *other.own] if key is None else [key]
        return all(_up_to(self.of(k), version) == _up_to(other.of(k), version) for k in keys)

    def leaves_out(self, versions: Ints, keys: Sequence[str] | None) -> Flags:
        flags = within(self.shared, versions)
        for at, key in enumerate(keys if keys and self.own else ()):
            if key in self.own:
                flags[at] = self.leaves_out_one(versions[at], key)
        return flags

    def leaves_out_one(self, version: int, key: str | None) -> bool:
        return any(first <= version <= last for first, last in self.of(key))


def within(ranges: Ranges | Ints, versions: Ints) -> Flags:
    edges = (np.asarray(ranges, np.int64).reshape(-1, 2) + np.array([0, 1])).ravel()
    inside: Flags = np.searchsorted(edges, versions, "right") % 2 == 1
    return inside


def merged(ranges: Iterable[Sequence[int]]) -> Ranges:
    result: list[tuple[int, int]] = []
    for first, last in sorted((first, last) for first, last in ranges if first <= last):
        if result and first <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(result[-1][1], last))
        else:
            result.append((first, last))
    return result


def _up_to(ranges: Ranges, version: int) -> Ranges:
    return merged((first, min(last, version)) for first, last in ranges)
