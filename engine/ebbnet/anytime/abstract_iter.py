"""Abstract-Iter as Wellman & Liu (1994) give it, and the variations that they propose.

Start with one superstate a node. Evaluate; split each node's most probable superstate in the
middle; repeat until every state stands alone. A superstate's probability is spread evenly.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from ebbnet.anytime.abstract_network import AbstractNetwork
from ebbnet.anytime.attempt import Attempt, Estimate
from ebbnet.anytime.dependencies import DependentNetwork
from ebbnet.arrays import Flags, Floats
from ebbnet.errors import InvalidSetting
from ebbnet.model.names import quote

FIRST_ERROR, MARGIN = 0.5, 1.6
LEAST_WEIGHT = 1e-300


@dataclass(frozen=True)
class Variations:
    """`chang_fung` weighs a parent's states by its own table, not evenly. `one_split` splits one
    superstate a round, not one a node. `skew` prefers superstates whose states differ in that
    weight. `keep_dependencies` links each node to its grandparents."""

    chang_fung: bool = False
    one_split: bool = False
    skew: bool = False
    keep_dependencies: bool = False

    @classmethod
    def parse(cls, text: str) -> "Variations":
        """From names with hyphens, separated by commas."""
        known = {field.name.replace("_", "-"): field.name for field in fields(cls)}
        names = [name.strip() for name in text.split(",") if name.strip()]
        for name in names:
            if name not in known:
                raise InvalidSetting(
                    f"abstract-iter has no variation {quote(name)}; it has {', '.join(known)}"
                )
        return cls(**{known[name]: True for name in names})


def abstract_iter(attempt: Attempt, variations: Variations) -> Iterator[Estimate]:
    attempt.desk.enter(attempt.problem)
    kind = DependentNetwork if variations.keep_dependencies else AbstractNetwork
    network = kind(attempt, spreads=False)
    starts = network.places == 0
    even = np.ones(len(starts))
    needs_priors = variations.chang_fung or variations.skew
    priors = network.table_means() + LEAST_WEIGHT if needs_priors else even
    past: list[Estimate] = []
    while True:
        network.plan(starts)
        if network.run_ns() > 1.5 * attempt.left():
            return
        log_evidence = network.evaluate(priors if variations.chang_fung else even, attempt.deadline)
        if math.isnan(log_evidence):
            return
        firsts = np.flatnonzero(starts)
        widths = np.diff(firsts, append=len(starts))
        chances = network.superstate_probabilities()
        marginals = network.in_slots(chances / np.repeat(widths, widths))
        exact = len(firsts) == len(starts)
        estimate = Estimate("abstract-iter", marginals, log_evidence, 0, exact, exact)
        if not exact:
            estimate.error = _error(attempt, estimate, past)
        past.append(estimate)
        yield estimate
        if exact:
            return
        scores = chances[firsts] * (_skew(priors, starts) if variations.skew else 1)
        owners = np.zeros_like(firsts) if variations.one_split else network.owners[firsts]
        ranked = np.lexsort((-scores, widths == 1, owners))
        best = ranked[np.diff(owners[ranked], prepend=-1) > 0]
        starts[firsts[best] + widths[best] // 2] = True


def _skew(weights: Floats, starts: Flags) -> Floats:
    """From 0 for a superstate whose states weigh the same, to 1."""
    firsts = np.flatnonzero(starts)
    return 1 - np.minimum.reduceat(weights, firsts) / np.maximum.reduceat(weights, firsts)


def _error(attempt: Attempt, estimate: Estimate, past: list[Estimate]) -> float:
    """One split changes little, so the comparison is with the round half as far along."""
    if len(past) < 2:
        return FIRST_ERROR
    return min(MARGIN * attempt.distance(estimate, past[(len(past) - 1) // 2]), 1.0)
