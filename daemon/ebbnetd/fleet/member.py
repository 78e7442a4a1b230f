"""A daemon's part in learning one model: the shards that its group gives it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import structlog

from ebbnet import Network
from ebbnet.errors import InvalidSetting
from ebbnetd.fleet.group import Group
from ebbnetd.fleet.layout import Layout
from ebbnetd.fleet.requests import (
    CHANGES,
    FOR_EVERY_SHARD,
    FOR_ONE_SHARD,
    ControlExchange,
    Heading,
    heading_of,
)
from ebbnetd.fleet.shard import Shard
from ebbnetd.metrics.models import Reading
from ebbnetd.service.readings import reading_of
from ebbnetd.service.surroundings import Surroundings
from ebbnetd.transports import BrokerError, Message, patiently
from ebbnetd.transports.kafka import KafkaTransport
from ebbnetd.transports.tasks import Tasks

log = structlog.get_logger()

LAYOUT_SECONDS = 30


class Member:
    def __init__(
        self,
        layout: Layout,
        network: Network,
        transport: KafkaTransport,
        around: Surroundings,
        carry_over: bool,
    ) -> None:
        self._layout, self._transport, self._health = layout, transport, around.health
        self._shard = partial(Shard, layout, network, around, carry_over)
        self._shards: dict[int, Shard] = {}
        self._owning: dict[int, asyncio.Task[None]] = {}
        self._holding = Tasks()
        name, session = layout.name("owners"), layout.fleet.session_seconds
        self._group = Group(transport.cluster, name, layout.checkpoints, session, self.hand_over)
        self._health.block(self, f"joining the group {name}")

    async def run(self) -> None:
        topics = self._layout.topics
        await patiently(lambda: self._transport.listen([topics.control], self._on_control))
        if self._layout.fleet.role == "member":
            await patiently(lambda: self._transport.listen([topics.queries], self._on_query))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._group.run())
            tasks.create_task(self._watch_layout())
            try:
                while True:
                    await self._take_share(await self._group.next_share(), tasks)
            finally:
                for shard in self._shards.values():
                    shard.ours = False

    async def hand_over(self) -> None:
        """Leaves the next owners, if there are any, nothing to learn again."""
        await asyncio.gather(*(shard.publish() for shard in self._shards.values()))

    def readings(self) -> Iterator[Reading]:
        for number, shard in self._shards.copy().items():
            if service := shard.service:
                yield reading_of(service)._replace(shard=number)

    async def _take_share(self, share: frozenset[int], tasks: asyncio.TaskGroup) -> None:
        log.info("shards_dealt", model=self._layout.model.name, ours=sorted(share))
        for number in share - self._shards.keys():
            self._shards[number] = shard = self._shard(number)
            self._owning[number] = tasks.create_task(shard.own(self._group))
        lost = []
        for number in self._shards.keys() - share:
            self._shards.pop(number).ours = False
            lost.append(task := self._owning.pop(number))
            task.cancel()
        await asyncio.sleep(0)  # by when the new shards have made the daemon unready
        self._health.unblock(self)
        if lost:
            await asyncio.wait(lost)

    async def _watch_layout(self) -> None:
        while True:
            await asyncio.sleep(LAYOUT_SECONDS)
            with suppress(BrokerError):
                if objection := await self._layout.objection(self._transport.cluster):
                    self._health.report("unreadable", objection)
                    return self._health.block(self._layout.checkpoints, objection)

    def _on_query(self, message: Message) -> None:
        key = heading_of(message.payload).key if self._layout.shards > 1 else None
        shard = self._shards.get(self._layout.shard_of(key))
        if shard and shard.service and self._group.is_sure:
            shard.service.deliver(message)

    def _on_control(self, message: Message) -> None:
        heading, layout = heading_of(message.payload), self._layout
        if heading.key is None and heading.op in FOR_EVERY_SHARD and layout.shards > 1:
            for shard in self._shards.values():
                self._control(shard, message, heading, {"shards": layout.shards})
        elif owned := self._shards.get(layout.shard_of(heading.key)):
            self._control(owned, message, heading, {})

    def _control(
        self, shard: Shard, message: Message, heading: Heading, place: dict[str, int]
    ) -> None:
        if shard.service is None or not self._group.is_sure:
            return
        release = partial(self._release, shard if heading.op in CHANGES else None)
        links = shard.service.links
        exchange = ControlExchange(message, links, place | {"shard": shard.number}, release)
        if heading.op in FOR_ONE_SHARD and heading.key is None and self._layout.shards > 1:
            exchange.refusal = InvalidSetting(
                f"each of the model's {self._layout.shards} shards has its own versions; "
                f"give `{heading.op}` a key, to say which"
            )
        shard.service.control.take(exchange)

    def _release(self, changed: Shard | None, send: Callable[[], None]) -> None:
        """A change is confirmed only once it would survive the loss of this machine."""

        async def send_when_published(shard: Shard) -> None:
            if await shard.publish():
                send()

        if changed is None:
            send()
        else:
            self._holding.start(send_when_published(changed))
