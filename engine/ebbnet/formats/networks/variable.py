"""A variable as a file declares it, and the forms in which files give its table."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.errors import InvalidCase, InvalidNetwork, TooLarge
from ebbnet.formats.networks.extras import Extras
from ebbnet.formats.networks.scanner import fault
from ebbnet.model.findings import FindingReader
from ebbnet.model.node import Node
from ebbnet.model.structure import MAX_STATES


@dataclass
class Variable:
    name: str
    line: int
    states: Sequence[str] = ()
    edges: Sequence[float] | None = None
    values: Sequence[float] | None = None
    falling: bool = False  # the file lists the states from the highest interval down
    extras: Extras = field(default_factory=Extras)
    parents: Sequence["Variable"] = ()
    table_line: int | None = None
    table: Floats | None = None
    experience: Floats | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (*[len(parent.states) for parent in self.parents], len(self.states))

    @property
    def rows(self) -> int:
        return math.prod(self.shape[:-1])

    def state_of(self, value: object, line: int) -> int:
        """The state that a formula's result names, or in whose interval it falls."""
        with at_line(line):
            state = self._reader.state(value)
        return len(self.states) - 1 - state if self.falling else state

    @cached_property
    def _reader(self) -> FindingReader:
        states = self.states[::-1] if self.falling else self.states
        node = Node(self.name, states, edges=self.edges, values=self.values)
        return FindingReader(node, frozenset())

    def row_name(self, row: int) -> str:
        """A row as a message names it: `Wet given Rain=yes`."""
        states = np.unravel_index(row, self.shape[:-1]) if self.parents else ()
        given = (f"{p.name}={p.states[int(s)]}" for p, s in zip(self.parents, states, strict=True))
        return f"{self.name} given {', '.join(given)}" if self.parents else self.name


def sized(variable: Variable, entries: Floats, line: int) -> Floats:
    """`entries`, if they are as many as the variable's table needs."""
    if entries.size != math.prod(variable.shape):
        raise fault(
            line,
            f"the table of {variable.name} has {entries.size} numbers; "
            f"it needs {variable.rows} rows of {len(variable.states)}",
        )
    return entries


def child_slowest(variable: Variable, entries: Floats, line: int) -> Floats:
    """The rows of a table that is listed state by state of the child."""
    return sized(variable, entries, line).reshape(len(variable.states), -1).T


def certain(variable: Variable, states: Sequence[int], line: int) -> Floats:
    """The table of a variable that takes one given state in each row."""
    if len(states) != variable.rows:
        raise fault(line, f"{variable.name} needs {variable.rows} results, not {len(states)}")
    table = np.zeros((variable.rows, len(variable.states)))
    table[range(variable.rows), states] = 1
    return table


def doubtful_order(line: int) -> InvalidNetwork:
    return fault(
        line,
        "aGrUM seems to have written this file, and may have put the rows of this table in an "
        "order of its own; save the network as BIF instead",
    )


def numbered_states(count: float, line: int) -> list[str]:
    """Names for states that a file only counts."""
    if count > MAX_STATES:
        raise TooLarge(f"line {line}: a variable has more than {MAX_STATES:,} states; merge some")
    if not count >= 1 or count != int(count):
        raise fault(line, f"a variable cannot have {count:g} states")
    return list(map(str, range(int(count))))


@contextmanager
def at_line(line: int) -> Iterator[None]:
    try:
        yield
    except (InvalidNetwork, InvalidCase) as error:
        raise fault(line, str(error)) from None
