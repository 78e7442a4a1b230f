"""Reads a family's posterior, row by row, once a case has been propagated."""

from ebbnet.arrays import Floats
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined


@inlined
def is_seen(work: Workspace, v: int) -> bool:
    """Whether a relevant family's state is certain. It is then the table's entry `entry`."""
    return bool(work.links[v].arity == 0)


@inlined
def count_rows(work: Workspace, v: int) -> int:
    """How many rows of a relevant family the case may have had."""
    return 1 if is_seen(work, v) else int(work.variables[v].rows)


@inlined
def row_start(work: Workspace, v: int, number: int) -> int:
    variable = work.variables[v]
    if is_seen(work, v):
        return int(variable.entry - variable.state)
    return int(work.row_starts[variable.first_row + number])


@inlined
def read_row(work: Workspace, v: int, number: int, weights: Floats) -> int:
    """Writes the posterior of each entry of a row. Returns its start, or NONE if all are zero.

    `weights` must have been cleared for this family: states that are ruled out are not written.
    """
    variable, total = work.variables[v], 0.0
    posterior = work.links[v].down + number * variable.size
    for i in range(variable.size):
        weight = 1.0 if is_seen(work, v) else work.memory[posterior + i]
        weights[work.live[variable.first_state + i]] = weight
        total += weight
    return row_start(work, v, number) if total > 0 else NONE
