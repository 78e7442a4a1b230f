"""State-space abstraction, guided by its own estimates.

Each round's marginals weigh the states in the next, place the cuts (fine where the probability
is), and spread superstates for the answer. Variables far from the targets stay coarser. Rounds
grow geometrically in cost, the last is sized to the time left, and the end is exact.
"""

import math
from collections.abc import Iterator
from time import perf_counter_ns

import numpy as np

from ebbnet.anytime.abstract_network import AbstractNetwork
from ebbnet.anytime.attempt import Attempt, Estimate
from ebbnet.anytime.partition import cut_within, rate_variables
from ebbnet.arrays import Floats

GROWTH = 4.0
# A state that looks impossible keeps this much weight, in case the estimate is wrong.
LEAST_WEIGHT = 1e-12
# Cuts are evenly spaced in the cube root of probability, as in an optimal quantiser.
POWER = 1 / 3
# With its weights swept down the network, one superstate a variable does about as well as two.
FIRST_RESOLUTION = 2.0
FIRST_ERROR, MARGIN, LEAST_ERROR = 0.4, 4.0, 1e-9


def abstraction(attempt: Attempt) -> Iterator[Estimate]:
    """The desk must be planned."""
    network = AbstractNetwork(attempt, spreads=True)
    network.follow(attempt.desk.order())
    shares = np.zeros(len(attempt.structure))
    rate_variables(attempt.desk.work, shares)
    began = perf_counter_ns()
    network.plan(network.places == 0)
    weights, resolution = np.ones(len(network.places)), FIRST_RESOLUTION
    last, last_resolution, overhead = None, 1.0, 0.0
    # Spreading cannot be interrupted, so evaluation must end a little early.
    while not math.isnan(
        log_evidence := network.evaluate(weights, attempt.deadline - int(overhead / 4), not last)
    ):
        weights = np.minimum(network.spread(), 1)
        estimate = Estimate("abstraction", network.in_slots(weights), log_evidence, FIRST_ERROR)
        if last:
            # The error falls about as 1 / resolution, and the last round's is now known.
            fallen = attempt.distance(estimate, last) * min(last_resolution / resolution, 1)
            estimate.error = min(MARGIN * fallen + LEAST_ERROR, 1.0)
        spent = perf_counter_ns() - began
        yield estimate

        began, overhead = perf_counter_ns(), max(spent - network.run_ns(), 0)
        weights, finer = weights + LEAST_WEIGHT, 0.0
        for time in _round_times(attempt, spent):
            finer = _plan_round(attempt, network, shares, weights, time, overhead)
            if attempt.desk.run_ns() <= min(GROWTH * time, 0.9 * attempt.left()):
                yield from filter(None, [attempt.propagate(attempt.deadline)])
                return
            if finer > 1.2 * resolution:
                break
        if finer <= (resolution if last else 1.5):
            return
        last, last_resolution, resolution = estimate, resolution, finer


def _round_times(attempt: Attempt, last: float) -> list[float]:
    """What later rounds may take: spaced down from all the time left, so that none is idle."""
    top = 0.9 * attempt.left()
    rounds = math.floor(math.log(max(top / last / 1.5, 1), GROWTH))
    return [0.75 * top / GROWTH**before for before in range(rounds, 0, -1)] + [top]


def _plan_round(
    attempt: Attempt,
    network: AbstractNetwork,
    shares: Floats,
    weights: Floats,
    time: float,
    overhead: float,
) -> float:
    """Plans the finest round that takes `time`, and returns its resolution; 0 if none does."""
    starts, importance = np.empty(len(weights), np.bool_), weights**POWER
    running = max(time - overhead, overhead / 8)
    cost = running / attempt.desk.pace.ns
    for _ in range(4):
        if attempt.left() < 0.7 * overhead:
            break
        resolution = cut_within(attempt.desk.work, shares, importance, cost, starts)
        network.plan(starts)
        if network.run_ns() <= min(2 * running, attempt.left() - 0.7 * overhead):
            return resolution
        cost /= 2
    return 0.0
