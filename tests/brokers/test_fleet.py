"""Many daemons on Apache Kafka. benchmarks/faults.py upsets them at greater length."""

import asyncio
import json
import random
import signal

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.errors import KafkaError

from ebbnet import InvalidSetting
from ebbnetd.client import Client, Refused
from ebbnetd.fleet import checkpoints
from ebbnetd.fleet.group import Group
from ebbnetd.fleet.layout import CHECKPOINT_TOPIC, Layout
from ebbnetd.fleet.member import Member
from ebbnetd.fleet.settings import Fleet as FleetSettings
from ebbnetd.metrics.health import Health
from ebbnetd.metrics.instruments import Instruments
from ebbnetd.protocol.replies import UnknownVersion
from ebbnetd.service.answering.scheduler import Scheduler
from ebbnetd.service.surroundings import Surroundings
from ebbnetd.settings import ModelSettings, overridden, settings_for
from ebbnetd.store.errors import StateError
from ebbnetd.transports import BrokerError, Message
from tests.brokers.clinic import assert_serves, learned_offline, patients
from tests.brokers.daemons import EBBNET, Daemon, run
from tests.brokers.faults import Load
from tests.brokers.fixtures import on
from tests.brokers.fleets import Fleet, kill_with_its_disk, shards_of, upset
from tests.brokers.servers import HOST, program
from tests.brokers.waiting import until

KEYS = [f"ward-{number}" for number in range(12)]


@pytest.fixture
def fleet(tmp_path, broker, model, clinic_file):
    return lambda *settings: Fleet(tmp_path, broker.url, model, clinic_file, *settings)


@pytest.fixture
async def asker(broker, model):
    async with Client(model, broker.url, timeout=60) as client:
        yield client


async def layout_on(transport, model, keyed=False, **settings):
    model = ModelSettings(model, network=None, state=None, keyed=keyed)
    return await Layout.create(transport.cluster, model, FleetSettings(**settings))


@on("noida", "kafka")
async def test_a_large_checkpoint_arrives_whole_and_a_former_owner_is_fenced(transport, model):
    first, second, stale = (random.Random(n).randbytes(3_000_000 - n) for n in range(3))
    async with transport() as daemon:
        cluster, layout = daemon.cluster, await layout_on(daemon, model)

        async def latest():
            async with checkpoints.reading(cluster, layout, 0, print) as reader:
                return await reader.latest()

        assert await latest() is None
        async with checkpoints.fence(cluster, layout, 0) as former:
            await former.write(first, version=1)
            async with checkpoints.fence(cluster, layout, 0) as successor:
                assert (await latest()).data == first
                label = await successor.write(second, version=2)
                with pytest.raises(BrokerError):
                    await former.write(stale, version=3)
        async with checkpoints.fence(cluster, layout, 0):
            assert await latest() == (label, second)


@on("noida")
async def test_a_checkpoint_in_a_later_format_is_refused(transport, model):
    label = b'{"name": "a", "parts": 1, "version": 1, "format": 2}'
    async with transport() as daemon:
        layout = await layout_on(daemon, model)
        part = Message(layout.checkpoints, b"?", None, b"0", [(checkpoints.LABEL, label)])
        await daemon.publish([part])
        async with checkpoints.reading(daemon.cluster, layout, 0, print) as reader:
            with pytest.raises(StateError, match="reads format 1"):
                await reader.latest()


@on("kafka")
async def test_a_member_whose_heartbeat_fails_joins_anew(transport, topic, model, monkeypatch):
    async def fail(_):
        raise KafkaError("unexpected")

    async with transport() as daemon, asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        running = tasks.create_task((group := Group(daemon.cluster, model, topic, 2)).run())
        assert await group.next_share() == {0}
        with monkeypatch.context() as patched:
            patched.setattr(GroupCoordinator, "_do_heartbeat", fail)
            assert await group.next_share() == set()
        assert await group.next_share() == {0}
        running.cancel()


@on("kafka")
async def test_a_hand_over_may_outlast_a_newcomers_request(transport, model):
    async with transport() as daemon, asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        await daemon.cluster.create([model], partitions=2)
        first = Group(daemon.cluster, model, model, 6, before_rebalance=lambda: asyncio.sleep(2))
        running = [tasks.create_task(first.run())]
        assert await first.next_share() == {0, 1}
        daemon.cluster.options["request_timeout_ms"] = 1000
        second = Group(daemon.cluster, model, model, 6)
        running.append(tasks.create_task(second.run()))
        await until(lambda: len(first.share) == len(second.share) == 1)
        assert first.share != second.share
        for task in running:
            task.cancel()


@on("kafka")
async def test_a_shard_that_is_fenced_and_dealt_away_at_once_is_let_go(
    broker, transport, model, clinic_file, tmp_path
):
    """As for an owner that wakes from a pause: its task is cancelled while an error unwinds it."""
    given = overridden(settings_for(clinic_file, model), broker=broker.url, state=tmp_path)
    instruments, shares = Instruments(), asyncio.Queue()
    around = Surroundings(given, instruments, Health(instruments), Scheduler())
    async with transport() as daemon, asyncio.timeout(120), asyncio.TaskGroup() as tasks:
        layout = await Layout.create(daemon.cluster, given.model(), FleetSettings())
        member = Member(layout, given.model().load(), daemon, around, carry_over=False)
        member._group.next_share = shares.get
        running = tasks.create_task(member.run())
        shares.put_nowait(await until(lambda: member._group.share))
        await until(lambda: list(member.readings()), seconds=90)
        async with checkpoints.fence(daemon.cluster, layout, 0):
            tasks.create_task(member.hand_over())
            await until(lambda: not list(member.readings()), every=0)
            shares.put_nowait(frozenset())
            await until(member._owning[0].done)
        shares.put_nowait(frozenset({0}))
        await until(lambda: list(member.readings()))
        running.cancel()
    around.scheduler.close()


@on("kafka")
async def test_a_session_that_kafka_does_not_allow_is_named(transport, topic, model):
    async with transport() as daemon, asyncio.timeout(60):
        with pytest.RaisesGroup(pytest.RaisesExc(BrokerError, match="session_seconds = 0.5")):
            await Group(daemon.cluster, model, topic, 0.5).run()


@on("kafka")
async def test_compaction_keeps_the_last_whole_checkpoint(broker, transport, model, monkeypatch):
    monkeypatch.setitem(CHECKPOINT_TOPIC, "segment.bytes", str(1 << 20))
    long, short = (random.Random(size).randbytes(size) for size in (4_000_000, 2_000_000))
    async with transport() as daemon:
        cluster, layout = daemon.cluster, await layout_on(daemon, model)
        async with checkpoints.fence(cluster, layout, 0) as dying:
            await dying.write(long, version=1)
            label = await dying.write(short, version=2)
            monkeypatch.setattr(AIOKafkaProducer, "commit_transaction", lambda _: asyncio.sleep(0))
            await dying.write(long, version=3)
            async with checkpoints.fence(cluster, layout, 0):
                pass
        first = [program("kcat"), "-b", f"{HOST}:{broker.port}", "-C", "-t", layout.checkpoints]
        async with asyncio.timeout(30):
            while (await run(*first, "-c", 1, "-f", "%o")).stdout == "0":  # noqa: ASYNC110
                await asyncio.sleep(0.2)
        async with checkpoints.reading(cluster, layout, 0, print) as reader:
            assert await reader.latest() == (label, short)


@on("kafka")
@pytest.mark.parametrize(("ours", "theirs"), [("murmur2", "murmur2"), ("crc32", "consistent")])
async def test_keys_are_placed_as_librdkafka_places_them(broker, transport, model, ours, theirs):
    async with transport() as daemon:
        layout = await layout_on(daemon, model, keyed=True, partitioner=ours, partitions=7)
    kcat = [program("kcat"), "-b", f"{HOST}:{broker.port}", "-t", layout.topics.cases]
    keyed = "".join(f"{key}:x\n" for key in [*KEYS, "ünï"]).encode()
    await run(*kcat, "-P", "-K", ":", "-X", f"partitioner={theirs}", given=keyed)
    placed = (await run(*kcat, "-C", "-e", "-f", "%k %p\n")).stdout.splitlines()
    assert sorted(placed) == sorted(f"{key} {layout.shard_of(key)}" for key in [*KEYS, "ünï"])


@on("kafka")
async def test_members_share_the_keys_and_lose_no_case(fleet, asker, broker):
    with fleet("keyed = true") as members:
        await members.join()
        load = Load(broker.url, asker.topics.cases, patients(5003), 1000, ids=False, keys=KEYS)
        async with load:
            await asyncio.gather(members.join(), members.join())
            await members.settled(members.daemons, shards=4)
            await upset(members.daemons, broker, ["kill", "pause", "stop"], seed=4)
        for key in KEYS:
            await asker.publish([last := {"Asia": "no"}], key=key, patience=90)
        await members.settled(members.daemons, shards=4)
        for key in KEYS:
            await asker.publish([last], key=key)
            await assert_serves(asker, learned_offline([*load.cases(key), last, last]), key=key)
        status = await asker.control("status")
    assert (status.learned, status["keys"], len(status.shards)) == (len(load.sent) + 24, 12, 4)


@on("kafka")
async def test_requests_reach_the_right_shards(fleet, asker, broker, model, tmp_path):
    (file := tmp_path / "cases.csv").write_text("Ward,Asia\n" + "".join(f"{k},no\n" for k in KEYS))
    where = ["--name", model, "--broker", broker.url]
    with fleet("keyed = true") as members:
        await members.settled(await asyncio.gather(members.join(), members.join()), shards=4)
        published = await run(*EBBNET, "publish", file, "--key-column", "ward", *where)
        assert published.stdout == "12 cases: 12 learned\n"
        for key, cases in [*((key, 1) for key in KEYS), ("unseen", 0)]:
            assert (await asker.query("Asia", key=key, deadline_ms=2000)).cases == cases
        assert [shard.paused for shard in (await asker.control("pause")).shards] == [True] * 4
        assert (await run(*EBBNET, "status", *where)).returncode == 0
        with pytest.raises(Refused, match="give `versions` a key"):
            await asker.control("versions")
        assert (await asker.control("versions", key=KEYS[0])).versions
        rejects = await asker.rejects()
        kcat = [program("kcat"), "-b", f"{HOST}:{broker.port}", "-t", asker.topics.cases]
        for partition in (0, 1):
            await run(*kcat, "-P", "-k", "new", "-p", partition, given=b'{"Asia": "no"}')
        assert (await asyncio.wait_for(anext(rejects), 10)).error["code"] == "misplaced_key"


@on("kafka")
async def test_a_standby_takes_over_and_the_paused_owner_cannot_undo_it(fleet, asker, transport):
    cases, heard = patients(3000), []
    with fleet("", "checkpoint_seconds = 600") as members:
        owner, standby = await members.join(), await members.join()
        await members.settled([owner, standby], shards=1)
        assert (shards_of(owner), shards_of(standby)) == ([0], [])
        await asker.publish(cases[:1000])
        await asker.control("set", mss=50)  # confirmed, so in a checkpoint
        await asker.publish(cases[1000:2000])  # learned, and in none
        before = await asker.query("Asia", deadline_ms=2000)

        owner.process.send_signal(signal.SIGSTOP)
        await asker.publish(cases[2000:])
        await asker.control("set", mss=70)
        async with transport() as listener:
            await listener.listen([asker.topics.replies], heard.append)
            query = b'{"id": "while", "targets": ["Asia"], "deadline_ms": 2000}'
            listener.send(Message(asker.topics.queries, query))
            await until(lambda: heard)
            owner.process.send_signal(signal.SIGCONT)
            await members.settled([owner, standby], shards=1)
        # The successor's answer alone: the owner, on waking, finds the query and must not answer.
        replies = [json.loads(message.payload) for message in heard]
        assert [reply["cases"] for reply in replies if "marginals" in reply] == [3000]

        kill_with_its_disk(standby if shards_of(standby) else owner)
        after = await asker.control("status")
        assert (after.cases, after.settings["mss"]) == (3000, 70)
        assert after.version > before.version
        await assert_serves(asker, learned_offline(cases, {1000: {"mss": 50}, 3000: {"mss": 70}}))


@on("kafka")
async def test_replicas_share_the_queries_and_follow_the_learner(fleet, asker, transport):
    cases, heard = patients(200), []
    with fleet() as members:
        learner, *replicas = await asyncio.gather(
            *map(members.join, ["learner", "replica", "replica"])
        )
        await asker.publish(cases)
        await until(lambda: all(r.metric("ebbnet_version_cases") == 200 for r in replicas))
        kill_with_its_disk(learner)
        expected = learned_offline(cases).query(["Smoker"]).marginals
        async with asyncio.timeout(30):
            while not all(r.metric("ebbnet_query_answers_total") for r in replicas):
                assert (await asker.query("Smoker", deadline_ms=2000)).marginals == expected
        async with transport() as listener:
            await listener.listen([asker.topics.replies], heard.append)
            for number in range(20):
                query = json.dumps({"id": number, "targets": ["Smoker"], "deadline_ms": 2000})
                listener.send(Message(asker.topics.queries, query.encode(), None, b"%d" % number))
            await until(lambda: len(heard) >= 20)
            await asyncio.sleep(0.3)
        assert sorted(json.loads(message.payload)["id"] for message in heard) == list(range(20))
        with pytest.raises(UnknownVersion, match="only the latest"):
            await asker.query("Smoker", version=0, deadline_ms=2000)


@on("kafka")
async def test_a_lone_daemon_becomes_a_member_and_keeps_its_history(
    tmp_path, clinic_file, asker, broker, model
):
    arguments = [clinic_file, "--name", model, "--broker", broker.url]
    async with Daemon(tmp_path, *arguments) as lone:
        await asker.control("set", mss=50)
        await asker.publish(cases := patients(100))
        await lone.stop()
    for _ in range(2):
        async with Daemon(tmp_path, *arguments, "--fleet", "member") as member:
            await assert_serves(asker, learned_offline(cases, {0: {"mss": 50}}))
            assert [v["version"] for v in (await asker.control("versions")).versions] == [0, 101]
            assert await member.stop() == 0


def test_a_fleet_needs_kafka_and_a_known_role(clinic_file):
    with pytest.raises(InvalidSetting, match="kafka://"):
        overridden(settings_for(clinic_file), broker="mqtt://plant", role="member")
    with pytest.raises(InvalidSetting, match="--fleet"):
        overridden(settings_for(clinic_file), broker="kafka://plant", role="leader")
