"""The kernel that splits delimited text into cells, and numbers each column's distinct values.

The `csv` module makes a string of every cell, which takes ten times as long as learning the case.
Quotes work as they do there: one opens a cell only at its start, and two in a row stand for one.
"""

import numpy as np
from numpy.typing import NDArray

from ebbnet.arrays import Codes, Ints
from ebbnet.jit import entry, inlined

TAB, LF, CR, SPACE, QUOTE = b'\t\n\r "'
# Base 257 tells apart all texts of up to seven bytes. Longer ones are compared.
EXACT_BYTES = 7
# The fields of a value: its key, its column and where its text lies. And those of a row.
KEY, COLUMN, START, END = range(4)
LINE, WIDTH, FILLED = range(3)


@entry
def split(
    text: NDArray[np.uint8], separator: int, cells: Codes, rows: Ints, values: Ints, slots: Codes
) -> tuple[int, int, int, int]:
    """Fill `cells` with numbers into `values`, until the text or the room for either runs out.

    `text` ends with a line end. `slots` is a hash table of zeros, twice as long as `values` and a
    power of two. A row's FILLED is its width up to its last cell that is not empty.
    Returns how many rows, values, bytes and lines were used.
    """
    width = cells.shape[1]
    row = count = at = line = 0
    while at < len(text) and row < len(cells) and count + width <= len(values):
        start, column, filled, lines, found = at, 0, 0, 1, count
        while True:
            end, key, breaks = _cell(text, start, separator)
            if end == len(text):
                return row, count, at, line
            if column < width:
                number = _number(text, start, end, key, column, values, slots, found)
                cells[row, column] = number
                found += number == found
            column += 1
            filled = filled if _is_blank(text, start, end) else column
            lines += breaks
            start = end + 1
            if text[end] != separator:
                break
        at = start + (text[end] == CR and start < len(text) and text[start] == LF)
        rows[row, LINE], rows[row, WIDTH], rows[row, FILLED] = line, column, filled
        row, line, count = row + (filled > 0), line + lines, found
    return row, count, at, line


@inlined
def _cell(text: NDArray[np.uint8], start: int, separator: int) -> tuple[int, int, int]:
    """Where the cell ends, its key, and how many line breaks it holds."""
    at, key, breaks = start, 0, 0
    while text[np.uint64(at)] == SPACE:
        at, key = at + 1, key * 257 + SPACE + 1
    quoted = text[np.uint64(at)] == QUOTE
    while quoted:
        at, key = at + 1, key * 257 + QUOTE + 1
        while at < len(text) and text[at] != QUOTE:
            breaks += text[at] == LF
            at, key = at + 1, key * 257 + text[at] + 1
        if at == len(text):
            return at, key, breaks
        at, key = at + 1, key * 257 + QUOTE + 1
        quoted = text[at] == QUOTE
    while True:
        byte = text[np.uint64(at)]
        if byte == separator or (byte <= CR and (byte == LF or byte == CR)):  # noqa: SIM109
            return at, key, breaks
        at, key = at + 1, key * 257 + byte + 1


@inlined
def _is_blank(text: NDArray[np.uint8], start: int, end: int) -> bool:
    while start < end and text[np.uint64(start)] in (SPACE, TAB, QUOTE):
        start += 1
    return start == end


@inlined
def _number(
    text: NDArray[np.uint8],
    start: int,
    end: int,
    key: int,
    column: int,
    values: Ints,
    slots: Codes,
    count: int,
) -> int:
    """The number of a column's value. One that is new gets the number `count`."""
    mixed = (key * 1_000_003 + column) * 0x5851F42D4C957F2D
    slot, mask = mixed >> 36, len(slots) - 1
    while slots[np.uint64(slot & mask)]:
        number = np.uint64(slots[np.uint64(slot & mask)] - 1)
        first, size = values[number, START], end - start
        if (
            values[number, KEY] == key
            and values[number, COLUMN] == column
            and values[number, END] - first == size
            and (size <= EXACT_BYTES or _same(text, first, start, size))
        ):
            return np.int64(number)  # type: ignore[return-value]
        slot += 1
    slots[slot & mask] = count + 1
    values[count, KEY], values[count, COLUMN] = key, column
    values[count, START], values[count, END] = start, end
    return count


@inlined
def _same(text: NDArray[np.uint8], one: int, other: int, size: int) -> bool:
    """Given equal keys, the last bytes are the same if the others are."""
    differences = 0
    for offset in range(size - EXACT_BYTES):
        differences |= text[np.uint64(one + offset)] ^ text[np.uint64(other + offset)]
    return differences == 0
