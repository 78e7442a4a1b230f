"""Cases in parts, on the assembler alone."""

import math
import random

import pytest

from ebbnetd.assembly.assembler import Assembler
from ebbnetd.assembly.parts import Part
from ebbnetd.assembly.rolls import ABSENT, Lane
from ebbnetd.assembly.rules import Lag, Rules
from ebbnetd.protocol.marks import CASE, CLOSE, FIRST, LABEL, OPEN, TICK
from ebbnetd.store.packing import pack, unpack

JOINED = {1: True, 2: True}
GENUINE = {"default": {"y": "no"}, "learn_expired": True}


def part(role, case_id="", time=math.nan, arrival=0.0, key="", **values):
    source = {FIRST: 1, LABEL: 2}.get(role, 0)
    return Part(role, source, time, arrival, values, case_id, key)


def tick(arrival):
    return part(TICK, arrival=arrival)


def outcome(assembler, *parts):
    """The cases to learn by id, and the code of each refusal."""
    out = assembler.take(parts)
    cases = {step.id: step.values for step in out.steps if not step.opens}
    return cases, [(step.id, error.code) for step, error in out.refusals]


def test_an_open_case_is_learned_once_with_all_its_parts():
    assembler = Assembler(Rules())
    assert outcome(assembler, part(OPEN, "a", x=1), part(OPEN, "a", z=2)) == ({}, [])
    assert outcome(assembler, part(CASE, "a", y=3)) == ({"a": {"x": 1, "z": 2, "y": 3}}, [])
    assert outcome(assembler, part(OPEN, "a", x=1), part(CASE, "a", y=3)) == ({}, [])
    assert (assembler.counts["repeated"], assembler.joiner.open) == (2, 0)


def test_a_bare_id_closes_an_open_case_and_is_otherwise_empty():
    parts = part(OPEN, "a", x=1), part(CLOSE, "a"), part(CLOSE, "b")
    assert outcome(Assembler(Rules()), *parts) == ({"a": {"x": 1}}, [("b", "empty_case")])


@pytest.mark.parametrize(
    ("policy", "cases", "refusals"),
    [
        ("latest", {"a": {"x": 2, "y": 3}}, []),
        ("first", {"a": {"x": 1, "y": 3}}, []),
        ("reject", {}, [("a", "conflict")]),
    ],
)
def test_a_conflict_is_counted_and_settled_as_the_settings_say(policy, cases, refusals):
    assembler = Assembler(Rules(on_conflict=policy))
    assert outcome(assembler, part(OPEN, "a", x=1), part(CASE, "a", x=2, y=3)) == (cases, refusals)
    assert assembler.counts["conflicting"] == 1


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, ({}, [("a", "expired")])),
        ({"learn_expired": True}, ({"a": {"x": 1}}, [])),
        (GENUINE, ({"a": {"x": 1, "y": "no"}}, [])),
    ],
)
def test_after_seven_days_a_case_lapses_and_its_label_is_late(rules, expected):
    assembler, week = Assembler(Rules(**rules)), 7 * 86_400
    assert outcome(assembler, part(OPEN, "a", arrival=50, x=1), tick(week + 49)) == ({}, [])
    assert assembler.next_tick() == week + 50
    assert outcome(assembler, tick(week + 50)) == expected
    assert outcome(assembler, part(CASE, "a", y="yes")) == ({}, [("a", "late")])


def test_a_label_that_waited_at_the_broker_beats_the_clock():
    parts = part(OPEN, "a", x=1), part(OPEN, "b", arrival=1e9, x=1), part(CASE, "a", y=2)
    assert outcome(Assembler(Rules()), *parts) == ({"a": {"x": 1, "y": 2}}, [])


def test_at_capacity_the_oldest_is_pushed_out():
    assembler = Assembler(Rules(capacity=2))
    parts = [part(OPEN, name, x=1) for name in "abc"]
    assert outcome(assembler, *parts) == ({}, [("a", "expired")])
    assert (assembler.counts["evicted"], assembler.joiner.open) == (1, 2)


@pytest.mark.parametrize("order", ["in time", "labels first", "labels last"])
def test_reading_one_topic_ahead_of_the_other_changes_nothing(order):
    firsts = [part(FIRST, str(day), time=day, x=day) for day in range(200)]
    labels = [part(LABEL, str(day), time=day + 20, y="yes") for day in range(0, 180, 7)]
    parts = {
        "in time": sorted(firsts + labels, key=lambda one: one.time),
        "labels first": labels + firsts,
        "labels last": firsts + labels,
    }[order]
    assembler = Assembler(Rules(expire=30, joined=JOINED, wait=True, **GENUINE))
    cases, refusals = outcome(assembler, *parts, tick(60), tick(60), tick(60))
    expected = [(str(day), {"x": day, "y": "no" if day % 7 else "yes"}) for day in range(170)]
    assert (list(cases.items()), refusals) == (expected, [])


def test_a_silent_source_holds_back_time_only_until_it_is_idle():
    assembler = Assembler(Rules(expire=30, idle=60, joined=JOINED))
    parts = [part(FIRST, name, time, 1000, x=1) for name, time in (("a", 0), ("b", 31))]
    assert outcome(assembler, *parts, tick(1059)) == ({}, [])
    assert assembler.next_tick() == 1060
    assert outcome(assembler, tick(1060)) == ({}, [("a", "expired")])
    assert assembler.next_tick() == math.inf


def test_a_label_alone_is_never_learned():
    assembler = Assembler(Rules(expire=30, joined=JOINED, **GENUINE))
    parts = part(LABEL, "a", 0, y="yes"), part(LABEL, "b", 40, y="yes"), part(FIRST, "c", 40, x=1)
    assert outcome(assembler, *parts) == ({}, [("a", "expired")])
    assert assembler.counts["unmatched"] == 1


def test_keys_have_their_own_open_ids_but_a_joined_label_needs_no_key():
    assembler = Assembler(Rules(keyed=True, joined=JOINED))
    parts = [part(OPEN, "a", key="k", x=1), part(CASE, "a", key="other", y=2)]
    parts += [part(LABEL, "b", 0, y=3), part(FIRST, "b", 0, key="k", x=4)]
    steps = [(s.key, s.values) for s in assembler.take(parts).steps if not s.opens]
    assert steps == [("other", {"y": 2}), ("k", {"x": 4, "y": 3})]


def test_a_lag_is_the_keys_previous_case_as_far_as_it_is_known():
    assembler = Assembler(Rules(lags=[Lag("before", "y", None)]))
    parts = [part(CASE, "a", key="k", y=1), part(CASE, "b", key="other", y=2)]
    parts += [part(OPEN, "c", key="k", x=0), part(CASE, "c", key="k", y=3)]
    parts += [part(CASE, "a", key="k", y=1), part(CASE, "d", key="k", x=0)]
    cases, _ = outcome(assembler, *parts, part(CASE, "e", key="k", y=5))
    before = {name: values.get("before") for name, values in cases.items()}
    assert before == {"a": None, "b": None, "c": 1, "d": 3, "e": None}


def test_a_lane_agrees_with_a_dict_through_sweeps_and_restarts(monkeypatch):
    monkeypatch.setattr("ebbnetd.assembly.rolls.RECORDS_A_PAGE", 50)
    chance, lane, plain = random.Random(0), Lane(), {}
    for turn in range(30_000):
        digest = chance.randrange(1, 4000) << chance.choice([0, 12])
        place = lane.find(digest)
        assert (None if place == ABSENT else lane.read(place)) == plain.get(digest)
        if plain.pop(digest, None):
            lane.remove(place)
        else:
            plain[digest] = str(turn).encode()
            lane.put(digest, turn, plain[digest])
        lane.pack()
        if turn % 7000 == 0:
            lane = Lane(unpack(pack(lane.state())))
    assert (lane.count, lane.digests[lane.oldest()]) == (len(plain), next(iter(plain)))
