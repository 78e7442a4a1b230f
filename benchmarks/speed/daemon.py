"""The daemon on alarm through a real broker, beside a bare consumer, the library and an echo.

python -m benchmarks.daemon mosquitto|kafka [singles|batches|keys|queries]...

Messages wait at the broker before the daemon starts, so that no publisher competes for a core.
The first tenth is not timed. `make brokers` fetches the brokers.
"""

import asyncio
import itertools
import sys
import tempfile
import time

import numpy as np

import ebbnet
from benchmarks import bare
from benchmarks.served import Replies, batches, child, marker, pack, serve_alarm, singles
from benchmarks.support import half_the_leaves, load, timed
from ebbnetd.protocol.topics import Topics
from ebbnetd.transports import Broker, Message, connect
from tests.brokers.servers import SERVERS

SINGLES = {"kafka": 250_000, "mosquitto": 50_000}
BATCHES = 500


class Trial:
    """A new model, whose daemon has subscribed and stopped."""

    numbers = itertools.count()

    def __init__(self, server, transport, *flags):
        self.server, self.transport, self.replies = server, transport, Replies()
        model = f"trial{next(self.numbers)}"
        self.topics = Topics.of(model, transport.separator)
        self.serve = lambda: serve_alarm(server, model, *flags)
        with self.serve():
            pass

    async def fill(self, payloads, keys=(None,)):
        """Returns the share of the payloads that lies between the markers."""
        payloads = list(payloads)
        untimed = len(payloads) // 10
        marked = [*payloads[:untimed], marker("first"), *payloads[untimed:], marker("last")]
        await self.transport.listen([self.topics.replies], self.replies.deliver)
        await self.transport.publish(list(map(self._message, marked, itertools.cycle(keys))))
        return 1 - untimed / len(payloads)

    def _message(self, payload, key):
        if key is None or self.server.is_kafka:
            return Message(self.topics.cases, payload, correlation=key and key.encode())
        return Message(f"{self.topics.cases}/{key}", payload)

    async def seconds(self, cases):
        daemon = await asyncio.to_thread(self.serve().__enter__)
        try:
            (first, _), (last, _) = await self.replies["first"], await self.replies["last"]
            assert daemon.metric('ebbnet_cases_total{model="trial') == cases
            assert daemon.metric("ebbnet_version_cases") == cases
            self.megabytes = daemon.peak_megabytes()
        finally:
            daemon.__exit__()
        return last - first


def show(what, ours, peer, theirs):
    print(f"{what:34} {ours:9,.0f} cases/s   {peer:16} {theirs:9,.0f}   {ours / theirs:.2f}x")


async def time_singles(name, server, transport):
    trial = Trial(server, transport)
    await bare.subscribe(server.url, trial.topics.cases)
    timed_cases = SINGLES[name] * await trial.fill(singles(SINGLES[name], "a"))
    theirs = timed_cases / await bare.unpack(server.url, trial.topics.cases)
    show("one case a message", timed_cases / await trial.seconds(SINGLES[name]), "bare", theirs)


async def time_batches(name, server, transport):
    trial, rows = Trial(server, transport), load("alarm").sample(200_000, seed=2027, missing=0.3)
    timed_cases = 1000 * BATCHES * await trial.fill(batches(BATCHES, "a"))
    theirs = len(rows) / timed(ebbnet.Learner(load("alarm")).learn, rows)[0]
    show("batches of 1,000", timed_cases / await trial.seconds(1000 * BATCHES), "library", theirs)


async def time_keys(name, server, transport):
    rates = []
    for count in (1, 10_000):
        trial = Trial(server, transport, "--keyed")
        keys = [f"device-{number}" for number in range(count)]
        timed_cases = SINGLES[name] * await trial.fill(singles(SINGLES[name], "a"), keys)
        rates.append(timed_cases / await trial.seconds(SINGLES[name]))
    show(f"10,000 keys (peak {trial.megabytes:.0f} MB)", rates[1], "one key", rates[0])


async def round_trips(trial, echo_topic, go_on):
    """Milliseconds for queries and for echoes of them, taken in turn."""
    times, evidence = ([], []), list(half_the_leaves(load("alarm"), 500, seed=1))
    for number in itertools.takewhile(go_on, itertools.count()):
        for topic, taken in zip((trial.topics.queries, echo_topic), times, strict=True):
            name = f"{topic}{time.time_ns()}"
            query = {"id": name, "targets": ["HYPOVOLEMIA"], "evidence": evidence[number % 500]}
            start = time.perf_counter()
            trial.transport.send(Message(topic, pack(query)))
            end, reply = await trial.replies[name]
            assert "error" not in reply, reply
            taken.append(1000 * (end - start))
    return [np.percentile(taken[10:], [50, 99]) for taken in times]


async def time_queries(name, server, transport):
    loads = {"batches": batches(BATCHES, "a"), "singles": singles(SINGLES[name], "a")}
    for load_name, payloads in loads.items():
        trial = Trial(server, transport)
        echo = trial.topics.queries + "-echo"
        await transport.create_topics([echo])
        await trial.fill(payloads)
        with child("benchmarks.bare", server.url, echo, trial.topics.replies), trial.serve():
            last = trial.replies["last"]
            busy = await round_trips(trial, echo, lambda _, last=last: not last.done())
            await round_trips(trial, echo, lambda number: number < 300)
            idle = await round_trips(trial, echo, lambda number: number < 1000)
        for state, (ours, theirs) in {f"learning {load_name}": busy, "idle": idle}.items():
            print(
                f"query, {state:18} median {ours[0]:5.2f} ms, 99% {ours[1]:5.2f}   "
                f"echo {theirs[0]:5.2f}, {theirs[1]:5.2f}   "
                f"{ours[0] / theirs[0]:.1f}x, {ours[1] / theirs[1]:.1f}x"
            )


async def main(name, *parts):
    ebbnet.warm_up(load("alarm"))
    with tempfile.TemporaryDirectory() as folder, SERVERS[name](folder) as server:
        for part in parts or ("singles", "batches", "keys", "queries"):
            async with connect(Broker(server.url)) as transport:
                await globals()[f"time_{part}"](name, server, transport)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
