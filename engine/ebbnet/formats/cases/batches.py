"""Parts of a case file, before any network has said what their values mean."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ebbnet.arrays import Codes, Ints


class Fault(NamedTuple):
    """A line that holds no case, and why."""

    line: int
    reason: str


class Table(NamedTuple):
    """Rows of a table. Most values repeat, so each is kept once, and read once.

    The cell in row `r` and column `c` is `values[cells[r, c]]`. `owners` gives each value's column,
    or -1 if that has been left out.
    """

    columns: Sequence[str]
    values: list[str]
    owners: Codes
    cells: Codes
    lines: Ints
    faults: list[Fault]

    def rows(self) -> list[list[str | None]]:
        """Every cell as text, or None if it is empty."""
        values = np.array([value or None for value in self.values], object)
        rows: list[list[str | None]] = values[self.cells].tolist()
        return rows

    def case(self, row: int) -> dict[str, str]:
        texts = (self.values[cell] for cell in self.cells[row].tolist())
        return {column: text for column, text in zip(self.columns, texts, strict=True) if text}

    def column(self, name: str) -> list[str]:
        cells = self.cells[:, self.columns.index(name)]
        return list(map(self.values.__getitem__, cells.tolist()))

    def numbers_by_column(self) -> list[Ints]:
        """For each column, where its values are in `values`."""
        order = np.argsort(self.owners, kind="stable")
        return np.split(order, np.searchsorted(self.owners[order], range(len(self.columns))))[1:]


class Records(NamedTuple):
    """JSON texts, each of them a message as the daemon takes it: most often one case."""

    payloads: list[bytes]
    lines: list[int]

    def parse(self) -> tuple[list[tuple[int, dict[str, Any]]], list[Fault]]:
        """Each case with its line, and the lines that hold none."""
        cases, faults = [], []
        for line, payload in zip(self.lines, self.payloads, strict=True):
            try:
                cases += [(line, case) for case in _cases_in(payload)]
            except (ValueError, RecursionError) as error:
                faults.append(Fault(line, f"this is not a case or a batch in JSON ({error})"))
        return cases, faults


class _Batch(msgspec.Struct, forbid_unknown_fields=True, rename="_{}".format):
    """Any other field would say something of all the cases, and be lost."""

    cases: list[dict[str, Any]] | None = None
    columns: list[str] | None = None
    rows: list[list[Any]] | None = None
    receipt: Any = None
    reply_to: Any = None


_MESSAGE = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]])


def _cases_in(payload: bytes) -> list[dict[str, Any]]:
    message: dict[str, Any] | list[dict[str, Any]] = _MESSAGE.decode(payload)
    if isinstance(message, list):
        return message
    if message.keys().isdisjoint(("_cases", "_columns", "_rows")):
        return [message]
    match msgspec.convert(message, _Batch):
        case _Batch(list(cases), None, None):
            return cases
        case _Batch(None, list(columns), list(rows)) if len(set(columns)) == len(columns):
            return [dict(zip(columns, row, strict=True)) for row in rows]
    raise ValueError("a batch has either _cases, or _rows and _columns that are all different")
