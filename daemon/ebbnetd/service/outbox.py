"""Rejects, events and predictions on their way to the broker, the log and the metrics."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, takewhile

import msgspec
import structlog

from ebbnetd.metrics.instruments import Instruments
from ebbnetd.metrics.logs import Throttle
from ebbnetd.protocol.encoding import JSON
from ebbnetd.protocol.replies import (
    AlarmEvent,
    Notice,
    Prediction,
    Reject,
    VersionEvent,
    WarningEvent,
)
from ebbnetd.protocol.topics import Topics
from ebbnetd.transports import BrokerError, BrokerUnreachable, Message, Transport

log = structlog.get_logger()

MOST_WAITING_BYTES = 64_000_000
BUSY_BYTES = 1_000_000
MOST_AT_ONCE = 500
RETRY_SECONDS = 1.0


class Outbox:
    """`post` is safe on any thread. While the broker is away, messages wait, up to a bound."""

    def __init__(
        self,
        model: str,
        topics: Topics,
        predictions: str,
        transport: Transport,
        instruments: Instruments,
    ) -> None:
        self._predictions = predictions
        self._model, self._topics, self._transport = model, topics, transport
        self._rejects, self._unsent = instruments.rejects, instruments.unsent.labels(model)
        self._loop = asyncio.get_running_loop()
        self._throttle = Throttle()
        self._waiting: deque[Message] = deque()
        self._waiting_bytes = 0
        self._filled, self._emptied = asyncio.Event(), asyncio.Event()
        self._emptied.set()

    def post(self, notices: Sequence[Notice]) -> None:
        if notices:
            self._loop.call_soon_threadsafe(self._queue, list(map(self._message, notices)))

    def is_busy(self) -> bool:
        """Whether a writer should let the broker catch up, or else lose what it has to say."""
        return self._waiting_bytes > BUSY_BYTES

    async def flush(self, seconds: float) -> None:
        """Waits, at most so long, until the broker has everything that was posted."""
        await asyncio.sleep(0)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._emptied.wait()

    async def run(self) -> None:
        waiting = self._waiting
        while await self._filled.wait():
            messages = _leading_run(waiting)
            try:
                await self._transport.publish(messages)
            except BrokerError as error:
                if self._throttle.allows("cannot_publish"):
                    log.warning("cannot_publish", model=self._model, detail=str(error))
                if isinstance(error, BrokerUnreachable):
                    await asyncio.sleep(RETRY_SECONDS)
                    continue
                # A refusal, as by an ACL, would come again and hold up everything behind it.
                self._unsent.inc(len(messages))
            for _ in messages:
                self._waiting_bytes -= len(waiting.popleft().payload)
            if not waiting:
                self._filled.clear()
                self._emptied.set()

    def _queue(self, messages: list[Message]) -> None:
        for message in messages:
            if self._waiting_bytes < MOST_WAITING_BYTES:
                self._waiting.append(message)
                self._waiting_bytes += len(message.payload)
            else:
                self._unsent.inc()
                if self._throttle.allows("outbox_full"):
                    log.error(
                        "outbox_full", model=self._model, detail="dropping rejects and events"
                    )
        self._emptied.clear()
        self._filled.set()

    def _message(self, notice: Notice) -> Message:
        if isinstance(notice, Prediction):
            return Message(self._predictions, JSON.encode(notice))
        if isinstance(notice, Reject):
            code = notice.error.code
            self._rejects.labels(self._model, code).inc()
            if self._throttle.allows(code):
                log.warning("rejected", model=self._model, code=code, detail=notice.error.message)
            return Message(self._topics.rejects, JSON.encode(notice))
        fields = msgspec.to_builtins(notice)
        del fields["time"]
        levels = {VersionEvent: log.debug, AlarmEvent: log.warning, WarningEvent: log.warning}
        levels.get(type(notice), log.info)(fields.pop("event"), **fields)
        return Message(self._topics.events, JSON.encode(notice))


def _leading_run(waiting: deque[Message]) -> list[Message]:
    """The first few messages, as far as they share a topic."""
    first = islice(waiting, MOST_AT_ONCE)
    return list(takewhile(lambda message: message.topic == waiting[0].topic, first))
