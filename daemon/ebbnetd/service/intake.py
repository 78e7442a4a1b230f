"""From the broker into the journal. Nothing is acknowledged before it is on disk.

While one batch is decoded and stored, on a thread, the transport gathers the next, so batches grow
with the load and each commit pays for more cases.
"""

import asyncio
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any

import structlog

from ebbnet.errors import EbbnetError
from ebbnet.model.names import quote
from ebbnetd.assembly.coding import ticks
from ebbnetd.assembly.gathering import Gatherer, interleaved
from ebbnetd.assembly.sources import Arrival
from ebbnetd.protocol.cases import Decoded
from ebbnetd.protocol.encoding import Encoding, encoding_of
from ebbnetd.protocol.rejects import reject
from ebbnetd.protocol.replies import Failure, Problem, Receipt
from ebbnetd.protocol.shapes import ReceiptRequest
from ebbnetd.service.keys import KeyReader
from ebbnetd.service.surroundings import Links
from ebbnetd.service.writing.receipts import Claim
from ebbnetd.service.writing.view import View
from ebbnetd.service.writing.writer import Writer
from ebbnetd.store.retention import MEGABYTE
from ebbnetd.transports import Batch, CaseStream, Message

log = structlog.get_logger()

BACKLOG_POLL_SECONDS = 0.02
REJECTS_WAIT_SECONDS = 2.0
TICK_SECONDS = 0.05
# A broker takes a moment to start on what it has kept for us.
SETTLE_SECONDS = 2.0
MOST_FIELDS_LOGGED = 100


class Intake:
    def __init__(
        self,
        links: Links,
        gatherer: Gatherer,
        keys: KeyReader | None,
        writer: Writer,
        wake: Callable[[], None],
    ) -> None:
        self._links, self._gatherer, self._keys = links, gatherer, keys
        self._writer, self._wake = writer, wake
        self._journal = writer.keeper.folder.journal
        self._loop = asyncio.get_running_loop()
        self._caught_up = False
        self._logged_fields: set[str] = set()
        self._other_fields = links.instruments.other_fields.labels(links.model)
        self._commit_seconds = links.instruments.commit_seconds.labels(links.model)

    async def run(self, stream: CaseStream) -> None:
        """Until cancelled. A batch that is being stored then is still acknowledged."""
        with ThreadPoolExecutor(1, f"{self._links.model} intake") as thread:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._tell_time(stream, thread))
                await self._read(stream, thread)

    async def _read(self, stream: CaseStream, thread: Executor) -> None:
        most_bytes = self._links.settings.retention.backlog_mb * MEGABYTE
        while True:
            while self._writer.backlog_bytes > most_bytes:  # noqa: ASYNC110 (a rare wait)
                await asyncio.sleep(BACKLOG_POLL_SECONDS)
            batch = await stream.read()
            self._caught_up |= not stream.lag
            storing = self._loop.run_in_executor(thread, self._take, batch)
            try:
                await asyncio.shield(storing)
            finally:
                await storing
                batch.acknowledge()

    async def _tell_time(self, stream: CaseStream, thread: Executor) -> None:
        """Journals the time when the assembler waits for it, and no label can be lying unread."""
        steady_from, ticked = time.monotonic() + SETTLE_SECONDS, 0
        while True:
            self._caught_up, now = False, time.time()
            await asyncio.sleep(TICK_SECONDS)
            view, caught_up = self._writer.view, self._caught_up or not stream.lag
            if not self._links.transport.connected:
                steady_from = time.monotonic() + SETTLE_SECONDS
            due = view.next_tick <= now and view.position >= ticked
            if due and caught_up and time.monotonic() > steady_from:
                ticked = await self._loop.run_in_executor(thread, self._tick, now, view)

    def _tick(self, now: float, view: View) -> int:
        width = len(view.learners.network.variables)
        batch = ticks(view.ticks_wanted, now, width, view.learners.keyed)
        self._links.insist(partial(self._journal.append, batch, 0, {}))
        self._wake()
        return self._journal.tip.position

    def _decode(self, batch: Batch, now: float) -> tuple[Decoded, dict[int, str]]:
        """The cases and parts, and by their numbers the keys of the messages on our own topic."""
        gatherer, sourced = self._gatherer, {}
        if gatherer.sources.readers:
            arrived = enumerate(zip(batch.topics, batch.payloads, batch.keys, strict=True))
            wanted = gatherer.sources.of_topic
            sourced = {at: Arrival(*fields, now) for at, fields in arrived if wanted(fields[0])}
        numbers: Sequence[int] = range(len(batch.payloads))
        if sourced:
            numbers = [at for at in numbers if at not in sourced]
            own: list[Any] = [[column[at] for at in numbers] for column in batch[:3]]
            batch = batch._replace(payloads=own[0], topics=own[1], keys=own[2])
        own_keys, barred = self._keys.read(batch) if self._keys else ([], None)
        decoded = gatherer.decoder.decode(batch.payloads, barred)
        if sourced:
            admit = self._keys.admit if self._keys else None
            decoded = interleaved(decoded, numbers, gatherer.read(sourced, admit))
        return decoded, dict(zip(numbers, own_keys, strict=False))

    def _take(self, batch: Batch) -> None:
        self._gatherer.set_time(now := time.time())
        decoded, keys = self._decode(batch, now)
        self._note_other_fields(decoded)
        self._send_rejects(decoded, keys)
        each = self._keys.of_cases(keys, decoded) if self._keys else None
        cases = self._gatherer.batch(decoded, now, each)
        self._expect_receipts(decoded, batch)
        moved = not batch.offsets.items() <= self._journal.tip.offsets.items()
        if decoded.ids or decoded.refusals or moved:
            started = time.monotonic()
            append = partial(self._journal.append, cases, len(decoded.refusals), batch.offsets)
            self._links.insist(append)
            self._commit_seconds.observe(time.monotonic() - started)
        self._wake()

    def _send_rejects(self, decoded: Decoded, keys: dict[int, str]) -> None:
        """Before the commit, after which a crash would leave no trace of them but a count."""
        if decoded.refusals:
            links = self._links
            links.outbox.post(
                [
                    reject(links.model, error, content, keys.get(source) or None)
                    for source, error, content, _ in decoded.refusals
                ]
            )
            flushing = links.outbox.flush(REJECTS_WAIT_SECONDS)
            wait([asyncio.run_coroutine_threadsafe(flushing, self._loop)], REJECTS_WAIT_SECONDS)

    def _expect_receipts(self, decoded: Decoded, batch: Batch) -> None:
        refused = [refusal.source for refusal in decoded.refusals]
        for source, request in decoded.receipts.items():
            send = partial(self._send, request, encoding_of(batch.payloads[source]))
            refusals = decoded.refusals[
                bisect_left(refused, source) : bisect_right(refused, source)
            ]
            start, stop = (
                self._journal.tip.position + find(decoded.sources, source)
                for find in (bisect_left, bisect_right)
            )
            claim = Claim(start, stop, Receipt(request.id, self._links.model, 0), send)
            for refusal in refusals:
                claim.reject(str(refusal.error))
                if refusal.whole:
                    claim.failure = Failure(request.id, Problem.of(refusal.error))
            self._writer.receipts.expect(claim)

    def _send(self, request: ReceiptRequest, encoding: Encoding, reply: object) -> None:
        links = self._links
        topic = links.reply_topics.default
        with suppress(EbbnetError):
            topic = links.reply_topics.choose(request.reply_to)
        self._loop.call_soon_threadsafe(
            links.transport.send, Message(topic, encoding.encode(reply))
        )

    def _note_other_fields(self, decoded: Decoded) -> None:
        for field, count in decoded.other_fields.items():
            self._other_fields.inc(count)
            shown = quote(field)
            if shown not in self._logged_fields and len(self._logged_fields) < MOST_FIELDS_LOGGED:
                self._logged_fields.add(shown)
                log.info("field_ignored", model=self._links.model, field=shown)
