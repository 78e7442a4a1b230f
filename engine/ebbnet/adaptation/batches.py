"""Updates the rows that a case leaves in doubt, eight at a time.

One such update is a long chain of steps that each wait for the last, so eight side by side take
no longer than one. Rows wait in a batch with others of their width, from any table, until it is
full or the case ends. What a row becomes does not depend on its company.
"""

import numpy as np

from ebbnet.adaptation.dirichlet import BY_CASE, BY_VISIT, absorb
from ebbnet.adaptation.layout import BATCH, Rules
from ebbnet.arrays import Floats, Ints, Record, Records
from ebbnet.inference.workspace import Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.jit.lanes import LANES, load
from ebbnet.jit.runs import total

# A batch's part of `rules.waiting` has a lane for each row: these values, the counts, the weights.
START, FORGET, FLOOR, FADES_BY_VISIT, COUNTS = range(5)


def new_batches(cardinalities: Ints) -> tuple[Records, Ints, Floats]:
    """The batches, the one that serves each variable, and the room for their rows."""
    widths, numbers = np.unique(cardinalities, return_inverse=True)
    batches, sizes = np.zeros(len(widths), BATCH), (COUNTS + 2 * widths) * LANES
    batches["states"], batches["place"] = widths, np.cumsum(sizes) - sizes
    return batches, numbers, np.ones(sizes.sum())


@inlined
def enqueue(
    work: Workspace, rules: Rules, v: int, number: int, rule: Record, counts: Floats
) -> bool:
    """Adds a family's row unless it is logic or has no weight. Returns if its batch is full."""
    variable, batch = work.variables[v], rules.batches[rule.batch]
    posterior = work.memory[work.links[v].down + number * variable.size :][: variable.size]
    if total(posterior) == 0:
        return False
    lane = rules.waiting[batch.place + batch.rows :]
    start, possible = work.row_starts[variable.first_row + number], 0
    lane[START * LANES], lane[FLOOR * LANES] = start, rule.floor
    lane[FORGET * LANES] = 0.0 if rule.fade_by == BY_CASE else rule.forget
    lane[FADES_BY_VISIT * LANES] = rule.fade_by == BY_VISIT
    weights = lane[(COUNTS + variable.states) * LANES :]
    for k in range(variable.states):
        lane[(COUNTS + k) * LANES], weights[k * LANES] = counts[start + k], 0.0
        possible += counts[start + k] > 0
    for i in range(variable.size):
        weights[work.live[variable.first_state + i] * LANES] = posterior[i]
    batch.rows += possible > 1
    return bool(batch.rows == LANES)


@kernel
def flush(rules: Rules, batch: Record, counts: Floats, probabilities: Floats) -> None:
    own, length = rules.waiting[batch.place :], batch.states * LANES
    new_counts, means = own[COUNTS * LANES :][:length], own[COUNTS * LANES + length :][:length]
    absorb(new_counts, means, load(own, FORGET), load(own, FLOOR), load(own, FADES_BY_VISIT))
    for lane in range(batch.rows):
        start = int(own[START * LANES + lane])
        for k in range(batch.states):
            counts[start + k] = new_counts[k * LANES + lane]
            probabilities[start + k] = means[k * LANES + lane]
    batch.rows = 0
