"""Carrying out control requests, for a running daemon and for a stopped one's folder."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from ebbnet.errors import EbbnetError
from ebbnetd.protocol.replies import Overloaded
from ebbnetd.protocol.requests import (
    Control,
    Diff,
    Export,
    Snapshot,
    Status,
    Table,
    Versions,
    read_control,
)
from ebbnetd.service.answering.exchange import Exchange, explained
from ebbnetd.service.answering.reports import Reports
from ebbnetd.service.state import changes
from ebbnetd.service.surroundings import Links
from ebbnetd.service.writing.writer import Writer

MOST_WAITING = 1000
READ_ONLY = Status | Versions | Table | Diff | Export


def report(request: Status | Versions | Table | Diff | Export, reports: Reports) -> dict[str, Any]:
    match request:
        case Status():
            return reports.status(request.key)
        case Versions():
            return reports.versions()
        case Table():
            return reports.table(request)
        case Diff():
            return reports.diff(request)
        case Export():
            return reports.export(request)


def change(request: Control, writer: Writer) -> dict[str, Any]:
    """Belongs to the writer's thread."""
    if earlier := changes.earlier_result(request, writer.ledger):
        return earlier
    if isinstance(request, Snapshot):
        return writer.snapshot(request)
    return writer.change(changes.record_of(request))


class ControlDesk:
    """`status` waits for nothing, other reports for one another, and changes for one slice."""

    def __init__(
        self,
        links: Links,
        writer: Writer,
        reports: Reports,
        on_writer: Callable[[Callable[[], bytes]], Future[bytes]],
    ) -> None:
        self._links, self._writer, self._reports = links, writer, reports
        self._on_writer = on_writer
        self._for_status = ThreadPoolExecutor(1, f"{links.model} status")
        self._for_reports = ThreadPoolExecutor(1, f"{links.model} reports")
        self._waiting = 0

    def close(self) -> None:
        for thread in (self._for_status, self._for_reports):
            thread.shutdown(cancel_futures=True)

    def take(self, exchange: Exchange) -> None:
        try:
            request = read_control(exchange.read())
            if self._waiting >= MOST_WAITING:
                raise Overloaded(f"{MOST_WAITING:,} control requests are waiting; try again later")
        except EbbnetError as error:
            self._fail(exchange, "none", error)
            return
        op = type(request).__name__.lower()
        reply = asyncio.wrap_future(
            self._place(request)(partial(self._reply, exchange, op, request))
        )
        reply.add_done_callback(partial(self._send, exchange, op))
        self._waiting += 1

    def _place(self, request: Control) -> Callable[[Callable[[], bytes]], Future[bytes]]:
        if isinstance(request, Status):
            return self._for_status.submit
        return self._for_reports.submit if isinstance(request, READ_ONLY) else self._on_writer

    def _reply(self, exchange: Exchange, op: str, request: Control) -> bytes:
        if isinstance(request, READ_ONLY):
            result = report(request, self._reports)
        else:
            result = change(request, self._writer)
        return exchange.encode({"id": request.id, "op": op, "model": self._links.model, **result})

    def _send(self, exchange: Exchange, op: str, reply: asyncio.Future[bytes]) -> None:
        self._waiting -= 1
        if reply.cancelled():
            return
        try:
            exchange.send(reply.result())
        except Exception as error:
            self._fail(exchange, op, explained(error))
        else:
            self._links.instruments.controls.labels(self._links.model, op, "ok").inc()

    def _fail(self, exchange: Exchange, op: str, error: EbbnetError) -> None:
        exchange.send(exchange.encode_failure(error))
        self._links.instruments.controls.labels(self._links.model, op, error.code).inc()
