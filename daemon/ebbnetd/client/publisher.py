"""Sending cases no faster than the daemon learns them, and accounting for every one.

Each message asks for a receipt, and only so many may be waiting for theirs. Messages of one key
are dealt with in order, so a receipt that overtakes another shows that the other message, or its
receipt, was lost. That message is sent again, which the cases' ids make safe. In a silence we
send an empty message, to have something that can overtake.
"""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from ebbnetd.client.channel import Channel
from ebbnetd.client.parcels import Packer, Parcel
from ebbnetd.client.replies import NoReply, Reply
from ebbnetd.transports import patiently

# Well inside the 1,000 messages that a Mosquitto with default settings will queue.
MESSAGES_AHEAD = 500
CASES_AHEAD = 50_000
BYTES_AHEAD = 16 << 20
SILENCE_SECONDS = 1.0
MOST_REASONS = 10


@dataclass
class Tally:
    """`held` cases wait for a later part or a paused model. `reasons` are of the first rejects."""

    sent: int = 0
    learned: int = 0
    duplicate: int = 0
    rejected: int = 0
    held: int = 0
    reasons: list[str] = field(default_factory=list)

    @property
    def unaccounted(self) -> int:
        return self.sent - self.learned - self.duplicate - self.rejected - self.held

    def reject(self, count: int, reasons: Iterable[str]) -> None:
        self.rejected += count
        self.reasons = list(dict.fromkeys([*self.reasons, *reasons]))[:MOST_REASONS]


class Publisher:
    """Leaving its `async with` block waits until every case is accounted for.

    Without `wait` it asks for no receipts, and waits only for the broker.
    """

    def __init__(self, channel: Channel, wait: bool, patience: float) -> None:
        self.tally = Tally()
        self._channel, self._wait, self._patience = channel, wait, patience
        self._packer = Packer(channel, receipts=wait)
        self._pending: dict[str, Parcel] = {}
        self._pending_cases = self._pending_bytes = 0
        self._outbox: list[Parcel] = []
        self._to_send, self._progress = asyncio.Event(), asyncio.Event()
        self._heard_at = self._sent_at = time.monotonic()
        self._greeted = not wait

    async def __aenter__(self) -> Self:
        if self._wait:
            await self._channel.listen(self._patience)
        else:
            await self._channel.transport.create_topics([self._channel.topics.cases])
        self._sender = asyncio.create_task(self._keep_sending())
        self._sender.add_done_callback(lambda _: self._progress.set())
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # Also after bad input, so that the tally says what became of the cases before it.
            if kind is None or (issubclass(kind, Exception) and not self._sender.done()):
                await self.flush()
        finally:
            self._sender.cancel()
            await asyncio.gather(self._sender, return_exceptions=True)
            for name in self._pending:
                self._channel.waiting.pop(name, None)

    async def add(self, cases: Sequence[Mapping[str, object]], key: str | None = None) -> None:
        """Queues cases, waiting first if too many are ahead of the daemon."""
        await self._add(self._packer.cases(cases, key))

    async def add_rows(
        self, columns: Sequence[str], rows: Sequence[Sequence[object]], key: str | None = None
    ) -> None:
        """As `add`, for a table, which is the quicker shape to send and to read."""
        await self._add(self._packer.rows(list(columns), rows, key))

    async def flush(self) -> None:
        await self._until(lambda: not self._pending)

    async def greet(self, key: str | None = None) -> None:
        """Waits for a daemon before the first case, so that failing here leaves nothing behind."""
        if not self._greeted:
            self._queue(self._packer.probe(key))
            await self.flush()
            self._greeted = True

    async def _add(self, parcels: Iterable[Parcel]) -> None:
        for parcel in parcels:
            await self.greet(parcel.key)
            await self._until(self._has_room)
            self.tally.sent += parcel.cases
            self._queue(parcel)
            await asyncio.sleep(0)

    def _has_room(self) -> bool:
        return (
            len(self._pending) < MESSAGES_AHEAD
            and self._pending_cases < CASES_AHEAD
            and self._pending_bytes < BYTES_AHEAD
        )

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (self._sender.done() or condition()):
            self._progress.clear()
            await self._progress.wait()
        if self._sender.done():
            self._sender.result()

    def _queue(self, parcel: Parcel) -> None:
        if not self._pending:
            self._heard_at = time.monotonic()
        self._pending[parcel.id] = parcel
        self._pending_cases += parcel.cases
        self._pending_bytes += len(parcel.message.payload)
        self._channel.waiting[parcel.id] = partial(self._on_receipt, parcel)
        self._outbox.append(parcel)
        self._to_send.set()

    def _settle(self, parcel: Parcel) -> None:
        del self._pending[parcel.id], self._channel.waiting[parcel.id]
        self._pending_cases -= parcel.cases
        self._pending_bytes -= len(parcel.message.payload)
        self._progress.set()

    async def _keep_sending(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(SILENCE_SECONDS / 4):
                    await self._to_send.wait()
            self._break_silence()
            self._to_send.clear()
            if parcels := self._outbox:
                self._outbox = []
                await patiently(partial(self._send, parcels), self._patience)

    async def _send(self, parcels: list[Parcel]) -> None:
        parcels = [parcel for parcel in parcels if parcel.id in self._pending]
        for parcel in parcels:
            parcel.times_sent += 1
        await self._channel.transport.publish([parcel.message for parcel in parcels])
        self._sent_at = time.monotonic()
        if not self._wait:
            for parcel in parcels:
                self._settle(parcel)

    def _break_silence(self) -> None:
        if not (self._wait and self._pending) or self._outbox:
            return
        now = time.monotonic()
        if now > self._heard_at + self._patience:
            raise NoReply(self._describe_silence())
        if now > max(self._heard_at, self._sent_at) + SILENCE_SECONDS:
            self._queue(self._packer.probe(next(iter(self._pending.values())).key))

    def _on_receipt(self, parcel: Parcel, receipt: Reply) -> None:
        self._heard_at = time.monotonic()
        earlier = itertools.takewhile(lambda other: other is not parcel, self._pending.values())
        overtaken = [other for other in earlier if other.key == parcel.key]
        self._settle(parcel)
        self._count(parcel, receipt)
        if parcel.times_sent > 1:
            return  # this may be the first copy's receipt, which has overtaken nothing
        for other in overtaken:
            self._settle(other)
            if other.cases:
                self._queue(other)

    def _count(self, parcel: Parcel, receipt: Reply) -> None:
        tally = self.tally
        if "error" in receipt:
            tally.reject(parcel.cases, [receipt.error["message"]] if parcel.cases else [])
            return
        # With ids of our own making, only our own first copy can have made these duplicates.
        ours = receipt.duplicate if parcel.ids_are_new else 0
        tally.learned += receipt.learned + ours
        tally.duplicate += receipt.duplicate - ours
        tally.held += receipt.held
        tally.reject(receipt.rejected, receipt.reasons)

    def _describe_silence(self) -> str:
        silence = f"no word from {self._channel} in {self._patience:g} s"
        if not self._greeted:
            return (
                f"{silence}, so no case was sent; check that its daemon is running, under that "
                "name, and that cases have a key only if the model is keyed"
            )
        return (
            f"{silence}; {self.tally.unaccounted:,} of the {self.tally.sent:,} cases sent are not "
            "accounted for, and may yet be learned. Check the daemon's log"
        )
