"""A shard's checkpoints on their compacted topic.

A checkpoint is cut into records keyed by their number, so each replaces the one before it as Kafka
compacts. They are written in one transaction, so readers get all of them or none.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import msgspec
from aiokafka import AIOKafkaProducer, TopicPartition

from ebbnetd.fleet.layout import Layout
from ebbnetd.store.errors import Damaged, StateError
from ebbnetd.transports import Incident
from ebbnetd.transports.kafka.cluster import Cluster
from ebbnetd.transports.kafka.reader import Reader

PART_BYTES = 1 << 18
LABEL = "ebbnet-checkpoint"
FORMAT = 1
WRITE_SECONDS = 120


class Label(msgspec.Struct, frozen=True):
    """In a header of each record, as JSON. `format` is of the records; the data has its own."""

    name: str
    parts: int
    version: int
    format: int = FORMAT


class Checkpoint(NamedTuple):
    label: Label
    data: bytes


class CheckpointWriter:
    def __init__(self, cluster: Cluster, producer: Any, topic: str, shard: int) -> None:
        self._cluster, self._producer, self._topic, self._shard = cluster, producer, topic, shard

    async def write(self, data: bytes, version: int) -> Label:
        """Raises if the shard has had another owner since. After any failure, fence anew."""
        starts = range(0, len(data), PART_BYTES)
        label = Label(secrets.token_hex(8), len(starts), version)
        where = {"partition": self._shard, "headers": [(LABEL, msgspec.json.encode(label))]}
        with self._cluster.explaining(f"publish a checkpoint of shard {self._shard}"):
            async with asyncio.timeout(WRITE_SECONDS):
                await self._producer.begin_transaction()
                for number, start in enumerate(starts):
                    part = data[start : start + PART_BYTES]
                    await self._producer.send_and_wait(self._topic, part, b"%d" % number, **where)
                await self._producer.commit_transaction()
        return label


@asynccontextmanager
async def fence(cluster: Cluster, layout: Layout, shard: int) -> AsyncIterator[CheckpointWriter]:
    """Aborts what the last owner was writing, and bars it from writing more."""
    producer = AIOKafkaProducer(
        transactional_id=layout.name(shard),
        transaction_timeout_ms=1000 * WRITE_SECONDS,
        **cluster.options,
    )
    async with cluster.running(producer):
        yield CheckpointWriter(cluster, producer, layout.checkpoints, shard)


class CheckpointReader:
    def __init__(self, reader: Reader, partition: TopicPartition) -> None:
        self._reader, self._partition = reader, partition
        self._label: Label | None = None
        self._parts: list[bytes] = []

    async def latest(self) -> Checkpoint | None:
        """Looks ever further back from the end, since much before it may not be compacted yet."""
        reader, partition = self._reader, self._partition
        first, end, reach = reader.positions[partition], reader.ends[partition], 4
        while True:
            start, found = max(first, end - reach), None
            reader.seek({partition: start})
            self._label = None
            while reader.positions[partition] < end:
                found = await self._fetch(wait_ms=20) or found
            if found or (start == first and self._label is None):
                return found
            if start == first:
                raise Damaged(
                    f"{partition.topic} has no whole checkpoint for {partition.partition}"
                )
            reach = max(4 * reach, 2 * self._label.parts if self._label else 0)

    async def next(self) -> Checkpoint:
        while not (found := await self._fetch(wait_ms=500)):
            pass
        return found

    async def _fetch(self, wait_ms: int) -> Checkpoint | None:
        found = None
        for record in (await self._reader.fetch(wait_ms)).get(self._partition, ()):
            if (header := dict(record.headers).get(LABEL)) is None:
                continue
            if (label := _label_of(header, self._partition.topic)) != self._label:
                self._label, self._parts = label, []
            self._parts.append(record.value)
            if len(self._parts) == label.parts:
                found, self._parts = Checkpoint(label, b"".join(self._parts)), []
        return found


def _label_of(header: bytes, topic: str) -> Label:
    with suppress(msgspec.DecodeError):
        if (label := msgspec.json.decode(header, type=Label)).format == FORMAT:
            return label
    raise StateError(
        f"{topic} has a checkpoint labelled {header[:200]!r}, and this release reads format "
        f"{FORMAT}; run the release that wrote it"
    )


@asynccontextmanager
async def reading(
    cluster: Cluster, layout: Layout, shard: int, report: Callable[[Incident], None]
) -> AsyncIterator[CheckpointReader]:
    reader = Reader(cluster, [layout.checkpoints], report, only=[shard])
    await reader.start({})
    try:
        yield CheckpointReader(reader, TopicPartition(layout.checkpoints, shard))
    finally:
        await reader.stop()
