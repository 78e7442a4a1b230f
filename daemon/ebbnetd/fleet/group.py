"""Our share of a topic's partitions, as a Kafka consumer group deals them out. It reads nothing."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from aiokafka.errors import CommitFailedError

from ebbnetd.transports import BrokerError, BrokerUnreachable, patiently
from ebbnetd.transports.kafka.cluster import TIMEOUT_SECONDS, Cluster, stop

REBALANCE_SECONDS = 60


class Group(ConsumerRebalanceListener):  # type: ignore[misc]
    """`before_rebalance` runs while our share is still ours. It may well be ours afterwards too."""

    def __init__(
        self,
        cluster: Cluster,
        name: str,
        topic: str,
        session_seconds: float,
        before_rebalance: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._cluster, self._name, self._topic = cluster, name, topic
        self._session, self._before_rebalance = session_seconds, before_rebalance
        self.share: frozenset[int] = frozenset()
        self._dealt = asyncio.Event()
        self._sure_until = 0.0

    async def run(self) -> None:
        """Stays in the group until cancelled, and then leaves it, so that nobody waits for us."""
        await patiently(self._start)
        try:
            self._consumer.subscribe([self._topic], listener=self)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._poll())
                tasks.create_task(self._stay_sure())
        finally:
            await stop(self._consumer)

    async def next_share(self) -> frozenset[int]:
        await self._dealt.wait()
        self._dealt.clear()
        return self.share

    @property
    def is_sure(self) -> bool:
        """False after this process has stood still, until Kafka says that we are still a member."""
        return time.monotonic() < self._sure_until

    async def confirm(self, partition: int) -> None:
        """Raises unless the partition is ours now: only a present member can commit an offset."""
        with self._cluster.explaining(f"confirm our place in the group {self._name}"):
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    await self._consumer.commit({TopicPartition(self._topic, partition): 0})
            except CommitFailedError:
                raise BrokerUnreachable(f"the group {self._name} is dealing anew") from None

    async def on_partitions_revoked(self, revoked: Any) -> None:
        if not self.is_sure:
            self._assignor.member_assignment = None  # so as not to take it back from a successor
        if revoked and self._before_rebalance:
            with suppress(TimeoutError):
                async with asyncio.timeout(REBALANCE_SECONDS / 2):
                    await self._before_rebalance()

    def on_partitions_assigned(self, assigned: Any) -> None:
        for partition in assigned:
            self._consumer.seek(partition, 0)
        self._consumer.pause(*assigned)
        self.share = frozenset(partition.partition for partition in assigned)
        self._renew()
        self._dealt.set()

    async def _start(self) -> None:
        # The assignor remembers its last share in its class, so each group needs its own.
        self._assignor: Any = type("Sticky", (StickyPartitionAssignor,), {})
        self._consumer = AIOKafkaConsumer(
            group_id=self._name,
            enable_auto_commit=False,
            partition_assignment_strategy=[self._assignor],
            session_timeout_ms=round(1000 * self._session),
            heartbeat_interval_ms=round(1000 * min(self._session / 4, 1)),
            rebalance_timeout_ms=1000 * REBALANCE_SECONDS,
            **self._cluster.options | {"request_timeout_ms": 1000 * (REBALANCE_SECONDS + 10)},
        )
        await self._cluster.start(self._consumer)

    async def _poll(self) -> None:
        """Raises the group's errors, and shows aiokafka that we are alive."""
        while True:
            try:
                with self._cluster.explaining(f"stay in the group {self._name}"):
                    await self._consumer.getmany(timeout_ms=1000)
            except BrokerUnreachable:
                await asyncio.sleep(1)

    async def _stay_sure(self) -> None:
        while True:
            await asyncio.sleep(self._session / 8)
            if self.is_sure:
                self._renew()
            elif self.share:
                with suppress(BrokerError):
                    await self.confirm(min(self.share))
                    self._renew()

    def _renew(self) -> None:
        self._sure_until = time.monotonic() + self._session / 2
