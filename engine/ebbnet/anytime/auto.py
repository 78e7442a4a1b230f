"""The default method: exact where that fits, and otherwise whatever suits the problem's shape.

Abstraction suits variables with many states, and a join graph suits many variables with few. A
join graph has a bias that time alone removes slowly, so where sampling from it works, most of the
time goes to that.
"""

import math
from collections.abc import Iterator

from ebbnet.anytime.abstraction import abstraction
from ebbnet.anytime.attempt import BRIEF_NS, Attempt, Estimate
from ebbnet.anytime.join_graph import JoinGraph, join_graph
from ebbnet.anytime.levels import climb_levels
from ebbnet.anytime.sampling import Sampler

# Exact inference runs at once if it should take under SAFE of the time. Up to LIKELY it still
# runs, after SAFETY_NET of the time has gone on something to fall back on.
SAFE, LIKELY, SAFETY_NET = 0.45, 0.75, 0.1
WORTH_SHARING_NS = 400_000
LEVELS_SHARE = 0.5
# The work of a join graph's first rung, for each entry of the tables and each hidden variable.
SETTLING_PER_ENTRY, SETTLING_PER_VARIABLE = 16, 4000
# Before sampling, this share of the time goes on larger clusters. They pay best with FEW_STATES.
CLIMBING_SHARE, CLIMBING_SHARE_WITH_FEW, FEW_STATES = 0.15, 0.75, 3.0
# Each round of abstraction reads every table, and the first alone is worth this many samples.
TWO_ROUNDS_NS_PER_ENTRY, WORTH_A_ROUND = 7.0, 300
# Abstraction to `r` superstates a variable errs about as much as `(r / RIVALRY)²` samples do.
MANY_STATES, RIVALRY, SAMPLING_NS_PER_STATE = 5.0, 0.12, 2.5


def auto(attempt: Attempt) -> Iterator[Estimate]:
    """The desk must be planned."""
    needed, left = attempt.desk.run_ns(), max(attempt.left(), 1)
    early = exact = None
    if needed < max(LIKELY * left, BRIEF_NS):
        early_ns = SAFETY_NET * (needed * attempt.watched if needed < SAFE * left else left)
        if early_ns > WORTH_SHARING_NS:
            for early in _approximate(attempt.within(early_ns / left)):
                yield early
        # With nothing to fall back on, some time is kept in case the estimate was wrong.
        exact = attempt.propagate(attempt.after(1.0 if early else 0.85))
    else:
        attempt.desk.pace.relax()
    if exact:
        yield exact
    elif not early:
        yield from _approximate(attempt)


def _approximate(attempt: Attempt) -> Iterator[Estimate]:
    """The user's coarser networks come first, and stand until something promises to be better."""
    to_beat = math.inf
    for estimate in climb_levels(attempt.within(LEVELS_SHARE)):
        to_beat = estimate.error
        yield estimate
    if to_beat == math.inf or attempt.left() > WORTH_SHARING_NS:
        yield from (estimate for estimate in _refine(attempt) if estimate.error < to_beat)


def _refine(attempt: Attempt) -> Iterator[Estimate]:
    desk = attempt.desk
    settling = SETTLING_PER_ENTRY * desk.factor_memory() + SETTLING_PER_VARIABLE * len(desk.order())
    spare_ns = attempt.left() - settling * desk.paces.loopy.ns
    if not attempt.problem.joint and _suits_abstraction(attempt, spare_ns):
        best = None
        for best in abstraction(attempt):
            yield best
        if best is None:
            yield from Sampler(attempt).refine(attempt)
    elif spare_ns > attempt.left() / 3:
        yield from _join_graph_and_samples(attempt)
    elif spare_ns > -attempt.left():
        yield from join_graph(attempt)
    else:
        yield from Sampler(attempt).refine(attempt)


def _join_graph_and_samples(attempt: Attempt) -> Iterator[Estimate]:
    few = _largest_message(attempt)[0] < FEW_STATES
    sampler = Sampler(attempt)
    graph = JoinGraph(attempt, after_round=sampler.take_guide)
    best = graph.start(attempt)
    if best is None:
        return
    yield best
    sampling_works = attempt.left() > WORTH_SHARING_NS and sampler.works(attempt)
    share = (CLIMBING_SHARE_WITH_FEW if few else CLIMBING_SHARE) if sampling_works else 1.0
    for best in graph.climb(attempt.within(share)):
        best.possible |= sampler.has_found_a_case
        yield best
    if sampling_works and attempt.left() > WORTH_SHARING_NS:
        yield from sampler.refine(attempt, best)


def _suits_abstraction(attempt: Attempt, sampling_ns: float) -> bool:
    desk, (states, axes) = attempt.desk, _largest_message(attempt)
    sample_ns = SAMPLING_NS_PER_STATE * len(desk.work.live)
    if WORTH_A_ROUND * sample_ns < attempt.left() < TWO_ROUNDS_NS_PER_ENTRY * desk.factor_memory():
        return False
    affordable = max(attempt.left(), 1) / (desk.cost * desk.pace.ns + 1)
    resolution = states * affordable ** (1 / (axes + 1))
    samples = max(sampling_ns, 0) / sample_ns
    return bool(states >= MANY_STATES and resolution > RIVALRY * math.sqrt(samples))


def _largest_message(attempt: Attempt) -> tuple[float, int]:
    """The geometric mean of its axes' lengths, and their number."""
    work = attempt.desk.work
    messages = work.links[2 * len(work.variables) + 1 : work.tally[0]["links"]]
    if not len(messages):
        return 1.0, 0
    size, axes = messages[["size", "arity"]][messages["size"].argmax()].item()
    return size ** (1 / axes), axes
