"""Updates one copy's tables from a case that has been propagated."""

from ebbnet.adaptation.auto.mixture import update_memories
from ebbnet.adaptation.dirichlet import (
    BY_CASE,
    LEAST,
    SPENT,
    absorb,
    fade,
    is_logic,
    normalise,
    observe,
    total,
)
from ebbnet.adaptation.layout import AUTO, COUNTING, TYPE, Copies, Rules
from ebbnet.arrays import Flags, Floats, Record
from ebbnet.inference.families import clear, is_seen, read_row
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel


@kernel
def update_tables(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    count, entries, profile = (
        len(work.variables),
        rules.options[0].entries,
        copies.heads[copy].profile,
    )
    counts, probabilities = copies.counts[copy * entries :], copies.probabilities[copy * entries :]
    frozen = rules.frozen[profile * entries :]
    for v in range(count):
        variable, rule = work.variables[v], rules.tables[profile * count + v]
        if rule.mode == COUNTING:
            if rule.fade_by == BY_CASE:
                _fade_table(variable, rule, frozen, counts, probabilities)
            if not (variable.informed or variable.kept):
                continue
            if not is_seen(work, v):
                _update_rows(work, v, rule, frozen, counts, probabilities)
                continue
            start = variable.entry - variable.state
            row = counts[start : start + variable.states]
            if _learns(row, probabilities[variable.entry], rule, frozen[start]):
                observe(row, probabilities[start:], variable.state, rule)
        elif rule.mode == AUTO and variable.informed:
            update_memories(work, rules, copies, copy, v)
        elif rule.mode == TYPE and variable.informed and not frozen[variable.table]:
            _take_posterior(work, v, counts, probabilities)


@inlined
def _learns(row: Floats, of_a_possible_state: float, rule: Record, frozen: bool) -> bool:
    return not ((rule.has_frozen and frozen) or (of_a_possible_state > 0.999 and is_logic(row)))


@kernel
def _update_rows(
    work: Workspace, v: int, rule: Record, frozen: Flags, counts: Floats, probabilities: Floats
) -> None:
    variable = work.variables[v]
    weights = work.block[: variable.states]
    clear(weights)
    for number in range(variable.rows):
        start = read_row(work, v, number, weights)
        if start == NONE:
            continue
        row, means, likeliest = counts[start : start + len(weights)], probabilities[start:], 0.0
        for k in range(len(row)):
            likeliest = max(likeliest, means[k])
        if _learns(row, likeliest, rule, frozen[start]):
            absorb(row, means, weights, rule, not variable.informed)


@kernel
def _fade_table(
    variable: Record, rule: Record, frozen: Flags, counts: Floats, probabilities: Floats
) -> None:
    for start in range(variable.table, variable.end_table, variable.states):
        row = counts[start : start + variable.states]
        if total(row) > SPENT and _learns(row, 1.0, rule, frozen[start]):
            normalise(row, fade(row, rule.forget, rule.floor), probabilities[start:])


@kernel
def _take_posterior(work: Workspace, v: int, counts: Floats, probabilities: Floats) -> None:
    """A type variable's posterior is its prior for the next case. Its sample size is left alone."""
    variable = work.variables[v]
    weights, row = work.block[: variable.states], counts[variable.table : variable.end_table]
    size = total(row)
    clear(weights)
    read_row(work, v, 0, weights)
    for k in range(len(row)):
        if row[k] > 0:
            probabilities[variable.table + k] = max(weights[k], LEAST)
            row[k] = max(weights[k], LEAST) * size
