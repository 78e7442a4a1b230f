"""What never changes as a network learns: variables, states, arcs, and where each table lies.

All tables share one flat array. A table is a run of rows, one per parent configuration with the
first parent slowest, and a row holds one entry per state. Values kept per row, such as sample
sizes, share a second flat array in the same order.
"""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from ebbnet.arrays import Floats, Ints
from ebbnet.errors import InvalidNetwork, TooLarge, UnknownVariable
from ebbnet.model.names import Names, listing, quote
from ebbnet.model.node import Node

MAX_VARIABLES = 100_000
MAX_STATES = 30_000
MAX_PARENTS = 60
MAX_ENTRIES = 100_000_000


class Structure:
    """The graph of a network. Variables are numbered in the order in which they were given."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = tuple(map(_outline, nodes))
        self.variables = tuple(node.name for node in nodes)
        _check_variables(self.variables)
        self.names = Names(self.variables)
        self.parents = tuple(map(self._number_parents, nodes))
        self.order = self._parents_first()
        counts = [len(node.states) for node in nodes]
        self.shapes = tuple(
            (*map(counts.__getitem__, parents), count)
            for parents, count in zip(self.parents, counts, strict=True)
        )
        sizes = [math.prod(shape) for shape in self.shapes]
        if sum(sizes) > MAX_ENTRIES:
            largest = self.variables[sizes.index(max(sizes))]
            raise TooLarge(
                f"the tables have more than {MAX_ENTRIES:,} entries; "
                f"give {largest}, the largest, fewer parents or states"
            )
        self.cardinalities: Ints = np.array(counts, np.int64)
        self.state_starts: list[int] = _starts(self.cardinalities).tolist()
        self.table_starts = _starts(sizes)
        self.row_starts = _starts(np.array(sizes) // self.cardinalities)
        self.row_widths: Ints = np.repeat(self.cardinalities, np.diff(self.row_starts))
        self._row_entries = _starts(self.row_widths)[:-1]

    def __len__(self) -> int:
        return len(self.variables)

    def index(self, name: str) -> int:
        """A variable's number."""
        variable = self.names.find(name) if isinstance(name, str) else None
        if variable is not None:
            return variable
        close = get_close_matches(str(name)[:100], self.variables, n=1)
        hint = f"did you mean {close[0]}?" if close else f"it has {listing(self.variables)}"
        raise UnknownVariable(f"the network has no variable {quote(name)}; {hint}")

    def table(self, entries: Floats, variable: int) -> Floats:
        """A variable's part of a flat array of entries; axes: the parents, then the variable."""
        start, end = self.table_starts[variable : variable + 2]
        return entries[start:end].reshape(self.shapes[variable])

    def rows(self, per_row: Floats, variable: int) -> Floats:
        """A variable's part of a flat array of one value a row; axes: the parents."""
        start, end = self.row_starts[variable : variable + 2]
        return per_row[start:end].reshape(self.shapes[variable][:-1])

    def row_sums(self, entries: Floats) -> Floats:
        return np.add.reduceat(entries, self._row_entries)

    def per_entry(self, per_row: Floats) -> Floats:
        """Each row's value, repeated for each of its entries."""
        return np.repeat(per_row, self.row_widths)

    def _number_parents(self, node: Node) -> tuple[int, ...]:
        for parent in node.parents:
            if parent not in self.names.exact:
                raise InvalidNetwork(
                    f"{node.name} has the parent {quote(parent)}, which is not a variable; "
                    "declare it or correct the name"
                )
        return tuple(self.names.exact[parent] for parent in node.parents)

    def _parents_first(self) -> Ints:
        try:
            order = TopologicalSorter(dict(enumerate(self.parents))).static_order()
            return np.fromiter(order, np.int64)
        except CycleError as error:
            cycle = " -> ".join(self.variables[variable] for variable in error.args[1])
            raise InvalidNetwork(f"the arcs form a cycle ({cycle}); remove one") from None


def _starts(sizes: Sequence[int] | Ints) -> Ints:
    return np.concatenate(([0], np.cumsum(sizes))).astype(np.int64)


def _check_variables(variables: Sequence[str]) -> None:
    if not variables:
        raise InvalidNetwork("the network has no variables; it needs at least one")
    if len(variables) > MAX_VARIABLES:
        raise TooLarge(f"the network has more than {MAX_VARIABLES:,} variables; split it")
    _check_names("the network", "variable", variables)


def _check_names(owner: str, kind: str, names: Iterable[str]) -> None:
    if isinstance(names, str):
        raise InvalidNetwork(f"{owner} needs a list of {kind}s, not the string {quote(names)}")
    seen = set()
    for name in names:
        if not isinstance(name, str) or not name:
            raise InvalidNetwork(f"{owner} has the {kind} {quote(name)}; name it with some text")
        if name in seen:
            raise InvalidNetwork(f"{owner} has the {kind} {quote(name)} twice; rename or drop one")
        seen.add(name)


def _outline(node: Node) -> Node:
    """A checked and immutable copy of a node, without its numbers."""
    name, count = node.name, len(node.states)
    if count == 0:
        raise InvalidNetwork(f"{name} has no states; it needs at least one")
    if count > MAX_STATES:
        raise TooLarge(f"{name} has more than {MAX_STATES:,} states; merge some")
    if len(node.parents) > MAX_PARENTS:
        raise TooLarge(f"{name} has more than {MAX_PARENTS} parents; remove some")
    _check_names(name, "state", node.states)
    _check_names(name, "parent", node.parents)
    edges = None if node.edges is None else tuple(map(float, node.edges))
    values = None if node.values is None else tuple(map(float, node.values))
    if edges is not None and (
        len(edges) != count + 1 or not all(low <= high for low, high in pairwise(edges))
    ):
        raise InvalidNetwork(f"{name} has {count} states, so it needs {count + 1} rising edges")
    if values is not None and len(values) != count:
        raise InvalidNetwork(f"{name} has {count} states, so it needs {count} values")
    return Node(name, tuple(node.states), tuple(node.parents), edges=edges, values=values)
