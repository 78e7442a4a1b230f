"""Parts in, cases out."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import msgspec

from ebbnetd.assembly.derived import Deriver
from ebbnetd.assembly.joining import EXPIRIES_A_TICK, Joiner
from ebbnetd.assembly.parts import Output, Part, Values
from ebbnetd.assembly.rules import Rules
from ebbnetd.assembly.sensors import Sensors
from ebbnetd.learning.recent_ids import digests_of
from ebbnetd.protocol.marks import FIRST, LABEL, READING, TICK, TRIGGER

MOST_TICKS = 128
EVENTS = (
    *("opened", "joined", "repeated", "conflicting", "late", "expired", "evicted", "defaulted"),
    *("unmatched", "readings", "sampled", "thinned", "stale"),
)


class Assembler:
    """`counts` tells how often each thing has happened."""

    def __init__(self, rules: Rules, state: dict[str, Any] | None = None) -> None:
        self.rules, state = rules, state or {}
        self.counts = Counter[str](state.get("counts", {}))
        self._deriver = Deriver(rules, state.get("previous"))
        self._sensors = Sensors(rules, self._deriver, state.get("sensors"))
        self.joiner = Joiner(rules, self._deriver, state.get("joining"))

    def state(self) -> dict[str, Any]:
        """Going on changes none of it."""
        return {
            "rules": msgspec.to_builtins(self.rules),
            "counts": dict(self.counts),
            "previous": self._deriver.state(),
            "sensors": self._sensors.state(),
            "joining": self.joiner.state(),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(msgspec.convert(state["rules"], Rules), state)

    def carried_over(self, rules: Rules, recoded: Callable[[Values], Values]) -> "Assembler":
        """For another network. Open cases go along; readings and previous values start afresh."""
        self.joiner.recode(recoded)
        return Assembler(rules, {"counts": self.counts, "joining": self.joiner.state()})

    def take(self, parts: Sequence[Part], ticking: bool = False) -> Output:
        """With `ticking`, as from a file, nothing is ever unread, and arrivals stand for ticks."""
        out = Output(self.counts)
        self.joiner.pack()  # not sooner, since new records soon get their forecasts
        for out.at, (part, digest) in enumerate(zip(parts, self._digests(parts), strict=True)):
            while ticking and self.next_tick() <= part.arrival:
                self._tick(part.arrival, out)
            if part.role == TICK:
                self._tick(part.arrival, out)
            elif part.role in (READING, TRIGGER):
                self._sensors.take(part, out)
            else:
                self.joiner.take(part, digest, out)
        return out

    def ending(self) -> Iterator[Output]:
        """At the end of a file, expires the cases that waited for a source to speak."""
        while self.joiner.open:
            out = Output(self.counts)
            for _ in range(MOST_TICKS):
                self.joiner.tick(0.0, out, ended=True)
            if not (out.steps or out.refusals):
                return
            yield out

    def next_tick(self) -> float:
        """The arrival time from which a tick would do something."""
        return min(self._sensors.next_tick(), self.joiner.next_tick())

    def ticks_wanted(self) -> int:
        return min(1 + self.joiner.overdue() // EXPIRIES_A_TICK, MOST_TICKS)

    def _tick(self, arrival: float, out: Output) -> None:
        self._sensors.tick(arrival, out)
        self.joiner.tick(arrival, out)

    def _digests(self, parts: Sequence[Part]) -> list[int]:
        """A join goes by id alone, since a label seldom has its case's key."""
        ids = [part.id for part in parts]
        alone: list[int] = digests_of(ids).tolist()
        if not self.rules.keyed:
            return alone
        keyed = digests_of(ids, [part.key for part in parts]).tolist()
        return [
            one if part.role in (FIRST, LABEL) else other
            for part, one, other in zip(parts, alone, keyed, strict=True)
        ]
