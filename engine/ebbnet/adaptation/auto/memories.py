"""Teaches a case to each of a table's memories, and weighs them by how well they foresaw it."""

import math

from ebbnet.adaptation.auto import recipe
from ebbnet.adaptation.auto.recipe import BORN, CLOCK, FORGET, LAST_RESTART, MIXTURE, STILL, WEIGHTS
from ebbnet.adaptation.dirichlet import LEAST, SPENT, faded, gain_terms
from ebbnet.adaptation.layout import AUTO, Copies, Rules
from ebbnet.arrays import Floats, Record
from ebbnet.inference.families import count_rows, is_seen, read_row
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.jit.lanes import LANES, Lanes, if_above, lane_sums, load, store, summed
from ebbnet.jit.runs import fill

TINY = 1e-300


@kernel
def note_without_targets(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    """Keeps how well each memory explains the case without its targets, as just propagated."""
    count, base = len(work.variables), copy * rules.options[0].entries
    for v in range(count):
        rule = rules.tables[copies.heads[copy].profile * count + v]
        if rule.mode == AUTO and rule.near_target:
            if work.variables[v].informed:
                store(rules.without_targets, v, _likelihoods(work, copies, base, v))
            else:
                rules.without_targets[v * LANES : (v + 1) * LANES] = 1.0


@kernel
def update_memories(work: Workspace, rules: Rules, copies: Copies, copy: int, v: int) -> None:
    count, base = len(work.variables), copy * rules.options[0].entries
    variable, rule = work.variables[v], rules.tables[copies.heads[copy].profile * count + v]
    mixture = copies.mixtures[(copy * count + v) * MIXTURE :]
    if is_seen(work, v):
        row = base + variable.entry - variable.state
        if copies.stamps[row] == STILL:
            return
        likelihoods = _observe(copies.memories, mixture, row, variable, rule.floor)
    else:
        likelihoods, weights = _likelihoods(work, copies, base, v), work.block[: variable.states]
        for number in range(variable.rows):
            start = read_row(work, v, number, weights)
            if start != NONE and copies.stamps[base + start] != STILL:
                _absorb(copies, mixture, base + start, weights, 1.0 / likelihoods, rule.floor)
    if rule.near_target and rules.turn[0].labelled:
        rest = load(rules.without_targets, v)
        likelihoods = likelihoods * ((1 - recipe.REST_COUNTS) / rest + recipe.REST_COUNTS)
    _reweigh(mixture, likelihoods)


@inlined
def _observe(memories: Floats, mixture: Floats, row: int, variable: Record, floor: float) -> Lanes:
    """Adds one count. Returns the probability that each memory gave it."""
    seen, forget = row + variable.state, _forget(memories, mixture, row, variable.states)
    chances = load(memories, seen) / lane_sums(memories, row, variable.states)
    for at in range(row, row + variable.states):
        count = 1.0 if at == seen else 0.0
        store(memories, at, faded(load(memories, at), forget, floor) + count)
    return chances


@kernel
def _likelihoods(work: Workspace, copies: Copies, base: int, v: int) -> Lanes:
    """The case's probability with each memory in the mixture's place, over that with the mixture.

    Leaves `work.block` cleared for the family.
    """
    weights, zero = work.block[: work.variables[v].states], load(copies.memories, base) * 0.0
    fill(weights, 0.0)
    likelihoods = zero + LEAST
    for number in range(count_rows(work, v)):
        start = read_row(work, v, number, weights)
        if start != NONE:
            row, sizes, part = base + start, zero, zero
            for k in range(len(weights)):
                counts = load(copies.memories, row + k)
                part = part + counts * (weights[k] / max(copies.probabilities[row + k], TINY))
                sizes = sizes + counts
            likelihoods = likelihoods + part / sizes
    return likelihoods


@inlined
def _absorb(
    copies: Copies, mixture: Floats, row: int, weights: Floats, per_likelihood: Lanes, floor: float
) -> None:
    """The update of `dirichlet`, with each memory's own posterior, and fading after it."""
    memories, sizes = copies.memories, lane_sums(copies.memories, row, len(weights))
    forget = _forget(memories, mixture, row, len(weights))
    weight = above = below = sizes * 0.0
    for k in range(len(weights)):
        weights[k] /= max(copies.probabilities[row + k], TINY)
        weight = weight + load(memories, row + k) * weights[k]
    per_size, both = 1.0 / sizes, 1.0 / ((sizes + 1.0) * (sizes + 2.0))
    weight, t, u = weight * per_size, both * (sizes + 2.0), both * (sizes + 1.0)
    for k in range(len(weights)):
        m = load(memories, row + k) * per_size
        d = m * (weights[k] - weight) * per_likelihood
        top, bottom = gain_terms(m, d, t, u)
        mean = m + t * d
        above, below = above + mean * top, below + mean * bottom
        store(memories, row + k, if_above(m, 0.0, max(LEAST, mean), 0.0))
    # A row that is all but certain leaves too few digits to tell the gain by.
    gain = if_above(below, 1e-12, sizes * above / below, weight * per_likelihood)
    share = min(max(0.0, gain), 1.0) * forget
    sizes = if_above(sizes + gain, SPENT, sizes + gain, sizes)
    for at in range(row, row + len(weights)):
        store(memories, at, faded(load(memories, at) * sizes, share, floor))


@inlined
def _forget(memories: Floats, mixture: Floats, row: int, states: int) -> Lanes:
    """The memory that never forgets tells how often the row has been visited."""
    visits = 1.0
    for at in range(row, row + states):
        visits += memories[at * LANES]
    rarity = max((mixture[CLOCK] + 1) / visits, 1.0)
    forget = load(recipe.FORGET_ALWAYS, 0) + load(mixture, FORGET) * math.sqrt(rarity)
    return min(forget, recipe.MOST_FORGOTTEN)


@inlined
def _reweigh(mixture: Floats, likelihoods: Lanes) -> None:
    """Bayes' rule, and a little weight for each fixed memory so that it can come back."""
    weights, age = load(mixture, WEIGHTS) * likelihoods, mixture[CLOCK] + recipe.AGE_AT_START
    weights = weights + load(recipe.COMEBACK, 0) * (summed(weights) / age)
    store(mixture, WEIGHTS, weights * (1 / summed(weights)))
    mixture[CLOCK] += 1
    if mixture[CLOCK] - mixture[LAST_RESTART] >= recipe.RESTART_EVERY:
        _restart_weakest(mixture, recipe.RESTART_CHANCE / age)
        _stretch(mixture)


@kernel
def _restart_weakest(mixture: Floats, weight: float) -> None:
    weakest = recipe.FIRST_RESTARTED
    for lane in range(weakest + 1, LANES):
        weakest = lane if mixture[lane] < mixture[weakest] else weakest
    mixture[weakest] = weight
    mixture[BORN * LANES + weakest] = mixture[LAST_RESTART] = mixture[CLOCK]
    store(mixture, WEIGHTS, load(mixture, WEIGHTS) / summed(load(mixture, WEIGHTS)))


@inlined
def _stretch(mixture: Floats) -> None:
    stretch = min(math.sqrt(max(mixture[CLOCK] / recipe.STRETCH_AFTER, 1.0)), recipe.MOST_STRETCH)
    mixture[FORGET * LANES + 1] = recipe.FORGET_BY_RARITY[1] / (stretch * stretch)
    mixture[FORGET * LANES + 2] = recipe.FORGET_BY_RARITY[2] / stretch
