"""How far time has got for open cases.

Each source has a lane of event times. Event time is that of the source which is furthest behind, so
reading one topic ahead of another expires nothing whose label is still unread. Parts without an
event time share one more lane, whose clock only ticks move.
"""

import math
from typing import Any

from ebbnetd.assembly.parts import Part
from ebbnetd.assembly.rules import Rules

ARRIVALS = -1


class Clocks:
    def __init__(self, rules: Rules, state: dict[str, Any] | None = None) -> None:
        self._rules, state = rules, state or {}
        self._arrived: float = state.get("arrived", 0.0)
        self._ticked: float = state.get("ticked", 0.0)
        # By source: its latest event time, and when it last sent anything.
        self._latest: dict[int, float] = state.get("latest", {})
        self._heard: dict[int, float] = state.get("heard", {})
        self._unmet = list(rules.joined)  # their silence counts from the first part of any

    def state(self) -> dict[str, Any]:
        by_source = {"latest": self._latest.copy(), "heard": self._heard.copy()}
        return {"arrived": self._arrived, "ticked": self._ticked, **by_source}

    def note(self, part: Part) -> tuple[int, float]:
        """The lane and the time at which this part would open a case."""
        self._arrived = max(self._arrived, part.arrival)
        while self._unmet:
            self._latest.setdefault(source := self._unmet.pop(0), -math.inf)
            self._heard.setdefault(source, self._arrived)
        if part.time != part.time:
            return ARRIVALS, self._arrived
        self._heard[part.source] = self._arrived
        self._latest[part.source] = max(self._latest.get(part.source, -math.inf), part.time)
        return part.source, self._latest[part.source]

    def follows(self, source: int) -> bool:
        return source in self._latest

    def tick(self, arrival: float, ended: bool) -> None:
        """Nothing is unread, so a source that has long been silent holds back time no more."""
        self._ticked = self._arrived = max(self._arrived, arrival)
        furthest = max(self._latest.values(), default=0.0)
        for source in self._latest:
            if ended or self._idle_from(source) <= self._ticked:
                self._latest[source] = furthest

    def now(self, lane: int) -> float:
        return self._ticked if lane == ARRIVALS else min(self._latest.values())

    def tick_for(self, lane: int, deadline: float) -> float:
        """When a tick would bring a lane's clock to `deadline`."""
        if lane == ARRIVALS:
            return deadline
        if deadline > max(self._latest.values()):
            return math.inf
        behind = (source for source, time in self._latest.items() if time < deadline)
        return max(map(self._idle_from, behind), default=0.0)

    def _idle_from(self, source: int) -> float:
        timed = self._rules.joined.get(source, True)
        return self._heard[source] + self._rules.idle if timed else 0.0
