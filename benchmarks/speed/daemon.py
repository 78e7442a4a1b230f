"""The daemon through a real broker, beside a bare consumer, the library and an echo.

python -m benchmarks.speed daemon [kafka|mosquitto] [singles|batches|queries|keys|others|memory]...

Unless a line says otherwise: alarm, 30% missing, an id in each case, MessagePack. The first tenth
is not timed. The daemon is frozen while the rest is published, so that it gets no head start and no
publisher competes for a core. Making new keys is timed. The parts `others` (other kinds of input)
and `memory` (10,000 keys in mode auto, and while rolling back) run only when named.
"""

import asyncio
import itertools
import tempfile
import time
from contextlib import asynccontextmanager
from functools import partial

import msgspec
import numpy as np

import ebbnet
from benchmarks import bare
from benchmarks.served import Replies, Served, Stream, child, marker, pack
from benchmarks.speed.table import Line, slowness
from benchmarks.support import half_the_leaves, load, network_path, timed
from ebbnetd.protocol.topics import Topics
from ebbnetd.transports import Broker, Message, connect
from tests.brokers.servers import SERVERS

BROKERS = {"kafka": "Kafka", "mosquitto": "MQTT"}
USUAL_PARTS = ("singles", "batches", "queries", "keys")
SINGLES = {"Kafka": Stream(250_000), "MQTT": Stream(100_000)}
BATCHES = Stream(300_000)
KEYS = [f"device-{number}" for number in range(10_000)]
MOST_MEGABYTES = 1000


class Trial:
    """A new model on a broker."""

    numbers = itertools.count()

    def __init__(self, server, transport, stream, *flags):
        self.server, self.transport, self.stream = server, transport, stream
        self.model, self.replies = f"trial{next(self.numbers)}", Replies()
        self.topics = Topics.of(self.model, transport.separator)
        place = ("--broker", server.url, "--state", server.folder / self.model)
        self._arguments = (network_path(stream.network), "--name", self.model, *place, *flags)

    @classmethod
    async def begin(cls, server, transport, stream, *flags):
        trial = cls(server, transport, stream, *flags)
        await transport.create_topics(trial.topics)
        await transport.listen([trial.topics.replies], trial.replies.deliver)
        return trial

    @asynccontextmanager
    async def backlog(self, payloads, keys=(None,)):
        """A daemon that has learned a tenth, under one key, and is just starting on the rest."""
        payloads = list(payloads)
        tenth = len(payloads) // 10
        with Served(*self._arguments) as daemon:
            await self._publish(payloads[:tenth], "first", keys[:1])
            await self.replies["first"]
            with daemon.frozen():
                await self._publish(payloads[tenth:], "last", keys)
            self._started = time.perf_counter()
            yield daemon

    async def _publish(self, payloads, name, keys):
        marked = [*payloads, marker(name, self.stream.encode)]
        await self.transport.publish(list(map(self._message, marked, itertools.cycle(keys))))

    def _message(self, payload, key):
        if key is None or self.server.is_kafka:
            return Message(self.topics.cases, payload, correlation=key and key.encode())
        return Message(f"{self.topics.cases}/{key}", payload)

    def rate(self, seconds):
        return 0.9 * self.stream.cases / seconds

    async def learned(self, daemon):
        """Waits until all is learned, and returns the cases a second."""
        ended, _ = await self.replies["last"]
        assert daemon.metric("ebbnet_version_cases") == self.stream.cases
        assert daemon.metric("ebbnet_approximate_cases") == 0
        return self.rate(ended - self._started)

    async def ask(self, topic, **fields):
        """The seconds until the reply."""
        name, start = f"{topic}{time.time_ns()}", time.perf_counter()
        self.transport.send(Message(topic, pack({"id": name, **fields})))
        end, reply = await self.replies[name]
        assert "error" not in reply, reply
        return end - start


def rates(work, ours, peer, theirs, at_least):
    return Line(work, f"{ours:,.0f}/s", f"{peer} {theirs:,.0f}/s", ours / theirs, at_least)


def peak(work, daemon):
    size = daemon.peak_megabytes()
    limit = f"limit {MOST_MEGABYTES:,} MB"
    return Line(work, f"{size:,.0f} MB", limit, size / MOST_MEGABYTES, at_most=1)


async def singles(broker, new_trial, stream=None, kind=""):
    trial = await new_trial(stream or SINGLES[broker])
    place = trial.server.url, trial.topics.cases
    await bare.subscribe(*place)
    async with trial.backlog(trial.stream.singles()) as daemon:
        ours = await trial.learned(daemon)
    theirs = trial.rate(await bare.unpack(*place, as_json=trial.stream.encode is not pack))
    target = None if kind else {"Kafka": 0.6, "MQTT": 1}[broker]
    yield rates(f"{broker}, one case a message{kind}", ours, "bare consumer", theirs, target)


async def batches(broker, new_trial, stream=BATCHES, kind=""):
    trial, network = await new_trial(stream), load(stream.network)
    rows = network.sample(stream.cases // 2, seed=2027, missing=stream.missing)
    ebbnet.warm_up(network)
    theirs = len(rows) / timed(ebbnet.Learner(network).learn, rows)[0]
    async with trial.backlog(stream.batches()) as daemon:
        ours = await trial.learned(daemon)
    yield rates(f"{broker}, batches of 1,000{kind}", ours, "library", theirs, None if kind else 0.5)


async def others(broker, new_trial):
    kinds = {
        ", JSON": {"encode": msgspec.json.encode},
        ", complete": {"missing": 0},
        ", no ids": {"ids": None},
    }
    fewer = SINGLES[broker]._replace(cases=SINGLES[broker].cases // 2)
    runs = [(singles, fewer._replace(**how), kind) for kind, how in kinds.items()]
    runs += [(batches, BATCHES._replace(**how), kind) for kind, how in kinds.items()]
    large = Stream(20_000, "pigs", missing=0), ", pigs, complete"
    for part, stream, kind in [*runs, (singles, *large), (batches, *large)]:
        async for line in part(broker, new_trial, stream, kind):
            yield line


async def queries(broker, new_trial):
    for shape, stream in {"batches": Stream(500_000), "singles": SINGLES[broker]}.items():
        trial = await new_trial(stream)
        echo = f"{trial.topics.queries}-echo"
        await trial.transport.create_topics([echo])
        states = {f"learning {shape}": (iter(trial.replies["last"].done, True), 5)}
        if shape == "singles":
            states["idle"] = (range(1000), 2)
        with child("benchmarks.bare", trial.server.url, echo, trial.topics.replies):
            for _ in range(500):  # for the broker's sake, if it runs on Java
                await trial.ask(echo)
            async with trial.backlog(getattr(stream, shape)()):
                for state, (turns, at_most) in states.items():
                    times = await round_trips(trial, echo, turns)
                    for name, (ours, theirs) in zip(("median", "99%"), times, strict=True):
                        work = f"{broker}, query round trip, {state}, {name}"
                        yield slowness(work, ours, "echo", theirs, at_most)


async def round_trips(trial, echo_topic, turns):
    """The median and the 99th percentile, of queries and of echoes of them, taken in turn."""
    times, topics = [], (trial.topics.queries, echo_topic)
    for _, evidence in zip(turns, itertools.cycle(half_the_leaves(load("alarm"), 500, seed=1))):
        query = {"targets": ["HYPOVOLEMIA"], "evidence": evidence}
        times.append([await trial.ask(topic, **query) for topic in topics])
    return np.percentile(times[10:], [50, 99], axis=0)


async def keys(broker, new_trial):
    """The short stream is mostly the making of keys, and the long one has their checkpoints."""
    for stream in (SINGLES[broker], Stream(4 * SINGLES[broker].cases)):
        speeds = []
        for some in (KEYS[:1], KEYS):
            trial = await new_trial(stream, "--keyed")
            async with trial.backlog(stream.singles(), some) as daemon:
                speeds.append(await trial.learned(daemon))
                memory = peak(f"{broker}, 10,000 keys, peak memory", daemon)
        work = f"{broker}, 10,000 new keys, {stream.cases // len(KEYS)} messages each"
        yield rates(work, speeds[1], "one key", speeds[0], 0.5)
    yield memory


async def memory(broker, new_trial):
    for mode in ("fading", "auto"):
        trial = await new_trial(Stream(50_000), "--keyed", "--mode", mode)
        async with trial.backlog(trial.stream.singles(), KEYS) as daemon:
            await trial.learned(daemon)
            await trial.ask(trial.topics.control, op="snapshot")
            yield peak(f"{broker}, 10,000 keys, {mode}, peak memory", daemon)
            await trial.ask(trial.topics.control, op="rollback", without=[1, 100])
            await trial.ask(trial.topics.control, op="rollback", version=trial.stream.cases)
            yield peak(f"{broker}, 10,000 keys, {mode}, with two rollbacks", daemon)


PARTS = {part.__name__: part for part in (singles, batches, queries, keys, others, memory)}


async def measure(part, broker, server):
    async with connect(Broker(server.url)) as transport:
        return [line async for line in part(broker, partial(Trial.begin, server, transport))]


def lines(*arguments):
    parts = [PARTS[name] for name in arguments if name not in BROKERS]
    for name in [name for name in arguments if name in BROKERS] or BROKERS:
        with tempfile.TemporaryDirectory() as folder, SERVERS[name](folder) as server:
            for part in parts or map(PARTS.get, USUAL_PARTS):
                yield from asyncio.run(measure(part, BROKERS[name], server))
