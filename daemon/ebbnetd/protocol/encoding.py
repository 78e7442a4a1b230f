"""The two encodings of a payload."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from ebbnet.errors import EbbnetError, TooLarge
from ebbnetd.protocol.limits import MAX_NESTING

# The first byte of a MessagePack map or array, none of which can begin UTF-8 JSON.
_MSGPACK_STARTS = frozenset((*range(0x80, 0xA0), *range(0xDC, 0xE0)))
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_CONTAINERS = frozenset((dict, list))

# Bad UTF-8, deep nesting, a map as a key and an impossible date are not msgspec's own errors.
UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError, TypeError, OverflowError)


class BadMessage(EbbnetError, ValueError):
    """A payload cannot be read, or is not the message that its topic takes."""


@dataclass(frozen=True, eq=False)
class Encoding:
    name: str
    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]


JSON = Encoding("JSON", msgspec.json.encode, msgspec.json.decode)
MSGPACK = Encoding("MessagePack", msgspec.msgpack.encode, msgspec.msgpack.decode)


def encoding_of(payload: bytes) -> Encoding:
    return MSGPACK if payload and payload[0] in _MSGPACK_STARTS else JSON


def decoders_of(kind: Any) -> dict[Encoding, Callable[[Any], Any]]:
    """For each encoding, a function that reads a payload as one type or raises `UNREADABLE`."""
    return {JSON: msgspec.json.Decoder(kind).decode, MSGPACK: msgspec.msgpack.Decoder(kind).decode}


def decode(payload: bytes, encoding: Encoding | None = None) -> Any:
    """A payload in either encoding as plain values, nested no deeper than the limit."""
    encoding = encoding or encoding_of(payload)
    try:
        value = encoding.decode(payload.removeprefix(BYTE_ORDER_MARK))
    except RecursionError:
        raise _too_deep() from None
    except UNREADABLE as error:
        raise BadMessage(
            f"the message is not valid {encoding.name} ({error}); "
            "send one object or list, as UTF-8 JSON (with null in place of NaN) or as MessagePack"
        ) from None
    _check_nesting(value)
    return value


def check_size(payload: bytes, limit: int, setting: str) -> None:
    if len(payload) > limit:
        raise TooLarge(
            f"the message has {len(payload):,} bytes, and the limit is {limit:,}; "
            f"send less at a time, or raise limits.{setting}"
        )


def _check_nesting(value: object) -> None:
    level: list[Any] = [value] if type(value) in _CONTAINERS else []
    for _ in range(MAX_NESTING):
        level = [
            item
            for parent in level
            for item in (parent.values() if type(parent) is dict else parent)
            if type(item) in _CONTAINERS
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> TooLarge:
    return TooLarge(f"the message is nested more than {MAX_NESTING} levels deep; flatten it")
