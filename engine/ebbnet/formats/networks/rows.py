"""Tables that are listed row by row under their parents' states, as in BIF and DSC."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.formats.networks.scanner import STRING, fault, floats, items
from ebbnet.formats.networks.variable import Variable
from ebbnet.model.names import listing, quote

STATEMENT = re.compile(rf'(?:[^";]++|{STRING})*+;', re.DOTALL)
HEADING = re.compile(rf'\(((?:[^"|]|{STRING})*)(?:\|(.*))?\)', re.DOTALL)


def names(text: str) -> list[str]:
    """A list of names: quoted, or set apart by commas, or else by spaces."""
    if '"' in text:
        return items(text)
    return [n for n in map(str.strip, text.split(",")) if n] if "," in text else text.split()


def heading(text: str, line: int, declared: Container[str] = ()) -> tuple[str, list[str]]:
    """The child and the parents in `(A | B, C)`, or in the older `(A B C)`."""
    match = HEADING.fullmatch(text)
    sides = (side.strip() for side in (match.groups("") if match else ("", "")))
    first, rest = ([side] if side in declared else names(side) for side in sides)
    if not first or (rest and len(first) > 1):
        raise fault(line, f"expected (variable | parents), found {quote(text)}")
    return first[0], first[1:] + rest


def statements(body: str, line: int) -> Iterator[tuple[str, int]]:
    """Each statement of a block that starts on `line`, and the line on which it ends."""
    parts = [s[:-1] for s in STATEMENT.findall(body + ";")] if '"' in body else body.split(";")
    for part in parts:
        line += part.count("\n")
        if part := part.strip():
            yield part, line


def by_name(variable: Variable) -> list[dict[str, int]]:
    return [{state: at for at, state in enumerate(parent.states)} for parent in variable.parents]


class Rows:
    """Collects the rows of one table. `keys` numbers each parent's states by their spellings."""

    def __init__(self, variable: Variable, keys: Sequence[Mapping[str, int]], size: int) -> None:
        self._variable = variable
        self._keys = keys
        self._width = len(variable.states)
        self._words: list[str] = []
        self._lines: dict[int, int] = {}
        self._default: Floats | None = None
        # Nearly every file spells keys thus. A short text cannot list many rows, whatever it says.
        self._usual: dict[str, int] = {}
        if variable.rows <= size:
            self._usual = {f"({', '.join(key)}": row for row, key in enumerate(product(*keys))}

    def add(self, statement: str, line: int) -> None:
        """Take `(a, b) 0.1, 0.9`."""
        key, _, entries = statement.rpartition(")")
        row = self._usual.get(key)
        if row is None:
            row = self._row(names(key[1:] + "," * (len(self._keys) == 1)), line)
        self._put(row, entries, line)

    def add_under(self, states: Sequence[str], entries: str, line: int) -> None:
        self._put(self._row(states, line), entries, line)

    def _put(self, row: int, entries: str, line: int) -> None:
        if row in self._lines:
            raise fault(line, f"{self._variable.row_name(row)} is listed twice; drop one")
        self._lines[row] = line
        self._words += self._split(entries, line)

    def add_default(self, entries: str, line: int) -> None:
        self._default = floats(self._split(entries, line), line)

    def table(self, whole: Floats | None, line: int) -> Floats:
        """The rows that were listed, with the others from `whole` or from the default."""
        variable, rest = self._variable, self._default if whole is None else whole
        if rest is None and len(self._lines) < variable.rows:
            row = next(row for row in range(variable.rows) if row not in self._lines)
            raise fault(line, f"{variable.row_name(row)} has no probabilities; add them")
        table = np.empty((variable.rows, self._width))
        if rest is not None:
            table[:] = rest
        table[list(self._lines)] = floats(self._words, line).reshape(-1, self._width)
        return table

    def _split(self, entries: str, line: int) -> list[str]:
        words = entries.lstrip(" \t:=").replace(",", " ").split()
        if len(words) != self._width:
            raise fault(
                line,
                f"{self._variable.name} has {self._width} states, "
                f"but this row has {len(words)} numbers",
            )
        return words

    def _row(self, states: Sequence[str], line: int) -> int:
        parents = self._variable.parents
        if len(states) != len(parents):
            raise fault(line, f"this row needs a state for each of {len(parents)} parents")
        row = 0
        for parent, keys, state in zip(parents, self._keys, states, strict=True):
            if state not in keys:
                raise fault(
                    line, f"{parent.name} has no state {quote(state)}; it has {listing(list(keys))}"
                )
            row = row * len(parent.states) + keys[state]
        return row
