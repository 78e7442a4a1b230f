"""What goes into the assembler, and what comes out."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from msgspec import Struct

from ebbnet.errors import InvalidCase
from ebbnetd.protocol.marks import NO_TIME

# By variable. The assembler only compares and moves values, so they may be coded or as sent.
# None is for readings alone, and withdraws a value.
Values: TypeAlias = dict[Any, Any]


class Late(InvalidCase):
    code = "late"


class Expired(InvalidCase):
    code = "expired"


class Conflict(InvalidCase):
    code = "conflict"


class Part(Struct, gc=False):
    """`time` is the event's, and `arrival` the reader's; either may be NaN."""

    role: int
    source: int
    time: float
    arrival: float
    values: Values
    id: str = ""
    key: str = ""

    @property
    def moment(self) -> float:
        return self.time if self.time == self.time else self.arrival


class Step(Struct, gc=False):
    """A case to learn, or one that has just opened and is only to be predicted.

    `at` numbers the part that brought this about, and `own` says that it is that part's case.
    """

    at: int
    own: bool
    values: Values
    id: str
    key: str
    time: float = NO_TIME
    digest: int = 0
    opens: bool = False
    forecast: bytes = b""


@dataclass
class Output:
    """What came of some parts. `at` is the one in hand."""

    counts: Counter[str]
    at: int = 0
    steps: list[Step] = field(default_factory=list)
    refusals: list[tuple[Step, InvalidCase]] = field(default_factory=list)
    repeats: list[int] = field(default_factory=list)

    def refuse(self, part: Part, error: InvalidCase) -> None:
        self.refusals.append((Step(self.at, True, part.values, part.id, part.key), error))

    def repeat(self) -> None:
        self.counts["repeated"] += 1
        self.repeats.append(self.at)
