"""How much of the past a state folder keeps."""

from collections.abc import Sequence
from typing import Annotated

import msgspec

from ebbnetd.store.archive import Stored

MEGABYTE = 1_000_000

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


class Retention(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[retention]` table of the settings. Each bound is for one model."""

    version_seconds: Positive = 10
    versions: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 200
    versions_mb: Positive = 1000
    journal_mb: Positive = 500
    backlog_mb: Positive = 250
    ids: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 1_000_000


def surplus(versions: Sequence[Stored], retention: Retention) -> list[Stored]:
    """The versions to drop, of those given oldest first. Pinned ones stay, and do not count.

    Each time, the one goes whose loss leaves the smallest gap for its age, so that what remains is
    dense in the recent past and sparse in the distant one. The newest always stays.
    """
    kept, dropped = [stored for stored in versions if not stored.pinned], []
    size, room = sum(stored.bytes for stored in kept), retention.versions_mb * MEGABYTE
    while len(kept) > 1 and (len(kept) > retention.versions or size > room):
        least = min(range(1, len(kept) - 1), key=lambda at: _gap_for_age(kept, at), default=0)
        dropped.append(kept.pop(least))
        size -= dropped[-1].bytes
    return dropped


def _gap_for_age(kept: Sequence[Stored], at: int) -> float:
    gap, age = kept[at + 1].time - kept[at - 1].time, kept[-1].time - kept[at - 1].time
    return gap / age if age > 0 else 0.0
