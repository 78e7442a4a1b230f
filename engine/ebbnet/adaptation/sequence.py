"""The loop over cases: propagate with the tables as they stand, score, watch, then update."""

import math

from ebbnet.adaptation.auto.memories import note_without_targets
from ebbnet.adaptation.auto.mixture import mix_for_case
from ebbnet.adaptation.dirichlet import BY_VISIT
from ebbnet.adaptation.layout import COUNTING, Copies, Rules
from ebbnet.adaptation.updating import update_tables
from ebbnet.arrays import Codes, Floats, Ints
from ebbnet.inference.meter import NO_DEADLINE, start_meter
from ebbnet.inference.planning import plan_within
from ebbnet.inference.propagation import propagate
from ebbnet.inference.reduction import enter_evidence, load_factors
from ebbnet.inference.workspace import NONE, Search, Workspace
from ebbnet.jit import entry, inlined, kernel
from ebbnet.jit.hints import prefetch
from ebbnet.model.cases import MISSING
from ebbnet.monitors.layout import Ledger
from ebbnet.monitors.repeats import is_echo
from ebbnet.monitors.scoring import (
    is_audited,
    read_forecast,
    score_baseline,
    score_families,
    score_targets,
)
from ebbnet.monitors.watching import watch_tables

# The kernel hands control back after this much work, so that Ctrl-C is heard.
WORK_AT_ONE_GO = 1e9
LOOPY_ROUNDS = 6
# Up to this many entries in all copies stay in the processor's cache.
CACHED_ENTRIES = 30_000

# A case is propagated for up to three purposes.
FOR_BASELINE, FOR_TARGETS, FOR_LEARNING = range(3)


@entry
def learn_cases(
    work: Workspace,
    search: Search,
    rules: Rules,
    copies: Copies,
    ledger: Ledger,
    codes: Codes,
    likelihoods: Floats,
    owners: Ints,
    predictions: Floats,
    scores: Floats,
    first: int,
) -> int:
    """Goes through the cases from `first` on, and returns how far it came.

    `owners` has each case's copy; if it is empty, that is the first. `predictions` is empty or
    has a run for each case. A case is only predicted if its score is NaN, or `scores` empty.

    Stops before a case that needs more memory than `work` has, and after one that raised an
    alarm or called for a witness; the result is then negated.
    """
    turn, width, spent = rules.turn[0], len(predictions) // max(len(codes), 1), 0.0
    turn.asked, turn.predicts = NONE, width > 0
    for case in range(first, len(codes)):
        turn.learns = len(scores) > 0 and not math.isnan(scores[case])
        turn.copy = owners[case] if len(owners) else 0
        if not _propagate_all(work, search, rules, copies, ledger, codes[case], likelihoods):
            return case
        forecast = predictions[case * width : (case + 1) * width] if width else ledger.forecast
        if turn.forecast and math.isnan(forecast[0]):
            for at in range(width):
                forecast[at] = ledger.forecast[at]
        if turn.learns:
            scores[case] = _learn(work, rules, copies, ledger, codes[case], likelihoods, forecast)
        if copies.streams[turn.copy].alarmed or copies.streams[turn.copy].needs_witness:
            return -(case + 1)
        spent += work.meter[0].spent + 50 * len(work.variables)
        if spent > WORK_AT_ONE_GO:
            return case + 1
    return len(codes)


@inlined
def _propagate_all(
    work: Workspace,
    search: Search,
    rules: Rules,
    copies: Copies,
    ledger: Ledger,
    codes: Codes,
    likelihoods: Floats,
) -> bool:
    """Returns False if `work` has too little memory. Nothing is counted or learned yet."""
    turn, entries = rules.turn[0], rules.options[0].entries
    turn.audited = turn.learns and is_audited(ledger.totals[0], rules.options[0])
    turn.labelled, turn.forecast = _has_label(rules, codes), False
    for purpose in range(FOR_BASELINE if turn.audited else FOR_TARGETS, FOR_LEARNING + turn.learns):
        evidence, tables = codes, copies.probabilities[turn.copy * entries :]
        if purpose == FOR_BASELINE:
            tables = ledger.baseline
        elif purpose == FOR_TARGETS:
            if not (turn.labelled or turn.predicts):
                continue
            _hide_targets(rules, codes)
            evidence = rules.hidden
        _ask(work, rules, copies.heads[turn.copy].profile, purpose)
        turn.score = _infer(work, search, rules, copies, purpose, tables, evidence, likelihoods)
        if math.isnan(turn.score):
            return False
        if purpose == FOR_BASELINE:
            turn.baseline_score = turn.score
        elif purpose == FOR_TARGETS and turn.score > -math.inf:
            turn.forecast = True
            read_forecast(work, rules.targets, ledger.forecast)
            note_without_targets(work, rules, copies, turn.copy)
    return True


@inlined
def _learn(
    work: Workspace,
    rules: Rules,
    copies: Copies,
    ledger: Ledger,
    codes: Codes,
    likelihoods: Floats,
    forecast: Floats,
) -> float:
    """Returns the case's score."""
    turn, totals = rules.turn[0], ledger.totals[0]
    if turn.score == -math.inf:
        return -math.inf
    if not _count_informed(work, ledger):
        return 0.0
    turn.labelled &= turn.forecast
    if turn.labelled:
        score_targets(work, ledger, rules.targets, codes, forecast)
    if turn.audited:
        score_baseline(totals, turn.baseline_score, turn.score)
        score_families(work, ledger, copies.probabilities[turn.copy * rules.options[0].entries :])
    totals.cases += 1
    totals.log_loss += max(-turn.score, 0.0)
    totals.approximate_cases += work.tally[0].loopy
    copies.heads[turn.copy].cases += 1
    _watch_and_update(work, rules, copies, codes, likelihoods)
    return float(turn.score)


@inlined
def _watch_and_update(
    work: Workspace, rules: Rules, copies: Copies, codes: Codes, likelihoods: Floats
) -> None:
    """Tables around a latent variable would absorb a change before it could raise an alarm. So
    there the case is propagated again, on the same plan, with tables that stand still."""
    copy, stream = rules.turn[0].copy, copies.streams[rules.turn[0].copy]
    base, latent = copy * rules.options[0].entries, stream.latent
    watched = not is_echo(stream, codes, likelihoods, rules.turn[0].score)
    if watched and not latent:
        watch_tables(work, rules, copies, copy, copies.probabilities[base:])
    update_tables(work, rules, copies, copy)
    if watched and latent:
        load_factors(work, copies.witness[base:], likelihoods)
        if propagate(work, LOOPY_ROUNDS) > -math.inf:
            watch_tables(work, rules, copies, copy, copies.witness[base:])


@inlined
def _ask(work: Workspace, rules: Rules, profile: int, purpose: int) -> None:
    """Says which posteriors the next propagation is to give."""
    if rules.turn[0].asked == 3 * profile + purpose:
        return
    rules.turn[0].asked, work.tally[0].joint = 3 * profile + purpose, 0
    for v in range(len(work.variables)):
        variable, rule = work.variables[v], rules.tables[profile * len(work.variables) + v]
        wanted = purpose == FOR_LEARNING or (purpose == FOR_TARGETS and rule.near_target)
        # These two rules change a barren family, which the others leave as it is.
        visits = rule.mode == COUNTING and (rule.fade_by == BY_VISIT or rule.fractional)
        variable.target, variable.family_wanted = False, wanted
        variable.kept = purpose == FOR_LEARNING and visits
    for at in range(len(rules.targets) if purpose == FOR_TARGETS else 0):
        work.variables[rules.targets[at]].kept = True


@inlined
def _infer(
    work: Workspace,
    search: Search,
    rules: Rules,
    copies: Copies,
    purpose: int,
    tables: Floats,
    codes: Codes,
    likelihoods: Floats,
) -> float:
    """Returns the log probability of the case, or NaN if `work` has too little memory."""
    start_meter(work.meter, NO_DEADLINE)
    enter_evidence(work, codes, likelihoods)
    if not plan_within(work, search, tables, rules.options[0].budget, LOOPY_ROUNDS):
        return -math.inf
    if work.tally[0].memory > len(work.memory):
        return math.nan
    if len(copies.counts) > CACHED_ENTRIES:
        _fetch_rows(work, rules, copies)
    if rules.options[0].any_auto and purpose != FOR_BASELINE:
        mix_for_case(work, rules, copies, rules.turn[0].copy)
    load_factors(work, tables, likelihoods)
    score = propagate(work, LOOPY_ROUNDS)
    return score if score > -math.inf else -math.inf


@kernel
def _fetch_rows(work: Workspace, rules: Rules, copies: Copies) -> None:
    """Asks for the rows that the case will touch all at once, rather than wait for each in turn."""
    copy, count = rules.turn[0].copy, len(work.variables)
    for v in range(count):
        at = copy * rules.options[0].entries + work.variables[v].entry
        prefetch(copies.probabilities, at)
        prefetch(copies.counts, at)
        prefetch(copies.cells, at)
        prefetch(copies.watches, copy * count + v)


@inlined
def _has_label(rules: Rules, codes: Codes) -> bool:
    labelled = False
    for v in rules.targets:
        labelled |= codes[v] >= 0
    return labelled


@inlined
def _hide_targets(rules: Rules, codes: Codes) -> None:
    for v in range(len(codes)):
        rules.hidden[v] = codes[v]
    for v in rules.targets:
        rules.hidden[v] = MISSING


@inlined
def _count_informed(work: Workspace, ledger: Ledger) -> bool:
    """Returns False for an empty case."""
    informed = False
    for v in range(len(work.variables)):
        ledger.monitors[v].informed += work.variables[v].informed
        informed |= work.variables[v].informed
    return informed
