"""What the daemon and its clients need from a broker.

Messages take one of two paths. Cases come through a `CaseStream`: durable, in batches, and
acknowledged only once stored. Everything else is live: it uses connections of its own, so that a
backlog of cases never delays it, and what was sent before anyone listened is never delivered.

Once open, a transport mends broken connections by itself, and says so through `Incident`s.
Every method belongs to the event loop's thread.
"""

import asyncio
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Literal, NamedTuple, Self, TypeAlias, TypeVar

from ebbnet.errors import EbbnetError
from ebbnetd.transports.broker import Broker
from ebbnetd.transports.tasks import Tasks

T = TypeVar("T")

# What a stream needs to carry on after a restart. On Kafka, the next offset to read from each
# "TOPIC:PARTITION"; on MQTT, the session's filters and the broker's count of dropped messages.
Offsets: TypeAlias = Mapping[str, int]

IncidentKind: TypeAlias = Literal[
    "disconnected",
    "reconnected",
    "send_failed",
    "session_lost",
    "broker_dropped",
    "offset_out_of_range",
    "unreadable",
]
LOSSES: tuple[IncidentKind, ...] = (
    "session_lost",
    "broker_dropped",
    "offset_out_of_range",
    "unreadable",
)


class BrokerError(EbbnetError):
    """The broker cannot be reached, or refuses what was asked of it."""

    code = "broker"


class BrokerUnreachable(BrokerError):
    """Trying again later may help, which it will not for a wrong password."""


class NoSuchTopic(BrokerUnreachable):
    """On Kafka, where a daemon may yet create it."""


class Incident(NamedTuple):
    """Something an operator should hear of. The kinds in `LOSSES` mean that cases may be gone."""

    kind: IncidentKind
    message: str


class Message(NamedTuple):
    """A live message. The fields after `payload` say where its reply goes, and how it is marked."""

    topic: str
    payload: bytes
    reply_to: str | None = None  # MQTT 5 response topic, or the Kafka header `reply_to`
    correlation: bytes | None = None  # MQTT 5 correlation data, or the Kafka record's key
    headers: Sequence[tuple[str, bytes]] = ()  # Kafka's, other than `reply_to`

    def reply(self, topic: str, payload: bytes) -> "Message":
        return Message(topic, payload, None, self.correlation, self.headers)


class Batch(NamedTuple):
    """Messages of cases in order of arrival, as three lists of one length."""

    payloads: list[bytes]
    topics: list[str]
    keys: list[bytes | None]  # Kafka's record keys; on MQTT a key is part of the topic
    offsets: Offsets  # all of them, as they stand after this batch: store them with its cases
    acknowledge: Callable[[], None]  # call once the batch is stored, in the order of reading


class CaseStream(ABC):
    @abstractmethod
    async def read(self) -> Batch:
        """Waits for a message, then returns what has arrived. Cancelling it loses nothing.

        A batch may be read before the last is acknowledged, and may hold only new offsets.
        What is not read stays at the broker.
        After a broken connection MQTT repeats what was not acknowledged; Kafka repeats nothing.
        """

    @property
    @abstractmethod
    def lag(self) -> int:
        """Messages not yet read. An MQTT broker does not tell, so only those in hand count."""


class Transport(ABC):
    """A broker, for the length of an `async with` block, which raises if it cannot be reached."""

    separator: str  # between the levels of a topic's name
    transit_ms = 0.0  # what a request and its reply spend at a busy broker, if that is much

    def __init__(self, broker: Broker, report: Callable[[Incident], None]) -> None:
        self.broker = broker
        self._report = report
        self._tasks = Tasks()

    async def __aenter__(self) -> Self:
        try:
            await self.open()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def close(self) -> None:
        """Sends what is waiting, acknowledgements too, and ends every stream and listener."""

    @property
    @abstractmethod
    def connected(self) -> bool:
        """Whether every stream and listener has its connection."""

    @property
    def message_bytes(self) -> int:
        """A size that the broker should take: Kafka's default limit, or less if it has said so."""
        return 1_000_000

    @abstractmethod
    async def create_topics(self, topics: Sequence[str]) -> None:
        """Creates those that are missing, or names them in a `BrokerError`."""

    @abstractmethod
    async def stream(
        self, topics: Sequence[str], *, reader: str, offsets: Offsets, resuming: bool
    ) -> CaseStream:
        """Subscribes to cases. MQTT topics may have wildcards.

        `reader` is a name that lasts across restarts: the MQTT client id, or the Kafka group
        that shows our progress. Partitions missing from `offsets` are read from their beginning.
        `resuming` says that this reader has subscribed before, so the broker should know it.
        """

    @abstractmethod
    async def listen(self, topics: Sequence[str], deliver: Callable[[Message], None]) -> None:
        """Calls `deliver`, which must not block, with each message sent after this returns."""

    @abstractmethod
    def send(self, message: Message) -> None:
        """Sends at once and at most once, without waiting: for requests and replies."""

    @abstractmethod
    async def publish(self, messages: Sequence[Message]) -> None:
        """Sends in order and returns when the broker has them all, or raises `BrokerError`."""


async def patiently(attempt: Callable[[], Awaitable[T]], seconds: float = math.inf) -> T:
    """Tries again while the broker is away, for `seconds` at most."""
    give_up = time.monotonic() + seconds
    while True:
        try:
            return await attempt()
        except BrokerUnreachable:
            if time.monotonic() > give_up:
                raise
        await asyncio.sleep(0.2)


def call_listener(message: Message, deliver: Callable[[Message], None]) -> None:
    """Calls a listener. Its failure is logged by the loop, and does not break the connection."""
    try:
        deliver(message)
    except Exception as error:
        asyncio.get_running_loop().call_exception_handler(
            {"message": f"a listener on {message.topic!r} failed", "exception": error}
        )
