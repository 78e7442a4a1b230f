"""Cases from the latest value of each sensor, on a clock or a trigger."""

import math
from collections import OrderedDict
from typing import Any

import msgspec
from msgspec import Struct

from ebbnetd.assembly.derived import Deriver
from ebbnetd.assembly.parts import Output, Part, Step, Values
from ebbnetd.assembly.rules import Rules
from ebbnetd.protocol.marks import TRIGGER


class Panel(Struct, array_like=True):
    """One key's sensors."""

    readings: dict[Any, tuple[Any, float]] = {}  # value and time
    now: float = -math.inf
    beat: float = math.inf  # when the clock next makes a case
    last: Values = {}
    last_time: float = -math.inf


class Sensors:
    def __init__(self, rules: Rules, deriver: Deriver, state: bytes | None = None) -> None:
        self._rules, self._deriver = rules, deriver
        stored = msgspec.msgpack.decode(state, type=dict[str, Panel]) if state else {}
        self._panels = OrderedDict(stored)
        self._next_beat = min((panel.beat for panel in stored.values()), default=math.inf)

    def state(self) -> bytes:
        return msgspec.msgpack.encode(dict(self._panels.items()))

    def take(self, part: Part, out: Output) -> None:
        panel = self._panel(part.key)
        time = part.time if self._rules.timed_readings else part.arrival
        panel.now = max(panel.now, time)
        time = time if time == time else panel.now
        self._beat(part.key, panel, out)
        for variable, value in part.values.items():
            if variable not in panel.readings or time >= panel.readings[variable][1]:
                panel.readings[variable] = value, time
        out.counts["readings"] += 1
        if self._rules.every and panel.beat == math.inf and math.isfinite(panel.now):
            panel.beat = (panel.now // self._rules.every + 1) * self._rules.every
            self._next_beat = min(self._next_beat, panel.beat)
        withdraws_only = part.values and all(value is None for value in part.values.values())
        if part.role == TRIGGER and not withdraws_only:
            self._sample(part.key, panel, panel.now, part.id, out)

    def tick(self, arrival: float, out: Output) -> None:
        if arrival >= self.next_tick():
            for key, panel in self._panels.items():
                if panel.beat <= arrival:
                    panel.now = max(panel.now, arrival)
                    self._beat(key, panel, out)
            self._next_beat = min(panel.beat for panel in self._panels.values())

    def next_tick(self) -> float:
        return math.inf if self._rules.timed_readings else self._next_beat

    def _panel(self, key: str) -> Panel:
        self._panels[key] = panel = self._panels.pop(key, None) or Panel()
        if len(self._panels) > self._rules.most_keys:
            self._panels.popitem(last=False)
        return panel

    def _beat(self, key: str, panel: Panel, out: Output) -> None:
        """The clock stops when no value is fresh, until the next reading."""
        every = self._rules.every
        while panel.beat <= panel.now:
            fresh = every and self._sample(key, panel, panel.beat, "", out)
            panel.beat = (round(panel.beat / every) + 1) * every if fresh else math.inf

    def _sample(self, key: str, panel: Panel, time: float, case_id: str, out: Output) -> bool:
        """Returns whether any value was fresh."""
        for variable, (value, since) in list(panel.readings.items()):
            if time - since > self._rules.stale:
                out.counts["stale"] += value is not None
                del panel.readings[variable]
        values = {name: value for name, (value, _) in panel.readings.items() if value is not None}
        if not values:
            return False
        if values == panel.last and time - panel.last_time < self._rules.thin:
            out.counts["thinned"] += 1
            return True
        out.counts["sampled"] += 1
        panel.last, panel.last_time = values.copy(), time
        time = time if math.isfinite(time) else math.nan
        self._deriver.begin(values, key, time)
        out.steps.append(Step(out.at, False, values, case_id, key, time))
        return True
