"""The writer's thread."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from ebbnetd.service.writing.writer import Writer

Result = TypeVar("Result")

HOLD_SECONDS = 0.005
# On a stop, a backlog is learned for this long. The rest stays in the journal.
DRAIN_SECONDS = 3.0


class Runner:
    """`ended` is done when the thread is: after `stop`, or with the error that ended it."""

    def __init__(self, writer: Writer, name: str, hold_back: Callable[[], bool]) -> None:
        self._writer, self._hold_back = writer, hold_back
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._woken = threading.Event()
        self._stop_by = math.inf
        self.ended: Future[None] = Future()
        self.ended.set_running_or_notify_cancel()
        threading.Thread(target=self._run, name=f"{name} writer", daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def call(self, action: Callable[[], Result]) -> Future[Result]:
        """Runs `action` between two slices of cases, ahead of any backlog."""
        future: Future[Result] = Future()
        self._calls.put((action, future))
        self.wake()
        return future

    def stop(self) -> None:
        self._stop_by = min(self._stop_by, time.monotonic() + DRAIN_SECONDS)
        self.wake()

    def _run(self) -> None:
        try:
            while self._turn():
                pass
            self._writer.finish()
        except BaseException as error:
            self.ended.set_exception(error)
        else:
            self.ended.set_result(None)

    def _turn(self) -> bool:
        writer = self._writer
        self._woken.clear()
        for _ in range(self._calls.qsize()):
            self._answer(*self._calls.get())
        if writer.has_cases and self._hold_back():
            self._woken.wait(HOLD_SECONDS)
        elif writer.has_cases:
            writer.learn_slice()
        wait = writer.tend()
        if writer.has_cases:
            return time.monotonic() < self._stop_by
        if self._stop_by < math.inf:
            return False
        self._woken.wait(None if wait == math.inf else wait)
        return True

    def _answer(self, action: Callable[[], Any], future: Future[Any]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(action())
            except Exception as error:
                future.set_exception(error)
                # The ledger may be ahead of the journal. Only a recovery can mend that.
                if self._writer.unsaved:
                    raise
