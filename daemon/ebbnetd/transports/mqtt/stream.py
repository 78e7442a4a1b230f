"""Cases from a lasting MQTT session, acknowledged by hand."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Sequence
from functools import partial

import paho.mqtt.client as paho

from ebbnetd.transports.broker import Broker
from ebbnetd.transports.filters import disjoint, matcher
from ebbnetd.transports.inbox import Inbox
from ebbnetd.transports.interface import (
    Batch,
    BrokerError,
    BrokerUnreachable,
    CaseStream,
    Incident,
    Offsets,
)
from ebbnetd.transports.mqtt.connection import Connection
from ebbnetd.transports.mqtt.link import Link
from ebbnetd.transports.tasks import Tasks

# Mosquitto's only sign, outside its log, that it has thrown away messages that it had accepted.
DROPPED = "$SYS/broker/publish/messages/dropped"
# Among the offsets, before each filter that the session has ever had. MQTT cannot list them.
FILTER = "filter "


class MqttStream(CaseStream):
    def __init__(
        self,
        broker: Broker,
        filters: Sequence[str],
        session: str,
        offsets: Offsets,
        resuming: bool,
        report: Callable[[Incident], None],
    ) -> None:
        self._broker, self._session, self._report = broker, session, report
        self._filters = disjoint(filters)
        had = [name.removeprefix(FILTER) for name in offsets if name.startswith(FILTER)]
        self._old_filters = [name for name in had if name not in self._filters]
        self._offsets = {**offsets, **{FILTER + name: 1 for name in self._filters}}
        self._wanted = matcher(filters)
        # The embedded broker starts afresh with the daemon, and nobody could publish meanwhile.
        self._expects_session = resuming and not broker.embedded
        self._dropped = offsets.get(DROPPED, 0 if resuming else None)
        self._inbox = Inbox()
        self._packet_ids: list[int] = []
        self.link = Link("cases", self._create, self._subscribe, report)

    async def start(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._inbox.filled_by(await self.link.start(tasks))
        self._inbox.wake()  # to have the filters stored

    async def read(self) -> Batch:
        payloads, topics, keys = await self._inbox.take()
        packet_ids, self._packet_ids = self._packet_ids, []
        self._connection.resume()
        offsets = self._offsets | ({} if self._dropped is None else {DROPPED: self._dropped})
        acknowledge = partial(self._connection.acknowledge, packet_ids)
        return Batch(payloads, topics, keys, offsets, acknowledge)

    @property
    def lag(self) -> int:
        return len(self._inbox)

    async def _create(self) -> Connection:
        await self._inbox.room.wait()
        # A packet id means nothing on another connection, where it could release another message.
        self._packet_ids = []
        self._flowing: asyncio.Future[None] = asyncio.Future()
        self._connection = Connection(self._broker, self._on_message, self._session)
        return self._connection

    async def _subscribe(self, connection: Connection) -> None:
        if self._expects_session and not connection.session_present:
            self._report(
                Incident(
                    "session_lost",
                    f"{self._broker.address} has forgotten the session {self._session}, so cases "
                    "that it held or received since are gone; turn on the broker's persistence",
                )
            )
        # Waiting cases come first, and the answer may not get past them until they are stored.
        answer = self._tasks.start(connection.subscribe(self._filters, qos=1, seconds=math.inf))
        await asyncio.wait([answer, self._flowing], return_when=asyncio.FIRST_COMPLETED)
        if answer.done():
            answer.result()
        else:
            answer.add_done_callback(self._check_late_answer)
        # Only now, so that no case falls between an old filter and the one that replaces it.
        for name in self._old_filters if connection.session_present else ():
            connection.unsubscribe(name)
        self._expects_session = True
        self._tasks.start(self._watch_drops(connection))

    def _check_late_answer(self, answer: asyncio.Task[None]) -> None:
        error = None if answer.cancelled() else answer.exception()
        if error and not isinstance(error, BrokerUnreachable):
            self._report(Incident("unreadable", str(error)))

    def _on_message(self, message: paho.MQTTMessage) -> None:
        if not self._flowing.done():
            self._flowing.set_result(None)
        if message.qos:
            self._packet_ids.append(message.mid)
        # Retained messages come again at every subscription, and filters can be too wide.
        topic = message.topic
        if message.retain or not self._wanted(topic):
            self._inbox.wake()
        else:
            self._inbox.add(topic, [bytes(message.payload)], [None])
        if not self._inbox.room.is_set():
            self._connection.pause()

    async def _watch_drops(self, cases: Connection) -> None:
        """On a connection of its own, because some brokers hang up on whoever asks for $SYS."""
        with contextlib.suppress(BrokerError):
            async with Connection(self._broker, self._on_count) as connection:
                await connection.subscribe([DROPPED], qos=0)
                await cases.ended()

    def _on_count(self, message: paho.MQTTMessage) -> None:
        count, before = int(message.payload), self._dropped
        if count == before:
            return
        self._dropped = count
        self._inbox.wake()
        # A count that falls has started again, with the broker.
        if before is not None and (new := count - before if count > before else count):
            self._report(
                Incident(
                    "broker_dropped",
                    f"{self._broker.address} has dropped {new} messages, which may have been our "
                    "cases (its log names the client); raise its max_queued_messages",
                )
            )
