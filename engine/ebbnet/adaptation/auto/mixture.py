"""Predicts with the Bayesian mixture of a table's eight memories, each a full set of counts.

Work is done only on the rows that a case touches. So a row's `probabilities` are mixed afresh
before each use, and a restart reaches a row when it is next read: the row's stamp tells.
"""

from ebbnet.adaptation.auto.recipe import (
    BORN,
    LAST_RESTART,
    MIXTURE,
    RESTART_FROM,
    RESTART_SIZE,
    STILL,
    WEIGHTS,
)
from ebbnet.adaptation.layout import AUTO, Copies, Rules
from ebbnet.arrays import Floats
from ebbnet.inference.families import is_seen, row_start
from ebbnet.inference.reduction import list_rows
from ebbnet.inference.workspace import Workspace
from ebbnet.jit import entry, inlined, kernel
from ebbnet.jit.lanes import LANES, Lanes, if_above, lane_sums, load, store, summed


@kernel
def mix_for_case(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    """Brings up to date the rows that the planned case will read."""
    count, base = len(work.variables), copy * rules.options[0].entries
    for v in range(count):
        variable = work.variables[v]
        if variable.relevant and rules.tables[copies.heads[copy].profile * count + v].mode == AUTO:
            mixture = copies.mixtures[(copy * count + v) * MIXTURE :]
            for number in range(1 if is_seen(work, v) else list_rows(work, variable)):
                _mix_row(copies, mixture, base + row_start(work, v, number), variable.states)


@entry
def mix_all(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    """Brings every row's `probabilities` and `counts` up to date. Changes no later result."""
    count, base = len(work.variables), copy * rules.options[0].entries
    for v in range(count):
        variable, mixture = work.variables[v], copies.mixtures[(copy * count + v) * MIXTURE :]
        if rules.tables[copies.heads[copy].profile * count + v].mode == AUTO:
            for row in range(base + variable.table, base + variable.end_table, variable.states):
                size = _mix_row(copies, mixture, row, variable.states)
                for at in range(row, row + variable.states if size else row):
                    copies.counts[at] = copies.probabilities[at] * size


@inlined
def _mix_row(copies: Copies, mixture: Floats, row: int, states: int) -> float:
    """Returns the memories' mean sample size, or 0 for a row that does not learn."""
    stamp = copies.stamps[row]
    if stamp == STILL:
        return 0.0
    if stamp < mixture[LAST_RESTART]:
        _restart_row(copies.memories, row, states, load(mixture, BORN), stamp)
        copies.stamps[row] = mixture[LAST_RESTART]
    weights, sizes = load(mixture, WEIGHTS), lane_sums(copies.memories, row, states)
    shares = weights / sizes
    for at in range(row, row + states):
        copies.probabilities[at] = summed(load(copies.memories, at) * shares)
    return float(summed(weights * sizes))


@inlined
def _restart_row(memories: Floats, row: int, states: int, born: Lanes, stamp: float) -> None:
    size = 0.0
    for at in range(row, row + states):
        size += memories[at * LANES + RESTART_FROM]
    cut = min(1.0, RESTART_SIZE / size)
    for at in range(row, row + states):
        young = memories[at * LANES + RESTART_FROM] * cut
        store(memories, at, if_above(born, stamp, young, load(memories, at)))
