"""The kernel that splits delimited text into cells, and numbers each column's distinct values.

The `csv` module makes a string of every cell, which takes ten times as long as learning the case.
Quotes work as they do there: one opens a cell only at its start, and two in a row stand for one.
Text is read eight bytes at a time, since a loop over a cell's bytes ends where no processor can
predict, and that costs more than all else.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from ebbnet.arrays import Codes, Ints
from ebbnet.jit import entry, inlined

TAB, LF, CR, SPACE, QUOTE = b'\t\n\r "'
WORD = 8
LOW_BITS, HIGH_BITS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)
FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(WORD + 1)], np.uint64)
MIXER = np.uint64(0x5851F42D4C957F2D)
# The fields of a value: its key, its column and where its text lies. And those of a row.
KEY, COLUMN, START, END = range(4)
LINE, WIDTH, FILLED = range(3)


@entry
def split(
    text: NDArray[np.uint8], separator: int, cells: Codes, rows: Ints, values: Ints, slots: Codes
) -> tuple[int, int, int, int]:
    """Fill `cells` with numbers into `values`, until the text or the room for either runs out.

    `text` ends with a line end, and then a `WORD` of any bytes. `slots` is a hash table of zeros,
    twice as long as `values` and a power of two. A row's FILLED is its width up to its last cell
    that is not empty. Returns how many rows, values, bytes and lines were used.
    """
    width, size = cells.shape[1], len(text) - WORD
    row = count = at = line = 0
    while at < size and row < len(cells) and count + width <= len(values):
        start, column, filled, lines, found = at, 0, 0, 1, count
        while True:
            end, breaks = _past_quotes(text, start, size)
            if end == size:
                return row, count, at, line
            end = _next_stop(text, end, separator)
            if column < width:
                number = _number(text, start, end, column, values, slots, found)
                cells[row, column] = number
                found += number == found
            column += 1
            filled = filled if _is_blank(text, start, end) else column
            lines += breaks
            start = end + 1
            if text[end] != separator:
                break
        at = start + (text[end] == CR and start < size and text[start] == LF)
        rows[row, LINE], rows[row, WIDTH], rows[row, FILLED] = line, column, filled
        row, line, count = row + (filled > 0), line + lines, found
    return row, count, at, line


@inlined
def _past_quotes(text: NDArray[np.uint8], at: int, size: int) -> tuple[int, int]:
    """Where the cell's quotes, if any, end, and how many line breaks they hold."""
    breaks = 0
    while text[at] == SPACE:
        at += 1
    while at < size and text[at] == QUOTE:
        at += 1
        while at < size and text[at] != QUOTE:
            at, breaks = at + 1, breaks + (text[at] == LF)
        at += at < size
    return at, breaks


@inlined
def _next_stop(text: NDArray[np.uint8], at: int, separator: int) -> int:
    at, stops = at - WORD, np.uint64(0)
    while not stops:
        at += WORD
        word = _word(text, at)
        stops = _first(word, separator) | _first(word, LF) | _first(word, CR)
    return at + int(np.int64(trailing_zeros(stops) >> np.uint64(3)))


@inlined
def _word(text: NDArray[np.uint8], at: int) -> Any:
    """Eight bytes, the first lowest. This compiles to one load."""
    word = np.uint64(0)
    for byte in range(WORD):
        word |= np.uint64(text[at + byte]) << np.uint64(8 * byte)
    return word


@inlined
def _first(word: Any, byte: int) -> Any:
    """Its lowest bit lies in the first of the word's bytes that equals `byte`; 0 if none does."""
    differences = word ^ LOW_BITS * np.uint64(byte)
    return (differences - LOW_BITS) & ~differences & HIGH_BITS


@inlined
def _is_blank(text: NDArray[np.uint8], start: int, end: int) -> bool:
    while start < end and text[start] in (SPACE, TAB, QUOTE):
        start += 1
    return start == end


@inlined
def _number(
    text: NDArray[np.uint8],
    start: int,
    end: int,
    column: int,
    values: Ints,
    slots: Codes,
    count: int,
) -> int:
    """The number of a column's value. One that is new gets the number `count`."""
    key = _key(text, start, end)
    mixed = (key ^ key >> np.uint64(29)) * MIXER + np.uint64(column)
    slot, mask = np.int64(mixed * MIXER >> np.uint64(40)), len(slots) - 1
    while slots[slot & mask]:
        number = slots[slot & mask] - 1
        first, size = values[number, START], end - start
        if (
            values[number, KEY] == np.int64(key)
            and values[number, COLUMN] == column
            and values[number, END] - first == size
            and _same(text, first, start, size)
        ):
            return int(number)
        slot += 1
    slots[slot & mask] = count + 1
    values[count, KEY], values[count, COLUMN] = np.int64(key), column
    values[count, START], values[count, END] = start, end
    return count


@inlined
def _key(text: NDArray[np.uint8], start: int, end: int) -> Any:
    """The last word, plus a hash of any others."""
    key = np.uint64(0)
    while end - start > WORD:
        key, start = (key + _word(text, start)) * MIXER, start + WORD
        key ^= key >> np.uint64(32)
    return key + (_word(text, start) & FIRST_BYTES[end - start])


@inlined
def _same(text: NDArray[np.uint8], one: int, other: int, size: int) -> bool:
    """Given equal keys, the last words are the same if the others are."""
    while size > WORD and _word(text, one) == _word(text, other):
        one, other, size = one + WORD, other + WORD, size - WORD
    return size <= WORD
