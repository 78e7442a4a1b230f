"""Which shards a request is for. Every daemon hears it, and only their owners answer."""

import codecs
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from ebbnet.errors import InvalidSetting
from ebbnetd.protocol.encoding import JSON, MSGPACK, UNREADABLE, encoding_of
from ebbnetd.protocol.requests import OPERATIONS
from ebbnetd.service.answering.exchange import Exchange
from ebbnetd.service.surroundings import Links
from ebbnetd.transports import Message

FOR_EVERY_SHARD = ("status", "set", "pause", "resume")
FOR_ONE_SHARD = OPERATIONS.keys() - FOR_EVERY_SHARD
CHANGES = ("set", "pause", "resume", "rollback")


class Heading(msgspec.Struct):
    op: str | None = None
    key: str | None = None


_DECODERS = {
    JSON: msgspec.json.Decoder(Heading).decode,
    MSGPACK: msgspec.msgpack.Decoder(Heading).decode,
}


def heading_of(payload: bytes) -> Heading:
    """Empty for what cannot be read, which shard 0 will then refuse."""
    try:
        return _DECODERS[encoding_of(payload)](payload.removeprefix(codecs.BOM_UTF8))
    except UNREADABLE:
        return Heading()


class ControlExchange(Exchange):
    """A control request to one of a model's shards. `release` decides when its reply may go."""

    def __init__(
        self,
        message: Message,
        links: Links,
        place: dict[str, int],
        release: Callable[[Callable[[], None]], None],
    ) -> None:
        super().__init__(message, links.transport, links.reply_topics, links.settings.limits)
        self._place, self._release = place, release
        self.refusal: InvalidSetting | None = None

    def read(self) -> Any:
        fields = super().read()
        if self.refusal:
            raise self.refusal
        return fields

    def encode(self, reply: object) -> bytes:
        return super().encode(reply | self._place if isinstance(reply, dict) else reply)

    def send(self, payload: bytes) -> None:
        self._release(partial(super().send, payload))
