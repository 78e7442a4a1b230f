"""Our share of a topic's partitions, as a Kafka consumer group deals them out. It reads nothing."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from aiokafka.errors import CommitFailedError, InvalidSessionTimeoutError

from ebbnetd.transports import BrokerError, BrokerUnreachable, patiently
from ebbnetd.transports.kafka.cluster import Cluster
from ebbnetd.transports.kafka.options import TIMEOUT_SECONDS

log = structlog.get_logger()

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
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._stay_sure())
            await patiently(self._take_part)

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
        self._deal(frozenset(partition.partition for partition in assigned))

    def _deal(self, share: frozenset[int]) -> None:
        self.share = share
        self._renew()
        self._dealt.set()

    async def _take_part(self) -> None:
        """Until an error. After one that it did not expect, a consumer sends no more heartbeats."""
        # The assignor remembers its last share in its class, so each consumer needs its own.
        self._assignor: Any = type("Sticky", (StickyPartitionAssignor,), {})
        self._consumer = AIOKafkaConsumer(
            group_id=self._name,
            enable_auto_commit=False,
            partition_assignment_strategy=[self._assignor],
            session_timeout_ms=round(1000 * self._session),
            heartbeat_interval_ms=round(1000 * min(self._session / 4, 1)),
            rebalance_timeout_ms=1000 * REBALANCE_SECONDS,
            # Requests keep their short timeout, by which a coordinator that hangs is given up.
            # A join that has to wait longer is sent again.
            **self._cluster.options,
        )
        async with self._cluster.running(self._consumer):
            self._consumer.subscribe([self._topic], listener=self)
            try:
                with self._cluster.explaining(f"stay in the group {self._name}"):
                    await self._poll()
            except BrokerUnreachable as error:
                log.warning("rejoining", group=self._name, detail=str(error))
                self._deal(frozenset())
                raise

    async def _poll(self) -> None:
        """Raises the group's errors, and shows aiokafka that we are alive."""
        try:
            while True:
                await self._consumer.getmany(timeout_ms=1000)
        except InvalidSessionTimeoutError:
            raise BrokerError(
                f"Kafka does not allow fleet.session_seconds = {self._session:g}; choose a time "
                "within its group.min.session.timeout.ms (6 s by default) and the maximum"
            ) from None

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
