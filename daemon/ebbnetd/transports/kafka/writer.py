"""Writing records, quickly or surely."""

import asyncio
import random
from collections.abc import Sequence
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.partitioner import DefaultPartitioner

from ebbnetd.transports.interface import BrokerError, Message
from ebbnetd.transports.kafka.cluster import Cluster, check_name
from ebbnetd.transports.kafka.internals import stop
from ebbnetd.transports.kafka.options import TIMEOUT_SECONDS

REPLY_TO = "reply_to"
# The topic's own limit, 1 MiB by default, is the one that counts.
LARGEST_REQUEST = 64 << 20


class Writer:
    """A producer that starts when first needed, and is replaced if it gets stuck."""

    def __init__(self, cluster: Cluster, **options: object) -> None:
        self._cluster, self._options = cluster, options
        self._producer: Any = None
        self._starting = asyncio.Lock()
        self._lane = random.getrandbits(16)

    async def write(self, messages: Sequence[Message]) -> None:
        topics = list(dict.fromkeys(message.topic for message in messages))
        for topic in topics:
            check_name(topic)
        producer = self._producer or await self.start()
        try:
            with self._cluster.explaining(f"write to {', '.join(topics)}"):
                async with asyncio.timeout(3 * TIMEOUT_SECONDS):
                    await self._write(producer, messages)
        except BrokerError as error:
            # A failed write leaves a gap in an idempotent producer's numbering, which is for ever.
            spoilt = self._options.get("enable_idempotence") or isinstance(
                error.__cause__, TimeoutError
            )
            if spoilt and producer is self._producer:
                await self.stop()
            raise

    async def start(self) -> Any:
        async with self._starting:
            if self._producer is None:
                producer = AIOKafkaProducer(
                    partitioner=self._partition,
                    max_request_size=LARGEST_REQUEST,
                    **self._options,
                    **self._cluster.options,
                )
                self._producer = await self._cluster.start(producer)
        return self._producer

    async def stop(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            await stop(producer)

    async def _write(self, producer: Any, messages: Sequence[Message]) -> None:
        sent = [
            await producer.send(m.topic, m.payload, m.correlation, headers=_headers(m))
            for m in messages
        ]
        await (sent[0] if len(sent) == 1 else asyncio.gather(*sent))

    def _partition(self, key: bytes | None, partitions: list[int], available: list[int]) -> int:
        """Records without a key stay on one partition, because Kafka keeps order only there."""
        if key is None or len(partitions) == 1:
            return sorted(partitions)[self._lane % len(partitions)]
        return int(DefaultPartitioner()(key, sorted(partitions), available))


def message_of(record: Any) -> Message:
    headers, reply_to = [], None
    for name, value in record.headers:
        if name != REPLY_TO:
            headers.append((name, value))
        elif value:
            reply_to = value.decode(errors="replace")
    return Message(record.topic, record.value or b"", reply_to, record.key, headers)


def _headers(message: Message) -> list[tuple[str, bytes]]:
    reply_to = [(REPLY_TO, message.reply_to.encode())] if message.reply_to else []
    return [*message.headers, *reply_to]
