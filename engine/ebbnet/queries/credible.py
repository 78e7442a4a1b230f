"""How far an answer could be off because the tables themselves are uncertain.

The answer is taken as linear in the tables, whose rows are independent Dirichlets. Its variance
then follows from the families' posteriors with and without the target's state (Van Allen, Singh,
Greiner & Hooper 2008), and the interval is that of the Beta with the same mean and variance.
"""

import numpy as np

from ebbnet.anytime.attempt import Attempt, Estimate
from ebbnet.arrays import Floats
from ebbnet.inference.desk import Problem
from ebbnet.inference.entries import read_families

LOOPY_ROUNDS = 4
# A Beta this narrow or this wide is as good as its limit, and keeps the quantiles finite.
SMALLEST_SIZE, LARGEST_SIZE = 1e-3, 1e12


def credible_intervals(
    attempt: Attempt, estimate: Estimate, ess: Floats, level: float
) -> dict[int, Floats]:
    """Low and high for each state of each target, in order, for as many as the time allows."""
    problem, structure = attempt.problem._replace(joint=False, families=True), attempt.structure
    runs = 1 + int(structure.cardinalities[problem.targets].sum())
    share = None if attempt.unhurried else attempt.left() / runs
    plain = _family_posteriors(attempt, problem, share)
    intervals: dict[int, Floats] = {}
    for target in problem.targets.tolist():
        first = attempt.first_states[target]
        means = estimate.marginals[first : first + structure.cardinalities[target]]
        variances = np.zeros(len(means))
        for state in np.flatnonzero((means > 0) & (means < 1)):
            codes = problem.codes.copy()
            codes[target] = state
            given = _family_posteriors(attempt, problem._replace(codes=codes), share)
            if plain is None or given is None:
                return intervals
            slopes = means[state] * (given - plain)
            variances[state] = _variance(attempt, slopes, ess) if given.any() else 0.0
        intervals[target] = _beta_interval(means, variances, level)
    return intervals


def _family_posteriors(attempt: Attempt, problem: Problem, ns: float | None) -> Floats | None:
    """Zeros if the evidence is impossible, and None if time runs out. Takes about `ns` at most."""
    desk, posteriors = attempt.desk, np.zeros(len(problem.probabilities))
    if attempt.left() < 0:
        return None
    if not desk.plan(problem, 1e9 if ns is None else ns / 4, attempt.deadline):
        return posteriors
    if desk.run_ns() > (1e12 if ns is None else ns):
        desk.replan(
            problem, desk.order(), (1e9 if ns is None else ns) / desk.paces.loopy.ns / LOOPY_ROUNDS
        )
    log_evidence, _ = desk.run(problem, attempt.deadline, LOOPY_ROUNDS if desk.loopy else 1)
    if np.isnan(log_evidence):
        return None
    if log_evidence > -np.inf:
        read_families(desk.work, posteriors)
    return posteriors


def _variance(attempt: Attempt, slopes: Floats, ess: Floats) -> float:
    """`slopes` is each entry times the answer's derivative by it."""
    entries, sums = attempt.problem.probabilities, attempt.structure.row_sums
    squares = np.divide(slopes * slopes, entries, out=np.zeros_like(slopes), where=entries > 0)
    return max(float(((sums(squares) - sums(slopes) ** 2) / (ess + 1)).sum()), 0.0)


def _beta_interval(means: Floats, variances: Floats, level: float) -> Floats:
    # Imported late: it takes longer than most commands do.
    from scipy.special import betaincinv

    certain, tail = variances == 0, (1 - level) / 2
    sizes = means * (1 - means) / np.where(certain, 1, variances) - 1
    sizes = np.clip(sizes, SMALLEST_SIZE, LARGEST_SIZE)[:, None]
    centres = means[:, None]
    ends = betaincinv(centres * sizes, (1 - centres) * sizes, [tail, 1 - tail])
    return np.where(certain[:, None] | np.isnan(ends), centres, ends)
