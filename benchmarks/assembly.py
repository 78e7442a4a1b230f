"""A million open cases in the card fraud example: the daemon's speed and memory, across a kill.

    python -m benchmarks.assembly kafka

A million payments fill the 30 days for which a case stays open, and 300,000 more then push as many
out to be learned. They are sent before the daemon starts, 200 to a message. Linux only.
"""

import argparse
import asyncio
import re
import tempfile
import time
from itertools import islice
from pathlib import Path

import msgspec

from ebbnetd.transports import Broker, Message, connect
from tests.brokers.daemons import Daemon
from tests.brokers.payments import payments
from tests.brokers.servers import SERVERS
from tests.brokers.waiting import until

SETTINGS = Path(__file__).parents[1] / "examples/fraud.toml"
OPEN, MORE, A_MESSAGE = 999_000, 300_000, 200


async def send(url):
    pairs = payments(OPEN + MORE, days=30 * (OPEN + MORE) / OPEN)
    end, chargebacks = 0, []
    async with connect(Broker(url)) as transport:
        await transport.create_topics(topics := ["payments.authorised", "payments.chargebacks"])
        while some := list(islice(pairs, 100 * A_MESSAGE)):
            await transport.publish(in_messages(topics[0], [payment for payment, _ in some]))
            chargebacks += [chargeback for _, chargeback in some if chargeback]
            end = some[-1][0]["authorised_at"]
        reported = [one for one in chargebacks if one["reported_at"] <= end]
        reported.sort(key=lambda one: one["reported_at"])
        await transport.publish(in_messages(topics[1], reported))


def in_messages(topic, items):
    starts = range(0, len(items), A_MESSAGE)
    return [Message(topic, msgspec.json.encode(items[at : at + A_MESSAGE])) for at in starts]


def report(when, daemon, started):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    now, peak = (int(re.search(rf"{n}:\s*(\d+)", status)[1]) * 1024e-6 for n in ("VmRSS", "VmHWM"))
    waiting, learned = daemon.metric("ebbnet_open_cases"), daemon.metric("ebbnet_version_cases")
    print(
        f"{when:10}{time.monotonic() - started:6.1f} s{waiting:12,.0f} open{learned:10,.0f} learned"
        f"{now:6.0f} MB, at most {peak:.0f} MB",
        flush=True,
    )


async def measure(url, folder):
    await send(url)
    async with Daemon(folder, "--config", SETTINGS, "--broker", url) as daemon:
        report("ready", daemon, started := time.monotonic())
        await until(lambda: daemon.metric("ebbnet_version_cases") > MORE * 0.99, 600, every=0.5)
        report("caught up", daemon, started)
        daemon.kill()
        started = time.monotonic()
        await daemon.start()
        report("restarted", daemon, started)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("broker", choices=["kafka", "noida"])
    kind = SERVERS[parser.parse_args().broker]
    with tempfile.TemporaryDirectory() as folder, kind(Path(folder)) as broker:
        asyncio.run(measure(broker.url, Path(folder) / "daemon"))


if __name__ == "__main__":
    main()
