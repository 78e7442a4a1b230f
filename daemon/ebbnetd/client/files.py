"""Publishing a file of cases from a thread that may block on it."""

import asyncio
import contextlib
import dataclasses
import threading
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from ebbnet.errors import EbbnetError, InvalidCase, InvalidSetting
from ebbnet.formats.cases import CaseFile, Fault, Records, Table, open_cases
from ebbnet.model.names import Names, listing, quote
from ebbnetd.client.client import Client
from ebbnetd.client.parcels import is_key
from ebbnetd.client.publisher import MOST_REASONS, Tally
from ebbnetd.client.replies import Reply

T = TypeVar("T")


class FilePublisher:
    """The client runs on a thread of its own, so that a quiet pipe does not starve it."""

    def __init__(
        self, client: Client, key: str | None, key_column: str | None, wait: bool, patience: float
    ) -> None:
        self._client, self._key, self._key_column = client, key, key_column
        self._wait, self._patience = wait, patience
        self._faults: list[Fault] = []
        self._fault_count = 0

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self._loop = stack.enter_context(_loop_in_background())
            self._enter(stack, self._client)
            self._publisher = self._client.publisher(wait=self._wait, patience=self._patience)
            self._enter(stack, self._publisher)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    @property
    def tally(self) -> Tally:
        """With the lines that held no case counted as rejected."""
        tally = dataclasses.replace(self._publisher.tally)
        tally.sent += self._fault_count
        tally.reject(self._fault_count, (f"line {line}: {why}" for line, why in self._faults))
        return tally

    def open(self, path: Path, encoding: str) -> contextlib.AbstractContextManager[CaseFile]:
        return open_cases(path, encoding, self._run(self._variable_test()))

    def add(self, batch: Table | Records) -> None:
        if isinstance(batch, Table):
            self._note(batch.faults)
            at = self._find_key_column(batch.columns)
            rows = batch.rows()
            columns = [name for place, name in enumerate(batch.columns) if place != at]
            groups = self._by_key(batch.lines, rows, lambda row: row.pop(at or 0))
            self._run(self._add_rows(columns, groups))
        else:
            numbered, faults = batch.parse()
            self._note(faults)
            lines, cases = [line for line, _ in numbered], [case for _, case in numbered]
            groups = self._by_key(lines, cases, lambda case: case.pop(self._key_column, None))
            self._run(self._add_cases(groups))

    async def _add_rows(self, columns: list[str], groups: dict[str | None, list[Any]]) -> None:
        for key, rows in groups.items():
            await self._publisher.add_rows(columns, rows, key)

    async def _add_cases(self, groups: dict[str | None, list[Any]]) -> None:
        for key, cases in groups.items():
            await self._publisher.add(cases, key)

    def _find_key_column(self, columns: Sequence[str]) -> int | None:
        if self._key_column is None:
            return None
        if (at := Names(columns).find(self._key_column)) is None:
            raise InvalidCase(
                f"there is no column {quote(self._key_column)} for the keys; "
                f"the file has {listing(columns)}"
            )
        return at

    def _by_key(
        self, lines: Iterable[int], cases: list[Any], take_key: Callable[[Any], object]
    ) -> dict[str | None, list[Any]]:
        if self._key_column is None:
            return {self._key: cases}
        groups: dict[str | None, list[Any]] = defaultdict(list)
        for line, case in zip(lines, cases, strict=True):
            key = take_key(case)
            if key in (None, "") or not is_key(str(key), self._client.broker):
                self._note([Fault(line, f"{quote(key)} in {self._key_column} cannot be a key")])
            else:
                groups[str(key)].append(case)
        return groups

    def _note(self, faults: list[Fault]) -> None:
        self._fault_count += len(faults)
        self._faults = (self._faults + faults)[:MOST_REASONS]

    async def _variable_test(self) -> Callable[[str], bool] | None:
        """Knowing the variables helps to find a header, but an ACL may keep them from us."""
        if not self._wait:
            return None
        status = await self._checked_status()
        if self._key_column is None:
            await self._publisher.greet(self._key)
            status = status or await self._checked_status()  # the daemon may have just started
        if status is None:
            return None
        names = Names(list(status["variables"]))
        return lambda name: names.find(name) is not None

    async def _checked_status(self) -> Reply | None:
        """Refuses now what would have every case rejected, or go unheard."""
        try:
            async with asyncio.timeout(1):
                status = await self._client.control("status")
        except (EbbnetError, TimeoutError):
            return None
        model, has_keys = self._client.model, (self._key, self._key_column) != (None, None)
        if status["keyed"] and not has_keys:
            raise InvalidSetting(f"{model} is keyed; give --key KEY or --key-column COLUMN")
        if has_keys and not (status["keyed"] or self._client.broker.is_kafka):
            raise InvalidSetting(f"{model} is not keyed; leave out --key and --key-column")
        return status

    def _enter(self, stack: contextlib.ExitStack, manager: Any) -> None:
        self._run(manager.__aenter__())
        stack.push(lambda *failure: self._run(manager.__aexit__(*failure)))

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # on Ctrl-C


@contextlib.contextmanager
def _loop_in_background() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
