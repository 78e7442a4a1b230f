"""Matching a model's replies to what was asked of it."""

import asyncio
import itertools
import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import msgspec
import numpy as np

from ebbnet.errors import InvalidCase
from ebbnetd.client.replies import Reply
from ebbnetd.protocol.encoding import UNREADABLE, encoding_of
from ebbnetd.protocol.topics import Topics
from ebbnetd.transports import (
    BrokerError,
    BrokerUnreachable,
    Message,
    NoSuchTopic,
    Transport,
    patiently,
)


class Channel:
    def __init__(self, transport: Transport, model: str, topics: Topics) -> None:
        self.transport, self.model, self.topics = transport, model, topics
        self._name = secrets.token_hex(8)
        self._numbers = itertools.count()
        self._shared = transport.broker.is_kafka
        self.reply_to = topics.replies
        self.waiting: dict[str, Callable[[Reply], None]] = {}
        self._listening = False
        self._starting = asyncio.Lock()

    def __str__(self) -> str:
        return f"the model {self.model} at {self.transport.broker.address}"

    def new_id(self) -> str:
        return f"{self._name}.{next(self._numbers)}"

    async def listen(self, seconds: float) -> None:
        """On Kafka this waits until a daemon has made the topic."""
        if self._listening:
            return
        async with self._starting:
            if not self._listening:
                await patiently(self._listen, seconds)
                self._listening = True

    def request(self, topic: str, fields: dict[str, Any]) -> Message:
        # The key comes back on the reply, so that other clients need not decode it.
        key = fields["id"].encode() if self._shared else None
        return Message(topic, encode(fields | {"reply_to": self.reply_to}), correlation=key)

    async def _listen(self) -> None:
        """Replies go below the user's name, where an ACL can keep them from other users.

        A Kafka topic for each client would be too dear, so there we take the nearest that exists.
        """
        replies, user = self.topics.replies, self.transport.broker.username
        if self._shared:
            choices = [*[f"{replies}.{user}"] * bool(user), self.topics.clients, replies]
        else:
            choices = ["/".join(filter(None, (replies, quote(user or "", "@:"), self._name)))]
        for topic in choices:
            try:
                await self.transport.listen([topic], self._deliver)
            except BrokerError as error:
                # A broker that is only away is no reason to have replies sent where others read.
                away = isinstance(error, BrokerUnreachable) and not isinstance(error, NoSuchTopic)
                if away or topic == choices[-1]:
                    raise
            else:
                self.reply_to = topic
                return

    def _deliver(self, message: Message) -> None:
        if message.correlation and not message.correlation.startswith(self._name.encode()):
            return
        reply = read(message)
        if isinstance(name := reply.get("id"), str) and name in self.waiting:
            self.waiting[name](reply)


def read(message: Message) -> Reply:
    """Empty if someone else has put something strange on the topic."""
    try:
        return Reply(encoding_of(message.payload).decode(message.payload))
    except UNREADABLE:
        return Reply()


def encode(value: object) -> bytes:
    try:
        return _ENCODER.encode(value)
    except OverflowError as error:
        raise InvalidCase(f"a number cannot be sent: {error}") from None


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise InvalidCase(f"{value!r} cannot be sent; use text, a number, None, a list or a dict")


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_plain)
