"""A sequential likelihood-ratio test for a change in each table.

Each entry has a `recent` count, which fades fast, and a `past` one, which hardly does. On each
case, the recent counts bet against the past ones. While nothing changes the bet is fair, so the
winnings since they were last down to the stake (a CUSUM) reach `T` about once in `T` cases.

A family that is often observed whole is judged on those cases alone. That test never looks at the
model, so it is the same in every mode and from any start, and a change elsewhere cannot move it.
Any other family is judged by how its posterior differs from what the table predicts: the two
counts then sum that residual, and the bet is that it has left the range between zero and its past.
"""

from ebbnet.arrays import Floats, Record, Records
from ebbnet.inference.families import clear, count_rows, read_row
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.monitors.repeats import note_residual, takes_turn


@inlined
def watch_seen(watch: Record, cells: Records, variable: Record, base: int, knobs: Floats) -> float:
    """Returns the factor by which the bet on a certain family grew."""
    PRIOR, CAUTION, STAKE = knobs[0], knobs[1], knobs[2]
    row, recent, past, centre = base + variable.entry - variable.state, 0.0, 0.0, 0.0
    for k in range(variable.states):
        cell = cells[row + k]
        recent, past, centre = recent + cell.recent, past + cell.past, centre + k * cell.past
    cell, prior = cells[row + variable.state], PRIOR * variable.states
    per_past = 1 / (past + prior)
    note_residual(watch, variable.state - (centre + prior * (variable.states - 1) / 2) * per_past)
    if not takes_turn(watch):
        return 1.0
    expected = (cell.past + PRIOR) * per_past
    above = cell.recent + watch.scale * (PRIOR + CAUTION * expected)
    below = (recent + watch.scale * (prior + CAUTION)) * expected
    cell.recent += watch.scale
    cell.past += 1
    return float(1 + STAKE * (above / below - 1))


@kernel
def watch_inferred(
    work: Workspace, v: int, watch: Record, cells: Records, probabilities: Floats, knobs: Floats
) -> float:
    """As `watch_seen`. A row's residuals sum to zero, so its first cell holds its mass instead."""
    CAUTION, STAKE = knobs[3], knobs[4]
    weights, counts = work.block[: work.variables[v].states], takes_turn(watch)
    clear(weights)
    gain = summary = 0.0
    for number in range(count_rows(work, v)):
        start = read_row(work, v, number, weights)
        if start == NONE:
            continue
        mass, weight = cells[start], 0.0
        for k in range(len(weights)):
            weight += weights[k]
        per_recent = 1 / (mass.recent + watch.scale * CAUTION)
        per_past = 1 / (mass.past + CAUTION)
        first_recent = first_past = 0.0
        for k in range(len(weights) - 1, -1, -1):
            cell, mean = cells[start + k], probabilities[start + k]
            recent, past = (cell.recent, cell.past) if k else (first_recent, first_past)
            first_recent, first_past = first_recent - recent, first_past - past
            residual = weights[k] - weight * mean
            lately, usually = recent * per_recent, past * per_past
            edge = min(max(lately, min(usually, 0.0)), max(usually, 0.0))
            scale = (
                max(mean + edge, 0.0)
                + abs(lately - edge) * knobs[5]
                + knobs[6] * per_recent * watch.scale
            )
            gain += (lately - edge) / scale * (residual - weight * edge)
            summary += k * (residual - weight * usually)
            if counts:
                cell.recent += watch.scale * (residual if k else weight)
                cell.past += residual if k else weight
    note_residual(watch, summary)
    return max(1 + STAKE * gain, 0.1) if counts else 1.0
