"""Keeps eight sets of counts for a table, and predicts with their Bayesian mixture.

The first few *memories* fade at fixed rates, from not at all to very fast. The others accumulate,
but every few cases the weakest of them is restarted with a small sample size and a small weight:
if the table has just changed, that one soon takes over.

Work is done only on the rows that a case touches. So a row's `probabilities` are mixed afresh
before each use, and a restart reaches a row when it is next read: the row's stamp tells.
"""

import math

from ebbnet.adaptation.auto.lanes import LANES, Lanes, if_above, load, store, summed
from ebbnet.adaptation.auto.recipe import (
    BORN,
    CLOCK,
    FORGET,
    KNOBS,
    LAST_RESTART,
    MIXTURE,
    SHARE,
    STILL,
    WEIGHTS,
)
from ebbnet.adaptation.dirichlet import LEAST, SPENT, gain_terms
from ebbnet.adaptation.layout import AUTO, Copies, Rules
from ebbnet.arrays import Floats, Record
from ebbnet.inference.families import clear, count_rows, is_seen, read_row, row_start
from ebbnet.inference.reduction import list_rows
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import entry, inlined, kernel


@kernel
def mix_for_case(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    """Brings up to date the rows that the planned case will read."""
    count, base = len(work.variables), copy * rules.options[0].entries
    for v in range(count):
        variable = work.variables[v]
        if variable.relevant and rules.tables[copies.heads[copy].profile * count + v].mode == AUTO:
            mixture = copies.mixtures[(copy * count + v) * MIXTURE :]
            for number in range(1 if is_seen(work, v) else list_rows(work, variable)):
                _mix_row(rules, copies, mixture, base + row_start(work, v, number), variable.states)


@entry
def mix_all(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    """Brings every row's `probabilities` and `counts` up to date. Changes no later result."""
    count, base = len(work.variables), copy * rules.options[0].entries
    for v in range(count):
        variable, mixture = work.variables[v], copies.mixtures[(copy * count + v) * MIXTURE :]
        if rules.tables[copies.heads[copy].profile * count + v].mode == AUTO:
            for row in range(base + variable.table, base + variable.end_table, variable.states):
                size = _mix_row(rules, copies, mixture, row, variable.states)
                for at in range(row, row + variable.states if size else row):
                    copies.counts[at] = copies.probabilities[at] * size


@inlined
def _mix_row(rules: Rules, copies: Copies, mixture: Floats, row: int, states: int) -> float:
    """Returns the mixture's sample size, or 0 for a row that does not learn."""
    stamp = copies.stamps[row]
    if stamp == STILL:
        return 0.0
    if stamp < mixture[LAST_RESTART]:
        _restart_row(rules, copies.memories, row, states, load(mixture, BORN), stamp)
        copies.stamps[row] = mixture[LAST_RESTART]
    shares = load(mixture, WEIGHTS) / _sizes(copies.memories, row, states)
    for at in range(row, row + states):
        copies.probabilities[at] = summed(load(copies.memories, at) * shares)
    return float(1 / summed(shares))


@inlined
def _restart_row(
    rules: Rules, memories: Floats, row: int, states: int, born: Lanes, stamp: float
) -> None:
    size, source = 0.0, int(rules.recipe[KNOBS + 5])
    for at in range(row, row + states):
        size += memories[at * LANES + source]
    cut = min(1.0, (rules.recipe[KNOBS + 4] + rules.recipe[KNOBS + 7] * states) / size)
    for at in range(row, row + states):
        young = memories[at * LANES + source] * cut
        store(memories, at, if_above(born, stamp, young, load(memories, at)))


@inlined
def _sizes(memories: Floats, row: int, states: int) -> Lanes:
    sizes = load(memories, row)
    for at in range(row + 1, row + states):
        sizes = sizes + load(memories, at)
    return sizes


@kernel
def note_without_targets(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    """Keeps how well each memory explains the case without its targets, as just propagated."""
    count = len(work.variables)
    for v in range(count):
        rule = rules.tables[copies.heads[copy].profile * count + v]
        if rule.mode == AUTO and rule.near_target:
            if work.variables[v].informed:
                store(rules.scratch, v, _likelihoods(work, rules, copies, copy, v))
            else:
                store(rules.scratch, v, load(rules.scratch, v) * 0.0 + 1.0)


@kernel
def update_memories(work: Workspace, rules: Rules, copies: Copies, copy: int, v: int) -> None:
    count, base = len(work.variables), copy * rules.options[0].entries
    variable, rule = work.variables[v], rules.tables[copies.heads[copy].profile * count + v]
    forget = load(rules.recipe, FORGET)
    if is_seen(work, v):
        row = base + variable.entry - variable.state
        if copies.stamps[row] == STILL:
            return
        likelihoods = _observe(copies.memories, row, variable, forget, rule.floor)
    else:
        likelihoods, weights = _likelihoods(work, rules, copies, copy, v), work.block
        for number in range(variable.rows):
            start = read_row(work, v, number, weights)
            if start != NONE and copies.stamps[base + start] != STILL:
                _absorb(copies, base + start, weights[: variable.states], likelihoods, forget, rule)
    if rule.near_target and rules.turn[0].labelled:
        rest = load(rules.scratch, v)
        likelihoods = (
            likelihoods
            / rest
            * (
                1.0
                + rules.recipe[KNOBS + 6]
                * (
                    rest
                    / summed(rest * load(copies.mixtures[(copy * count + v) * MIXTURE :], WEIGHTS))
                    - 1.0
                )
            )
        )
    _reweigh(rules, copies.mixtures[(copy * count + v) * MIXTURE :], likelihoods)


@inlined
def _observe(memories: Floats, row: int, variable: Record, forget: Lanes, floor: float) -> Lanes:
    """Adds one count. Returns the probability that each memory gave it."""
    seen = row + variable.state
    chances = load(memories, seen) / _sizes(memories, row, variable.states)
    for at in range(row, row + variable.states):
        store(
            memories, at, _faded(load(memories, at), forget, floor) + (1.0 if at == seen else 0.0)
        )
    return chances


@kernel
def _likelihoods(work: Workspace, rules: Rules, copies: Copies, copy: int, v: int) -> Lanes:
    """The case's probability with each memory in the mixture's place, over that with the mixture.

    Leaves `work.block` cleared for the family.
    """
    weights, base = work.block[: work.variables[v].states], copy * rules.options[0].entries
    clear(weights)
    likelihoods = load(copies.memories, base) * 0.0 + LEAST
    for number in range(count_rows(work, v)):
        start = read_row(work, v, number, weights)
        if start != NONE:
            row = base + start
            sizes = part = load(copies.memories, row) * 0.0
            for k in range(len(weights)):
                counts = load(copies.memories, row + k)
                part = part + counts * (weights[k] / max(copies.probabilities[row + k], 1e-300))
                sizes = sizes + counts
            likelihoods = likelihoods + part / sizes
    return likelihoods


@inlined
def _absorb(
    copies: Copies, row: int, weights: Floats, likelihoods: Lanes, forget: Lanes, rule: Record
) -> None:
    """The update of `dirichlet`, with each memory's own posterior, and fading after it."""
    memories, sizes = copies.memories, _sizes(copies.memories, row, len(weights))
    per_size, weight = 1.0 / sizes, sizes * 0.0
    for k in range(len(weights)):
        weights[k] /= max(copies.probabilities[row + k], 1e-300)
        weight = weight + load(memories, row + k) * weights[k]
    per_likelihood, both = 1.0 / likelihoods, 1.0 / ((sizes + 1.0) * (sizes + 2.0))
    weight, t, u = weight * per_size, both * (sizes + 2.0), both * (sizes + 1.0)
    above = below = sizes * 0.0
    for k in range(len(weights)):
        m = load(memories, row + k) * per_size
        d = m * (weights[k] - weight) * per_likelihood
        top, bottom = gain_terms(m, d, t, u)
        mean = m + t * d
        above, below = above + mean * top, below + mean * bottom
        store(memories, row + k, if_above(m, 0.0, if_above(mean, LEAST, mean, LEAST), 0.0))
    # A row that is all but certain leaves too few digits to tell the gain by.
    gain = if_above(below, 1e-12, sizes * above / below, weight * per_likelihood)
    share = if_above(gain, 0.0, gain * forget, 0.0)
    sizes = if_above(sizes + gain, SPENT, sizes + gain, sizes)
    for at in range(row, row + len(weights)):
        store(memories, at, _faded(load(memories, at) * sizes, share, rule.floor))


@inlined
def _faded(counts: Lanes, share: Lanes, floor: float) -> Lanes:
    kept, least = counts * (1.0 - share), if_above(counts, floor, floor, counts)
    return if_above(kept, least, kept, least)


@inlined
def _reweigh(rules: Rules, mixture: Floats, likelihoods: Lanes) -> None:
    """Bayes' rule, then a little weight for each fixed memory so that it can come back."""
    weights = load(mixture, WEIGHTS) * likelihoods
    weights = weights + load(rules.recipe, SHARE) * summed(weights)
    store(mixture, WEIGHTS, weights * (1 / summed(weights)))
    mixture[CLOCK] += 1
    if mixture[CLOCK] - mixture[LAST_RESTART] >= rules.recipe[KNOBS]:
        _restart_weakest(rules, mixture)


@kernel
def _restart_weakest(rules: Rules, mixture: Floats) -> None:
    weakest, total = int(rules.recipe[KNOBS + 1]), 0.0
    for lane in range(weakest + 1, LANES):
        weakest = lane if mixture[lane] < mixture[weakest] else weakest
    if rules.recipe[KNOBS + 3] != 1:
        for lane in range(LANES):
            mixture[lane] = math.pow(mixture[lane], rules.recipe[KNOBS + 3])
    mixture[weakest] = rules.recipe[KNOBS + 2]
    mixture[BORN * LANES + weakest] = mixture[LAST_RESTART] = mixture[CLOCK]
    for lane in range(LANES):
        total += mixture[lane]
    store(mixture, WEIGHTS, load(mixture, WEIGHTS) / total)
