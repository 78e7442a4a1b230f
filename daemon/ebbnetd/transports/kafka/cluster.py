"""Reaching a Kafka cluster, and its topics."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from aiokafka import AIOKafkaClient, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.protocol.metadata import MetadataRequest

from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import BrokerError, NoSuchTopic
from ebbnetd.transports.kafka.internals import stop
from ebbnetd.transports.kafka.options import (
    FAILURES,
    TIMEOUT_SECONDS,
    diagnose,
    options_for,
    refusal,
    servers,
)

TOPIC_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")
MOST_REPLICAS = 3


class Cluster:
    def __init__(self, broker: Broker) -> None:
        self._broker, self.address, self.options = broker, broker.address, options_for(broker)
        self._client = AIOKafkaClient(**self.options)
        self._answering: int | None = None  # the node that last did

    async def open(self) -> None:
        try:
            await self._client.bootstrap()
        except FAILURES:
            raise await diagnose(self._broker) from None
        await self.check()

    async def close(self) -> None:
        await self._client.close()

    async def check(self) -> None:
        """Raises unless some broker of the cluster answers."""
        await self._describe([])

    async def partitions(self, topics: Sequence[str]) -> list[TopicPartition]:
        described = await self._describe(topics)
        if missing := [topic for topic in topics if not described.get(topic)]:
            raise NoSuchTopic(
                f"{self.address} has no topic {', '.join(missing)}; "
                "check the model's name, and that its daemon has been started"
            )
        return [TopicPartition(topic, number) for topic in topics for number in described[topic]]

    async def create(
        self, topics: Sequence[str], partitions: int = 1, settings: Mapping[str, str] | None = None
    ) -> None:
        """Creates the missing topics, with up to three replicas, and waits until they show."""
        described = await self._describe(topics)
        missing = [topic for topic in topics if topic not in described]
        if not missing:
            return
        async with self.running(AIOKafkaAdminClient(**self.options)) as admin:
            # Metadata leaves out the nodes that are down, which can be given replicas all the same.
            for replicas in range(MOST_REPLICAS, 0, -1):
                new = [NewTopic(name, partitions, replicas, None, settings) for name in missing]
                with self.explaining(f"create {', '.join(missing)}"):
                    answer = await admin.create_topics(new)
                failed = [
                    (topic, errors.for_code(code)(*filter(None, details)))
                    for topic, code, *details in answer.topic_errors
                    if code not in (0, errors.TopicAlreadyExistsError.errno)
                ]
                if not any(isinstance(e, errors.InvalidReplicationFactorError) for _, e in failed):
                    break
        if failed:
            names, error = ", ".join(topic for topic, _ in failed), failed[0][1]
            advice = "create them, or allow this user to"
            raise refusal(f"{self.address} would not create {names} ({error}); {advice}", error)
        for _ in range(20 * TIMEOUT_SECONDS):
            described = await self._describe(missing)
            if all(map(described.get, missing)):
                return
            await asyncio.sleep(0.05)

    async def start(self, client: Any) -> Any:
        """Starts an aiokafka client, leaving nothing open if it fails."""
        try:
            with self.explaining("connect"):
                # A producer waits without end for its id, which a cluster may be too small to give.
                async with asyncio.timeout(3 * TIMEOUT_SECONDS):
                    await client.start()
        except BaseException:
            await stop(client)
            raise
        return client

    @contextlib.asynccontextmanager
    async def running(self, client: Any) -> AsyncIterator[Any]:
        await self.start(client)
        try:
            yield client
        finally:
            await stop(client)

    @contextlib.contextmanager
    def explaining(self, action: str) -> Iterator[None]:
        """Turns aiokafka's errors into ours."""
        try:
            yield
        except FAILURES as error:
            reason = str(error) or "no answer in time"
            raise refusal(f"cannot {action} at {self.address}: {reason}", error) from error

    async def _describe(self, topics: Sequence[str]) -> dict[str, list[int]]:
        """The partitions of the topics that exist."""
        for topic in topics:
            check_name(topic)
        described = {}
        for code, topic, _, partitions in (await self._metadata(topics)).topics:
            if code == errors.TopicAuthorizationFailedError.errno:
                raise BrokerError(f"{self.address} does not let this user see {topic}")
            if code != errors.UnknownTopicOrPartitionError.errno:
                described[topic] = sorted(partition[1] for partition in partitions)
        return described

    async def _metadata(self, topics: Sequence[str]) -> Any:
        # By default, asking about a topic creates it, and a mistyped name would be left behind.
        request = MetadataRequest(list(topics), allow_auto_topic_creation=False)
        nodes = [node.nodeId for node in self._client.cluster.brokers()]
        *others, last = sorted(nodes, key=lambda node: node != self._answering)
        for node in others:
            with contextlib.suppress(*FAILURES):
                return await self._ask(node, request)
        with self.explaining("reach any broker"):
            return await self._ask(last, request)

    async def _ask(self, node: int, request: Any) -> Any:
        """A node that hangs costs a whole timeout, so this keeps us, and new clients, off it."""
        answer = await self._client.send(node, request)
        self._answering = node
        if alive := [(host, port) for _, host, port, *_ in answer.brokers]:
            self.options["bootstrap_servers"] = servers(alive)
        return answer


def check_name(topic: str) -> None:
    if not TOPIC_NAME.fullmatch(topic):
        raise BrokerError(
            f"{topic[:250]!r} is not a valid Kafka topic; use letters, digits, '.', '_' and '-'"
        )
