"""One model, through its broker."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping, Sequence
from typing import Any, Self

from ebbnetd.client.channel import Channel, read
from ebbnetd.client.parcels import CASES_A_MESSAGE
from ebbnetd.client.publisher import Publisher, Tally
from ebbnetd.client.replies import NoReply, Reply, merged
from ebbnetd.protocol.requests import DEFAULT_DEADLINE_MS
from ebbnetd.protocol.topics import Topics
from ebbnetd.transports import Broker, BrokerUnreachable, Incident, Message, connect, patiently

CONNECT_SECONDS = 3.0
PUBLISH_SECONDS = 30.0
MOST_UNREAD = 100_000


class Client:
    """Use it in an `async with` block. Any number of tasks may share it.

    `broker` is a URL, a `Broker`, or None for the embedded broker; the environment fills in the
    rest. `topics` names those that the model's settings have bound to others. A request is sent
    again until it is answered, for `timeout` seconds beyond its deadline.
    """

    def __init__(
        self,
        model: str,
        broker: Broker | str | None = None,
        *,
        topics: Mapping[Any, str] | None = None,
        timeout: float = 10.0,
    ) -> None:
        self.model, self.timeout = model, timeout
        self.broker = (broker if isinstance(broker, Broker) else Broker(broker)).with_environment()
        usual = Topics.of(model, "." if self.broker.is_kafka else "/")
        self.topics = usual._replace(**(topics or {}))
        self._trouble = ""

    async def __aenter__(self) -> Self:
        try:
            await patiently(self._connect, min(self.timeout, CONNECT_SECONDS))
        except BrokerUnreachable as error:
            if not self.broker.embedded:
                raise
            hint = "start `ebbnet serve`, which runs the embedded broker, or name another broker"
            raise BrokerUnreachable(f"{error}; {hint}") from None
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._channel.transport.close()

    async def query(
        self,
        targets: Sequence[str] | str | None = None,
        evidence: Mapping[str, object] | None = None,
        **options: Any,
    ) -> Reply:
        """The answer. `options` are a query's other fields, such as `deadline_ms` and `key`."""
        fields = {"targets": targets, "evidence": dict(evidence or {}), **options}
        return await self._ask(self.topics.queries, fields)

    def refine(
        self,
        targets: Sequence[str] | str | None = None,
        evidence: Mapping[str, object] | None = None,
        **options: Any,
    ) -> AsyncIterator[Reply]:
        """As `query`, but yields each better answer as it is found, up to the final one."""
        fields = {"targets": targets, "evidence": dict(evidence or {}), **options, "progress": True}
        return self._replies(self.topics.queries, fields)

    async def control(self, op: str, **fields: Any) -> Reply:
        """Has the daemon do one operation, once: `status`, `set`, `pause` and so on."""
        return await self._ask(self.topics.control, {"op": op, **fields})

    async def publish(
        self,
        cases: Iterable[Mapping[str, object]],
        *,
        key: str | None = None,
        wait: bool = True,
        patience: float = PUBLISH_SECONDS,
    ) -> Tally:
        """Sends cases, and returns when queries can see them all."""
        remaining = iter([cases] if isinstance(cases, Mapping) else cases)
        async with self.publisher(wait=wait, patience=patience) as publisher:
            while some := list(itertools.islice(remaining, CASES_A_MESSAGE)):
                await publisher.add(some, key)
        return publisher.tally

    def publisher(self, *, wait: bool = True, patience: float = PUBLISH_SECONDS) -> Publisher:
        """For cases that come a few at a time. It gives up after `patience` seconds of silence."""
        return Publisher(self._channel, wait, patience)

    async def events(self) -> AsyncIterator[Reply]:
        """New versions, alarms and other events from now on: `async for e in await c.events()`."""
        return await self._follow(self.topics.events)

    async def rejects(self) -> AsyncIterator[Reply]:
        """Every case that is rejected from now on, whoever sent it."""
        return await self._follow(self.topics.rejects)

    async def _connect(self) -> None:
        transport = await connect(self.broker, self._note).__aenter__()
        self._channel = Channel(transport, self.model, self.topics)

    def _note(self, incident: Incident) -> None:
        self._trouble = "" if incident.kind == "reconnected" else incident.message

    async def _ask(self, topic: str, fields: dict[str, Any]) -> Reply:
        shards: dict[int, Reply] = {}
        async with contextlib.aclosing(self._replies(topic, fields)) as replies:
            while True:
                reply = await anext(replies)
                if "shards" in reply:
                    shards[reply.shard] = reply
                    if len(shards) == reply.shards:
                        return merged([shards[number] for number in sorted(shards)])
                elif reply.get("final", True):
                    return reply

    async def _replies(self, topic: str, fields: dict[str, Any]) -> AsyncGenerator[Reply, None]:
        channel = self._channel
        await channel.listen(self.timeout)
        given = {name: value for name, value in fields.items() if value is not None}
        name = given["id"] = channel.new_id()
        request = channel.request(topic, given)
        deadline = given.get("deadline_ms", DEFAULT_DEADLINE_MS) / 1000
        replies: asyncio.Queue[Reply] = asyncio.Queue()
        channel.waiting[name] = replies.put_nowait
        try:
            give_up = time.monotonic() + deadline + self.timeout
            channel.transport.send(request)
            while True:
                reply = await self._next(replies, request, max(deadline, 0) + 1, give_up)
                yield reply.checked()
                if reply.get("final"):
                    return
        finally:
            channel.waiting.pop(name, None)

    async def _next(
        self, replies: asyncio.Queue[Reply], request: Message, patience: float, give_up: float
    ) -> Reply:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(patience, give_up - time.monotonic())):
                    return await replies.get()
            if time.monotonic() >= give_up:
                advice = self._trouble or "check that its daemon is running, under that name"
                raise NoReply(f"no reply from {self._channel} in {self.timeout:g} s; {advice}")
            self._channel.transport.send(request)
            patience *= 2

    async def _follow(self, topic: str) -> AsyncIterator[Reply]:
        unread: asyncio.Queue[Message] = asyncio.Queue(MOST_UNREAD)

        def keep(message: Message) -> None:
            if unread.full():
                unread.get_nowait()
            unread.put_nowait(message)

        async def replies() -> AsyncIterator[Reply]:
            while True:
                yield read(await unread.get())

        await patiently(lambda: self._channel.transport.listen([topic], keep), self.timeout)
        return replies()
