"""Tables in text: CSV, TSV, and those with semicolons or bars between their cells."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from ebbnet.arrays import Ints
from ebbnet.errors import InvalidCase
from ebbnet.formats.cases.batches import Fault, Table
from ebbnet.formats.cases.header import OPENING_LINES, Header, find_header
from ebbnet.formats.cases.source import Source, not_text
from ebbnet.formats.cases.splitting import COLUMN, END, FILLED, LINE, START, WIDTH, WORD, split

MOST_CELLS = 1 << 20
MOST_VALUES = 1 << 18
QUOTED = re.compile(r'"((?:[^"]|"")*+)"(.*)', re.DOTALL)
DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?")
TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?", re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_tables(source: Source, is_variable: Callable[[str], bool] | None) -> Iterator[Table]:
    opening = source.opening(OPENING_LINES).splitlines(keepends=True)[:OPENING_LINES]
    header = find_header(opening, is_variable)
    source.pending = source.pending[sum(map(len, opening[: header.lines])) :]
    splitter = _Splitter(header, b"".join(opening[header.lines :]).decode(errors="replace"))
    while True:
        text = source.pending + b"\n" if source.ended else source.pending
        # A carriage return at the very end may be half of a line end.
        whole = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
        used, padded = 0, text + bytes(WORD)
        while used < whole:
            table, size = splitter.split(padded, used, whole)
            if len(table.lines) or table.faults:
                yield table
            if not size:
                break
            used += size
        source.pending = text[used:]
        if source.ended:
            break
        source.more(splitter.line)
    if source.pending:
        raise InvalidCase(f'line {splitter.line}: a quote opens and never closes; add the other "')


def _has_decimal_commas(header: Header, first_rows: str) -> bool:
    """Spreadsheets use semicolons because the comma marks decimals. Tabs go with either mark."""
    if header.separator in ",;":
        return header.separator == ";"
    cells = re.split(r"[\t|\r\n]", first_rows)
    return any(DECIMAL_COMMA.fullmatch(cell) and not THOUSANDS.fullmatch(cell) for cell in cells)


def _may_have_totals(header: Header, first_rows: str) -> bool:
    """Under numbers, dates or identifiers, "Total" labels a sum. Under words it may be a state."""
    cells = (row.partition(header.separator)[0].strip(' "') for row in first_rows.splitlines())
    labels = [cell for cell in cells if cell and not TOTAL.fullmatch(cell)]
    return bool(labels) and all(re.search(r"\d", label) for label in labels)


class _Splitter:
    def __init__(self, header: Header, first_rows: str) -> None:
        self.line = header.lines + 1
        self._separator = ord(header.separator)
        self._names = header.names
        self._named = [column for column, name in enumerate(header.names) if name]
        self._decimal_commas = _has_decimal_commas(header, first_rows)
        self._totals = _may_have_totals(header, first_rows)
        self._values = np.empty((MOST_VALUES, 4), np.int64)

    def split(self, text: bytes, start: int, end: int) -> tuple[Table, int]:
        """The rows at the start of `text[start:end]`, and how many bytes they take."""
        width = len(self._names)
        room = min(MOST_CELLS // width, end - start)
        cells, rows = np.empty((room, width), np.int32), np.empty((room, 3), np.int64)
        values = self._values[: max(end - start, width) + width]
        slots = np.zeros(1 << (2 * len(values) - 1).bit_length(), np.int32)
        block = np.frombuffer(text, np.uint8)[start : end + WORD]
        count, found, size, lines = split(block, self._separator, cells, rows, values, slots)
        cells, rows, values = cells[:count], rows[:count], values[:found]
        texts = self._texts(text, start, start + size, values)
        rows[:, LINE] += self.line
        self.line += lines
        fits = (rows[:, WIDTH] >= width) & (rows[:, FILLED] <= width)
        faults = [self._fault(row) for row in rows[~fits]]
        if self._totals:
            firsts = np.flatnonzero(values[:, COLUMN] == 0).tolist()
            sums = fits & np.isin(cells[:, 0], [at for at in firsts if TOTAL.fullmatch(texts[at])])
            faults += [Fault(line, "a total is not a case") for line in rows[sums, LINE].tolist()]
            fits &= ~sums
        if faults:
            cells, rows = cells[fits], rows[fits]
        owners = values[:, COLUMN].astype(np.int32)
        table = Table(self._names, texts, owners, cells, rows[:, LINE], faults)
        return (self._without_unnamed(table) if len(self._named) < width else table), size

    def _texts(self, text: bytes, start: int, end: int, values: Ints) -> list[str]:
        spans = map(slice, (start + values[:, START]).tolist(), (start + values[:, END]).tolist())
        try:
            texts = list(map(str.strip, map(bytes.decode, map(text.__getitem__, spans))))
        except UnicodeDecodeError as error:
            line = self.line + text.count(b"\n", start, text.index(error.object, start))
            raise not_text(f"line {line}") from None
        if text.find(b'"', start, end) >= 0:
            texts = list(map(_unquote, texts))
        if self._decimal_commas:
            texts = [t.replace(",", ".") if DECIMAL_COMMA.fullmatch(t) else t for t in texts]
        return texts

    def _fault(self, row: Ints) -> Fault:
        width = len(self._names)
        cells = row[WIDTH] if row[WIDTH] < width else row[FILLED]
        return Fault(
            int(row[LINE]),
            f"the row has {cells} cells and the header has {width}; "
            "give each column one cell, and quote any that holds the separator",
        )

    def _without_unnamed(self, table: Table) -> Table:
        places = np.full(len(self._names), -1, np.int32)
        places[self._named] = range(len(self._named))
        return table._replace(
            columns=[self._names[column] for column in self._named],
            owners=places[table.owners],
            cells=table.cells[:, self._named],
        )


def _unquote(text: str) -> str:
    quoted = QUOTED.match(text)
    return quoted[1].replace('""', '"') + quoted[2] if quoted else text
