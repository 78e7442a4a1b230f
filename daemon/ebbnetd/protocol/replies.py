"""What a model sends: on `replies`, `events` and `rejects`.

A query's reply adds a few fields to those of the engine's answer; a control reply is `id`, `op`,
`model` and the operation's result. Both are plain objects, so that fields can be added.
"""

from typing import Any, TypeAlias

from msgspec import Struct

from ebbnet.errors import EbbnetError
from ebbnetd.protocol.requests import Id


class Overloaded(EbbnetError):
    """The answer could not have come by its deadline."""

    code = "overloaded"


class UnknownVersion(EbbnetError):
    code = "unknown_version"


class Problem(Struct):
    code: str
    message: str

    @classmethod
    def of(cls, error: EbbnetError) -> "Problem":
        return cls(error.code, str(error))


class Failure(Struct):
    """The reply to a request that cannot be met."""

    id: Id | None
    error: Problem


class Receipt(Struct):
    """What became of a message that carried `_receipt`. The four counts sum to its cases.

    `held` cases are stored, and wait for a later part or a paused model. A message that is refused
    whole gets a `Failure` instead. `reasons` has the first few of the rejects.
    """

    id: Id | None
    model: str
    version: int
    learned: int = 0
    duplicate: int = 0
    rejected: int = 0
    held: int = 0
    reasons: list[str] = []


class Reject(Struct, omit_defaults=True):
    """A case that was not learned, and why.

    `message` is the case, or the start of the payload as text if that could not be read.
    """

    model: str
    error: Problem
    message: Any
    id: str | None = None
    key: str | None = None


class Prediction(Struct, omit_defaults=True):
    """What the model made of a case before it was learned, or when it opened.

    `surprise` is minus the case's log probability. `worst` is its least likely observation.
    """

    model: str
    version: int
    outcome: str
    targets: dict[str, dict[str, float]]
    surprise: float | None
    worst: dict[str, Any] | None
    id: str | None = None
    key: str | None = None
    time: float | None = None


class Event(Struct, tag_field="event", omit_defaults=True):
    model: str
    version: int
    cases: int
    time: float


class VersionEvent(Event, tag="version"):
    """A version has been stored."""

    reason: str


class AlarmEvent(Event, tag="alarm"):
    """A table no longer fits the cases. `case` and `since` count its key's learned cases.

    A crash can repeat an event; `number` tells one alarm from another.
    """

    number: int
    variable: str
    case: int
    since: int
    key: str | None = None


class ControlEvent(Event, tag="control"):
    """An operation has changed the model."""

    request: dict[str, Any]


class IncidentEvent(Event, tag="incident"):
    """Something went wrong that an operator should look at."""

    kind: str
    message: str


class WarningEvent(Event, tag="warning"):
    """The model goes on learning, but may need a change."""

    kind: str
    message: str


Notice: TypeAlias = Reject | Event | Prediction
