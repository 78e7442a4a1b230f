"""The kernels of importance sampling. Cases are drawn a batch at a time, variable by variable."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ebbnet.arrays import Floats, Ints, Record, Records
from ebbnet.inference.families import count_rows, read_row, row_start
from ebbnet.inference.meter import now_ns
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import entry, inlined, kernel, record, vectorised
from ebbnet.jit.bundle import Bundle

BATCH = 16
# Samples take turns among this many independent estimates, whose scatter measures the error.
REPLICAS = 8
SMALL = 1e-100
TAIL = 0.04

TOTALS = record(samples=int, log_unit=float, weight=float, squares=float)


@dataclass(frozen=True, eq=False)
class Draws(Bundle):
    """Sums are in units of `exp(log_unit)`, the greatest weight so far."""

    probabilities: Floats
    likelihoods: Floats
    guide: Floats  # laid out like the tables, and drawn from in their place
    targets: Ints
    totals: Records
    random: NDArray[np.uint64]
    states: Ints  # BATCH for each variable
    rows: Ints
    weights: Floats
    log_weights: Floats
    sums: Floats  # for each replica: a slot for each state, then the joint table


@entry
def add_to_guide(work: Workspace, probabilities: Floats, guide: Floats, first: bool) -> None:
    """Mixes the family posteriors of the last run into the tables to draw from."""
    for v in range(len(work.variables)):
        variable = work.variables[v]
        if variable.relevant and variable.informed and variable.size > 1:
            for number in range(count_rows(work, v)):
                start = row_start(work, v, number)
                read_row(work, v, number, work.block)
                _mix_row(work, variable, work.block, probabilities[start:], guide[start:], first)


@inlined
def _mix_row(
    work: Workspace, variable: Record, posterior: Floats, prior: Floats, row: Floats, first: bool
) -> None:
    """The tails are thickened: a state that is drawn far too rarely comes with a huge weight."""
    live, total = work.live[variable.first_state :][: variable.size], 0.0
    for state in live:
        total += posterior[state]
    for state in live:
        share = prior[state] if total == 0 else 0.0
        if posterior[state] > 0:
            share = posterior[state] / total + TAIL * math.sqrt(prior[state])
        row[state] = share if first else row[state] + share


@entry
def draw(work: Workspace, draws: Draws, deadline: int) -> None:
    late = False
    while not late:
        for n in range(BATCH):
            draws.weights[n], draws.log_weights[n] = 1.0, 0.0
        for v in work.parents_first:
            if work.variables[v].relevant:
                _draw_variable(work, draws, v)
        _settle_weights(draws)
        _count_batch(work, draws)
        late = now_ns() >= deadline


@kernel
def _draw_variable(work: Workspace, draws: Draws, v: int) -> None:
    variable = work.variables[v]
    source = draws.guide if variable.informed else draws.probabilities
    _find_rows(work, draws, variable)
    for n in range(BATCH):
        state, chance = variable.state, 1.0
        if variable.size > 1:
            state, chance = _pick(work, draws, variable, source[draws.rows[n] :])
        draws.states[v * BATCH + n] = state
        if variable.informed:
            weight = draws.probabilities[draws.rows[n] + state] / chance
            if variable.likelihood != NONE:
                weight *= draws.likelihoods[variable.likelihood + state]
            _multiply_weight(draws, n, weight)


@inlined
def _multiply_weight(draws: Draws, n: int, weight: float) -> None:
    if weight > 0 and (weight < SMALL or 0 < draws.weights[n] < SMALL):
        draws.log_weights[n] += math.log(weight) + math.log(draws.weights[n])
        draws.weights[n] = 1.0
    else:
        draws.weights[n] *= weight


@kernel
def _find_rows(work: Workspace, draws: Draws, variable: Record) -> None:
    for n in range(BATCH):
        draws.rows[n] = variable.table
    for at in range(variable.first_member, variable.end_member - 1):
        stride, states = work.members[at].stride, draws.states[work.members[at].variable * BATCH :]
        for n in range(BATCH):
            draws.rows[n] += stride * states[n]


@inlined
def _pick(work: Workspace, draws: Draws, variable: Record, row: Floats) -> tuple[int, float]:
    """A state and the chance that it had. A row with no possible state gives one of weight 0."""
    live, mass = work.live[variable.first_state :][: variable.size], 1.0
    if variable.informed:
        mass = 0.0
        for i in range(len(live)):
            mass += row[live[i]]
    picked, left = variable.state, _uniform(draws) * mass
    for i in range(len(live)):
        picked = live[i] if row[live[i]] > 0 else picked
        left -= row[live[i]]
        if left < 0:
            break
    return picked, row[picked] / mass if mass else 1.0


@inlined
def _uniform(draws: Draws) -> float:
    """Knuth's linear congruential generator, whose top bits are the good ones."""
    draws.random[0] = draws.random[0] * np.uint64(6364136223846793005) + np.uint64(
        1442695040888963407
    )
    return float(np.int64(draws.random[0] >> np.uint64(11)) * 2.0**-53)


@kernel
def _settle_weights(draws: Draws) -> None:
    """Brings the batch's weights to the unit of the sums."""
    totals, unit = draws.totals[0], draws.totals[0].log_unit
    for n in range(BATCH):
        draws.log_weights[n] += math.log(draws.weights[n])
        unit = max(unit, draws.log_weights[n])
    if unit > totals.log_unit:
        shrink = math.exp(totals.log_unit - unit)
        for at in range(len(draws.sums)):
            draws.sums[at] *= shrink
        totals.log_unit, totals.weight = unit, totals.weight * shrink
        totals.squares *= shrink * shrink
    for n in range(BATCH):
        draws.weights[n] = math.exp(draws.log_weights[n] - unit) if unit > -math.inf else 0.0
        totals.weight += draws.weights[n]
        totals.squares += draws.weights[n] ** 2
    totals.samples += BATCH


@kernel
def _count_batch(work: Workspace, draws: Draws) -> None:
    width = len(draws.sums) // REPLICAS
    for v in draws.targets:
        variable = work.variables[v]
        if variable.informed:
            for n in range(BATCH):
                slot = variable.first_state + draws.states[v * BATCH + n]
                draws.sums[n % REPLICAS * width + slot] += draws.weights[n]
        else:
            _find_rows(work, draws, variable)
            _count_rows(draws, variable, width)
    for n in range(BATCH):
        cell = 0
        for v in work.joint[: work.tally[0].joint]:
            cell = cell * work.variables[v].states + draws.states[v * BATCH + n]
        draws.sums[n % REPLICAS * width + len(work.live) + cell] += draws.weights[n]


@vectorised
def _count_rows(draws: Draws, variable: Record, width: int) -> None:
    """With no evidence below a variable, its whole row can be counted, not just one draw."""
    for n in range(BATCH):
        sums = draws.sums[n % REPLICAS * width + variable.first_state :]
        row, weight = draws.probabilities[draws.rows[n] :], draws.weights[n]
        for state in range(variable.states):
            sums[state] += weight * row[state]
