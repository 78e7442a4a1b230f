"""Memory and disk over ten million alarm cases, and the time to restart.

python -m benchmarks.endurance [MILLIONS]

Every case has an id, and the journal is bounded at 100 MB so that the bound is reached.
"""

import asyncio
import itertools
import sys
import tempfile

from benchmarks.served import Replies, Served, Stream, marker
from benchmarks.support import network_path
from ebbnetd.protocol.topics import Topics
from ebbnetd.transports import Broker, Message, connect
from tests.brokers.servers import Mosquitto

TOPICS = Topics.of("alarm", "/")
# Changing the ids in ready messages leaves the cores to the daemon.
ROUND, ROUNDS = list(Stream(50_000, ids="RRRRRRRR").batches()), itertools.count()
SETTINGS = """
broker.url = "{url}"
retention = {{journal_mb = 100, version_seconds = 1, versions = 20}}
models.alarm.network = "{network}"
"""


async def send(transport, replies, cases):
    """Returns once all is learned. Stays 100,000 cases ahead at most."""
    names = [f"{next(ROUNDS):08}" for _ in range(cases // 50_000)]
    for before, name in zip([None, *names], names, strict=False):
        payloads = [
            *(payload.replace(b"RRRRRRRR", name.encode()) for payload in ROUND),
            marker(name),
        ]
        await transport.publish([Message(TOPICS.cases, payload) for payload in payloads])
        if before:
            await replies[before]
    await replies[names[-1]]


async def measure(config, transport, millions):
    replies = Replies()
    await transport.listen([TOPICS.replies], replies.deliver)
    with Served("--config", config) as daemon:
        print("     cases   memory MB   disk MB")
        for _ in range(millions):
            await send(transport, replies, 1_000_000)
            memory, disk = map(daemon.metric, ("process_resident_memory", "ebbnet_state_bytes"))
            cases = daemon.metric("ebbnet_version_cases")
            print(f"{cases:10,.0f} {memory / 1e6:11.0f} {disk / 1e6:9.0f}", flush=True)
    for before in ("a clean stop", "kill -9", "kill -9", "kill -9"):
        with Served("--config", config) as daemon:
            assert daemon.metric("ebbnet_version_cases") == cases
            print(f"ready {daemon.seconds_to_ready:.2f} s after {before}")
            await send(transport, replies, 150_000)
            cases += 150_000
            daemon.process.kill()


async def main(millions=10):
    with tempfile.TemporaryDirectory() as folder, Mosquitto(folder) as server:
        config = server.folder / "ebbnet.toml"
        config.write_text(SETTINGS.format(url=server.url, network=network_path("alarm")))
        async with connect(Broker(server.url)) as transport:
            await measure(config, transport, int(millions))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
