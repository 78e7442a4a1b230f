"""Updates one copy's tables from a case that has been propagated."""

from ebbnet.adaptation.auto.memories import update_memories
from ebbnet.adaptation.batches import enqueue, flush
from ebbnet.adaptation.dirichlet import (
    BY_CASE,
    LEAST,
    SPENT,
    add_fractions,
    experience,
    fade,
    normalise,
    observe,
)
from ebbnet.adaptation.layout import AUTO, COUNTING, TYPE, Copies, Rules
from ebbnet.arrays import Flags, Floats, Record
from ebbnet.inference.families import read_row, row_start
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.jit.runs import fill, total


@kernel
def update_tables(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    entries, profile, tally = rules.options[0].entries, copies.heads[copy].profile, work.tally[0]
    counts, probabilities = copies.counts[copy * entries :], copies.probabilities[copy * entries :]
    frozen = rules.frozen[profile * entries :]
    tables = rules.tables[profile * len(work.variables) :]
    for v in range(len(work.variables) if rules.options[0].any_by_case else 0):
        if tables[v].mode == COUNTING and tables[v].fade_by == BY_CASE:
            _fade_table(work.variables[v], tables[v], frozen, counts, probabilities)
    for v in work.certain[: tally.certain]:
        variable, rule = work.variables[v], tables[v]
        if rule.mode != COUNTING:
            _update_otherwise(work, rules, copies, copy, v)
        elif variable.informed or variable.kept:
            _update_seen(variable, rule, frozen, counts, probabilities)
    for v in work.factors[: tally.factors]:
        variable, rule = work.variables[v], tables[v]
        if rule.mode != COUNTING:
            _update_otherwise(work, rules, copies, copy, v)
        elif variable.informed and not rule.fractional:
            _match_rows(work, rules, v, rule, frozen, counts, probabilities)
        elif variable.informed or variable.kept:
            _add_fractions(work, v, rule, frozen, counts, probabilities)
    for number in range(len(rules.batches)):
        if rules.batches[number].rows:
            flush(rules, rules.batches[number], counts, probabilities)


@kernel
def _update_otherwise(work: Workspace, rules: Rules, copies: Copies, copy: int, v: int) -> None:
    """For the modes that do not count."""
    entries, profile = rules.options[0].entries, copies.heads[copy].profile
    variable, mode = work.variables[v], rules.tables[profile * len(work.variables) + v].mode
    if not variable.informed:
        return
    if mode == AUTO:
        update_memories(work, rules, copies, copy, v)
    elif mode == TYPE and not rules.frozen[profile * entries + variable.table]:
        base = copy * entries
        _take_posterior(work, v, copies.counts[base:], copies.probabilities[base:])


@inlined
def _update_seen(
    variable: Record, rule: Record, frozen: Flags, counts: Floats, probabilities: Floats
) -> None:
    start = variable.entry - variable.state
    row = counts[start : start + variable.states]
    is_logic = probabilities[variable.entry] > 0.999 and not experience(row)
    if not (is_logic or (rule.has_frozen and frozen[start])):
        observe(row, probabilities[start:], variable.state, rule)


@inlined
def _match_rows(
    work: Workspace,
    rules: Rules,
    v: int,
    rule: Record,
    frozen: Flags,
    counts: Floats,
    probabilities: Floats,
) -> None:
    for number in range(work.variables[v].rows):
        if rule.has_frozen and frozen[row_start(work, v, number)]:
            continue
        if enqueue(work, rules, v, number, rule, counts):
            flush(rules, rules.batches[rule.batch], counts, probabilities)


@kernel
def _add_fractions(
    work: Workspace, v: int, rule: Record, frozen: Flags, counts: Floats, probabilities: Floats
) -> None:
    variable = work.variables[v]
    weights = work.block[: variable.states]
    fill(weights, 0.0)
    for number in range(variable.rows):
        start = read_row(work, v, number, weights)
        if start != NONE and not (rule.has_frozen and frozen[start]):
            row = counts[start : start + len(weights)]
            if experience(row) > 0:
                add_fractions(row, probabilities[start:], weights, rule)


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
    fill(weights, 0.0)
    read_row(work, v, 0, weights)
    for k in range(len(row)):
        if row[k] > 0:
            probabilities[variable.table + k] = max(weights[k], LEAST)
            row[k] = max(weights[k], LEAST) * size
