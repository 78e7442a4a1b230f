"""A connection that is made again whenever it breaks."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from ebbnet.errors import EbbnetError
from ebbnetd.transports.interface import Incident
from ebbnetd.transports.mqtt.connection import Connection
from ebbnetd.transports.tasks import Tasks

FIRST_WAIT_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 2.0
# A connection that breaks sooner, as when two clients take a session in turn, has mended nothing.
STEADY_SECONDS = 10


class Link:
    """`create` makes each connection, and `prepare` subscribes on it once it is open."""

    def __init__(
        self,
        purpose: str,
        create: Callable[[], Awaitable[Connection]],
        prepare: Callable[[Connection], Awaitable[None]],
        report: Callable[[Incident], None],
    ) -> None:
        self._purpose, self._create, self._prepare, self._report = purpose, create, prepare, report
        self.connection: Connection | None = None

    async def start(self, tasks: Tasks) -> asyncio.Task[Any]:
        """Raises if the first attempt fails. Later ones go on for ever, in the task returned."""
        first = asyncio.get_running_loop().create_future()
        task = tasks.start(self._keep_up(first))
        await asyncio.wait([first, task], return_when=asyncio.FIRST_COMPLETED)
        if not first.done():
            task.result()
        return task

    async def _keep_up(self, first: asyncio.Future[None]) -> None:
        wait, last_reason = FIRST_WAIT_SECONDS, None
        while True:
            try:
                async with await self._create() as connection:
                    await self._prepare(connection)
                    self.connection = connection
                    if first.done():
                        self._report(Incident("reconnected", f"{self._purpose} flow again"))
                    else:
                        first.set_result(None)
                    opened, last_reason = time.monotonic(), None
                    reason = await connection.ended()
                    if time.monotonic() > opened + STEADY_SECONDS:
                        wait = FIRST_WAIT_SECONDS
            except EbbnetError as error:
                if not first.done():
                    raise
                reason = str(error)
            finally:
                self.connection = None
            if reason != last_reason:
                self._report(Incident("disconnected", f"no {self._purpose} for now: {reason}"))
            last_reason = reason
            await asyncio.sleep(wait)
            wait = min(2 * wait, LONGEST_WAIT_SECONDS)
