"""A network as far as a reader has read it. The checks that all formats need are made here."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.errors import TooLarge
from ebbnet.formats.networks.extras import Extras
from ebbnet.formats.networks.intervals import edges_in
from ebbnet.formats.networks.scanner import fault
from ebbnet.formats.networks.variable import Variable, at_line, sized
from ebbnet.model.names import quote
from ebbnet.model.network import Network
from ebbnet.model.node import Node
from ebbnet.model.structure import MAX_ENTRIES, MAX_PARENTS, MAX_STATES, MAX_VARIABLES

# Tools round to as few as two places: three thirds may sum to 0.99.
ROUNDING = 0.011
MAX_ALL_STATES = 2_000_000
MOST_DOUBTS = 20
NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Draft:
    def __init__(self) -> None:
        self.name = ""
        self.extras = Extras()
        self.variables: dict[str, Variable] = {}
        self.doubts: list[str] = []
        self._entries = self._states = 0

    def declare(self, variable: Variable) -> None:
        name, line, states = variable.name, variable.line, variable.states
        if name in self.variables:
            raise fault(line, f"{name} is declared twice; rename or drop one")
        if len(self.variables) == MAX_VARIABLES:
            raise TooLarge(f"line {line}: more than {MAX_VARIABLES:,} variables; split the network")
        self._states += len(states)
        if len(states) > MAX_STATES or self._states > MAX_ALL_STATES:
            raise TooLarge(
                f"line {line}: more than {MAX_STATES:,} states in a variable, "
                f"or {MAX_ALL_STATES:,} in all; merge some"
            )
        if NOT_UTF8.search("".join((name, *states))):
            raise fault(line, "a name is not UTF-8 text; save the file as UTF-8")
        if not name or not states:
            raise fault(line, f"{name or 'a variable'} needs a name and at least one state")
        if len(set(states)) < len(states) or not all(states) or variable.edges is not None:
            with at_line(line):
                Network([Node(name, states, edges=variable.edges)])  # names the fault, if any
        if variable.values is not None and len(variable.values) != len(states):
            raise fault(line, f"{name} has {len(states)} states, so it needs as many values")
        self.variables[name] = variable

    def family(self, child: str, parents: Sequence[str], line: int) -> Variable:
        """Give a variable its parents, once it is sure that their table fits in memory."""
        variable = self.find(child, line)
        if variable.table_line is not None:
            raise fault(line, f"{child} already has a table, on line {variable.table_line}")
        if len(parents) > MAX_PARENTS:
            raise TooLarge(f"line {line}: {child} has more than {MAX_PARENTS} parents; remove some")
        if len({child, *parents}) <= len(parents):
            raise fault(line, f"the table of {child} names a variable twice; drop one")
        variable.parents = [self.find(parent, line) for parent in parents]
        variable.table_line = line
        self._entries += math.prod(variable.shape)
        if self._entries > MAX_ENTRIES:
            raise TooLarge(
                f"line {line}: the tables have more than {MAX_ENTRIES:,} entries; "
                f"give {child} fewer parents or states"
            )
        return variable

    def find(self, name: str, line: int) -> Variable:
        if name not in self.variables:
            raise fault(line, f"{quote(name)} is not a variable; declare it or correct the name")
        return self.variables[name]

    def fill(self, variable: Variable, entries: Floats, line: int, weights: bool = False) -> None:
        """Give a variable its table, row by row. Unless `weights`, rows should sum to 1."""
        table = sized(variable, entries, line).reshape(-1, len(variable.states))
        with np.errstate(all="ignore"):
            sums = table.sum(axis=1)
        least, most = sums.min(), sums.max()
        if not (table.min() >= 0 and least > 0 and most < np.inf):
            row = int(np.argmin((table >= 0).all(axis=1) & (sums > 0) & (sums < np.inf)))
            raise fault(line, f"{variable.row_name(row)} needs numbers of 0 or more that sum to 1")
        if not weights and max(1 - least, most - 1) > ROUNDING:
            row = int(np.argmax(np.abs(sums - 1)))
            raise fault(
                line,
                f"the probabilities of {variable.row_name(row)} sum to {sums[row]:g}, not 1; "
                "check them and their order",
            )
        variable.table = table

    def fill_experience(self, variable: Variable, counts: Floats, line: int) -> None:
        """One count for all rows or one for each. A negative count means that none is known."""
        if len(counts) not in (1, variable.rows) or np.isinf(counts).any():
            raise fault(
                line,
                f"the experience of {variable.name} needs a finite number "
                f"for each of its {variable.rows} rows",
            )
        variable.experience = np.broadcast_to(np.where(counts < 0, np.nan, counts), variable.rows)

    def doubt(self, line: int, text: str) -> None:
        """Note something that the user should hear of, though the file can be read."""
        if len(self.doubts) < MOST_DOUBTS:
            self.doubts.append(f"line {line}: {text}")

    def require_tables(self) -> None:
        for variable in self.variables.values():
            if variable.table is None:
                raise fault(
                    variable.table_line or variable.line,
                    f"{variable.name} has no probabilities; add them, or is the file cut short?",
                )

    def network(self, default_name: str) -> Network:
        name = self.name if self.name not in ("", "unknown") else default_name
        name = NOT_UTF8.sub("?", self.extras.true_name(name))
        variables = sorted(self.variables.values(), key=lambda v: [*v.extras.place, math.inf])
        return Network(map(self._node, variables), name)

    def _node(self, variable: Variable) -> Node:
        extras = variable.extras
        if variable.experience is None and extras.experience is not None:
            self.fill_experience(variable, np.array(extras.experience), variable.line)
        states = list(map(extras.true_state, variable.states))[:: -1 if variable.falling else 1]
        values = variable.values or extras.values
        return Node(
            extras.true_name(variable.name),
            states,
            [parent.extras.true_name(parent.name) for parent in variable.parents],
            _rising(variable.table, [*variable.parents, variable]),
            _rising(variable.experience, variable.parents),
            variable.edges or extras.edges or (None if values else edges_in(states)),
            values,
        )


def _rising(numbers: Floats | None, axes: Sequence[Variable]) -> Floats | None:
    """Turn the axes of variables whose intervals fall, since a node's edges must rise."""
    falling = [axis for axis, variable in enumerate(axes) if variable.falling]
    if numbers is None or not falling:
        return numbers
    return np.flip(numbers.reshape([len(variable.states) for variable in axes]), tuple(falling))
