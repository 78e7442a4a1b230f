"""Waiting out a disk that is full or failing."""

import threading
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from ebbnetd.metrics.health import Health
from ebbnetd.store.errors import CannotWrite

Result = TypeVar("Result")
# Runs a write to disk, and may try it again.
Insist: TypeAlias = Callable[[Callable[[], Any]], Any]

RETRY_SECONDS = 0.5


class Insistence:
    """Tries a write until the disk takes it, and until then keeps the daemon unready."""

    def __init__(self, model: str, health: Health) -> None:
        self._model, self._health = model, health
        self.give_up = threading.Event()

    def __call__(self, write: Callable[[], Result]) -> Result:
        attempt, reported = object(), False
        try:
            while True:
                try:
                    return write()
                except CannotWrite as error:
                    if not reported:
                        self._health.report("cannot_write", str(error), model=self._model)
                        self._health.block(attempt, str(error))
                        reported = True
                    if self.give_up.wait(RETRY_SECONDS):
                        raise
        finally:
            self._health.unblock(attempt)
