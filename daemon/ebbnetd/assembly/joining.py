"""Cases that come in parts: holding them open, merging, and what happens when time runs out."""

import math
from bisect import bisect_right
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from ebbnetd.assembly.clocks import Clocks
from ebbnetd.assembly.derived import Deriver
from ebbnetd.assembly.parts import Conflict, Expired, Late, Output, Part, Step, Values
from ebbnetd.assembly.rolls import ABSENT, Lane, Roll
from ebbnetd.assembly.rules import Rules
from ebbnetd.learning.recent_ids import Digests
from ebbnetd.protocol.cases import EmptyCase
from ebbnetd.protocol.marks import CASE, CLOSE, FIRST, LABEL, NO_TIME, OPEN

# No one record may hold up the writer, so a wave of expiries is spread over many.
EXPIRIES_A_PART, EXPIRIES_A_TICK = 8, 64
COMPLETED, LAPSED = 0, 1


class Held(Struct, array_like=True, gc=False):
    """An open case. It has not `begun` while only its label has come."""

    id: str
    key: str
    values: Values
    begun: bool = False
    labelled: bool = False
    time: float | None = None  # of the event that began it
    forecast: bytes = b""


_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Held).decode


class Joiner:
    def __init__(self, rules: Rules, deriver: Deriver, state: dict[str, Any] | None = None) -> None:
        self._rules, self._deriver, state = rules, deriver, state or {}
        self._clocks = Clocks(rules, state.get("clocks"))
        self._lanes = {number: Lane(lane) for number, lane in state.get("lanes", {}).items()}
        self._closed = Roll("b", state.get("closed"))

    def state(self) -> dict[str, Any]:
        lanes = {number: lane.state() for number, lane in self._lanes.items()}
        return {"clocks": self._clocks.state(), "lanes": lanes, "closed": self._closed.state()}

    @property
    def used(self) -> bool:
        return bool(self._lanes)

    @property
    def open(self) -> int:
        return sum(lane.count for lane in self._lanes.values())

    def take(self, part: Part, digest: int, out: Output) -> None:
        whole = part.role in (CASE, CLOSE)
        # Whole cases move the clock only of a source that has had others.
        moves = not whole or self._clocks.follows(part.source)
        number, time = self._clocks.note(part) if moves else (0, 0.0)
        lane, place = self._find(digest)
        if lane:
            self._merge(part, digest, lane, place, number, time, out)
        elif digest and (place := self._closed.find(digest)) != ABSENT:
            self._after_closing(part, self._closed.marks[place], out)
        elif whole:
            self._pass(part, digest, out)
        else:
            out.counts["opened"] += 1
            held = Held(part.id, part.key, part.values, labelled=part.role == LABEL)
            self._hold(held, part, digest, number, time, out)
        if self._lanes and (digest or part.moment == part.moment):  # others may bypass us
            self._expire(EXPIRIES_A_PART, out)

    def pack(self) -> None:
        for lane in self._lanes.values():
            lane.pack()

    def tick(self, arrival: float, out: Output, ended: bool = False) -> None:
        self._clocks.tick(arrival, ended)
        self._expire(EXPIRIES_A_TICK, out)

    def next_tick(self) -> float:
        """The earliest arrival time at which a tick would expire a case."""
        due = (
            self._clocks.tick_for(number, lane.marks[lane.oldest()] + self._rules.expire)
            for number, lane in self._lanes.items()
            if lane.count
        )
        return min(due, default=math.inf)

    def overdue(self) -> int:
        """About how many cases are past their time."""
        count = 0
        for number, lane in self._lanes.items():
            if lane.count:
                first, until = lane.oldest(), self._clocks.now(number) - self._rules.expire
                count += min(bisect_right(lane.marks, until, first) - first, lane.count)
        return count

    def remember(self, digest: int, forecast: bytes) -> None:
        lane, place = self._find(digest)
        if lane:
            held = _unpack(lane.read(place))
            held.forecast = forecast
            lane.write(place, _pack(held))

    def forget(self, digests: Digests) -> None:
        """Lets cases that were taken back be sent again."""
        for place in np.flatnonzero(np.isin(np.asarray(self._closed.digests), digests)).tolist():
            self._closed.remove(place)

    def recode(self, recoded: Callable[[Values], Values]) -> None:
        for lane in self._lanes.values():
            for place, digest in enumerate(lane.digests):
                if digest:
                    lane.pack()
                    held = _unpack(lane.read(place))
                    held.values, held.forecast = recoded(held.values), b""
                    lane.write(place, _pack(held))

    def _find(self, digest: int) -> tuple[Lane | None, int]:
        for lane in self._lanes.values() if digest else ():
            if (place := lane.find(digest)) != ABSENT:
                return lane, place
        return None, ABSENT

    def _pass(self, part: Part, digest: int, out: Output) -> None:
        if not part.values:
            return out.refuse(part, EmptyCase())
        self._deriver.begin(part.values, part.key, part.moment, digest)
        if digest and self._rules.lags:  # or a repeat would count as the next case's previous one
            self._close(digest, COMPLETED)
        out.steps.append(Step(out.at, True, part.values, part.id, part.key, part.time))

    def _after_closing(self, part: Part, how: int, out: Output) -> None:
        if how == COMPLETED:
            return out.repeat()
        out.counts["late"] += 1
        error = Late(
            "its case had already expired, or been pushed out; "
            "raise assembly.expire or assembly.capacity"
        )
        out.refuse(part, error)

    def _hold(
        self, held: Held, part: Part, digest: int, number: int, time: float, out: Output
    ) -> None:
        if part.role != LABEL:
            self._begin(held, part, digest)
            values = held.values.copy()
            out.steps.append(
                Step(out.at, False, values, held.id, held.key, part.time, digest, True)
            )
        if number not in self._lanes:
            self._lanes[number] = Lane()
        self._lanes[number].put(digest, time, _pack(held))

    def _begin(self, held: Held, part: Part, digest: int) -> None:
        held.begun, held.key = True, part.key
        held.time = part.time if part.time == part.time else None
        self._deriver.begin(held.values, held.key, part.moment, digest)

    def _merge(
        self, part: Part, digest: int, lane: Lane, place: int, number: int, time: float, out: Output
    ) -> None:
        held = _unpack(lane.read(place))
        values = self._merged(held.values, part, out)
        if values is None:
            return
        labelled = held.labelled or part.role not in (OPEN, FIRST)
        begins = not held.begun and part.role != LABEL
        if values == held.values and labelled == held.labelled and not begins:
            return out.repeat()
        held.values, held.labelled = values, labelled
        self._deriver.amend(values, held.key, digest)
        if labelled and (held.begun or begins) and not self._rules.wait:
            if begins:
                self._begin(held, part, digest)
            lane.remove(place)
            self._complete(held, digest, True, out)
        elif begins and part.role in (OPEN, FIRST):  # its time runs from this part
            lane.remove(place)
            self._hold(held, part, digest, number, time, out)
        else:
            if begins:
                self._begin(held, part, digest)
            lane.write(place, _pack(held))

    def _merged(self, values: Values, part: Part, out: Output) -> Values | None:
        if all(values.get(name, value) == value for name, value in part.values.items()):
            return values | part.values
        out.counts["conflicting"] += 1
        if self._rules.on_conflict == "reject":
            error = Conflict("an earlier part gave another value; see assembly.on_conflict")
            out.refuse(part, error)
            return None
        return part.values | values if self._rules.on_conflict == "first" else values | part.values

    def _complete(self, held: Held, digest: int, own: bool, out: Output) -> None:
        out.counts["joined"] += 1
        self._close(digest, COMPLETED)
        self._release(held, digest, own, out)

    def _release(self, held: Held, digest: int, own: bool, out: Output) -> None:
        time = NO_TIME if held.time is None else held.time
        step = Step(out.at, own, held.values, held.id, held.key, time, digest, False, held.forecast)
        if held.values:
            out.steps.append(step)
        else:
            out.refusals.append((step, EmptyCase()))

    def _close(self, digest: int, how: int) -> None:
        self._closed.add(digest, how)
        while self._closed.count > self._rules.most_closed:
            self._closed.remove(self._closed.oldest())

    def _expire(self, most: int, out: Output) -> None:
        expire, now = self._rules.expire, self._clocks.now
        for _ in range(most):
            lateness, latest, count = -math.inf, None, 0
            for number, lane in self._lanes.items():
                if lane.count:
                    count += lane.count
                    late = now(number) - (lane.marks[lane.oldest()] + expire)
                    if late > lateness:
                        lateness, latest = late, lane
            if latest and lateness >= 0:
                self._lapse(latest, "expired", out)
            elif count > self._rules.capacity:
                self._lapse(max(self._lanes.values(), key=lambda lane: lane.count), "evicted", out)
            else:
                return

    def _lapse(self, lane: Lane, why: str, out: Output) -> None:
        place, rules = lane.oldest(), self._rules
        digest, held = lane.digests[place], _unpack(lane.read(place))
        lane.remove(place)
        if held.begun and held.labelled:
            return self._complete(held, digest, False, out)
        self._close(digest, LAPSED)
        out.counts[why if held.begun else "unmatched"] += 1
        if held.begun and rules.learn_expired:
            out.counts["defaulted"] += not rules.default.keys() <= held.values.keys()
            held.values = rules.default | held.values
            self._deriver.amend(held.values, held.key, digest)
            return self._release(held, digest, False, out)
        step = Step(out.at, False, held.values, held.id, held.key, digest=digest)
        out.refusals.append((step, _unfinished(held.begun, why)))


def _unfinished(begun: bool, why: str) -> Expired:
    when, setting = (
        ("in time", "expire") if why == "expired" else ("while there was room", "capacity")
    )
    if not begun:
        return Expired(f"no case came for this label {when}; raise assembly.{setting}")
    return Expired(
        f"the case was not closed {when}; raise assembly.{setting}, or give assembly.default a "
        "label for such cases"
    )
