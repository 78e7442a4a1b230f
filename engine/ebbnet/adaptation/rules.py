"""Turns settings into what the kernels read."""

import math
from collections.abc import Sequence
from typing import get_args

import numpy as np

from ebbnet.adaptation.batches import new_batches
from ebbnet.adaptation.dirichlet import BY_CASE, BY_INFORMATION, LEAST
from ebbnet.adaptation.layout import AUTO, COUNTING, FIXED, OPTIONS, RULE, TURN, TYPE, Rules
from ebbnet.adaptation.rows import selection
from ebbnet.adaptation.settings import FadeBy, Settings
from ebbnet.arrays import Flags, Records
from ebbnet.jit.lanes import LANES

MODES = {"fixed": FIXED, "accumulating": COUNTING, "fading": COUNTING, "auto": AUTO, "type": TYPE}

# By default the dear scores take one case in this many, but a small network's first cases all.
SCORE_EVERY, SCORE_FIRST, SMALL_NETWORK = 16, 1000, 1000
# How many cases an alarm takes to be recent, times the root of the table's free entries.
RECENT_CASES, MOST_RECENT_CASES, RECENT_OVER_LATEST = 80, 1000, 10
# The bound on false alarms is loose by a factor of ten or more. This much of that is used.
SLACK = 2.5


def rules_for(profiles: Sequence[Settings]) -> Rules:
    structure, model = profiles[0].structure, profiles[0].model
    tables, frozen = zip(*map(compiled, profiles), strict=True)
    options = np.zeros(1, OPTIONS)
    options["entries"] = entries = structure.table_starts[-1]
    options["budget"] = model.budget
    options["threshold"] = len(structure) / (SLACK * model.false_alarm_rate)
    options["score_every"] = model.score_every or SCORE_EVERY
    options["score_first"] = SCORE_FIRST * (not model.score_every and entries <= SMALL_NETWORK)
    options["any_auto"] = any((rules["mode"] == AUTO).any() for rules in tables)
    options["any_by_case"] = any((rules["fade_by"] == BY_CASE).any() for rules in tables)
    batches, numbers, waiting = new_batches(structure.cardinalities)
    for rules in tables:
        rules["batch"] = numbers
    return Rules(
        options=options,
        tables=np.concatenate(tables, dtype=RULE),
        frozen=np.concatenate(frozen),
        targets=np.array(list(map(structure.index, model.targets)), np.int64),
        turn=np.zeros(1, TURN),
        batches=batches,
        waiting=waiting,
        without_targets=np.zeros(LANES * len(structure)),
        hidden=np.zeros(len(structure), np.int32),
    )


def compiled(settings: Settings) -> tuple[Records, Flags]:
    """Each table's rule, and for each entry whether it is frozen."""
    structure = settings.structure
    frozen = np.zeros(structure.table_starts[-1], np.bool_)
    for variable, items in settings.rows.items():
        for rows in items:
            if "frozen" in rows:
                table = structure.table(frozen, variable)
                table[selection(structure, variable, rows)] = rows["frozen"]
    targets = set(map(structure.index, settings.model.targets))
    rules = np.array([_rule(settings, v, targets) for v in range(len(structure))], RULE)
    rules["has_frozen"] = np.logical_or.reduceat(frozen, structure.table_starts[:-1])
    return rules, frozen


def _rule(settings: Settings, variable: int, targets: set[int]) -> tuple[object, ...]:
    table, shape = settings.tables[variable], settings.structure.shapes[variable]
    states, entries = shape[-1], math.prod(shape)
    forget = table.forget(states, entries)
    recent = min(RECENT_CASES * math.sqrt(max(entries - entries // states, 1)), MOST_RECENT_CASES)
    return (
        MODES[table.mode],
        get_args(FadeBy).index(table.fade_by) if forget else BY_INFORMATION,
        0,  # the batch, which `rules_for` fills in
        forget,
        max(table.floor / states, LEAST),
        1 + 1 / recent,
        1 + RECENT_OVER_LATEST / recent,
        table.rule == "fractional",
        False,
        table.alarms and table.mode != "type",
        not targets.isdisjoint((variable, *settings.structure.parents[variable])),
    )
