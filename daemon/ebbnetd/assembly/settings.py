"""A model's `sources`, `assembly` and `predictions` tables."""

import re
from datetime import UTC, tzinfo
from typing import Annotated, Literal, TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Meta, Struct

from ebbnet.errors import InvalidSetting
from ebbnet.model.names import quote
from ebbnetd.protocol.limits import MAX_TOPIC_LENGTH, Count
from ebbnetd.protocol.marks import Marker

Topic = Annotated[str, Meta(min_length=1, max_length=MAX_TOPIC_LENGTH)]
Duration: TypeAlias = float | str

UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
LONGEST_SECONDS = 1e10
# A reading makes a case at each beat until it is stale, and a silence makes them all at once.
MOST_BEATS = 10_000
_SELECTOR = re.compile(r"\$payload|\$key|\$topic(\.-?\d+)?|[^$].*")


class Source(Struct, frozen=True, forbid_unknown_fields=True):
    """A topic that exists already, and where its messages keep what the model needs."""

    topic: Topic
    role: Literal["case", "first", "label", "reading", "trigger"] = "case"
    fields: dict[str, str] | None = None
    set: dict[str, str | int | float | bool] = {}
    variable: str | None = None
    value: str = "$payload"
    availability: tuple[str, ...] = ()
    id: str | None = None
    key: str | None = None
    time: str | None = None

    def __post_init__(self) -> None:
        named = (self.variable, self.value, self.id, self.key, self.time)
        for selector in (*named, *(self.fields or {}).values()):
            if selector is not None and not _SELECTOR.fullmatch(selector):
                raise InvalidSetting(
                    f"{quote(selector)} selects nothing; give a path such as sensor.value, "
                    "or $payload, $key or $topic.N"
                )
        if self.is_joined and not self.id:
            raise InvalidSetting(f"{self.topic} is joined by id; say where that is, with `id`")
        if self.availability and not self.is_sensor:
            raise InvalidSetting(f'the `availability` of {self.topic} needs role = "reading"')
        if re.search(r"[^/][+#]|\+[^/]|#.", self.topic):
            raise InvalidSetting(f"in {self.topic}, + must fill a level, and # the last level")

    @property
    def is_joined(self) -> bool:
        return self.role in ("first", "label")

    @property
    def is_sensor(self) -> bool:
        return self.role in ("reading", "trigger")


class Assembly(Struct, frozen=True, forbid_unknown_fields=True):
    time: str = "_time"
    key: str = "_key"
    zone: str = "UTC"
    ahead: Duration = "1d"

    expire: Duration = "7d"
    default: dict[str, str | int | float | bool] = {}
    on_expiry: Literal["reject", "learn"] = "reject"
    on_conflict: Literal["latest", "first", "reject"] = "latest"
    wait: bool | None = None
    idle: Duration = "1m"
    capacity: Count = 1_000_000

    every: Duration | None = None
    stale: Duration = "1h"
    thin: Duration | None = None

    previous: dict[str, str] = {}
    hour: str | None = None
    weekday: str | None = None

    def __post_init__(self) -> None:
        for name in ("ahead", "expire", "idle", "every", "stale", "thin"):
            self.seconds(name)
        if self.every and self.seconds("stale") > MOST_BEATS * self.seconds("every"):
            raise InvalidSetting(
                f"one reading would make more than {MOST_BEATS:,} cases; lower `stale`"
            )
        try:
            zone_named(self.zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InvalidSetting(
                f"{quote(self.zone)} is not a time zone known here; name one like Europe/Berlin"
            ) from None

    def seconds(self, name: str) -> float:
        """A duration, or 0 if it is not set."""
        given = getattr(self, name)
        if given is None:
            return 0.0
        parts = re.fullmatch(r"(\d+\.?\d*) ?(ms|[smhdw])", str(given))
        seconds = float(parts[1]) * UNITS[parts[2]] if parts else given
        if isinstance(seconds, str) or not 0 < seconds < LONGEST_SECONDS:
            raise InvalidSetting(
                f'`{name}` is a number of seconds, or a length such as "90s", "15m", "12h" or '
                f'"30d", unlike {quote(given)}'
            )
        return float(seconds)

    def marker(self) -> Marker:
        """For the model's own cases topic, where only lagged variables have a use for a key."""
        key = self.key if self.previous else None
        return Marker(self.time, key, zone_named(self.zone))


class Predictions(Struct, frozen=True, forbid_unknown_fields=True):
    """With no threshold every case is published; with some, a case that passes any."""

    topic: Topic | None = None
    surprise: Annotated[float, Meta(ge=0)] | None = None
    probability: dict[str, dict[str, Annotated[float, Meta(ge=0, le=1)]]] = {}


def zone_named(name: str) -> tzinfo:
    return UTC if name == "UTC" else ZoneInfo(name)  # UTC needs no database of zones


def check_sources(sources: tuple[Source, ...], assembly: Assembly) -> None:
    """Refuses sources that could never make a case."""
    roles = {source.role for source in sources}
    if len(roles & {"first", "label"}) == 1:
        raise InvalidSetting('a join needs one source with role = "first" and one with "label"')
    if "reading" in roles and "trigger" not in roles and not assembly.every:
        raise InvalidSetting(
            'say when readings make a case: with assembly.every, or a source with role = "trigger"'
        )
    if assembly.every and not roles & {"reading", "trigger"}:
        raise InvalidSetting('assembly.every needs a source with role = "reading"')
    sensors = [source for source in sources if source.is_sensor and not source.availability]
    if len({source.time is None for source in sensors}) > 1:
        raise InvalidSetting("readings share one clock; give `time` to all of them or to none")
