"""One model at work: its folder, its writer, and its ends of the broker's topics."""

import asyncio
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import structlog

import ebbnet
from ebbnet import Network
from ebbnetd.assembly.checks import rules_for
from ebbnetd.assembly.gathering import Gatherer
from ebbnetd.assembly.predictions import Predictor
from ebbnetd.metrics.instruments import QueryMeters
from ebbnetd.service.answering.control import ControlDesk
from ebbnetd.service.answering.library import Library
from ebbnetd.service.answering.queries import QueryDesk
from ebbnetd.service.answering.reports import Reports
from ebbnetd.service.intake import Intake
from ebbnetd.service.keys import KeyReader
from ebbnetd.service.surroundings import Links
from ebbnetd.service.writing.handover import hand_over
from ebbnetd.service.writing.herald import Herald
from ebbnetd.service.writing.opening import follow_settings, open_model
from ebbnetd.service.writing.runner import Runner
from ebbnetd.service.writing.writer import Writer
from ebbnetd.settings import ModelSettings
from ebbnetd.store.folder import StateFolder
from ebbnetd.transports import BrokerError, CaseStream, Message, patiently

log = structlog.get_logger()

LAST_WORDS_SECONDS = 2.0


class ModelService:
    """Made by `running`. Requests reach it through `deliver`."""

    def __init__(self, links: Links, writer: Writer, stream: CaseStream, keyed: bool) -> None:
        self.links, self.writer, self.stream = links, writer, stream
        self.library = Library(writer.keeper, lambda: writer.view)
        self.reports = Reports(self.library)
        limits, meters = links.settings.limits, QueryMeters(links.instruments, links.model)
        self.queries = QueryDesk(links.model, self.library, links.scheduler, limits, meters)
        prefix = None if links.settings.broker.is_kafka else f"{links.topics.cases}/"
        self.keys = KeyReader(prefix, writer.ledger.learners.keys, limits.keys) if keyed else None
        self.runner = Runner(writer, links.model, links.outbox.is_busy)
        self.control = ControlDesk(links, writer, self.reports, self.runner.call)
        self._open = True

    def deliver(self, message: Message) -> None:
        if self._open:
            desk = self.control if message.topic == self.links.topics.control else self.queries
            desk.take(self.links.exchange(message))

    async def hand_over(self, whole: bool = True) -> bytes:
        return await asyncio.wrap_future(self.runner.call(lambda: hand_over(self.writer, whole)))

    async def close(self) -> None:
        self._open = False
        self.runner.stop()
        try:
            await asyncio.wrap_future(self.runner.ended)
        finally:
            await asyncio.to_thread(self.control.close)
            await self.links.outbox.flush(LAST_WORDS_SECONDS)
        view = self.writer.view
        log.info("stored", model=self.links.model, version=view.version, cases=view.tables.cases)


@asynccontextmanager
async def running(
    model: ModelSettings,
    network: Network,
    folder: StateFolder,
    links: Links,
    carry_over: bool = False,
) -> AsyncIterator[ModelService]:
    """Recovers a model, and learns from its cases until the block ends or a part of it fails."""
    writer = await asyncio.to_thread(_recover, model, network, folder, links, carry_over)
    stream = await patiently(lambda: _subscribe(model, folder, links))
    service = ModelService(links, writer, stream, model.keyed)
    limits = links.settings.limits
    gatherer = Gatherer(network.vocabulary, model.sources, model.assembly, model.keyed, limits)
    intake = Intake(links, gatherer, service.keys, writer, service.runner.wake)
    async with AsyncExitStack() as stack:
        sending = asyncio.create_task(links.outbox.run())
        stack.push_async_callback(_cancel, sending)
        stack.push_async_callback(service.close)
        # Only these two may fail; the group then cancels the block and raises their error.
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        stack.callback(tasks.create_task(_watch(service.runner)).cancel)
        stack.callback(tasks.create_task(intake.run(stream)).cancel)
        stack.callback(links.insist.give_up.set)
        yield service


def _recover(
    model: ModelSettings, network: Network, folder: StateFolder, links: Links, carry_over: bool
) -> Writer:
    started, retention = time.monotonic(), links.settings.retention
    rules = rules_for(model, network, links.settings)
    ledger, keeper = open_model(folder, network, model, rules, links.report, carry_over)
    ebbnet.warm_up(network)
    herald = Herald(model.name, links.outbox.post, links.report)
    storing = ThreadPoolExecutor(1, f"{model.name} storer")
    predictor = Predictor(model.name, network, model.predictions) if model.predictions else None
    writer = Writer(ledger, keeper, herald, retention, links.insist, storing, predictor)
    checkpoint = ledger.version
    writer.recover()
    follow_settings(writer, model.learning, rules)
    log.info(
        "restored",
        model=model.name,
        state=str(folder.path),
        version=ledger.version,
        cases=ledger.learners.cases,
        replayed=ledger.version - checkpoint,
        paused=ledger.paused,
        seconds=round(time.monotonic() - started, 2),
    )
    return writer


async def _subscribe(model: ModelSettings, folder: StateFolder, links: Links) -> CaseStream:
    with suppress(BrokerError):  # clients can do without
        await links.transport.create_topics([links.topics.clients])
    sourced = list(dict.fromkeys(source.topic for source in model.sources))
    predictions = [links.predictions] if model.predictions else []
    await links.transport.create_topics([*links.topics, *predictions, *sourced])
    broker, topics = links.settings.broker, [model.cases_filter(links.transport.separator)]
    topics += [topic for topic in sourced if topic not in topics]
    resuming = folder.database.fact("subscribed") == broker.address
    stream = await links.transport.stream(
        topics, reader=folder.reader, offsets=folder.journal.tip.offsets, resuming=resuming
    )
    if not resuming:
        folder.database.set_fact("subscribed", broker.address)
    return stream


async def _watch(runner: Runner) -> None:
    await asyncio.wrap_future(runner.ended)


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task
