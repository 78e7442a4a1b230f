"""The daemon through a real broker: that it is right, and that it is on time.

python -m benchmarks.brokers mosquitto|kafka tables
python -m benchmarks.brokers mosquitto|kafka deadlines [NETWORK]...

`tables` sends 100,000 alarm cases with `ebbnet publish`, compares the result with that of
`ebbnet learn`, and asks a query with the broker's own tool. `deadlines` asks hard queries, one at a
time, while a backlog of cases is being learned. `make brokers` fetches the brokers.
"""

import asyncio
import json
import math
import sys
import tempfile
import time

import numpy as np

import ebbnet
from benchmarks.support import HARD_NETWORKS, half_the_leaves, load, network_path, timed
from ebbnet.errors import EbbnetError
from ebbnetd.client import Client
from tests.brokers.daemons import EBBNET, Daemon, run
from tests.brokers.servers import HOST, SERVERS, program

QUERIES_BY_DEADLINE_MS = {5: 200, 20: 100, 100: 20}
SLACK_MS = 5
BACKLOG_SECONDS = 10
WARMING_QUERIES = 500


def serve(server, name):
    path = server.folder / f"{name}.net"
    ebbnet.save(load(name), path)
    return Daemon(server.folder / name, path, "--broker", server.url)


async def command(*arguments):
    done = await run(*EBBNET, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


async def tables(server):
    alarm, folder = network_path("alarm"), server.folder
    cases, where = folder / "cases.csv", ["--name", "alarm", "--broker", server.url]
    await command(
        "sample", alarm, "--cases", 100_000, "--missing", 0.3, "--seed", 7, "--out", cases
    )
    await command("learn", alarm, cases, "--out", folder / "offline.net")
    async with serve(server, "alarm"):
        start = time.perf_counter()
        print(await command("publish", cases, *where), f"in {time.perf_counter() - start:.1f} s")
        await command("export", *where, "--out", folder / "served.net")
        answer = await ask_with_the_brokers_tool(server)
    offline, served = (ebbnet.load(folder / f"{which}.net") for which in ("offline", "served"))
    assert not np.array_equal(served.probabilities, load("alarm").probabilities)
    np.testing.assert_array_equal(served.probabilities, offline.probabilities)
    np.testing.assert_array_equal(served.experience, offline.experience)
    print(f"all {len(served.probabilities)} entries equal those of `ebbnet learn`, bit for bit")
    expected = offline.query(["HR"], {"BP": "LOW"}).marginals["HR"]
    np.testing.assert_allclose([*answer["marginals"]["HR"].values()], [*expected.values()], 1e-12)
    print("kcat" if server.is_kafka else "mosquitto_rr", "got", json.dumps(answer))


async def ask_with_the_brokers_tool(server):
    query = json.dumps({"targets": ["HR"], "evidence": {"BP": "LOW"}})
    queries, replies = (server.topic("ebbnet", "alarm", kind) for kind in ("queries", "replies"))
    if not server.is_kafka:
        ask = [program("mosquitto_rr"), "-h", HOST, "-p", server.port, "-t", queries, "-e", replies]
        return json.loads((await run(*ask, "-m", query)).stdout)
    kcat = [program("kcat"), "-b", f"{HOST}:{server.port}"]
    await run(*kcat, "-P", "-t", queries, "-k", "kcat", given=query.encode())
    lines = (await run(*kcat, "-C", "-e", "-t", replies, "-f", "%k %s\n")).stdout.splitlines()
    return json.loads(next(line[5:] for line in lines if line.startswith("kcat ")))


async def deadlines(server, *names):
    print("On time: answered within the deadline and 5 ms, by the daemon's clock and the asker's.")
    print("network      deadline  answered    daemon     asker   99% late by   backlog")
    for name in names or HARD_NETWORKS:
        network = load(name)
        async with serve(server, name), Client(name, server.url) as client:
            for _ in range(WARMING_QUERIES):  # for the broker's sake, if it runs on Java
                await client.query(network.variables[network.structure.order[0]])
            await pile_up_cases(client, network)
            for deadline, count in QUERIES_BY_DEADLINE_MS.items():
                inside, outside = await ask_in_turn(client, network, deadline, count) - deadline
                answered = np.isfinite(inside)
                shares = answered, inside <= SLACK_MS, answered & (outside <= SLACK_MS)
                print(
                    f"{name:12} {deadline:5} ms",
                    *(f"{np.mean(share):9.1%}" for share in shares),
                    f"{np.percentile(outside, 99):10.1f} ms",
                    f"{(await client.control('status')).waiting:9,}",
                    flush=True,
                )


async def pile_up_cases(client, network):
    """Beforehand, so that sending them does not hold up this process's own clock."""
    codes = network.sample(20, seed=3, missing=0.3)
    ebbnet.warm_up(network)
    repeats = math.ceil(BACKLOG_SECONDS / timed(ebbnet.Learner(network).learn, codes)[0])
    cases = network.vocabulary.decode(ebbnet.Cases(codes))
    rows = [list(map(case.get, network.variables)) for case in cases]
    await client.control("pause")
    async with client.publisher() as publisher:
        await publisher.add_rows(network.variables, rows * repeats)
    await client.control("resume")


async def ask_in_turn(client, network, deadline, count):
    """Milliseconds in the daemon, infinite if it refused, and in all. Half ask for everything."""
    times, random = [], np.random.default_rng(deadline)
    for number, evidence in enumerate(half_the_leaves(network, count, seed=deadline)):
        unobserved = [name for name in network.variables if name not in evidence]
        targets = None if number % 2 else [str(random.choice(unobserved))]
        start = time.perf_counter()
        try:
            inside = (await client.query(targets, evidence, deadline_ms=deadline)).elapsed_ms
        except EbbnetError:
            inside = math.inf
        times.append((inside, 1000 * (time.perf_counter() - start)))
    return np.transpose(times)


async def main(broker, part, *arguments):
    with tempfile.TemporaryDirectory() as folder, SERVERS[broker](folder) as server:
        await {"tables": tables, "deadlines": deadlines}[part](server, *arguments)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
