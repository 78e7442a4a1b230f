"""Files of messages as they came: a JSON object a line, with `topic` and `payload`."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ebbnet.errors import InvalidCase
from ebbnet.formats.cases import Fault, Records, Table
from ebbnetd.assembly.sources import Arrival
from ebbnetd.protocol.encoding import UNREADABLE
from ebbnetd.protocol.marks import Marker


class _Line(msgspec.Struct):
    """The time of arrival is `ts` to kcat, and `tst` to mosquitto_sub."""

    topic: str
    payload: Any
    key: str | None = None
    time: str | float | None = None
    ts: str | float | None = None
    tst: str | float | None = None


_decode = msgspec.json.Decoder(_Line).decode


def is_dump(batch: Table | Records) -> bool:
    return isinstance(batch, Records) and any(
        isinstance(_read(payload, 0), Arrival) for payload in batch.payloads[:1]
    )


def arrivals(records: Records) -> Iterator[Arrival | Fault]:
    return map(_read, records.payloads, records.lines)


def _read(text: bytes, number: int) -> Arrival | Fault:
    try:
        line = _decode(text)
        time = Marker().time(
            next((t for t in (line.time, line.ts, line.tst) if t is not None), None)
        )
    except (InvalidCase, *UNREADABLE) as error:
        return Fault(number, f"this is not a message with a topic and a payload ({error})")
    content = line.payload
    payload = content.encode() if isinstance(content, str) else msgspec.json.encode(content)
    return Arrival(line.topic, payload, line.key.encode() if line.key else None, time)
