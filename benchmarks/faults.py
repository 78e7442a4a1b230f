"""The fault test at length: 50 kills and 5 broker restarts under load, and no case lost or doubled.

python -m benchmarks.faults mosquitto|kafka|fleet [SEED] [KILLS]

`fleet` has three daemons share twelve keys on Kafka, and also pauses and stops them. Each comes
back with an empty disk. The tables must equal those of one undisturbed learner, bit for bit.
"""

import asyncio
import random
import sys
import tempfile

import ebbnet
from benchmarks.served import sampled_cases
from benchmarks.support import load, network_path
from ebbnetd.client import Client
from tests.brokers.clinic import assert_serves
from tests.brokers.daemons import Daemon
from tests.brokers.faults import Load, kill_and_restart
from tests.brokers.fleets import Fleet, upset
from tests.brokers.servers import SERVERS

FAULTS = ["kill"] * 10 + ["pause"] * 2 + ["stop", "broker"]  # for each ten kills
CASES_A_SECOND = 1000
KEYS = [f"bed-{number}" for number in range(12)]
LAST = {"HR": "LOW"}


async def check(client, sent, key=None):
    """One more case goes first: its receipt shows that all before it have been dealt with."""
    await client.publish([LAST], key=key, patience=120)
    learner = ebbnet.Learner(load("alarm"))
    learner.learn([*sent.cases(key), LAST])
    await assert_serves(client, learner.snapshot(), key=key)


async def alone(server, client, sent, seed, kills):
    async with Daemon(server.folder / "d", network_path("alarm"), "--broker", server.url) as daemon:
        async with sent:
            await kill_and_restart(daemon, server, kills, kills // 10, seed)
        async with client:
            await check(client, sent)
            return await client.control("status")


async def together(server, client, sent, seed, kills):
    faults = FAULTS * (kills // 10)
    random.Random(seed).shuffle(faults)
    with Fleet(server.folder, server.url, "alarm", network_path("alarm"), "keyed = true") as fleet:
        await fleet.join()
        async with sent:
            await asyncio.gather(fleet.join(), fleet.join())
            await upset(fleet.daemons, server, faults, seed)
        await fleet.settled(fleet.daemons, shards=4)
        print(sum(daemon.log.count("shard_taken") for daemon in fleet.daemons), "shards taken over")
        async with client:
            for key in KEYS:
                await check(client, sent, key)
            return await client.control("status")


async def main(kind, seed=0, kills=50):
    trial, broker, keys = (together, "kafka", KEYS) if kind == "fleet" else (alone, kind, [None])
    with tempfile.TemporaryDirectory() as folder, SERVERS[broker](folder) as server:
        client = Client("alarm", server.url, timeout=60)
        cases = sampled_cases(5003, seed=1)
        sent = Load(server.url, client.topics.cases, cases, CASES_A_SECOND, keys=keys)
        status = await trial(server, client, sent, int(seed), int(kills))
    count = len(sent.sent) + len(keys)
    assert status.learned == count
    print(
        f"{count:,} cases sent, {status.learned:,} learned, {status.duplicate:,} repeats skipped; "
        "the tables equal an undisturbed run's"
    )


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
