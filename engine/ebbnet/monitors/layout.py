"""What the monitors keep."""

from dataclasses import dataclass

import numpy as np

from ebbnet.arrays import Floats, Records
from ebbnet.jit import record
from ebbnet.jit.bundle import Bundle
from ebbnet.model.structure import Structure

Single = np.float32

# For alarms: one STREAM for each copy, one WATCH for each of its tables, one CELL for each entry.
STREAM = record(
    last_case=np.uint64,  # a hash
    run_chance=float,  # of the case coming as often in a row as it just has
    echoing=bool,  # the run before this one was too long to be chance
    alarmed=bool,
    latent=bool,  # some variable matters but is hardly ever observed
    needs_witness=bool,
    watched=int,  # cases, without the echoes
    spread=float,
    expected_spread=float,
)
WATCH = record(
    winnings=float,  # the likelihood ratio for a change at `since`
    quick_winnings=float,
    since=int,
    quick_since=int,
    started=int,  # when the counts were last cleared
    surprised=int,  # when an entry that the table all but ruled out first came; 0 if none has
    recent_weight=float,  # of the next case
    latest_weight=float,
    hopes=Single,  # the mean gain hoped for, and the mean square of the gain
    risks=Single,
    residual=Single,
    products=Single,
    squares=Single,
    block=Single,
    block_squares=Single,
    last_block=Single,
    last_block_squares=Single,
    informed=Single,
    seen=Single,  # of those cases, the ones in which the whole family was certain
    observed=Single,  # and those in which the variable itself was
    stride=np.int16,  # cases to pass over between two that count
    wait=np.int16,
    infers=bool,
    switched=bool,  # from one test to the other, in this block
    alarmed=bool,
)
CELL = record(latest=Single, recent=Single, past=Single)

# For scores: sums over all copies.
TOTALS = record(
    cases=int,
    log_loss=float,
    approximate_cases=int,
    baseline_cases=int,
    baseline_log_loss=float,
    live_log_loss=float,
    baseline_impossible=int,
)
MONITOR = record(
    informed=int,
    alarms=int,
    cases=int,
    surprise=float,
    expected=float,
    variance=float,
    labels=int,  # this and the rest are for targets
    log_loss=float,
    brier=float,
    correct=int,
)
BIN = record(forecasts=int, predicted=float, happened=int)
BINS = 10


@dataclass(frozen=True, eq=False)
class Ledger(Bundle):
    totals: Records
    monitors: Records
    bins: Records  # BINS for each variable
    baseline: Floats
    forecast: Floats  # scratch


def new_ledger(structure: Structure, baseline: Floats) -> Ledger:
    return Ledger(
        totals=np.zeros(1, TOTALS),
        monitors=np.zeros(len(structure), MONITOR),
        bins=np.zeros(len(structure) * BINS, BIN),
        baseline=baseline,
        forecast=np.zeros(structure.cardinalities.sum()),
    )
