"""Structural abstraction: answers from the user's coarser networks, coarsest first."""

from collections.abc import Iterator

import numpy as np

from ebbnet.anytime.attempt import Attempt, Estimate
from ebbnet.errors import ImpossibleEvidence
from ebbnet.inference.desk import Problem
from ebbnet.inference.engine import engine_for
from ebbnet.model.cases import Cases
from ebbnet.model.levels import Level

# Nothing bounds how far a coarse model is from the fine one; the levels' agreement hints at it.
FIRST_ERROR, LEAST_ERROR, MARGIN = 0.3, 0.03, 2.0


def climb_levels(attempt: Attempt) -> Iterator[Estimate]:
    """Passes over a level that lacks a target, or cannot be solved exactly in the time left."""
    last = None
    for level in attempt.levels:
        if attempt.left() > 0 and (estimate := _ask(attempt, level)):
            if last:
                estimate.error = min(MARGIN * attempt.distance(estimate, last) + LEAST_ERROR, 1.0)
            yield (last := estimate)


def _ask(attempt: Attempt, level: Level) -> Estimate | None:
    fine, network, shared = attempt.problem, level.network, level.translate.shared
    if not all(target in shared for target in fine.targets.tolist()):
        return None
    targets = [shared[target] for target in fine.targets.tolist()]
    codes = level.translate(Cases(fine.codes[None])).codes[0]
    problem = Problem(
        network._probabilities, codes, fine.likelihoods, np.array(targets), fine.joint
    )
    engine = engine_for(network.structure, network._probabilities)
    desk = engine.borrow()
    try:
        coarse = Attempt(network.structure, problem, desk, attempt.deadline)
        coarse.plan()
        found = coarse.propagate(coarse.deadline) if desk.run_ns() < coarse.left() else None
    except ImpossibleEvidence:
        # A level is a model of its own: its zeros prove nothing about the fine one.
        return None
    finally:
        engine.give_back(desk)
    if found is None:
        return None
    marginals, starts = np.zeros(attempt.structure.state_starts[-1]), network.structure.state_starts
    for source, target in zip(fine.targets, targets, strict=True):
        own = found.marginals[starts[target] : starts[target + 1]]
        marginals[attempt.first_states[source] :][: len(own)] = own
    return Estimate(f"level:{network.name}", marginals, None, FIRST_ERROR, joint=found.joint)
