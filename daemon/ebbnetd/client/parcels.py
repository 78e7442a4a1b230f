"""Cutting cases into messages, and giving each case an id."""

import itertools
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ebbnet.errors import InvalidCase
from ebbnet.model.names import quote
from ebbnetd.client.channel import Channel, encode
from ebbnetd.protocol.limits import MAX_KEY_LENGTH
from ebbnetd.transports import Broker, Message

CASES_A_MESSAGE = 1000
PAYLOAD_SHARE = 0.9  # of the largest message, leaving room for its topic and key


@dataclass(eq=False)
class Parcel:
    """One message of cases, which asks for a receipt under `id`."""

    id: str
    key: str | None
    message: Message
    cases: int
    ids_are_new: bool
    times_sent: int = 0


class Packer:
    def __init__(self, channel: Channel, receipts: bool) -> None:
        self._channel, self._receipts = channel, receipts
        self._most_bytes = int(PAYLOAD_SHARE * channel.transport.message_bytes)
        self._ids = map(f"{secrets.token_urlsafe(12)}-{{}}".format, itertools.count())

    def cases(self, cases: Sequence[Mapping[str, object]], key: str | None) -> Iterator[Parcel]:
        for case in cases:
            if not isinstance(case, Mapping):
                raise InvalidCase(f"a case maps variables to states, unlike {quote(case)}")
        new = all(_lacks_id(case.get("_id")) for case in cases)
        marked = [{**case, "_id": self._id(case.get("_id"))} for case in cases]
        return self._cut({}, "_cases", marked, key, new)

    def rows(
        self, columns: Sequence[str], rows: Sequence[Sequence[object]], key: str | None
    ) -> Iterator[Parcel]:
        if "_id" not in columns:
            marked = [[*row, name] for row, name in zip(rows, self._ids, strict=False)]
            return self._cut({"_columns": [*columns, "_id"]}, "_rows", marked, key, True)
        at, marked = columns.index("_id"), list(map(list, rows))
        for row in marked:
            if len(row) > at:
                row[at] = self._id(row[at])
        return self._cut({"_columns": columns}, "_rows", marked, key, False)

    def probe(self, key: str | None) -> Parcel:
        """No cases. Its receipt shows that the daemon has dealt with all that went before."""
        return self._parcel({"_cases": []}, 0, key, True)

    def _id(self, given: object) -> object:
        return next(self._ids) if _lacks_id(given) else given

    def _cut(
        self,
        head: dict[str, Any],
        field: str,
        items: list[Any],
        key: str | None,
        new: bool,
        size: int = CASES_A_MESSAGE,
    ) -> Iterator[Parcel]:
        for start in range(0, len(items), size):
            part = items[start : start + size]
            parcel = self._parcel({**head, field: part}, len(part), key, new)
            pieces = len(parcel.message.payload) // self._most_bytes + 1
            if pieces == 1 or len(part) == 1:
                yield parcel
            else:
                yield from self._cut(head, field, part, key, new, max(1, len(part) // pieces))

    def _parcel(self, body: dict[str, Any], cases: int, key: str | None, new: bool) -> Parcel:
        channel, name = self._channel, self._channel.new_id()
        if self._receipts:
            body |= {"_receipt": name, "_reply_to": channel.reply_to}
        if key is not None and not is_key(key, channel.transport.broker):
            raise InvalidCase(
                f"{quote(key)} cannot be a key, which is 1 to {MAX_KEY_LENGTH} printable "
                "characters, and on MQTT has no + or #"
            )
        topic, record_key = channel.topics.cases, None
        if key is not None and channel.transport.broker.is_kafka:
            record_key = key.encode()
        elif key is not None:
            topic = f"{topic}/{key}"
        return Parcel(name, key, Message(topic, encode(body), correlation=record_key), cases, new)


def is_key(key: str, broker: Broker) -> bool:
    wild = not broker.is_kafka and ("+" in key or "#" in key)
    return 0 < len(key) <= MAX_KEY_LENGTH and key.isprintable() and not wild


def _lacks_id(value: object) -> bool:
    return value is None or value == "" or value != value
