"""The settings as the assembler uses them. The journal holds these, so a replay needs no file.

With a network, variables and values are numbers. Without one they are names and values as sent.
"""

import calendar
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from ebbnet.errors import EbbnetError, InvalidCase, InvalidSetting
from ebbnet.model.findings import OTHER
from ebbnet.model.vocabulary import Vocabulary
from ebbnetd.assembly.settings import Assembly, Source
from ebbnetd.protocol.limits import Limits
from ebbnetd.store.retention import Retention

QUARTERS = [quarter / 4 for quarter in range(96)]
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Lag(Struct, frozen=True):
    """`states` gives the variable's state for each of `of`'s."""

    variable: Any
    of: Any
    states: list[int] | None


class Dial(Struct, frozen=True):
    """A variable's value for each quarter of an hour in a day, or for each day from Monday."""

    variable: Any
    values: list[Any]


class Rules(Struct, frozen=True):
    """Durations are seconds, and 0 if not set."""

    keyed: bool = False
    most_keys: int = Limits().keys
    most_closed: int = Retention().ids

    expire: float = Assembly().seconds("expire")
    default: dict[Any, Any] = {}
    learn_expired: bool = False
    on_conflict: str = Assembly().on_conflict
    wait: bool = False
    idle: float = Assembly().seconds("idle")
    capacity: int = Assembly().capacity
    joined: dict[int, bool] = {}  # by source, whether it has event times

    every: float = 0.0
    stale: float = Assembly().seconds("stale")
    thin: float = 0.0
    timed_readings: bool = False

    zone: str = "UTC"
    lags: list[Lag] = []
    hour: Dial | None = None
    weekday: Dial | None = None

    @property
    def derives(self) -> bool:
        return bool(self.lags or self.hour or self.weekday)


def rules_of(
    given: Assembly,
    sources: Sequence[Source],
    vocabulary: Vocabulary | None,
    keyed: bool,
    most_keys: int,
    most_closed: int,
) -> Rules:
    joined = {at: bool(source.time) for at, source in enumerate(sources, 1) if source.is_joined}
    words = _Coded(vocabulary) if vocabulary else _AsSent()
    try:
        return Rules(
            keyed,
            most_keys,
            most_closed,
            default=dict(words.finding(*pair) for pair in given.default.items()),
            learn_expired=given.on_expiry == "learn" or bool(given.default),
            on_conflict=given.on_conflict,
            wait=bool(given.default and joined) if given.wait is None else given.wait,
            capacity=given.capacity,
            joined=joined,
            expire=given.seconds("expire"),
            idle=given.seconds("idle"),
            every=given.seconds("every"),
            stale=given.seconds("stale"),
            thin=given.seconds("thin"),
            timed_readings=any(source.is_sensor and source.time for source in sources),
            zone=given.zone,
            lags=[words.lag(*pair) for pair in given.previous.items()],
            hour=words.dial(given.hour, [(h, int(h)) for h in QUARTERS]) if given.hour else None,
            weekday=words.dial(given.weekday, _days()) if given.weekday else None,
        )
    except EbbnetError as error:
        raise InvalidSetting(f"in `assembly`: {error}") from None


def _days() -> list[tuple[Any, ...]]:
    return [
        (day, day[:3], number + 1, "weekend" if number >= calendar.SATURDAY else "weekday")
        for number, day in enumerate(WEEKDAYS)
    ]


class _AsSent:
    def finding(self, name: str, value: object) -> tuple[Any, Any]:
        return name, value

    def lag(self, name: str, of: str) -> Lag:
        return Lag(name, of, None)

    def dial(self, name: str, spellings: Sequence[tuple[Any, ...]]) -> Dial:
        return Dial(name, [first for first, *_ in spellings])


class _Coded:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._nodes = vocabulary, vocabulary.structure.nodes

    def finding(self, name: str, value: object) -> tuple[int, int]:
        variable = self._vocabulary.index(name)
        code = self._vocabulary.code(variable, value, [])
        if code < 0:
            raise InvalidSetting(f"{value!r} means that {name} is missing; give one of its states")
        return variable, code

    def lag(self, name: str, of: str) -> Lag:
        variable, source = self._vocabulary.index(name), self._vocabulary.index(of)
        if variable == source:
            raise InvalidSetting(f"the previous value of {of} needs a variable of its own")
        states = [self.finding(name, state)[1] for state in self._nodes[source].states]
        return Lag(variable, source, states)

    def dial(self, name: str, spellings: Sequence[tuple[Any, ...]]) -> Dial:
        variable = self._vocabulary.index(name)
        return Dial(variable, [self._first_known(name, variable, some) for some in spellings])

    def _first_known(self, name: str, variable: int, spellings: tuple[Any, ...]) -> int:
        for spelling in spellings:
            with suppress(InvalidCase):
                code = self.finding(name, spelling)[1]
                if self._nodes[variable].states[code] != OTHER:
                    return code
        return self.finding(name, spellings[0])[1]
