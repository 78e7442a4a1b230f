"""A model with no broker: its writer driven by hand, or its whole service on a fake transport."""

import asyncio
import json
from collections import defaultdict
from contextlib import asynccontextmanager

import numpy as np

from ebbnet import Cases
from ebbnetd.assembly.checks import rules_for
from ebbnetd.metrics.health import Health
from ebbnetd.metrics.instruments import Instruments
from ebbnetd.protocol.encoding import decode
from ebbnetd.protocol.requests import read_control
from ebbnetd.service.answering.control import change
from ebbnetd.service.answering.scheduler import Scheduler
from ebbnetd.service.model import running
from ebbnetd.service.surroundings import Links, Surroundings
from ebbnetd.service.writing.herald import Herald
from ebbnetd.service.writing.opening import follow_settings, open_model
from ebbnetd.service.writing.writer import Writer
from ebbnetd.settings import ModelSettings, Settings
from ebbnetd.store.folder import StateFolder
from ebbnetd.store.journal import CaseBatch
from ebbnetd.store.retention import Retention
from ebbnetd.transports import Batch, CaseStream, Message, Transport
from tests.brokers.waiting import until
from tests.daemon.networks import garden

GARDEN = garden()


def same_bits(one, other):
    return all(
        np.array_equal(getattr(one, part), getattr(other, part))
        for part in ("probabilities", "experience", "cases")
    )


class Run:
    """One run of a writer on a folder. Leaving the block without `writer.finish()` is a crash."""

    def __init__(
        self,
        path,
        network=GARDEN,
        carry_over=False,
        keyed=False,
        keep=None,
        assembly=None,
        **learning,
    ):
        self.notices, self.incidents = [], []
        self.folder, keep = StateFolder(path), keep or Retention(ids=10_000)
        model = ModelSettings(
            "garden", path / "garden.net", path, keyed, learning=learning, **assembly or {}
        )
        rules = rules_for(model, network, Settings((model,), retention=keep))
        try:
            opened = open_model(self.folder, network, model, rules, self._report, carry_over)
            self.writer = Writer(*opened, Herald("garden", self.notices.extend, self._report), keep)
            self.writer.recover()
            follow_settings(self.writer, learning, rules)
        except BaseException:
            self.folder.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.folder.close()

    def _report(self, kind, message):
        self.incidents.append(kind)

    def journal(self, codes, ids=None, keys=None):
        ids = [""] * len(codes) if ids is None else list(map(str, ids))
        self.folder.journal.append(CaseBatch(Cases(codes), ids, keys), 0, {})

    def learn(self, codes, ids=None, keys=None):
        self.journal(codes, ids, keys)
        self.writer.catch_up()

    def control(self, op, **fields):
        return change(read_control({"op": op, **fields}), self.writer)

    def snapshot(self, key=None):
        return self.writer.view.tables.snapshot(key)


class FakeBroker(Transport, CaseStream):
    """Hands over each `feed` as one batch, and keeps what is sent, by topic."""

    separator, transit_ms, connected, lag = "/", 0.0, True, 0

    def __init__(self):
        self.heard, self.acknowledged, self._batches = defaultdict(list), 0, asyncio.Queue()

    def feed(self, *messages, topic="ebbnet/garden/cases"):
        payloads = [m if isinstance(m, bytes) else json.dumps(m).encode() for m in messages]
        count = len(payloads)
        self._batches.put_nowait(Batch(payloads, [topic] * count, [None] * count, {}, self._ack))

    def _ack(self):
        self.acknowledged += 1

    async def read(self):
        return await self._batches.get()

    async def stream(self, topics, **_):
        return self

    def send(self, message):
        self.heard[message.topic].append(message)

    async def publish(self, messages):
        for message in messages:
            self.send(message)

    async def nothing(self, *_):
        pass

    open = close = create_topics = listen = nothing


class Live:
    def __init__(self, service, broker):
        self.service, self.broker, self._asked = service, broker, 0

    def heard(self, kind):
        return [decode(message.payload) for message in self.broker.heard[f"ebbnet/garden/{kind}"]]

    def send(self, kind, /, **fields):
        self._asked += 1
        fields = {"id": f"r{self._asked}", **fields}
        self.service.deliver(Message(f"ebbnet/garden/{kind}", json.dumps(fields).encode()))
        return fields["id"]

    async def reply(self, name):
        def final():
            return [r for r in self.heard("replies") if r["id"] == name and r.get("final", True)]

        return (await until(final))[-1]

    async def query(self, **fields):
        return await self.reply(self.send("queries", **{"deadline_ms": 20_000, **fields}))

    async def control(self, /, op, **fields):
        return await self.reply(self.send("control", op=op, **fields))

    async def publish(self, cases, key=None):
        self._asked += 1
        name, topic = f"r{self._asked}", "ebbnet/garden/cases" + (f"/{key}" if key else "")
        self.broker.feed({"_cases": cases, "_receipt": name}, topic=topic)
        return await self.reply(name)

    def metric(self, name, **labels):
        registry = self.service.links.instruments.registry
        return registry.get_sample_value(name, {"model": "garden", **labels})


@asynccontextmanager
async def live(path, network=GARDEN, model=None, **settings):
    model = ModelSettings("garden", path / "garden.net", path, **model or {})
    instruments, scheduler, broker = Instruments(), Scheduler(), FakeBroker()
    around = Surroundings(
        Settings((model,), **settings), instruments, Health(instruments), scheduler
    )
    with StateFolder(path) as folder:
        async with running(model, network, folder, Links(model, broker, around)) as service:
            yield Live(service, broker)
    scheduler.close()
