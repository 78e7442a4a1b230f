"""Owning one shard: taking it over, running it, and publishing its checkpoints."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import structlog

from ebbnet import Network
from ebbnetd.fleet import checkpoints
from ebbnetd.fleet.checkpoints import Checkpoint, CheckpointWriter
from ebbnetd.fleet.group import Group
from ebbnetd.fleet.layout import Layout
from ebbnetd.service.model import ModelService, running
from ebbnetd.service.surroundings import Links, Surroundings
from ebbnetd.service.writing.handover import take_over
from ebbnetd.store.folder import StateFolder
from ebbnetd.transports import BrokerError, Incident
from ebbnetd.transports.kafka import KafkaTransport

log = structlog.get_logger()

# The last owner may have shown versions past its checkpoint. Ours start well clear of them.
VERSIONS_AN_OWNER = 10**9
CHECKPOINT_SHARE = 0.05
RETRY_SECONDS = 1.0
LAST_CHECKPOINT = "fleet checkpoint"


class Shard:
    """`service` is set while the shard is ours and fit to answer.

    To end `own`, clear `ours` and cancel it. A cancellation alone is lost if it meets an error on
    its way out, as when an owner wakes from a pause to find itself both fenced and replaced.
    """

    def __init__(
        self, layout: Layout, network: Network, around: Surroundings, carry_over: bool, number: int
    ) -> None:
        self.number, self._layout, self._network = number, layout, network
        self._around, self._carry_over = around, carry_over
        self._context = {"model": layout.model.name, "shard": number}
        self.ours = True
        self.service: ModelService | None = None
        self._waiting: list[asyncio.Future[bool]] = []
        self._wanted = asyncio.Event()

    async def own(self, group: Group) -> None:
        """After a failure, only Kafka knows what the last checkpoint is."""
        health, last_failure = self._around.health, None
        try:
            while self.ours:
                health.block(self, f"taking over shard {self.number} of {self._layout.model.name}")
                try:
                    await group.confirm(self.number)
                    await self._serve()
                except* BrokerError as failures:
                    failure = str(failures.exceptions[0])
                    if failure != last_failure:
                        health.report("shard_interrupted", failure, **self._context)
                    last_failure = failure
                await asyncio.sleep(RETRY_SECONDS)
        finally:
            health.unblock(self)

    async def publish(self) -> bool:
        """Whether all that the shard has done so far has reached a checkpoint."""
        if self.service is None:
            return False
        self._waiting.append(done := asyncio.Future[bool]())
        self._wanted.set()
        return await asyncio.shield(done)

    async def _serve(self) -> None:
        async with self._taken_over() as (service, writer):
            try:
                # Until this is published, the last owner could take its own folder for current.
                published = await self._checkpoint(service, writer)
                self.service = service
                self._around.health.unblock(self)
                log.info("shard_taken", **self._context, version=service.writer.view.version)
                await self._keep_publishing(service, writer, published)
            finally:
                self.service = None
                self._answer(len(self._waiting), False)

    @asynccontextmanager
    async def _taken_over(self) -> AsyncIterator[tuple[ModelService, CheckpointWriter]]:
        layout, number, model = self._layout, self.number, self._layout.model
        only = [number] if model.keyed else None
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            transport = await enter(
                KafkaTransport(self._around.settings.broker, self._report, only)
            )
            writer = await enter(checkpoints.fence(transport.cluster, layout, number))
            async with checkpoints.reading(transport.cluster, layout, number, self._report) as past:
                latest = await past.latest()
            folder = stack.enter_context(StateFolder(model.state / f"shard-{number}"))
            await asyncio.to_thread(self._restore, folder, latest)
            del latest
            links = Links(model, transport, self._around)
            service = await enter(running(model, self._network, folder, links, self._carry_over))
            if service.keys:
                service.keys.veto = partial(layout.misplaced, number)
            yield service, writer

    def _restore(self, folder: StateFolder, latest: Checkpoint | None) -> None:
        """A folder that made the latest checkpoint is ahead of it, and has older versions too."""
        if latest and folder.database.fact(LAST_CHECKPOINT) != latest.label.name:
            version = (latest.label.version // VERSIONS_AN_OWNER + 2) * VERSIONS_AN_OWNER
            take_over(folder, latest.data, version)
        folder.database.set_fact("reader", self._layout.name("progress"))

    async def _keep_publishing(
        self, service: ModelService, writer: CheckpointWriter, published: object
    ) -> None:
        wait = every = self._layout.fleet.checkpoint_seconds
        while self.ours:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._wanted.wait()
            self._wanted.clear()
            if (asking := len(self._waiting)) or _progress(service) != published:
                started = time.monotonic()
                published = await self._checkpoint(service, writer)
                wait = max(every, (time.monotonic() - started) / CHECKPOINT_SHARE)
                self._answer(asking, True)

    async def _checkpoint(self, service: ModelService, writer: CheckpointWriter) -> object:
        progress = _progress(service)
        label = await writer.write(await service.hand_over(), service.writer.view.version)
        database = service.writer.keeper.folder.database
        note = partial(database.set_fact, LAST_CHECKPOINT, label.name)
        await asyncio.to_thread(service.links.insist, note)
        return progress

    def _answer(self, count: int, published: bool) -> None:
        for waiting in self._waiting[:count]:
            waiting.set_result(published)
        del self._waiting[:count]

    def _report(self, incident: Incident) -> None:
        if incident.kind not in ("disconnected", "reconnected"):  # the daemon's own tells of those
            self._around.health.report(incident.kind, incident.message, **self._context)


def _progress(service: ModelService) -> object:
    return service.writer.view.version, service.writer.keeper.folder.journal.tip
