"""Case files: CSV and its kin, and JSON Lines, streamed in batches of bounded size."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ebbnet.errors import InvalidCase, TooLarge
from ebbnet.formats.cases.batches import Fault, Records, Table
from ebbnet.formats.cases.records import is_json, read_records
from ebbnet.formats.cases.source import Source
from ebbnet.formats.files import DAMAGED_GZIP, GZIP_ERRORS, FilePath

__all__ = ["CaseFile", "Fault", "Records", "Table", "open_cases"]


class CaseFile:
    """Iterate once for the batches: all of them `Table`s, or all of them `Records`."""

    def __init__(
        self, name: str, source: Source, is_variable: Callable[[str], bool] | None
    ) -> None:
        self.name = name
        self._source = source
        self._is_variable = is_variable

    @property
    def size(self) -> int | None:
        """The file's bytes as stored, or None for a pipe."""
        return self._source.size

    @property
    def position(self) -> int:
        """How many of those have been read."""
        return self._source.position

    def __iter__(self) -> Iterator[Table | Records]:
        source = self._source
        try:
            if is_json(source):
                yield from read_records(source)
            else:
                from ebbnet.formats.cases.delimited import read_tables  # numba is slow to import

                yield from read_tables(source, self._is_variable)
        except GZIP_ERRORS:
            raise InvalidCase(f"{self.name}: {DAMAGED_GZIP}") from None
        except (InvalidCase, TooLarge) as error:
            raise type(error)(f"{self.name}: {error}") from None


@contextmanager
def open_cases(
    path: FilePath, encoding: str = "utf-8", is_variable: Callable[[str], bool] | None = None
) -> Iterator[CaseFile]:
    """Open a file of cases, gzipped or not; `-` is standard input.

    `is_variable` helps to find a table's header among titles, by telling the names to expect.
    """
    piped = str(path) == "-"
    with nullcontext(sys.stdin.buffer) if piped else Path(path).open("rb") as file:
        name = "standard input" if piped else str(path)
        yield CaseFile(name, Source(file, encoding), is_variable)
