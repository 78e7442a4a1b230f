"""Answering queries by their deadlines.

Every query gets exactly one final reply. Whichever comes first sends it, on the event loop: the
answer, or a timer that says `overloaded` just after the deadline.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

from ebbnet import Network, Snapshot
from ebbnet.errors import EbbnetError, TooLarge
from ebbnetd.metrics.instruments import QueryMeters
from ebbnetd.protocol.limits import Limits
from ebbnetd.protocol.replies import Overloaded
from ebbnetd.protocol.requests import Query, read_query
from ebbnetd.service.answering.exchange import Exchange, explained
from ebbnetd.service.answering.scheduler import Lane, Scheduler

INLINE_MS, INLINE_VARIABLES, INLINE_BYTES = 0.3, 100, 8192
EASY_MS = 2.0
# A deadline this short has no time for finding out whether the query is hard.
BRIEF_MS = 5.0
# Past this deadline a query gives way to all other work, so it has to aim at ending early.
SLOW_MS, SLOW_SHARE = 250, 0.9
EXACT_METHODS = ("auto", "exact")
# What is kept back from the engine for building, encoding and sending the reply.
RESERVE_MS, RESERVE_MS_PER_STATE = 0.3, 0.0004
TRANSIT_SHARE = 0.25  # the most of a deadline that is kept back for a slow broker
LEAST_MS = 0.05
# An answer that is being finished is worth this much waiting past its deadline.
GRACE_SECONDS = 0.003


class Snapshots(Protocol):
    """A model's tables. Both calls are safe on any thread; a stored version may be slow to get."""

    @property
    def network(self) -> Network: ...

    def snapshot(self, key: str | None, version: int | None) -> Snapshot: ...


class _Reply(NamedTuple):
    payload: bytes
    exact: bool = False
    error: str | None = None  # its code


class QueryDesk:
    """One model's queries. The engine must be warm before this is made."""

    def __init__(
        self,
        model: str,
        source: Snapshots,
        scheduler: Scheduler,
        limits: Limits,
        meters: QueryMeters,
    ) -> None:
        self.model, self.source, self.scheduler = model, source, scheduler
        self.limits, self.meters = limits, meters
        self._small = _is_small(source.network)
        self.mean_states = float(source.network.structure.cardinalities.mean())

    def take(self, exchange: Exchange) -> None:
        try:
            query = self._read(exchange)
        except EbbnetError as error:
            exchange.send(exchange.encode_failure(error))
            self.meters.failed(error.code, time.monotonic() - exchange.received)
            return
        job = _Job(self, exchange, query)
        inline = self._small and exchange.size <= INLINE_BYTES and job.is_plain
        if not (inline and self.scheduler.run_inline(job.run_inline)):
            job.enqueue()

    def _read(self, exchange: Exchange) -> Query:
        query, limits = read_query(exchange.read()), self.limits
        if isinstance(query.targets, str):
            query.targets = [query.targets]
        if len(query.targets or ()) > limits.targets:
            raise TooLarge(
                f"the query has more than {limits.targets:,} targets; "
                "name fewer, or raise limits.targets"
            )
        if query.deadline_ms > limits.deadline_ms:
            raise TooLarge(
                f"deadline_ms is over the limit of {limits.deadline_ms:g}; "
                "lower it, or raise limits.deadline_ms"
            )
        return query


class _Job:
    def __init__(self, desk: QueryDesk, exchange: Exchange, query: Query) -> None:
        self._desk, self._exchange, self._query = desk, exchange, query
        self._deadline = exchange.received + query.deadline_ms / 1000
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._settled = False
        self._snapshot: Snapshot
        self._prepared: Any = None

    @property
    def is_plain(self) -> bool:
        """Whether the cost of exact inference is all that the query costs."""
        query = self._query
        extras = query.version is not None or query.joint or query.credible is not None
        return query.method in EXACT_METHODS and not extras

    def run_inline(self) -> None:
        if reply := self._outcome(self._answer):
            self._settle(reply)

    def enqueue(self) -> None:
        scheduler, limit = self._desk.scheduler, self._desk.limits.waiting_queries
        if len(scheduler.easy) >= limit:
            self._give_up(f"{limit:,} queries are already waiting")
            return
        self._timer = self._loop.call_at(self._deadline + GRACE_SECONDS, self._give_up)
        # A stored version has to be loaded, which is never easy.
        step = self._answer_if_easy if self._query.version is None else self._pass_on
        scheduler.easy.put(self._deadline, partial(self._run, step))

    def _run(self, step: Callable[[], _Reply | None]) -> None:
        if not self._settled and (reply := self._outcome(step)):
            self._on_loop(self._settle, reply)

    def _outcome(self, step: Callable[[], _Reply | None]) -> _Reply | None:
        """None if the step has passed the query on."""
        try:
            return step()
        except Exception as error:
            return self._failure(explained(error))

    def _failure(self, error: EbbnetError) -> _Reply:
        return _Reply(self._exchange.encode_failure(error), error=error.code)

    def _answer_if_easy(self) -> _Reply | None:
        self._prepare()
        brief = self._time_left(0) <= BRIEF_MS
        if brief or (self._query.method in EXACT_METHODS and self._prepared.exact_ms <= EASY_MS):
            return self._answer()
        self._pass_on()
        return None

    def _pass_on(self) -> None:
        scheduler, limit = self._desk.scheduler, self._desk.limits.waiting_queries
        slow = self._query.deadline_ms > SLOW_MS
        lane = scheduler.slow if slow else scheduler.hard
        if len(lane) >= limit:
            raise _overloaded(f"{limit:,} hard queries are already waiting")
        lane.put(self._deadline, partial(self._run, partial(self._answer_in_turn, lane, slow)))

    def _answer_in_turn(self, lane: Lane, slow: bool) -> _Reply:
        """Leaves time for those that wait: a rougher answer for all beats none for some."""
        if self._query.method == "exact":
            return self._answer()
        return self._answer(min(lane.fair_share(), SLOW_SHARE if slow else 1))

    def _prepare(self) -> None:
        query = self._query
        self._time_left(0)
        self._snapshot = self._desk.source.snapshot(query.key, query.version)
        self._prepared = self._snapshot.prepare(
            query.targets or None,
            query.evidence,
            method=query.method,
            joint=query.joint,
            credible=query.credible,
        )

    def _answer(self, share: float = 1) -> _Reply:
        if self._prepared is None:
            self._prepare()
        on_progress = self._report_progress if self._query.progress else None
        left = self._time_left(self._reserve_ms())
        answer = self._prepared.answer(max(share * left, min(left, BRIEF_MS)), on_progress)
        return _Reply(self._encode(answer, final=True), answer.exact)

    def _reserve_ms(self) -> float:
        states = len(self._query.targets or self._snapshot.structure) * self._desk.mean_states
        transit = min(self._exchange.transit_ms, TRANSIT_SHARE * self._query.deadline_ms)
        return RESERVE_MS + RESERVE_MS_PER_STATE * states + transit

    def _time_left(self, reserve_ms: float) -> float:
        left = (self._deadline - time.monotonic()) * 1000
        if left < LEAST_MS:
            raise _overloaded("the deadline passed before the query's turn came")
        return max(left - reserve_ms, left / 2)

    def _encode(self, answer: Any, final: bool) -> bytes:
        reply = {
            "id": self._exchange.id,
            "model": self._desk.model,
            "version": self._snapshot.version,
            "cases": self._snapshot.cases,
            **({} if self._query.key is None else {"key": self._query.key}),
            **answer.as_dict(),
            "elapsed_ms": round((time.monotonic() - self._exchange.received) * 1000, 3),
            "final": final,
        }
        return self._exchange.encode(reply)

    def _report_progress(self, answer: Any) -> None:
        self._on_loop(self._send_progress, self._encode(answer, final=False))

    def _send_progress(self, payload: bytes) -> None:
        if not self._settled:
            self._exchange.send(payload)

    def _on_loop(self, call: Callable[..., None], *arguments: object) -> None:
        with suppress(RuntimeError):  # the daemon has stopped
            self._loop.call_soon_threadsafe(call, *arguments)

    def _give_up(self, why: str = "no answer was ready by the deadline") -> None:
        self._settle(self._failure(_overloaded(why)))

    def _settle(self, reply: _Reply) -> None:
        if self._settled:
            return
        self._settled = True
        self._exchange.send(reply.payload)
        if self._timer:
            self._timer.cancel()
        now, meters = time.monotonic(), self._desk.meters
        if reply.error:
            meters.failed(reply.error, now - self._exchange.received)
        else:
            meters.answered(reply.exact, now - self._exchange.received, late=now > self._deadline)


def _overloaded(why: str) -> Overloaded:
    return Overloaded(f"{why}; allow a longer deadline_ms, or send fewer queries")


def _is_small(network: Network) -> bool:
    """Whether every plain query is quick: none costs much more than asking for everything."""
    few = len(network.variables) <= INLINE_VARIABLES
    return few and network.prepare(None, {}).exact_ms <= INLINE_MS
