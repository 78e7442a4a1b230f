"""Finding a table's separator and its header, which may stand below a title."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ebbnet.errors import InvalidCase, TooLarge
from ebbnet.formats.cases.source import not_text
from ebbnet.model.names import quote

SEPARATORS = ",\t;|"
OPENING_LINES = 30
MAX_COLUMNS = 200_000


class Header(NamedTuple):
    """`lines` counts the lines up to the first row of cases. An unnamed column has the name ""."""

    separator: str
    names: list[str]
    lines: int


class _Candidate(NamedTuple):
    known: int
    fitting: int
    header: Header


def find_header(opening: list[bytes], is_variable: Callable[[str], bool] | None) -> Header:
    """The row that names most variables, or else the first that is as wide as those below it."""
    if any(b"\0" in line for line in opening[:1]):
        raise not_text("the file")
    lines = [line.decode(errors="surrogateescape") for line in opening]
    candidates = [c for separator in SEPARATORS for c in _candidates(lines, separator, is_variable)]
    if not candidates:
        raise InvalidCase("there is no header; start the file with a row of variable names")
    header = max(candidates, key=lambda c: (c.known, c.fitting)).header
    if re.search("[\udc80-\udcff]", "".join(header.names)):
        raise not_text(f"line {header.lines}")
    if len(header.names) > MAX_COLUMNS:
        raise TooLarge(f"the table has more than {MAX_COLUMNS:,} columns; drop some")
    for name, uses in Counter(filter(None, header.names)).items():
        if uses > 1:
            raise InvalidCase(
                f"line {header.lines}: the header has {quote(name)} twice; "
                "start the file with a row that names each column once"
            )
    return header


def _candidates(
    lines: list[str], separator: str, is_variable: Callable[[str], bool] | None
) -> Iterator[_Candidate]:
    rows = list(_rows(lines, separator))
    widths = Counter(len(cells) for cells, _ in rows)
    # A title has one cell under any separator, so single cells only count when there is no other.
    usual = max(widths, key=lambda width: (width > 1) * widths[width] * (width + 1), default=0)
    fullest = max((sum(map(bool, cells)) for cells, _ in rows), default=0)
    for place, (cells, end) in enumerate(rows):
        names = cells[: max(at for at, name in enumerate(cells) if name) + 1]
        known = len(set(filter(is_variable, names))) if is_variable else 0
        # One column may be unnamed, as a data frame's index is.
        named = sum(map(bool, names)) + (not names[0] or len(names) > 4)
        fits = len(cells) == usual and named >= fullest
        if known or fits or place == 0:
            fitting = fits * (usual > 1) * widths[usual]
            yield _Candidate(known, fitting, Header(separator, names, end))


def _rows(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """The rows that are not empty, each with the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not re.fullmatch(r"sep=.?\s*", separator.join(row)):
                yield cells, reader.line_num
    except csv.Error:
        return
