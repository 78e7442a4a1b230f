"""The arrays through which a learner and its kernels talk."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ebbnet.arrays import Flags, Floats, Ints, Records
from ebbnet.jit import record
from ebbnet.jit.bundle import Bundle

# Fading and accumulating differ only in how much they forget, and so are both COUNTING.
FIXED, COUNTING, AUTO, TYPE = range(4)

# How one table learns, and how it is watched.
RULE = record(
    mode=int,
    fade_by=int,
    batch=int,
    forget=float,  # 1 / MSS, or 0 to accumulate
    floor=float,  # for one state
    recent_growth=float,  # from one case to the next, of their weights in the alarm's counts
    latest_growth=float,
    fractional=bool,
    has_frozen=bool,
    watched=bool,
    near_target=bool,  # its family includes a target
)
OPTIONS = record(
    budget=float,
    threshold=float,  # the likelihood ratio that raises an alarm
    score_every=int,
    score_first=int,
    entries=int,
    any_auto=bool,
    any_by_case=bool,
)
# The case at hand.
TURN = record(
    copy=int,
    asked=int,  # the profile and purpose that the workspace is set up for
    score=float,
    baseline_score=float,
    learns=bool,
    predicts=bool,
    audited=bool,  # it gets the dear scores too
    labelled=bool,  # it observes a target
    forecast=bool,  # its targets have been predicted
)
# Rows of one width that wait to be updated, at `place` in `waiting`.
BATCH = record(states=int, place=int, rows=int)
# What a copy has besides its tables. `profile` numbers the settings that it follows.
HEAD = record(cases=int, profile=int)


@dataclass(frozen=True, eq=False)
class Rules(Bundle):
    """The settings. `tables` and `frozen` hold one run for each profile."""

    options: Records
    tables: Records
    frozen: Flags  # for each entry
    targets: Ints
    turn: Records
    batches: Records
    waiting: Floats
    without_targets: Floats  # scratch for `auto`
    hidden: NDArray[np.int32]  # scratch for a case without its targets


@dataclass(frozen=True, eq=False)
class Copies(Bundle):
    """All that is learned. Each array holds one run for each copy of the network."""

    heads: Records
    probabilities: Floats
    counts: Floats
    streams: Records
    watches: Records
    cells: Records
    witness: Floats  # probabilities held still for the alarms; empty until some variable is latent
    memories: Floats  # this and the next two are empty unless some table is `auto`
    stamps: Floats
    mixtures: Floats
