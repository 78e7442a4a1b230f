"""A state folder, held by one process at a time."""

import fcntl
import os
import secrets
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, Self

import msgspec
from msgspec.structs import replace

from ebbnetd.store.archive import Archive
from ebbnetd.store.database import Database
from ebbnetd.store.errors import InUse, StateError
from ebbnetd.store.journal import Journal
from ebbnetd.transports import Broker

DATABASE = "state.db"
LOCK = "lock"
DEFAULT_ROOT = Path("ebbnet-state")


class Holder(msgspec.Struct):
    """Who has the folder. A daemon says where it can be reached, so that commands can find it."""

    model: str | None = None
    broker: Broker | None = None
    topics: dict[Any, str] = {}
    pid: int = 0


class StateFolder:
    """Opens the folder, making it if need be, and holds it until `close` or the process's end."""

    def __init__(self, path: Path, holder: Holder | None = None) -> None:
        self.path, self._is_new = path, not path.exists()
        with ExitStack() as opened:
            try:
                path.mkdir(parents=True, exist_ok=True)
                lock = opened.enter_context((path / LOCK).open("a+b"))
            except OSError as error:
                raise StateError(
                    f"cannot keep state in {path}: {error.strerror}; choose a folder with --state"
                ) from None
            self._take(lock, replace(holder or holder_of(path) or Holder(), pid=os.getpid()))
            self.database = Database(path / DATABASE)
            opened.callback(self.database.close)
            self.journal = Journal(self.database)
            self.archive = Archive(self.database)
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def discard_if_new(self) -> None:
        """For a start that fails before it has stored anything. Closing is still needed."""
        if self._is_new:
            shutil.rmtree(self.path, ignore_errors=True)

    @property
    def reader(self) -> str:
        """The name by which the broker knows this folder's place in the stream."""
        if self.database.fact("reader") is None:
            self.database.set_fact("reader", f"ebbnet-{secrets.token_hex(8)}")
        return str(self.database.fact("reader"))

    def copy_to(self, path: Path) -> None:
        path.mkdir(exist_ok=True)
        (path / DATABASE).unlink(missing_ok=True)
        self.database.copy_to(path / DATABASE)

    def _take(self, lock: IO[bytes], holder: Holder) -> None:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            other = holder_of(self.path)
            raise InUse(
                f"{self.path} is in use by {f'process {other.pid}' if other else 'another process'}"
                "; stop that one, or give this one a folder of its own with --state"
            ) from None
        # Only a courtesy to other processes, which a full disk must not turn into a failure.
        with suppress(OSError):
            os.truncate(lock.fileno(), 0)
            os.write(lock.fileno(), msgspec.json.encode(holder))


def holder_of(path: Path) -> Holder | None:
    """Who last took the folder, whether or not they still have it."""
    try:
        return msgspec.json.decode((path / LOCK).read_bytes(), type=Holder)
    except (OSError, msgspec.DecodeError):
        return None
