"""The SQLite file, and the only code that opens it.

A commit has reached the disk when it returns. One thread writes at a time; reading has a
connection of its own, and so never waits for a commit.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ebbnetd.store.errors import CannotWrite, Damaged
from ebbnetd.store.format import FORMAT, check_format
from ebbnetd.store.packing import checksum, pack, unpack

_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, checksum INTEGER, body BLOB) WITHOUT ROWID;
CREATE TABLE batches (
    stop INTEGER PRIMARY KEY, start INTEGER, bytes INTEGER, checksum INTEGER, body BLOB
);
CREATE TABLE controls (version INTEGER PRIMARY KEY, checksum INTEGER, body BLOB);
CREATE TABLE duplicates (last INTEGER PRIMARY KEY, checksum INTEGER, body BLOB);
CREATE TABLE assembled (last INTEGER PRIMARY KEY, checksum INTEGER, body BLOB);
CREATE TABLE states (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, version INTEGER, position INTEGER,
    cases INTEGER, time REAL, reason TEXT, pinned INTEGER, note TEXT, bytes INTEGER,
    checksum INTEGER, UNIQUE (kind, version)
);
CREATE TABLE parts (
    id INTEGER PRIMARY KEY, state INTEGER REFERENCES states ON DELETE CASCADE, body BLOB
);
CREATE INDEX parts_by_state ON parts (state);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_PRAGMAS = """
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = OFF;
PRAGMA journal_size_limit = 33554432;
"""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._writing = threading.RLock()
        self._reading = threading.Lock()
        with self._explained():
            self._writer = self._connect()
            self._check_format()
            self._check_small_tables()
            self._reader = self._connect()

    def close(self) -> None:
        with self._reading, self._writing:
            self._reader.close()
            self._writer.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. One inside another is part of the outer one."""
        with self._writing, self._explained():
            if self._writer.in_transaction:
                yield self._writer
                return
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer

    def rows(self, query: str, *values: object) -> list[Any]:
        """Sees what has been committed."""
        with self._reading, self._explained():
            return self._reader.execute(query, values).fetchall()

    def fact(self, name: str) -> Any:
        rows = self.rows("SELECT checksum, body FROM facts WHERE name = ?", name)
        return next((self.unsealed(check, body, f"record {name}") for check, body in rows), None)

    def set_fact(self, name: str, value: object) -> None:
        with self.transaction() as sql:
            sql.execute("REPLACE INTO facts VALUES (?, ?, ?)", (name, *sealed(value)))

    def unsealed(self, expected: int, body: object, what: str) -> Any:
        if not isinstance(body, bytes) or checksum([body]) != expected:
            raise self.mismatched(what)
        return unpack(body)

    def mismatched(self, what: str) -> Damaged:
        return Damaged(f"in {self.path}, the {what} is damaged: its checksum does not match")

    def size(self) -> int:
        """In bytes, with the write-ahead log."""
        return sum(file.stat().st_size for file in self.path.parent.glob(f"{self.path.name}*"))

    def copy_to(self, path: Path) -> None:
        with self._writing, self._explained():
            self._writer.execute("VACUUM INTO ?", (str(path),))

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        connection.executescript(_PRAGMAS)
        return connection

    def _check_format(self) -> None:
        (found,) = self._writer.execute("PRAGMA user_version").fetchone()
        if found == 0:
            self._writer.executescript(_SCHEMA)
        check_format(found, str(self.path))

    def _check_small_tables(self) -> None:
        """A damaged page can hide rows, which no row's checksum would show.

        Reading the large tables would slow every start, and a gap in them shows when it is reached.
        """
        for table in ("facts", "controls", "duplicates", "states"):
            (verdict,) = self._writer.execute(f"PRAGMA quick_check({table})").fetchone()
            if verdict != "ok":
                raise self.damaged(f"its table of {table}")

    def damaged(self, detail: object) -> Damaged:
        return Damaged(
            f"{self.path} is damaged ({detail}); restore the folder from a backup, or save what "
            "`ebbnet export` can read and serve that with a new --state"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise CannotWrite(
                f"cannot use {self.path}: {error}; check the disk's free space and permissions"
            ) from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if isinstance(error, sqlite3.ProgrammingError):
                raise
            raise self.damaged(error) from error


def sealed(value: object) -> tuple[int, bytes]:
    body = pack(value)
    return checksum([body]), body
