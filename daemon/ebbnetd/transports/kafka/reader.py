"""Reading partitions from offsets that we keep ourselves."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from ebbnetd.transports.interface import BrokerError, Incident
from ebbnetd.transports.kafka.cluster import FAILURES, Cluster, stop

# Records are parsed on the event loop; this many take under half a millisecond.
RECORDS_AT_ONCE = 250
NEW_PARTITIONS_SECONDS = 5


class Reader:
    """Never skips a record without reporting it, and never returns one twice.

    It reads all partitions of its topics, those added later too, unless it is given `only` some.
    """

    def __init__(
        self,
        cluster: Cluster,
        topics: Sequence[str],
        report: Callable[[Incident], None],
        only: Sequence[int] | None = None,
    ) -> None:
        self._cluster, self._topics, self._report, self._only = cluster, topics, report, only
        self._consumer = AIOKafkaConsumer(
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            **cluster.options,
        )
        self.positions: dict[TopicPartition, int] = {}
        self.ends: dict[TopicPartition, int] = {}
        self._looked_at = time.monotonic()
        self.failure: str | None = None

    async def start(
        self, known: Mapping[TopicPartition, int], otherwise: Literal["beginning", "end"]
    ) -> None:
        try:
            partitions = await self._partitions()
            await self._cluster.start(self._consumer)
            with self._cluster.explaining(f"read {', '.join(self._topics)}"):
                self._consumer.assign(partitions)
                self._consumer.pause(*partitions)
                self.ends = await self._consumer.end_offsets(partitions)
                starts = self.ends
                if otherwise == "beginning":
                    starts = await self._consumer.beginning_offsets(partitions)
            self.seek({p: known.get(p, starts[p]) for p in partitions})
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        await stop(self._consumer)

    @property
    def lag(self) -> int:
        return sum(
            max(self.ends.get(p, 0), self._consumer.highwater(p) or 0, position) - position
            for p, position in self.positions.items()
        )

    async def measure_lag(self) -> None:
        """Fetching keeps `lag` true; call this instead while not fetching."""
        with contextlib.suppress(*FAILURES):
            self.ends = await self._consumer.end_offsets(list(self.positions))

    async def fetch(self, wait_ms: int = 500) -> dict[TopicPartition, list[Any]]:
        """Some records by partition, perhaps none. `positions` moves past them."""
        await asyncio.sleep(0)  # `getmany` does not yield while it has records in hand
        try:
            if time.monotonic() > self._looked_at + NEW_PARTITIONS_SECONDS:
                await self._add_new_partitions()
            try:
                fetched = await self._consumer.getmany(
                    timeout_ms=wait_ms, max_records=RECORDS_AT_ONCE
                )
            except errors.OffsetOutOfRangeError as error:
                await self._start_again(list(error.args[0]))
                return {}
        except FAILURES as error:
            await self._recover(error)
            return {}
        # Positions also move over transaction markers and aborted records.
        for partition in fetched or self.positions:
            self.positions[partition] = await self._consumer.position(partition)
        self.failure = None
        return dict(fetched)

    def seek(self, positions: dict[TopicPartition, int]) -> None:
        self.positions = positions
        self._consumer.assign(list(positions))
        for partition, position in positions.items():
            self._consumer.seek(partition, position)

    async def _partitions(self) -> list[TopicPartition]:
        partitions = await self._cluster.partitions(self._topics)
        return [p for p in partitions if self._only is None or p.partition in self._only]

    async def _add_new_partitions(self) -> None:
        self._looked_at = time.monotonic()
        with contextlib.suppress(BrokerError):
            if new := set(await self._partitions()) - set(self.positions):
                self.seek(self.positions | dict.fromkeys(new, 0))

    async def _start_again(self, partitions: list[TopicPartition]) -> None:
        beginnings = await self._consumer.beginning_offsets(partitions)
        self.ends |= await self._consumer.end_offsets(partitions)
        for partition in partitions:
            wanted, first, end = (d[partition] for d in (self.positions, beginnings, self.ends))
            if first <= wanted <= end:
                continue  # a new leader had not caught up
            cause = (
                f"{first - wanted} messages were deleted unread; lengthen the topic's retention"
                if wanted < first
                else "the topic was made anew or cut short, so cases without `_id` may count twice"
            )
            self._report(
                Incident(
                    "offset_out_of_range",
                    f"{name_of(partition)} holds offsets {first} to {end}, but the next to read "
                    f"was {wanted}: {cause}. Reading on from {first}",
                )
            )
            self.positions[partition] = first
        self.seek(self.positions)

    async def _recover(self, error: Exception) -> None:
        """Tries the same records again: aiokafka steps over some that it cannot read."""
        lasting = isinstance(error, errors.KafkaError) and not isinstance(
            error, errors.KafkaConnectionError | errors.KafkaTimeoutError
        )
        if lasting and self.failure != str(error):
            self.failure = str(error)
            topics = ", ".join(self._topics)
            self._report(Incident("unreadable", f"cannot read on in {topics}: {error}"))
        await asyncio.sleep(1)
        self.seek(self.positions)


def name_of(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"


def partition_named(name: str) -> TopicPartition:
    topic, _, number = name.rpartition(":")
    return TopicPartition(topic, int(number))
