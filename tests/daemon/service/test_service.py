"""A whole model's service, on a fake transport."""

import asyncio
import itertools
import threading

import msgpack
import pytest

from ebbnet import Cases, Learner
from ebbnetd.protocol.limits import Limits
from ebbnetd.service import outbox
from ebbnetd.store.retention import Retention
from ebbnetd.transports import BrokerError, BrokerUnreachable, Message
from tests.brokers.waiting import until
from tests.daemon.harness import GARDEN, live
from tests.daemon.networks import IMPOSSIBLE

CASES = list(GARDEN.vocabulary.decode(Cases(GARDEN.sample(300, seed=2))))


@pytest.fixture
async def daemon(tmp_path):
    settings = {"limits": Limits(targets=3, request_bytes=2000), "retention": Retention(ids=1000)}
    async with live(tmp_path, model={"reply_topics": ("app", "ebbnet")}, **settings) as daemon:
        yield daemon


async def test_a_receipt_accounts_for_every_case_and_queries_then_see_them(daemon):
    good = [case | {"_id": number} for number, case in enumerate(CASES)]
    receipt = await daemon.publish([*good, good[0], {"Rain": "?!"}, IMPOSSIBLE | {"_id": "x"}])
    assert [receipt[n] for n in ("learned", "duplicate", "rejected", "held")] == [300, 1, 2, 0]
    learner = Learner(GARDEN)
    learner.learn(CASES)
    expected = learner.snapshot().query(["Rain"], {"Grass": "wet"})
    reply = await daemon.query(targets=["Rain"], evidence={"Grass": "wet"})
    assert (reply["cases"], reply["marginals"]) == (300, expected.marginals)
    assert (reply["model"], reply["exact"], reply["final"]) == ("garden", True, True)
    await until(lambda: len(daemon.heard("rejects")) == 2)
    assert [(r["error"]["code"], r["message"]) for r in daemon.heard("rejects")] == [
        ("unknown_state", {"Rain": "?!"}),
        ("impossible_evidence", IMPOSSIBLE | {"_id": "x"}),
    ]
    assert (await daemon.publish([]))["learned"] == 0


async def test_a_reject_shows_a_broken_or_long_message_within_bounds(daemon):
    odd = msgpack.packb({"Rain": msgpack.ExtType(5, b"x")})
    daemon.broker.feed(b"\xff{", {"Rain": "y" * 10**6}, odd, b"\x01" * 10**6)
    await until(lambda: len(daemon.heard("rejects")) == 4)
    assert daemon.heard("rejects")[0]["message"] == "\\xff{"
    assert max(len(m.payload) for m in daemon.broker.heard["ebbnet/garden/rejects"]) < 250_000
    assert (await daemon.control("status"))["version"] == 0


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, "bad_request"),
        ({"targets": ["Rain"], "evidance": {}}, "bad_request"),
        ({"targets": ["Rain"], "method": "guess"}, "bad_request"),
        ({"targets": ["Rain"], "deadline_ms": -1}, "bad_request"),
        ({"targets": ["Rain"], "key": "a"}, "bad_request"),
        ({"targets": ["Snow"]}, "unknown_variable"),
        ({"evidence": {"Snow": "yes", "Rain": "no"}}, "unknown_variable"),
        ({"evidence": {"Rain": "maybe"}}, "unknown_state"),
        ({"evidence": IMPOSSIBLE}, "impossible_evidence"),
        ({"targets": ["Rain"], "version": 99}, "unknown_version"),
        ({"targets": ["Rain"], "deadline_ms": 1e-6}, "overloaded"),
        ({"targets": ["Rain"], "deadline_ms": 1e9}, "too_large"),
        ({"targets": ["Rain"] * 4}, "too_large"),
        ({"targets": ["x" * 2000]}, "too_large"),
    ],
)
async def test_a_bad_query_gets_its_code(daemon, fields, code):
    assert (await daemon.query(**fields))["error"]["code"] == code
    assert daemon.metric("ebbnet_query_errors_total", code=code) == 1


async def test_a_reply_goes_where_it_may_in_the_requests_encoding(daemon):
    def ask(reply_to=None, **fields):
        payload = msgpack.packb({"targets": "Rain", "deadline_ms": 9000, **fields})
        daemon.service.deliver(Message("ebbnet/garden/queries", payload, reply_to, b"c"))

    ask("ebbnet/garden/replies/me")
    ask("app/one", id=2)
    forbidden = ["elsewhere", "application", "ebbnet/garden/cases", "ebbnet/garden/replies/#"]
    for topic in forbidden:
        ask(topic)
    await until(lambda: sum(map(len, daemon.broker.heard.values())) == 6)
    (message,) = daemon.broker.heard["app/one"]
    assert (message.correlation, msgpack.unpackb(message.payload)["id"]) == (b"c", 2)
    assert "marginals" in daemon.heard("replies/me")[0]
    assert [reply["error"]["code"] for reply in daemon.heard("replies")] == ["bad_request"] * 4


async def test_a_pause_holds_cases_and_an_old_version_can_be_asked(daemon):
    await daemon.publish(CASES[:100])
    old = (await daemon.control("snapshot", note="good"))["version"]
    await daemon.control("pause")
    assert (await daemon.publish(CASES[100:]))["held"] == 200
    status = await daemon.control("status")
    assert (status["paused"], status["cases"], status["waiting"]) == (True, 100, 200)
    await daemon.control("resume")
    await daemon.publish([])
    assert (await daemon.query(targets="Rain"))["cases"] == 300
    assert (await daemon.query(targets="Rain", version=old))["cases"] == 100
    versions = (await daemon.control("versions"))["versions"]
    assert [(v["version"], v["pinned"], v["note"]) for v in versions][:2] == [
        (0, True, None),
        (100, True, "good"),
    ]
    await until(lambda: len(daemon.heard("events")) >= 3)
    assert [event["event"] for event in daemon.heard("events")][:3] == ["version", *["control"] * 2]


async def test_table_and_diff_agree_with_a_count_by_hand(daemon):
    await daemon.control("set", mode="accumulating", ess=10)
    await daemon.publish([{"Rain": "yes", "Sprinkler": "on"}] * 10)
    table = await daemon.control("table", variable="sprinkler")
    assert table["parents"] == {"Rain": ["yes", "no"]}
    assert list(itertools.chain(*table["table"])) == pytest.approx([0.55, 0.45, 0.4, 0.6])
    assert table["ess"] == pytest.approx([20, 10])
    rows = (await daemon.control("diff", old=0, limit=2))["rows"]
    assert [(row["variable"], row["given"]) for row in rows] == [
        ("Sprinkler", {"Rain": "yes"}),
        ("Rain", {}),
    ]
    assert rows[1]["distance"] == pytest.approx((1 - 0.12**0.5 - 0.32**0.5) ** 0.5)


@pytest.mark.parametrize(
    "fields",
    [
        {"op": "explode"},
        {"op": "set", "mss": "many"},
        {"op": "set", "self": 1},
        {"op": "set", "mss": 10**30},
        {"op": "set", "variables": 3},
        {"op": "set", "variables": {"Rain": 3}},
        {"op": "export", "path": "x.net"},
        {"op": "export", "format": "../x"},
        {"op": "rollback"},
    ],
)
async def test_a_bad_control_request_changes_nothing(daemon, fields):
    assert (await daemon.control(**fields))["error"]["code"] == "bad_request"
    assert (await daemon.control("status"))["version"] == 0


async def test_a_full_disk_stops_acknowledgements_and_readiness_until_there_is_room(daemon):
    database, health = daemon.service.writer.keeper.folder.database, daemon.service.links.health
    with database.transaction() as sql:
        sql.execute("PRAGMA max_page_count = 1")
    publishing = asyncio.create_task(daemon.publish(CASES * 100))
    assert "disk is full" in (await until(health.obstacles))[0]
    assert daemon.broker.acknowledged == 0
    assert (await daemon.query(targets="Rain"))["cases"] == 0
    with database.transaction() as sql:
        sql.execute("PRAGMA max_page_count = 1000000")
    assert (await publishing)["learned"] == 30_000
    assert (daemon.broker.acknowledged, health.obstacles()) == (1, [])


async def test_a_backlog_stays_at_the_broker(tmp_path):
    async with live(tmp_path, retention=Retention(backlog_mb=0.002, ids=10)) as daemon:
        await daemon.control("pause")
        for _ in range(10):
            daemon.broker.feed(CASES)
        await until(lambda: daemon.broker.acknowledged == 2)
        await asyncio.sleep(0.1)
        assert daemon.broker.acknowledged == 2
        await daemon.control("resume")
        await daemon.publish([])
        assert (await daemon.control("status"))["cases"] == 3000


async def test_versions_are_stored_and_announced_while_learning_goes_on(tmp_path):
    async with live(tmp_path, retention=Retention(version_seconds=0.01, ids=10)) as daemon:
        archive, gate = daemon.service.writer.keeper.folder.archive, threading.Event()
        save, saving = archive.save, []
        archive.save = lambda *what: saving.append(what) or (gate.wait(30) and save(*what))
        await daemon.publish(CASES[:1])
        await until(lambda: saving)
        assert (await daemon.publish(CASES[1:]))["learned"] == 299
        assert not daemon.heard("events")
        gate.set()
        event = (await until(lambda: daemon.heard("events")))[0]
        assert (event["event"], event["version"], event["reason"]) == ("version", 1, "periodic")
        assert (await daemon.query(targets="Rain", version=1))["cases"] == 1


async def test_nulls_are_defaults_and_a_bad_id_still_gets_its_reply(daemon):
    unset = dict.fromkeys(("evidence", "method", "progress", "version", "reply_to"))
    assert (await daemon.query(id=0.5, targets=["Rain"], **unset))["exact"]
    daemon.send("queries", id=["x"], targets=["Rain"], reply_to="ebbnet/garden/replies/me")
    assert daemon.heard("replies/me")[0]["error"]["code"] == "bad_request"


async def test_rejects_outlast_an_outage_but_a_refusal_holds_nothing_up(daemon, monkeypatch):
    publish, faults = daemon.broker.publish, [BrokerError("not allowed"), BrokerUnreachable("away")]

    async def faultily(messages):
        if faults:
            raise faults.pop(0)
        await publish(messages)

    monkeypatch.setattr(outbox, "RETRY_SECONDS", 0)
    daemon.broker.publish = faultily
    for state in ("refused", "delayed"):
        await daemon.publish([{"Rain": state}])
    assert [r["message"] for r in await until(lambda: daemon.heard("rejects"))] == [
        {"Rain": "delayed"}
    ]
    assert daemon.metric("ebbnet_unsent_messages_total") == 1


async def test_joint_and_credible_reach_the_reply(daemon):
    reply = await daemon.query(targets=["Rain", "Sprinkler"], joint=True)
    joint = {tuple(entry["states"].values()): entry["probability"] for entry in reply["joint"]}
    assert joint["no", "on"] == pytest.approx(0.8 * 0.4)
    low, high = (await daemon.query(targets="Rain", credible=0.95))["intervals"]["Rain"]["yes"]
    assert (low, high) == pytest.approx((0.028, 0.482), abs=0.02)  # of Beta(2, 8)


async def test_progress_sends_the_engines_rough_answers_and_then_the_exact_one(daemon):
    await daemon.query(evidence={"Grass": "wet"}, method="abstract-iter", progress=True)
    *rough, last = daemon.heard("replies")
    assert rough and not any(reply["final"] or reply["exact"] for reply in rough)
    assert last["final"] and last["marginals"]["Rain"]["yes"] == pytest.approx(0.1638 / 0.4518)
