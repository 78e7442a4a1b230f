"""Updates one copy's tables from a case that has been propagated."""

from ebbnet.adaptation.auto.memories import update_memories
from ebbnet.adaptation.dirichlet import (
    BY_CASE,
    LEAST,
    SPENT,
    absorb,
    experience,
    fade,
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
            if is_seen(work, v):
                _update_seen(variable, rule, frozen, counts, probabilities)
            else:
                _update_rows(work, v, rule, frozen, counts, probabilities)
        elif rule.mode == AUTO and variable.informed:
            update_memories(work, rules, copies, copy, v)
        elif rule.mode == TYPE and variable.informed and not frozen[variable.table]:
            _take_posterior(work, v, counts, probabilities)


@inlined
def _update_seen(
    variable: Record, rule: Record, frozen: Flags, counts: Floats, probabilities: Floats
) -> None:
    start = variable.entry - variable.state
    row = counts[start : start + variable.states]
    is_logic = probabilities[variable.entry] > 0.999 and not experience(row)
    if not (is_logic or (rule.has_frozen and frozen[start])):
        observe(row, probabilities[start:], variable.state, rule)


@kernel
def _update_rows(
    work: Workspace, v: int, rule: Record, frozen: Flags, counts: Floats, probabilities: Floats
) -> None:
    variable = work.variables[v]
    weights = work.block[: variable.states]
    clear(weights)
    for number in range(variable.rows):
        start = read_row(work, v, number, weights)
        if start != NONE and not (rule.has_frozen and frozen[start]):
            row = counts[start : start + len(weights)]
            size = experience(row)
            if size > 0:
                absorb(row, size, probabilities[start:], weights, rule, not variable.informed)


@kernel
def _fade_table(
    variable: Record, rule: Record, frozen: Flags, counts: Floats, probabilities: Floats
) -> None:
    for start in range(variable.table, variable.end_table, variable.states):
        row = counts[start : start + variable.states]
        if experience(row) > SPENT and not frozen[start]:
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
