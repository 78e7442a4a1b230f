"""Reading partitions from offsets that we keep ourselves."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from ebbnetd.transports.interface import BrokerError, Incident, Offsets
from ebbnetd.transports.kafka.cluster import Cluster
from ebbnetd.transports.kafka.internals import stop
from ebbnetd.transports.kafka.options import FAILURES

# Records are parsed on the event loop; this many take under half a millisecond.
RECORDS_AT_ONCE = 250
NEW_PARTITIONS_SECONDS = 5
# aiokafka has one fetch out to a node. While that waits on idle partitions, a backlog stands still.
BACKLOG_WAIT_MS, LIVE_WAIT_MS = 100, 500
# After some of a former leader's errors, aiokafka looks for the new one only this often.
METADATA_SECONDS = 30


class Reader:
    """Never skips a record without reporting it, and never returns one twice.

    It reads all partitions of its topics, unless it is given `only` some. A `live` reader starts at
    their ends, and a gap is no loss to it.
    """

    def __init__(
        self,
        cluster: Cluster,
        topics: Sequence[str],
        report: Callable[[Incident], None],
        only: Sequence[int] | None = None,
        live: bool = False,
    ) -> None:
        self._cluster, self._topics, self._report, self._only = cluster, topics, report, only
        self._live = live
        self._consumer = AIOKafkaConsumer(
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_wait_ms=LIVE_WAIT_MS if live else BACKLOG_WAIT_MS,
            metadata_max_age_ms=1000 * METADATA_SECONDS,
            **cluster.options,
        )
        self.positions: dict[TopicPartition, int] = {}
        self.ends: dict[TopicPartition, int] = {}
        self._listed: set[TopicPartition] = set()
        self.failure: str | None = None

    async def start(self, known: Offsets) -> None:
        try:
            partitions = await self._partitions()
            await self._cluster.start(self._consumer)
            with self._cluster.explaining(f"read {', '.join(self._topics)}"):
                self._consumer.assign(partitions)
                self._consumer.pause(*partitions)
                self.ends = await self._consumer.end_offsets(partitions)
                starts = self.ends
                if not self._live:
                    starts = await self._consumer.beginning_offsets(partitions)
            self.seek({p: known.get(name_of(p), starts[p]) for p in partitions})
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
        if added := self._listed - self.positions.keys():
            self.seek(self.positions | dict.fromkeys(added, 0))
        try:
            try:
                fetched = await self._consumer.getmany(
                    timeout_ms=wait_ms, max_records=RECORDS_AT_ONCE
                )
            except errors.OffsetOutOfRangeError as error:
                await self._start_again(list(error.args[0]))
                return {}
            except UnicodeDecodeError:
                self.seek(self.positions)
                fetched = {p: await self._fetch_singly(p) for p in self.positions}
        except Exception as error:  # a damaged record raises whatever its codec does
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

    async def follow_partitions(self) -> None:
        """Looks out for added ones. In `fetch` itself, a node that hangs would stall reading."""
        while True:
            await asyncio.sleep(NEW_PARTITIONS_SECONDS)
            with contextlib.suppress(BrokerError):
                self._listed = set(await self._partitions())

    async def _partitions(self) -> list[TopicPartition]:
        partitions = await self._cluster.partitions(self._topics)
        return [p for p in partitions if self._only is None or p.partition in self._only]

    async def _fetch_singly(self, partition: TopicPartition) -> list[Any]:
        """Kafka stores a header whose name is not UTF-8, and aiokafka cannot read its batch on.

        Taken one at a time, the records before it are saved, and we learn where it is.
        """
        records: list[Any] = []
        for _ in range(RECORDS_AT_ONCE):
            try:
                one = await self._consumer.getmany(partition, timeout_ms=1000, max_records=1)
            except UnicodeDecodeError:
                at = await self._consumer.position(partition)
                self._consumer.seek(partition, at + 1)
                if not self._live:
                    why = "it, or one before it in its batch, has a header whose name is not UTF-8"
                    skipped = f"skipped offset {at} of {name_of(partition)}: {why}"
                    self._report(Incident("unreadable", skipped))
                continue
            if not one:
                break
            records += one[partition]
        return records

    async def _start_again(self, partitions: list[TopicPartition]) -> None:
        beginnings = await self._consumer.beginning_offsets(partitions)
        self.ends |= await self._consumer.end_offsets(partitions)
        for partition in partitions:
            wanted, first, end = (d[partition] for d in (self.positions, beginnings, self.ends))
            if first <= wanted <= end:
                continue  # a new leader had not caught up
            if self._live:  # going back would repeat old requests, those that change a model too
                self.positions[partition] = first if wanted < first else end
                continue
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
        passing = OSError | errors.KafkaConnectionError | errors.KafkaTimeoutError
        if not isinstance(error, passing) and self.failure != str(error):
            self.failure = str(error)
            topics = ", ".join(self._topics)
            self._report(Incident("unreadable", f"cannot read on in {topics}: {error}"))
        await asyncio.sleep(1)
        self.seek(self.positions)


def name_of(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"
