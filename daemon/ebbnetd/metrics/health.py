"""Whether the daemon is ready, and what has gone wrong. Safe on any thread."""

import asyncio
import time
from collections.abc import Callable

import structlog

from ebbnetd.metrics.instruments import Instruments
from ebbnetd.metrics.logs import Throttle
from ebbnetd.transports import LOSSES

log = structlog.get_logger()

# After these the daemon carries on, but cases may be gone.
LOSS_KINDS = (*LOSSES, "journal_damaged")
OTHER_KINDS = ("disconnected", "cannot_write", "checkpoint_damaged")
STUCK_SECONDS = 60


class Health:
    def __init__(self, instruments: Instruments, unready_after_loss_seconds: float = 0) -> None:
        self._incidents = instruments.incidents
        self._hold = unready_after_loss_seconds
        self._obstacles: dict[object, str] = {}
        self._losses: dict[str, tuple[float, str]] = {}
        self.connected: Callable[[], bool] = lambda: True
        self._throttle, self._beat = Throttle(), time.monotonic()
        instruments.ready.set_function(lambda: not self.obstacles())
        # A series that appears with its first increment would not fire an alert on `increase`.
        for kind in (*LOSS_KINDS, *OTHER_KINDS):
            self._incidents.labels(kind)

    def report(self, kind: str, message: str, **context: object) -> None:
        self._incidents.labels(kind).inc()
        if kind in LOSS_KINDS:
            self._losses[kind] = (time.monotonic(), message)
        grave = kind in LOSS_KINDS or kind == "cannot_write"
        write = log.error if grave else log.info if kind == "reconnected" else log.warning
        if kind != "send_failed" or self._throttle.allows(kind):
            write(kind, detail=message, **context)

    async def beat(self) -> None:
        """Shows, for as long as it runs, that the event loop does."""
        while True:
            self._beat = time.monotonic()
            await asyncio.sleep(1)

    @property
    def stuck(self) -> bool:
        return time.monotonic() - self._beat > STUCK_SECONDS

    def block(self, source: object, reason: str) -> None:
        """Not ready, until the same source calls `unblock`."""
        self._obstacles[source] = reason

    def unblock(self, source: object) -> None:
        self._obstacles.pop(source, None)

    def obstacles(self) -> list[str]:
        """Why the daemon is not ready; empty if it is."""
        since = time.monotonic() - self._hold
        fresh = [message for when, message in list(self._losses.values()) if when > since]
        cut_off = [] if self.connected() else ["not connected to the broker"]
        return [*self._obstacles.copy().values(), *cut_off, *fresh]

    def losses(self) -> list[str]:
        """The latest of each kind of loss since the start."""
        return [f"{kind}: {message}" for kind, (_, message) in list(self._losses.items())]
