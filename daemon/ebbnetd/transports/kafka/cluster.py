"""Reaching a Kafka cluster, and its topics."""

import asyncio
import contextlib
import re
import ssl
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaProducer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.conn import create_conn
from aiokafka.protocol.metadata import MetadataRequest

from ebbnet.errors import InvalidSetting
from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import BrokerError, BrokerUnreachable

TIMEOUT_SECONDS = 10
TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")
# What aiokafka raises when a broker is away or says no.
FAILURES = (errors.KafkaError, OSError, TimeoutError)
# aiokafka calls these final, and a new producer mends them.
LOST_PLACE = (errors.OutOfOrderSequenceNumber, errors.UnknownProducerId)


class Cluster:
    def __init__(self, broker: Broker) -> None:
        self.address = broker.address
        self._hosts = broker.hosts
        self._security = _security(broker)
        # For every aiokafka client.
        self.options: dict[str, Any] = {
            "bootstrap_servers": [f"[{h}]:{p}" if ":" in h else f"{h}:{p}" for h, p in self._hosts],
            "client_id": "ebbnet",
            "request_timeout_ms": 1000 * TIMEOUT_SECONDS,
            **self._security,
        }
        self._client = AIOKafkaClient(**self.options)

    async def open(self) -> None:
        try:
            await self._client.bootstrap()
        except FAILURES:
            raise await self._diagnose() from None

    async def close(self) -> None:
        await self._client.close()

    async def check(self) -> None:
        """Raises unless some broker of the cluster answers."""
        await self._describe([])

    async def partitions(self, topics: Sequence[str]) -> list[TopicPartition]:
        described = await self._describe(topics)
        if missing := [topic for topic in topics if not described.get(topic)]:
            raise BrokerUnreachable(
                f"{self.address} has no topic {', '.join(missing)}; "
                "check the model's name, and that its daemon has been started"
            )
        return [TopicPartition(topic, number) for topic in topics for number in described[topic]]

    async def create(
        self, topics: Sequence[str], partitions: int = 1, settings: Mapping[str, str] | None = None
    ) -> None:
        """Creates the missing topics, with up to three replicas, and waits until they are led."""
        described = await self._describe(topics)
        missing = [topic for topic in topics if topic not in described]
        if not missing:
            return
        replicas = min(3, len(self._client.cluster.brokers()))
        new = [NewTopic(topic, partitions, replicas, topic_configs=settings) for topic in missing]
        async with self.running(AIOKafkaAdminClient(**self.options)) as admin:
            with self.explaining(f"create {', '.join(missing)}"):
                answer = await admin.create_topics(new)
        refused = [
            f"{topic} ({errors.for_code(code).__name__})"
            for topic, code, *_ in answer.topic_errors
            if code not in (0, errors.TopicAlreadyExistsError.errno)
        ]
        if refused:
            raise BrokerError(
                f"{self.address} would not create {', '.join(refused)}; "
                "create them, or allow this user to"
            )
        for _ in range(20 * TIMEOUT_SECONDS):
            described = await self._describe(missing)
            if all(map(described.get, missing)):
                return
            await asyncio.sleep(0.05)

    async def start(self, client: Any) -> Any:
        """Starts an aiokafka client, leaving nothing open if it fails."""
        try:
            with self.explaining("connect"):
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
            lasting = isinstance(error, errors.BrokerResponseError) and not error.retriable
            kind = (
                BrokerError if lasting and not isinstance(error, LOST_PLACE) else BrokerUnreachable
            )
            reason = str(error) or "no answer in time"
            raise kind(f"cannot {action} at {self.address}: {reason}") from error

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
        *others, last = self._client.cluster.brokers()
        for node in others:
            with contextlib.suppress(*FAILURES):
                return await self._client.send(node.nodeId, request)
        with self.explaining("reach any broker"):
            return await self._client.send(last.nodeId, request)

    async def _diagnose(self) -> BrokerError:
        """aiokafka keeps the cause of a failed start to its log, so try once more by hand."""
        try:
            connection = await create_conn(
                *self._hosts[0], request_timeout_ms=3000, **self._security
            )
            connection.close()
        except ssl.SSLCertVerificationError as error:
            return BrokerError(f"cannot trust {self.address}: {error}; check ca_file and the host")
        except (errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError) as error:
            return BrokerError(
                f"{self.address} refused the login ({type(error).__name__}); check "
                "EBBNET_BROKER_USERNAME, EBBNET_BROKER_PASSWORD and EBBNET_BROKER_SASL_MECHANISM"
            )
        except (errors.KafkaError, ssl.SSLError, ConnectionResetError):
            pass
        except FAILURES as error:
            return BrokerUnreachable(f"cannot reach {self.address}: {str(error) or 'no answer'}")
        return BrokerUnreachable(
            f"{self.address} hung up on us; it may be starting, or need TLS (kafkas://), a client "
            "certificate (cert_file) or a login (username)"
        )


async def stop(client: Any) -> None:
    """Stops an aiokafka client, which would wait for an absent broker without end."""
    with contextlib.suppress(*FAILURES):
        async with asyncio.timeout(2):
            await (client.stop() if hasattr(client, "stop") else client.close())
    if isinstance(client, AIOKafkaProducer):  # which leaves this open if it could not flush
        await client.client.close()


def check_name(topic: str) -> None:
    if not TOPIC_NAME.fullmatch(topic):
        raise BrokerError(
            f"{topic[:250]!r} is not a valid Kafka topic; use letters, digits, '.', '_' and '-'"
        )


def _security(broker: Broker) -> dict[str, Any]:
    tls = broker.tls()
    protocol = "SSL" if tls else "PLAINTEXT"
    password = broker.password()
    # With a certificate alone, the username only says where this user's replies go.
    if broker.username is None or (password is None and broker.cert_file):
        return {"security_protocol": protocol, "ssl_context": tls}
    if password is None:
        raise InvalidSetting("a username needs password_file or EBBNET_BROKER_PASSWORD")
    return {
        "security_protocol": f"SASL_{protocol}",
        "ssl_context": tls,
        # SCRAM never sends the password itself.
        "sasl_mechanism": broker.sasl_mechanism or "SCRAM-SHA-512",
        "sasl_plain_username": broker.username,
        "sasl_plain_password": password,
    }
