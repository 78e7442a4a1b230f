"""Every stream and listener has a consumer of its own, and replies have their own producer."""

import asyncio
from collections.abc import Callable, Sequence

from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import (
    BrokerError,
    CaseStream,
    Incident,
    Message,
    Offsets,
    Transport,
    call_listener,
)
from ebbnetd.transports.kafka.cluster import Cluster
from ebbnetd.transports.kafka.reader import Reader
from ebbnetd.transports.kafka.stream import KafkaStream
from ebbnetd.transports.kafka.writer import Writer, message_of
from ebbnetd.transports.tasks import Tasks

CHECK_SECONDS = 1
MOST_UNSENT = 10_000


class KafkaTransport(Transport):
    separator = "."
    transit_ms = 5.0

    def __init__(
        self, broker: Broker, report: Callable[[Incident], None], only: Sequence[int] | None = None
    ) -> None:
        """With `only`, it reads just those partitions of any topic."""
        super().__init__(broker, report)
        self._only = only
        self.cluster = Cluster(broker)
        self._quick = Writer(self.cluster, acks=1)
        self._sure = Writer(self.cluster, enable_idempotence=True, max_batch_size=1 << 18)
        self._sending = Tasks()
        self._readers: list[Reader] = []
        self._reachable = False

    async def open(self) -> None:
        await self.cluster.open()
        await self._quick.start()
        self._reachable = True
        self._tasks.start(self._watch())

    async def close(self) -> None:
        await self._sending.stop(grace=2)
        await self._tasks.stop()
        clients: list[Reader | Writer] = [*self._readers, self._quick, self._sure]
        await asyncio.gather(*(client.stop() for client in clients), self.cluster.close())

    @property
    def connected(self) -> bool:
        return self._reachable and not any(reader.failure for reader in self._readers)

    async def create_topics(self, topics: Sequence[str]) -> None:
        await self.cluster.create(topics)

    async def stream(
        self, topics: Sequence[str], *, reader: str, offsets: Offsets, resuming: bool
    ) -> CaseStream:
        records = Reader(self.cluster, topics, self._report, self._only)
        stream = KafkaStream(records)
        await stream.start(offsets, self._tasks)
        self._keep(records)
        self._tasks.start(stream.show_progress(self.cluster, reader))
        return stream

    async def listen(self, topics: Sequence[str], deliver: Callable[[Message], None]) -> None:
        reader = Reader(self.cluster, topics, self._report, self._only, live=True)
        await reader.start({})
        self._keep(reader)
        self._tasks.start(self._deliver(reader, deliver))

    def send(self, message: Message) -> None:
        if len(self._sending) < MOST_UNSENT:
            self._sending.start(self._send(message))
        else:
            self._report(Incident("send_failed", f"{MOST_UNSENT} messages are waiting to be sent"))

    async def publish(self, messages: Sequence[Message]) -> None:
        await self._sure.write(messages)

    def _keep(self, reader: Reader) -> None:
        self._readers.append(reader)
        self._tasks.start(reader.follow_partitions())

    async def _send(self, message: Message) -> None:
        try:
            await self._quick.write([message])
        except BrokerError as error:
            self._report(Incident("send_failed", str(error)))

    async def _deliver(self, reader: Reader, deliver: Callable[[Message], None]) -> None:
        while True:
            for records in (await reader.fetch()).values():
                for record in records:
                    call_listener(message_of(record), deliver)

    async def _watch(self) -> None:
        """aiokafka reconnects by itself and tells nobody, so keep asking."""
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            try:
                await self.cluster.check()
            except BrokerError as error:
                if self._reachable:
                    self._report(Incident("disconnected", str(error)))
                self._reachable = False
            else:
                if not self._reachable:
                    self._report(Incident("reconnected", f"{self.broker.address} answers again"))
                self._reachable = True
