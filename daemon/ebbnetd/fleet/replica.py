"""A daemon that learns nothing: it answers its share of the queries from the latest checkpoints."""

import asyncio
from collections.abc import Iterator
from functools import partial

from ebbnet import Network, Snapshot
from ebbnetd.fleet import checkpoints
from ebbnetd.fleet.group import Group
from ebbnetd.fleet.layout import Layout
from ebbnetd.learning.learners import Tables
from ebbnetd.metrics.instruments import QueryMeters
from ebbnetd.metrics.models import Reading
from ebbnetd.protocol.replies import UnknownVersion
from ebbnetd.service.answering.queries import QueryDesk
from ebbnetd.service.surroundings import Links, Surroundings
from ebbnetd.service.writing.handover import tables_of
from ebbnetd.transports import Incident, Message, patiently
from ebbnetd.transports.kafka import KafkaTransport


class Replica:
    def __init__(
        self, layout: Layout, network: Network, transport: KafkaTransport, around: Surroundings
    ) -> None:
        self.network, self._layout, self._cluster = network, layout, transport.cluster
        self._links = links = Links(layout.model, transport, around)
        meters = QueryMeters(links.instruments, links.model)
        self._desk = QueryDesk(links.model, self, links.scheduler, links.settings.limits, meters)
        self._tables: dict[int, tuple[int, Tables]] = {}
        self._complete = asyncio.Event()
        links.health.block(self, f"waiting for a checkpoint of each shard of {links.model}")

    async def run(self) -> None:
        layout = self._layout
        name, session = layout.name("replicas"), layout.fleet.session_seconds
        async with asyncio.TaskGroup() as tasks:
            for shard in range(layout.shards):
                tasks.create_task(patiently(partial(self._follow, shard)))
            await self._complete.wait()
            group = Group(self._cluster, name, layout.topics.queries, session)
            tasks.create_task(group.run())
            share = await group.next_share()
            while True:
                share = await patiently(partial(self._answer, share, group))

    def snapshot(self, key: str | None, version: int | None) -> Snapshot:
        latest = self._tables[self._layout.shard_of(key)][1].snapshot(key)
        if version not in (None, latest.version):
            raise UnknownVersion(
                f"a replica holds only the latest version, {latest.version}; leave out `version`"
            )
        return latest

    def readings(self) -> Iterator[Reading]:
        for shard, (version, tables) in self._tables.copy().items():
            values = {"version": version, "version_cases": tables.cases}
            yield Reading(self._links.model, values, shard=shard)

    async def _follow(self, shard: int) -> None:
        async with checkpoints.reading(self._cluster, self._layout, shard, self._report) as reader:
            label, data = await reader.latest() or await reader.next()
            while True:
                tables = await asyncio.to_thread(tables_of, self.network, data)
                self._tables[shard] = label.version, tables
                if len(self._tables) == self._layout.shards:
                    self._complete.set()
                del data
                label, data = await reader.next()

    async def _answer(self, share: frozenset[int], group: Group) -> frozenset[int]:
        """Answers the queries on some partitions, and returns the share that replaces them."""
        links = self._links
        async with KafkaTransport(links.settings.broker, self._report, sorted(share)) as queries:
            if share:
                await queries.listen([links.topics.queries], self._on_query)
            links.health.unblock(self)
            while (dealt := await group.next_share()) == share:
                pass
            return dealt

    def _on_query(self, message: Message) -> None:
        self._desk.take(self._links.exchange(message))

    def _report(self, incident: Incident) -> None:
        if incident.kind == "unreadable":
            self._links.report(*incident)
