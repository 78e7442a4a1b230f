"""Reading the messages of topics that exist already, as the settings describe them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from ebbnet.errors import InvalidCase, TooLarge
from ebbnet.model.names import fold, quote
from ebbnetd.assembly.parts import Part, Values
from ebbnetd.assembly.settings import Assembly, Source
from ebbnetd.protocol import marks
from ebbnetd.protocol.encoding import MSGPACK, BadMessage, check_size, decode, encoding_of
from ebbnetd.protocol.ids import read_id
from ebbnetd.protocol.limits import Limits
from ebbnetd.protocol.marks import Marker, is_open, read_key
from ebbnetd.protocol.shapes import Table, unwrap
from ebbnetd.transports.filters import matches

ROLES = {
    "case": marks.CASE,
    "first": marks.FIRST,
    "label": marks.LABEL,
    "reading": marks.READING,
    "trigger": marks.TRIGGER,
}
OFFLINE = frozenset(("offline", "unavailable", "false", "0"))
CONTAINERS = (dict, list)
ABSENT: Any = object()


class Arrival(NamedTuple):
    topic: str
    payload: bytes
    key: bytes | None
    time: float


# From a message, and its payload or one item of that, to a value.
Selector: TypeAlias = Callable[[Arrival, Any], Any]


class SourceReader:
    """One source. Its parts have values as they were sent, by the names that the settings give."""

    def __init__(self, number: int, source: Source, marker: Marker, keyed: bool) -> None:
        self.number, self.source, self._marker = number, source, marker
        self._role, self._is_sensor = ROLES[source.role], source.is_sensor
        self._fields = {name: selector(path) for name, path in (source.fields or {}).items()}
        self._id = selector(source.id or "_id", None)
        self._key = selector(source.key or ("$key" if keyed else "_key"), None)
        self._time = selector(source.time or "_time", None)
        self._variable, self._value = selector(source.variable or "_"), selector(source.value)
        self._as_it_is = source.fields is None and not (source.variable or source.set)

    def read_as_own(self, assembly: Assembly, keyed: bool) -> None:
        """Stands in for the decoder of the model's own cases topic, which needs a network."""
        self.number, self._time = 0, selector(assembly.time, None)
        below = len(self.source.topic.removesuffix("#"))
        if not keyed:
            self._key = selector(assembly.key, None)
        elif self.source.topic.endswith("#"):
            self._key = lambda message, _: message.topic[below:]

    def part(self, message: Arrival, item: Any) -> Part | None:
        """None for a sensor's message that is about something else."""
        source, role = self.source, self._role
        values = self._values(message, item)
        if not values and role == marks.READING:
            return None
        if role == marks.CASE and isinstance(item, dict) and is_open(item.get("_open")):
            role = marks.OPEN
        case_id = read_id(self._id(message, item))
        if not case_id and role in (marks.OPEN, marks.FIRST, marks.LABEL):
            raise InvalidCase(f"the part has no id to join it by, at {source.id or '_id'}")
        time = self._marker.time(self._time(message, item))
        if source.time and time != time:
            raise InvalidCase(f"the message has no time at {source.time}")
        key = read_key(self._key(message, item))
        return Part(role, self.number, time, message.time, values, case_id, key)

    def _values(self, message: Arrival, item: Any) -> Values:
        source = self.source
        if source.availability:
            state = item.get("state") if isinstance(item, dict) else item
            return dict.fromkeys(source.availability if fold(str(state)) in OFFLINE else ())
        if self._as_it_is:
            if not isinstance(item, dict):
                raise InvalidCase(
                    f"{quote(item)} is a bare value; name its variable in the settings of "
                    f'{source.topic}, as in fields = {{ NAME = "$payload" }}'
                )
            return {name: value for name, value in item.items() if not str(name).startswith("_")}
        fields, values = self._fields, {}
        if source.variable and (named := self._variable(message, item)) is not ABSENT:
            fields = fields | {str(named): self._value}
        offline = self._is_sensor and type(item) not in CONTAINERS and fold(str(item)) in OFFLINE
        for name, select in fields.items():
            if (value := select(message, item)) is not ABSENT:
                values[name] = value
            elif offline:
                values[name] = None
        return values | source.set


class Sources:
    def __init__(
        self, sources: Sequence[Source], marker: Marker, keyed: bool, limits: Limits
    ) -> None:
        self.readers = [SourceReader(*pair, marker, keyed) for pair in enumerate(sources, 1)]
        self._limits = limits
        self.of_topic = lru_cache(1 << 16)(self._of_topic)

    def items(self, payload: bytes) -> list[Any]:
        """What a payload holds: most often one object or bare value, but a batch has several."""
        check_size(payload, self._limits.message_bytes, "message_bytes")
        content = _content(payload)
        if isinstance(content, dict) and ("_rows" in content or "_cases" in content):
            cases, _ = unwrap(payload, self._limits.batch_cases)
            if not isinstance(cases, Table):
                return list(content["_cases"])
            if any(type(row) is not list or len(row) != len(cases.columns) for row in cases.rows):
                raise BadMessage("each of _rows is a list with one value for each of _columns")
            return [dict(zip(cases.columns, row, strict=True)) for row in cases.rows]
        if not (isinstance(content, list) and all(isinstance(item, dict) for item in content)):
            return [content]
        if len(content) > self._limits.batch_cases:
            raise TooLarge(f"the batch has more than {self._limits.batch_cases:,} cases; send less")
        return content

    def _of_topic(self, topic: str) -> list[SourceReader]:
        return [reader for reader in self.readers if matches([reader.source.topic], topic)]


def selector(path: str, absent: Any = ABSENT) -> Selector:
    """It gives `absent` where the message has nothing at `path`."""
    if path == "$payload":
        return lambda _, item: item
    if path == "$key":
        return lambda message, _: (message.key or b"").decode(errors="backslashreplace") or absent
    if path == "$topic":
        return lambda message, _: message.topic
    if path.startswith("$topic."):
        return _level(int(path.removeprefix("$topic.")), absent)
    if "." not in path and not path.isdecimal():
        return lambda _, item: item.get(path, absent) if type(item) is dict else absent
    return _nested(path, absent)


def _level(number: int, absent: Any) -> Selector:
    def select(message: Arrival, _: Any) -> Any:
        levels = message.topic.split("/" if "/" in message.topic else ".")
        return levels[number] if -len(levels) <= number < len(levels) else absent

    return select


def _nested(path: str, absent: Any) -> Selector:
    names = path.split(".")

    def select(_: Arrival, item: Any) -> Any:
        if type(item) is dict and path in item:
            return item[path]
        for name in names:
            if type(item) is dict:
                item = item.get(name, absent)
            elif type(item) is list and name.isdecimal() and int(name) < len(item):
                item = item[int(name)]
            else:
                return None if item is None else absent
        return item

    return select


def _content(payload: bytes) -> Any:
    """What is not JSON, and does not set out to be, is bare text."""
    try:
        return decode(payload)
    except BadMessage:
        if payload.lstrip()[:1] in (b"{", b"[") or encoding_of(payload) is MSGPACK:
            raise
        return payload.decode(errors="backslashreplace").strip()
