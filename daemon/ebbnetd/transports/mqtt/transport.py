"""Up to three kinds of connection: live messages at QoS 0, confirmed publishing, and cases."""

import asyncio
from collections.abc import Callable, Sequence

import paho.mqtt.client as paho

from ebbnetd.transports.broker import Broker
from ebbnetd.transports.filters import disjoint, matches
from ebbnetd.transports.interface import (
    BrokerError,
    BrokerUnreachable,
    CaseStream,
    Incident,
    Message,
    Offsets,
    Transport,
    call_listener,
)
from ebbnetd.transports.mqtt.connection import Connection
from ebbnetd.transports.mqtt.link import Link
from ebbnetd.transports.mqtt.stream import MqttStream


class MqttTransport(Transport):
    separator = "/"

    def __init__(self, broker: Broker, report: Callable[[Incident], None]) -> None:
        super().__init__(broker, report)
        self._listeners: list[tuple[Sequence[str], Callable[[Message], None]]] = []
        self._live = Link("queries and replies", self._create, self._resubscribe, report)
        self._links = [self._live]
        self._publisher: Link | None = None
        self._starting_publisher = asyncio.Lock()

    async def open(self) -> None:
        await self._live.start(self._tasks)

    async def close(self) -> None:
        await self._tasks.stop()

    @property
    def connected(self) -> bool:
        return all(link.connection for link in self._links)

    @property
    def message_bytes(self) -> int:
        return min(super().message_bytes, self._limits.packet_bytes)

    async def create_topics(self, topics: Sequence[str]) -> None:
        """An MQTT topic exists by being used."""

    async def stream(
        self, topics: Sequence[str], *, reader: str, offsets: Offsets, resuming: bool
    ) -> CaseStream:
        stream = MqttStream(self.broker, topics, reader, offsets, resuming, self._report)
        await stream.start(self._tasks)
        self._links.append(stream.link)
        return stream

    async def listen(self, topics: Sequence[str], deliver: Callable[[Message], None]) -> None:
        listener = (topics, deliver)
        self._listeners.append(listener)
        try:
            await self._connection_of(self._live).subscribe(disjoint(topics), qos=0)
        except BrokerError:
            self._listeners.remove(listener)
            raise

    def send(self, message: Message) -> None:
        try:
            self._connection_of(self._live).send(message)
        except BrokerError as error:
            self._report(Incident("send_failed", str(error)))

    async def publish(self, messages: Sequence[Message]) -> None:
        async with self._starting_publisher:
            if self._publisher is None:
                link = Link("published messages", self._create, _nothing, self._report)
                await link.start(self._tasks)
                self._publisher = link
        await self._connection_of(self._publisher).publish(messages)

    def _connection_of(self, link: Link) -> Connection:
        if link.connection is None:
            raise BrokerUnreachable(f"the connection to {self.broker.address} is broken")
        return link.connection

    async def _create(self) -> Connection:
        return Connection(self.broker, self._on_message)

    async def _resubscribe(self, connection: Connection) -> None:
        self._limits = connection.limits
        for filters, _ in self._listeners:
            await connection.subscribe(disjoint(filters), qos=0)

    def _on_message(self, received: paho.MQTTMessage) -> None:
        if received.retain:
            return
        message = Message(
            received.topic,
            bytes(received.payload),
            getattr(received.properties, "ResponseTopic", None),
            getattr(received.properties, "CorrelationData", None),
        )
        for filters, deliver in self._listeners:
            if matches(filters, message.topic):
                call_listener(message, deliver)


async def _nothing(_: Connection) -> None:
    pass
