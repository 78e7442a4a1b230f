"""The daemon: its models, its broker and its metrics address, from start to stop."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import structlog

from ebbnetd.metrics.health import Health
from ebbnetd.metrics.http import serving, standard_pages
from ebbnetd.metrics.instruments import Instruments
from ebbnetd.metrics.logs import configure_logs
from ebbnetd.metrics.models import ModelCollector, Reading
from ebbnetd.service.answering.scheduler import Scheduler
from ebbnetd.service.model import ModelService, running
from ebbnetd.service.readings import reading_of
from ebbnetd.service.surroundings import Links, Surroundings
from ebbnetd.service.writing.opening import check_model
from ebbnetd.settings import Settings
from ebbnetd.status import status_pages
from ebbnetd.store.folder import Holder, StateFolder
from ebbnetd.transports import BrokerUnreachable, Transport, connect, patiently
from ebbnetd.transports.embedded import embedded_broker

log = structlog.get_logger()

# How long a thread that wants Python's lock waits for it. The default, 5 ms, is a whole deadline.
SWITCH_SECONDS = 0.0002
LONGEST_RETRY_SECONDS = 5.0


def run(settings: Settings, carry_over: bool = False) -> None:
    """Serves until SIGTERM or SIGINT, in a process that does nothing else."""
    configure_logs(settings.log_level, settings.log_format)
    sys.setswitchinterval(SWITCH_SECONDS)
    asyncio.run(_serve_until_signalled(settings, carry_over))


async def _serve_until_signalled(settings: Settings, carry_over: bool) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    signals = (signal.SIGTERM, signal.SIGINT)
    for number in signals:
        loop.add_signal_handler(number, _stop_at_once)
    async with _started(settings, carry_over):
        # A full collection would otherwise walk all of numba's objects, for longer than a deadline.
        gc.collect()
        gc.freeze()
        gc.set_threshold(700)  # Python's own: the rarer a collection, the longer a query waits
        for number in signals:
            loop.add_signal_handler(number, stop.set)
        await stop.wait()
        log.info("stopping")
        loop.add_signal_handler(signal.SIGINT, _stop_at_once)
    log.info("stopped")


@asynccontextmanager
async def _started(settings: Settings, carry_over: bool) -> AsyncIterator[None]:
    """The block starts once the daemon is ready, and its end stops the daemon cleanly."""
    networks = [model.load() for model in settings.models]
    instruments, services = Instruments(), dict[str, ModelService]()
    health = Health(instruments, settings.unready_after_loss_seconds)
    around = Surroundings(settings, instruments, health, Scheduler())
    sources: list[Callable[[], Iterable[Reading]]] = [lambda: map(reading_of, [*services.values()])]
    instruments.registry.register(ModelCollector(lambda: (r for read in sources for r in read())))
    async with AsyncExitStack() as stack:
        stack.callback(around.scheduler.close)
        stack.callback(asyncio.create_task(health.beat()).cancel)
        folders = [
            stack.enter_context(
                StateFolder(model.state, Holder(model.name, settings.broker, model.topics))
            )
            for model in settings.models
        ]
        with _discarding_on_failure(folders):
            for model, network, folder in zip(settings.models, networks, folders, strict=True):
                check_model(folder, network, model, carry_over)
            health.block("life", "connecting to the broker")
            host, port = settings.metrics_address()
            pages = stack.enter_context(status_pages(services, health))
            pages |= standard_pages(instruments.registry, health)
            port = stack.enter_context(serving(host, port, pages))
            log.info("starting", broker=settings.broker.address, metrics=f"http://{host}:{port}")
            transport = await _connect(settings, health, stack)
        health.connected = lambda: transport.connected
        health.block("life", "restoring and compiling")
        if settings.fleet:
            from ebbnetd.fleet.joining import joined

            fleet = joined(networks, folders, transport, around, carry_over)
            sources.append(await stack.enter_async_context(fleet))
        else:
            for model, network, folder in zip(settings.models, networks, folders, strict=True):
                alone = running(model, network, folder, Links(model, transport, around), carry_over)
                services[model.name] = await stack.enter_async_context(alone)
            await _listen(transport, list(services.values()))
        health.unblock("life")
        stack.callback(health.block, "life", "stopping")
        log.info("joining" if settings.fleet else "ready", models=[m.name for m in settings.models])
        yield


def _stop_at_once() -> None:
    """Compiling cannot be interrupted, and the state is safe at every moment."""
    log.info("stopped")
    os._exit(0)


@contextmanager
def _discarding_on_failure(folders: list[StateFolder]) -> Iterator[None]:
    """Commands would take the folder of a model that never started for one to choose from."""
    try:
        yield
    except Exception:
        for folder in folders:
            folder.discard_if_new()
        raise


async def _connect(settings: Settings, health: Health, stack: AsyncExitStack) -> Transport:
    if settings.broker.embedded:
        await stack.enter_async_context(embedded_broker())
        port = settings.broker.hosts[0][1]
        log.info("embedded_broker", mqtt_5_port=port, mqtt_3_port=port + 1)
    wait = 0.25
    while True:
        try:
            transport = connect(settings.broker, lambda incident: health.report(*incident))
            return await stack.enter_async_context(transport)
        except BrokerUnreachable as error:
            log.warning("broker_unreachable", detail=str(error), retry_seconds=wait)
            await asyncio.sleep(wait)
            wait = min(2 * wait, LONGEST_RETRY_SECONDS)


async def _listen(transport: Transport, services: list[ModelService]) -> None:
    routes = {
        topic: service.deliver
        for service in services
        for topic in (service.links.topics.queries, service.links.topics.control)
    }
    await patiently(lambda: transport.listen(list(routes), lambda m: routes[m.topic](m)))
