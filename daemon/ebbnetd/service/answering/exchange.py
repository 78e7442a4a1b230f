"""A request that has arrived, and the way back to whoever sent it."""

import time
from collections.abc import Sequence
from typing import Any

import structlog

from ebbnet.errors import EbbnetError, TooLarge
from ebbnet.model.names import quote
from ebbnetd.protocol.encoding import BadMessage, check_size, decode, encoding_of
from ebbnetd.protocol.limits import Limits
from ebbnetd.protocol.replies import Failure, Problem
from ebbnetd.protocol.requests import Id, address_of
from ebbnetd.protocol.topics import Topics, lies_under
from ebbnetd.transports import Message, Transport

log = structlog.get_logger()


class InternalError(EbbnetError):
    """A fault of ours, which fails one request and leaves its traceback in the log."""

    code = "internal"


class ReplyTopics:
    """Where a model may be asked to write. Otherwise a request could reach any topic."""

    def __init__(self, topics: Topics, allowed: Sequence[str], separator: str) -> None:
        self.default = topics.replies
        self._allowed = (topics.replies, *allowed)
        self._never = (topics.cases, topics.queries, topics.control)
        self._separator = separator

    def choose(self, wanted: object) -> str:
        if wanted is None or wanted == self.default:
            return self.default
        if (
            isinstance(wanted, str)
            and wanted.isprintable()
            and not {"+", "#"} & set(wanted)
            and lies_under(wanted, self._allowed, self._separator)
            and not lies_under(wanted, self._never, self._separator)
        ):
            return wanted
        raise BadMessage(
            f"replies cannot go to {quote(wanted)}; choose a topic below {self.default}, "
            "or allow this one with reply_topics in the model's settings"
        )


class Exchange:
    """Encoding is safe on any thread; `send` belongs to the event loop."""

    def __init__(
        self, message: Message, transport: Transport, topics: ReplyTopics, limits: Limits
    ) -> None:
        self.received = time.monotonic()
        self.id: Id | None = None
        self.size, self.transit_ms = len(message.payload), transport.transit_ms
        self._message, self._transport = message, transport
        self._topics, self._limits = topics, limits
        self._topic = topics.default
        self._encoding = encoding_of(message.payload)

    def read(self) -> Any:
        """The request's fields. Even if this raises, a reply goes to the best place known."""
        payload = self._message.payload
        self.id, named = address_of(payload)
        self._topic = self._topics.choose(self._message.reply_to or named)
        check_size(payload, self._limits.request_bytes, "request_bytes")
        return decode(payload)

    def encode(self, reply: object) -> bytes:
        payload = self._encoding.encode(reply)
        if len(payload) > self._limits.reply_bytes:
            raise TooLarge(
                f"the reply would have {len(payload):,} bytes, and the limit is "
                f"{self._limits.reply_bytes:,}; ask for less, or raise limits.reply_bytes"
            )
        return payload

    def encode_failure(self, error: EbbnetError) -> bytes:
        return self._encoding.encode(Failure(self.id, Problem.of(error)))

    def send(self, payload: bytes) -> None:
        self._transport.send(self._message.reply(self._topic, payload))


def explained(error: Exception) -> EbbnetError:
    if isinstance(error, EbbnetError):
        return error
    log.error("request_failed", exc_info=error)
    return InternalError(f"the daemon failed on this request ({type(error).__name__}); see its log")
