"""No case is lost or doubled, whatever is killed. benchmarks/faults.py runs this at length."""

import asyncio

from tests.brokers.clinic import assert_serves, learned_offline, patients
from tests.brokers.faults import Load, kill_and_restart
from tests.brokers.fixtures import on
from tests.brokers.waiting import until


async def assert_nothing_lost(daemon, client, load):
    await until(lambda: daemon.metric("ebbnet_cases_total", outcome="learned") >= len(load.sent))
    await client.publish([last := {"Asia": "no"}])  # behind any case that is yet to be repeated
    await assert_serves(client, learned_offline([*load.cases(), last]))


@on("noida", "kafka")
async def test_kafka_needs_no_ids_to_survive_kills(daemon, client, broker):
    async with Load(broker.url, client.topics.cases, patients(5000), 2000, ids=False) as load:
        await kill_and_restart(daemon, broker, kills=3, broker_restarts=0, seed=1)
    await assert_nothing_lost(daemon, client, load)


@on("iotcore")
async def test_mqtt_survives_kills(daemon, client, broker):
    async with Load(broker.url, client.topics.cases, patients(5000), 2000) as load:
        await kill_and_restart(daemon, broker, kills=3, broker_restarts=0, seed=2)
    await assert_nothing_lost(daemon, client, load)


@on("mosquitto", "kafka")
async def test_kills_and_a_broker_restart(daemon, client, broker):
    async with Load(broker.url, client.topics.cases, patients(5000), 2000) as load:
        await kill_and_restart(daemon, broker, kills=4, broker_restarts=1, seed=3)
    await assert_nothing_lost(daemon, client, load)


@on("iotcore", "mosquitto", "kafka")
async def test_publishing_accounts_for_every_case_across_a_kill(daemon, client):
    cases = patients(6000)
    async with client.publisher() as publisher:
        await publisher.add(cases[:3000])
        await asyncio.sleep(0.01)
        daemon.kill()
        await publisher.add(cases[3000:])
        await daemon.start()
    assert (publisher.tally.learned, publisher.tally.unaccounted) == (6000, 0)
    await assert_serves(client, learned_offline(cases))
