"""What a message says of a case besides its values: its part in a whole, its time and its key."""

import math
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from ebbnet.errors import InvalidCase
from ebbnet.model.findings import as_number
from ebbnet.model.names import quote
from ebbnetd.protocol.limits import MAX_KEY_LENGTH

# Roles. The journal stores these numbers.
CASE = 0  # a whole case, or the last part of one that is open
OPEN = 1  # a part with `_open`
CLOSE = 2  # an id with no values, which can only close a case
FIRST = 3  # a join's part that starts the case
LABEL = 4  # a join's other part
READING = 5
TRIGGER = 6  # a reading that also makes a case
TICK = 7  # the time, when every message sent before it had been read

NO_TIME = math.nan
# As seconds this is the year 5138, and as milliseconds 1973.
FINER_UNITS = 1e11


class Mark(NamedTuple):
    """`source` is 0 for the model's own cases topic; the settings' sources count from 1."""

    role: int = CASE
    source: int = 0
    time: float = NO_TIME
    key: str = ""


UNMARKED = Mark()


class Marker:
    """Reads event times and keys. Its owner keeps `latest`, the last time to believe, current."""

    def __init__(
        self, time_field: str = "_time", key_field: str | None = None, zone: tzinfo = UTC
    ) -> None:
        self.time_field, self.key_field, self._zone = time_field, key_field, zone
        self.latest = math.inf

    def time(self, value: object) -> float:
        """Seconds since 1970, from ISO 8601, or from a count of seconds or of a finer unit."""
        if value is None or value == "":
            return NO_TIME
        seconds = self._seconds(value)
        if not abs(seconds) < FINER_UNITS / 2:
            raise InvalidCase(
                f"{quote(value)} is not a time; give ISO 8601, such as 2026-05-01T12:00:00Z, "
                "or seconds or milliseconds since 1970"
            )
        if seconds > self.latest:
            raise InvalidCase(
                f"the time {quote(value)} is in the future, and would expire open cases early; "
                "check the sender's clock, or raise assembly.ahead"
            )
        return seconds

    def _seconds(self, value: object) -> float:
        number = as_number(value) if type(value) in (str, int, float) else math.nan
        if math.isfinite(number):
            while abs(number) >= FINER_UNITS:
                number /= 1000
            return number
        try:
            moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
            return moment.replace(tzinfo=moment.tzinfo or self._zone).timestamp()
        except (ValueError, OverflowError):
            return math.nan


def read_key(value: object) -> str:
    text = "" if value is None else str(value)
    if isinstance(value, dict | list) or len(text) > MAX_KEY_LENGTH:
        raise InvalidCase(
            f"a key is a number, or text of up to {MAX_KEY_LENGTH} characters, "
            f"unlike {quote(value)}"
        )
    return text


def is_open(value: object) -> bool:
    return bool(value) and str(value).strip().lower() not in ("false", "0")
