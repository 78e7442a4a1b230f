"""Telling a publisher what became of each message for which it asked."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ebbnet.arrays import Flags
from ebbnetd.protocol.replies import Failure, Receipt

MOST_REASONS = 5
MOST_WAITING = 100_000


@dataclass
class Claim:
    """A message whose cases lie in the journal from position `start` up to `stop`."""

    start: int
    stop: int
    receipt: Receipt
    send: Callable[[Receipt | Failure], None]
    failure: Failure | None = None  # of the whole message, which then takes the receipt's place

    def reject(self, reason: str) -> None:
        self.receipt.rejected += 1
        if len(self.receipt.reasons) < MOST_REASONS:
            self.receipt.reasons.append(reason)


class Receipts:
    """Intake calls `expect` before it journals a message; the writer calls the rest."""

    def __init__(self) -> None:
        self._open: deque[Claim] = deque()
        self._counted: list[Claim] = []

    def expect(self, claim: Claim) -> None:
        if len(self._open) < MOST_WAITING:
            self._open.append(claim)

    def count(
        self, start: int, duplicate: Flags, reasons: dict[int, str], held: Flags | None = None
    ) -> None:
        """Notes the outcome of the cases from position `start`; `reasons` are for the rejected."""
        stop = start + len(duplicate)
        while self._open and (claim := self._open[0]).start < stop:
            first, last = max(claim.start - start, 0), max(min(claim.stop, stop) - start, 0)
            repeats = int(np.count_nonzero(duplicate[first:last]))
            rejected = (
                [reasons[at] for at in range(first, last) if at in reasons] if reasons else []
            )
            for reason in rejected:
                claim.reject(reason)
            claim.receipt.duplicate += repeats
            waiting = 0 if held is None else int(np.count_nonzero(held[first:last]))
            claim.receipt.held += waiting
            claim.receipt.learned += last - first - repeats - waiting - len(rejected)
            if claim.stop > stop:
                return
            self._counted.append(self._open.popleft())

    def send(self, version: int, position: int, held_up_to: int) -> None:
        """Sends those that `version` makes true, and those of a paused model's stored cases."""
        while self._open and (claim := self._open[0]).stop <= max(position, held_up_to):
            claim.receipt.held += max(claim.stop - max(claim.start, position), 0)
            self._counted.append(self._open.popleft())
        for claim in self._counted:
            claim.receipt.version = version
            claim.send(claim.failure or claim.receipt)
        self._counted.clear()
