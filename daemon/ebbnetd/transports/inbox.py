"""Cases that have arrived and are waiting to be read."""

import asyncio
from typing import Any

MOST_MESSAGES = 10_000
MOST_BYTES = 4 << 20


class Inbox:
    """Gathers the next batch. Whoever fills it must stop while `room` is cleared."""

    def __init__(self) -> None:
        self.room = asyncio.Event()
        self._news = asyncio.Event()
        self._failure: BaseException | None = None
        self._empty()

    def __len__(self) -> int:
        return len(self._payloads)

    def add(self, topic: str, payloads: list[bytes], keys: list[bytes | None]) -> None:
        self._payloads += payloads
        self._topics += [topic] * len(payloads)
        self._keys += keys
        self._bytes += sum(map(len, payloads))
        if self._bytes >= MOST_BYTES or len(self._payloads) >= MOST_MESSAGES:
            self.room.clear()
        self._news.set()

    def wake(self) -> None:
        """Lets the reader have a batch even if it is empty."""
        self._news.set()

    def filled_by(self, task: asyncio.Task[Any]) -> None:
        """Passes the task's failure to the reader, who would otherwise wait for ever."""
        task.add_done_callback(self._filler_ended)

    async def take(self) -> tuple[list[bytes], list[str], list[bytes | None]]:
        await self._news.wait()
        if self._failure is not None:
            raise self._failure
        taken = self._payloads, self._topics, self._keys
        self._empty()
        return taken

    def _empty(self) -> None:
        self._payloads: list[bytes] = []
        self._topics: list[str] = []
        self._keys: list[bytes | None] = []
        self._bytes = 0
        self._news.clear()
        self.room.set()

    def _filler_ended(self, task: asyncio.Task[Any]) -> None:
        if not task.cancelled():
            self._failure = task.exception()
            self._news.set()
