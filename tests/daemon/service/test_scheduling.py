"""The order in which queries run. A stand-in engine holds each until the test lets it go."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from ebbnet import Snapshot
from ebbnet.model.answer import Answer
from ebbnetd.protocol.limits import Limits
from ebbnetd.service.answering import scheduler
from tests.brokers.waiting import until
from tests.daemon.harness import live

ROUGH = Answer({"Rain": {"yes": 0.5, "no": 0.5}}, False, "slow", 0.1, None)


@pytest.fixture
async def daemon(tmp_path, monkeypatch):
    """It has one thread a hard lane, and the method `slow`, whose evidence labels the query."""
    prepare, gate, started = Snapshot.prepare, threading.Event(), []

    def prepare_or_stand_in(self, targets=None, evidence=None, **options):
        def answer(deadline_ms, on_progress):
            started.append((evidence["label"], deadline_ms))
            if on_progress:
                on_progress(ROUGH)
            assert gate.wait(30)
            return ROUGH if evidence["label"] != "bug" else 1 / 0

        if options.get("method") != "slow":
            return prepare(self, targets, evidence, **options)
        return SimpleNamespace(exact_ms=1e6, answer=answer)

    monkeypatch.setattr(Snapshot, "prepare", prepare_or_stand_in)
    monkeypatch.setattr(scheduler, "HARD_THREADS", 1)
    async with live(tmp_path, limits=Limits(waiting_queries=5)) as daemon:
        daemon.gate, daemon.started = gate, started
        yield daemon
        gate.set()


def ask_slowly(daemon, label, deadline_ms=50_000, **fields):
    evidence = {"label": label}
    return daemon.send(
        "queries", method="slow", evidence=evidence, deadline_ms=deadline_ms, **fields
    )


async def block(daemon, **fields):
    name = ask_slowly(daemon, "first", **fields)
    await until(lambda: daemon.started)
    return name


async def test_the_earliest_deadline_goes_first_and_waiting_counts_against_it(daemon):
    await block(daemon)
    names = [ask_slowly(daemon, seconds, 1000 * seconds) for seconds in (40, 20, 30)]
    await until(lambda: len(daemon.service.links.scheduler.slow) == 3)
    await asyncio.sleep(0.05)
    daemon.gate.set()
    await daemon.reply(names[0])
    assert [label for label, _ in daemon.started] == ["first", 20, 30, 40]
    allowed = dict(daemon.started)
    assert 5000 < allowed[20] < 20_000 / 3  # two more were waiting
    assert 30_000 < allowed[40] < 40_000 - 50
    assert daemon.metric("ebbnet_query_answers_total", exact="false") == 4


async def test_a_hard_query_holds_up_no_easy_query_case_or_control(daemon):
    hard = await block(daemon)
    assert (await daemon.publish([{"Rain": "yes"}]))["learned"] == 1
    assert (await daemon.query(targets="Rain"))["cases"] == 1
    assert (await daemon.control("pause"))["paused"]
    daemon.gate.set()
    assert (await daemon.reply(hard))["cases"] == 0


async def test_a_near_deadline_does_not_wait_for_a_distant_one(daemon):
    await block(daemon)
    ask_slowly(daemon, "near", 250)
    await until(lambda: len(daemon.started) == 2)


async def test_overloaded_comes_instead_of_a_late_answer(daemon):
    running, waiting = await block(daemon, deadline_ms=700), ask_slowly(daemon, "second", 300)
    for name in (waiting, running):
        assert (await daemon.reply(name))["error"]["code"] == "overloaded"
    daemon.gate.set()
    await daemon.reply(ask_slowly(daemon, "third"))
    assert [label for label, _ in daemon.started] == ["first", "third"]
    assert len(daemon.heard("replies")) == 3
    assert daemon.metric("ebbnet_query_deadline_misses_total") == 2


async def test_a_full_queue_refuses_at_once(daemon):
    await block(daemon)
    for waiting in range(1, 6):
        ask_slowly(daemon, "more")
        await until(lambda waiting=waiting: len(daemon.service.links.scheduler.slow) == waiting)
    assert "already waiting" in (await daemon.reply(ask_slowly(daemon, "last")))["error"]["message"]


async def test_progress_comes_before_the_final_answer(daemon):
    name = await block(daemon, progress=True)
    await until(lambda: daemon.heard("replies"))
    daemon.gate.set()
    await daemon.reply(name)
    assert [(r["id"], r["final"]) for r in daemon.heard("replies")] == [(name, False), (name, True)]


async def test_a_fault_of_ours_fails_one_query_only(daemon):
    daemon.gate.set()
    assert (await daemon.reply(ask_slowly(daemon, "bug")))["error"]["code"] == "internal"
    assert "marginals" in await daemon.reply(ask_slowly(daemon, "next"))
