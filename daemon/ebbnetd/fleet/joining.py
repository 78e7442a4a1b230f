"""A daemon's models as parts of a fleet, from start to stop."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import ebbnet
from ebbnet import Network
from ebbnetd.fleet.layout import Layout
from ebbnetd.fleet.member import Member
from ebbnetd.fleet.replica import Replica
from ebbnetd.metrics.models import Reading
from ebbnetd.service.surroundings import Surroundings
from ebbnetd.store.errors import StateError
from ebbnetd.store.folder import DATABASE, StateFolder
from ebbnetd.transports import Transport, patiently
from ebbnetd.transports.kafka import KafkaTransport

HAND_OVER_SECONDS = 10


@asynccontextmanager
async def joined(
    networks: list[Network],
    folders: list[StateFolder],
    transport: Transport,
    around: Surroundings,
    carry_over: bool,
) -> AsyncIterator[Callable[[], Iterator[Reading]]]:
    """Gives a source of metrics. The daemon is unready until each part has its share."""
    fleet, parts = around.settings.fleet, list[Member | Replica]()
    assert fleet is not None and isinstance(transport, KafkaTransport)
    for model, network, folder in zip(around.settings.models, networks, folders, strict=True):
        layout = await patiently(partial(Layout.create, transport.cluster, model, fleet))
        await asyncio.to_thread(ebbnet.warm_up, network)
        if fleet.role == "replica":
            parts.append(Replica(layout, network, transport, around))
        else:
            _adopt(folder, layout)
            parts.append(Member(layout, network, transport, around, carry_over))
    async with asyncio.TaskGroup() as tasks:
        running = [tasks.create_task(part.run()) for part in parts]
        yield lambda: (reading for part in parts for reading in part.readings())
        with suppress(TimeoutError):
            async with asyncio.timeout(HAND_OVER_SECONDS):
                await asyncio.gather(*(p.hand_over() for p in parts if isinstance(p, Member)))
        for task in running:
            task.cancel()


def _adopt(folder: StateFolder, layout: Layout) -> None:
    """What a lone daemon learned becomes the fleet's start, unless the fleet has begun already."""
    first = folder.path / "shard-0"
    if not folder.archive.all("network") or (first / DATABASE).exists():
        return
    if layout.shards > 1:
        raise StateError(
            f"{folder.path} holds a lone daemon's keys, which cannot be dealt out to "
            f"{layout.shards} shards; choose a new --state, and the fleet will learn the topic anew"
        )
    folder.copy_to(first)
