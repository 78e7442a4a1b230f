"""Importance sampling: draw cases parents first, and weigh each by how well it fits the evidence.

Drawn from the tables themselves, this is likelihood weighting, which reads only the rows that it
draws and so answers first where tables are huge. Drawn from the family posteriors that a join graph
has left (as in EPIS-BN; Yuan & Druzdzel 2003), it copes with unlikely evidence too. Either way it
has no bias, and knows its own error.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter_ns

import numpy as np

from ebbnet.anytime.attempt import Attempt, Estimate
from ebbnet.anytime.drawing import BATCH, REPLICAS, TOTALS, Draws, add_to_guide, draw
from ebbnet.arrays import Floats

TRIAL_NS, FIRST_SLICE_NS = 200_000, 2_000_000
SUMMING_UP_NS, SUMMING_UP_NS_PER_STATE = 100_000, 60
# The weights are too uneven to trust below this many effective samples.
FEWEST_EFFECTIVE = 20
# How far the estimate of the error stands above the error to be expected.
MARGIN = 2.7


def sampling(attempt: Attempt) -> Iterator[Estimate]:
    """The desk must be planned."""
    return Sampler(attempt).refine(attempt)


class Sampler:
    def __init__(self, attempt: Attempt) -> None:
        self._desk, work, problem = attempt.desk, attempt.desk.work, attempt.problem
        self._shape = attempt.structure.cardinalities[problem.targets if problem.joint else []]
        self._slots = len(work.live)
        self._draws = Draws(
            probabilities=problem.probabilities,
            likelihoods=problem.likelihoods,
            guide=problem.probabilities,
            targets=problem.targets,
            totals=np.array([(0, -math.inf, 0, 0)], TOTALS),
            random=np.ones(1, np.uint64),
            states=np.empty(BATCH * len(work.variables), np.int64),
            rows=np.empty(BATCH, np.int64),
            weights=np.empty(BATCH),
            log_weights=np.empty(BATCH),
            sums=np.zeros(REPLICAS * (self._slots + self._shape.prod())),
        )

    @property
    def has_found_a_case(self) -> bool:
        """Whether some sample fitted the evidence, which proves it possible."""
        return bool(self._draws.totals[0]["weight"] > 0)

    def take_guide(self) -> None:
        """Draws from now on also from the family posteriors that are on the desk.

        Loopy propagation tends to settle on one explanation of the evidence and forget the others.
        Mixing the guides of all its rounds keeps those within reach.
        """
        draws, kept = self._draws, self._desk.kept
        if first := draws.guide is draws.probabilities:
            if Draws not in kept:
                kept[Draws] = np.empty(len(draws.probabilities))
            self._draws = replace(draws, guide=kept[Draws])
        add_to_guide(self._desk.work, draws.probabilities, self._draws.guide, first)

    def works(self, attempt: Attempt) -> bool:
        """Whether a short trial promises enough effective samples in the time left."""
        began = perf_counter_ns()
        draw(self._desk.work, self._draws, began + max(TRIAL_NS, attempt.left() // 50))
        effective = self._count_effective()
        promised = effective * attempt.left() / (perf_counter_ns() - began)
        return effective > 3 and promised > 10 * FEWEST_EFFECTIVE

    def refine(self, attempt: Attempt, prior: Estimate | None = None) -> Iterator[Estimate]:
        """Draws until the deadline, and one batch at least. Improves on `prior`, if given."""
        deadline = attempt.deadline - SUMMING_UP_NS - SUMMING_UP_NS_PER_STATE * self._slots
        slice_ns = FIRST_SLICE_NS if attempt.watched else attempt.left()
        while True:
            draw(self._desk.work, self._draws, min(perf_counter_ns() + slice_ns, deadline))
            if self._count_effective() > (FEWEST_EFFECTIVE if prior else 0):
                yield self._sum_up(attempt, prior)
            if perf_counter_ns() >= deadline:
                return
            slice_ns *= 4

    def _count_effective(self) -> float:
        _, _, weight, squares = self._draws.totals[0].item()
        return float(weight * weight / squares) if weight else 0.0

    def _sum_up(self, attempt: Attempt, prior: Estimate | None) -> Estimate:
        samples, log_unit, weight, _ = self._draws.totals[0].item()
        replicas = self._draws.sums.reshape(REPLICAS, -1)
        sums = np.minimum(replicas.sum(axis=0) / weight, 1)
        joint = sums[self._slots :].reshape(self._shape) if attempt.problem.joint else None
        log_evidence = min(log_unit + math.log(weight / samples), 0.0)
        estimate = Estimate("sampling", sums[: self._slots], log_evidence, 1.0, False, True, joint)
        noise = self._noise(attempt, replicas, estimate.marginals)
        if prior:
            noise = _lean_on(attempt, estimate, noise, prior)
        estimate.error = min(MARGIN * float(noise[attempt.problem.targets].mean()), 1.0)
        return estimate

    def _noise(self, attempt: Attempt, replicas: Floats, marginals: Floats) -> Floats:
        """Each variable's expected Hellinger distance from the truth."""
        # The last slot of a replica is the joint table, or else the total weight.
        weights = np.maximum(replicas[:, self._slots :].sum(axis=1, keepdims=True), 1e-300)
        scatter = attempt.distances(replicas[:, : self._slots] / weights, marginals) ** 2
        # The scatter says nothing of states that are too rare to have been drawn.
        unseen = 0.05 / self._count_effective()
        return np.asarray(np.sqrt(scatter.mean(axis=0) / (REPLICAS - 1) + unseen))


def _lean_on(attempt: Attempt, estimate: Estimate, noise: Floats, prior: Estimate) -> Floats:
    """Moves each marginal towards the prior's, unless the samples show that to be biased.

    Returns the noise that is left.
    """
    apart = attempt.distances(estimate.marginals, prior.marginals)
    # With few states, chance alone often puts the two further apart than the noise.
    by_chance = (1 + 3.5 / np.sqrt(np.maximum(attempt.structure.cardinalities - 1, 1))) * noise**2
    bias = np.maximum(apart**2 - by_chance, 0) + np.minimum(prior.error / 3, noise / 2) ** 2
    trust = noise**2 / (noise**2 + bias)
    if estimate.joint is not None and prior.joint is not None:
        trust[:] = trust[attempt.problem.targets].min()
        estimate.joint = estimate.joint + trust[0] * (prior.joint - estimate.joint)
    shares = np.repeat(trust, attempt.structure.cardinalities)
    estimate.marginals = np.minimum((1 - shares) * estimate.marginals + shares * prior.marginals, 1)
    return np.asarray(noise * np.sqrt(1 - trust))
