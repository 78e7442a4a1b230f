"""Cases from Kafka, read on from the offsets that were stored with the last of them."""

import asyncio
import contextlib
from functools import partial

from aiokafka import AIOKafkaConsumer, TopicPartition

from ebbnetd.transports.inbox import Inbox
from ebbnetd.transports.interface import Batch, BrokerError, CaseStream, Offsets
from ebbnetd.transports.kafka.cluster import Cluster
from ebbnetd.transports.kafka.options import FAILURES
from ebbnetd.transports.kafka.reader import Reader, name_of
from ebbnetd.transports.tasks import Tasks

COMMIT_SECONDS = 2


class KafkaStream(CaseStream):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._inbox = Inbox()
        self._positions: dict[TopicPartition, int] = {}  # of what is in the inbox
        self._stored: dict[TopicPartition, int] = {}

    async def start(self, offsets: Offsets, tasks: Tasks) -> None:
        self._first_offsets = dict(offsets)
        await self._reader.start(offsets)
        self._positions = dict(self._reader.positions)
        self._inbox.filled_by(tasks.start(self._fill()))

    async def read(self) -> Batch:
        payloads, topics, keys = await self._inbox.take()
        offsets = self._first_offsets | {name_of(p): at for p, at in self._positions.items()}
        return Batch(payloads, topics, keys, offsets, partial(self._stored.update, self._positions))

    @property
    def lag(self) -> int:
        return self._reader.lag + len(self._inbox)

    async def show_progress(self, cluster: Cluster, group: str) -> None:
        """Commits what is stored, for Kafka's own tools to show. We never read it back."""
        committed: dict[TopicPartition, int] = {}
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            if self._stored == committed:
                continue
            consumer = AIOKafkaConsumer(group_id=group, enable_auto_commit=False, **cluster.options)
            with contextlib.suppress(BrokerError, *FAILURES):
                async with cluster.running(consumer):
                    consumer.assign(partitions := list(self._stored))
                    consumer.pause(*partitions)
                    while len(self._stored) == len(partitions):
                        if self._stored != committed:
                            await consumer.commit(latest := dict(self._stored))
                            committed = latest
                        await asyncio.sleep(COMMIT_SECONDS)
            await asyncio.sleep(15 * COMMIT_SECONDS)

    async def _fill(self) -> None:
        while True:
            await self._wait_for_room()
            for partition, records in (await self._reader.fetch()).items():
                payloads = [record.value or b"" for record in records]
                self._inbox.add(partition.topic, payloads, [record.key for record in records])
            if self._positions != self._reader.positions:
                self._positions = dict(self._reader.positions)
                self._inbox.wake()

    async def _wait_for_room(self) -> None:
        while not self._inbox.room.is_set():
            try:
                async with asyncio.timeout(1):
                    await self._inbox.room.wait()
            except TimeoutError:
                await self._reader.measure_lag()
