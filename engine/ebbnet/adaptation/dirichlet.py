"""What one case does to one row of a table, a Dirichlet distribution held as `counts`.

`weights[k]` is the posterior probability that the case had this row's parents and state `k`. The
exact posterior is then a mixture of Dirichlets; it is replaced by the one Dirichlet with the same
means and the same average variance (Spiegelhalter & Lauritzen 1990).

For a row of size `s` and means `m`, let `d = weights - sum(weights) m`, `t = 1/(s+1)` and
`u = 1/(s+2)`. The mixture has the means `m + t d` and the variances `t V`, where

    V = m(1-m) + 2u d(1-2m) - t d²

and matching them makes the size grow by `s Σ (m + t d) d (t d - u(1-2m)) / Σ (m + t d) V`. Unlike
the new size itself, this gain needs no difference of large numbers.
"""

from typing import Any

from ebbnet.arrays import Floats, Record
from ebbnet.jit import inlined
from ebbnet.jit.lanes import LANES, Lanes, if_above, lane_sums, load, store, summed
from ebbnet.jit.runs import total

BY_INFORMATION, BY_VISIT, BY_CASE = range(3)

# No count that is not zero falls below LEAST, and no row shrinks once it is down to SPENT.
LEAST = 1e-100
SPENT = 1e-9
MOST_OF_ROW = 0.75


@inlined
def observe(counts: Floats, probabilities: Floats, state: int, rule: Record) -> None:
    """The update for a row that certainly had `state`: one count."""
    size = fade(counts, 0.0 if rule.fade_by == BY_CASE else rule.forget, rule.floor)
    counts[state] += 1
    normalise(counts, size + 1, probabilities)


@inlined
def add_fractions(counts: Floats, probabilities: Floats, weights: Floats, rule: Record) -> None:
    """The update without matching. Unless the rule is `fractional`, the row only fades."""
    weight, size = total(weights), total(counts)
    if rule.fade_by != BY_CASE and size > SPENT:
        size = fade(counts, min(weight, 1.0) * rule.forget, rule.floor)
    if rule.fractional:
        for k in range(len(counts)):
            counts[k] += weights[k]
        size += weight
    normalise(counts, size, probabilities)


@inlined
def absorb(counts: Floats, weights: Floats, forget: Lanes, floor: Lanes, by_visit: Lanes) -> None:
    """The update for an uncertain case, with a row in each lane. `weights` become the new means."""
    states = len(counts) // LANES
    size, weight = lane_sums(counts, 0, states), lane_sums(weights, 0, states)
    gain = _gain(counts, size, weights, weight)
    share = min(max(0.0, if_above(by_visit, 0.0, weight, gain)), 1.0) * forget
    share = if_above(size, SPENT, share, 0.0)
    if summed(share) > 0:
        for k in range(states):
            store(counts, k, faded(load(counts, k), share, floor))
        size = lane_sums(counts, 0, states)
        gain = _gain(counts, size, weights, weight)
    kept, step = 1.0 + max(1.0 - weight, 0.0) / size, 1.0 / (size + 1.0)
    matched = max(size + gain, min(size, SPENT))
    for k in range(states):
        mean = (load(counts, k) * kept + load(weights, k)) * step
        store(weights, k, mean)
        store(counts, k, max(mean * matched, min(load(counts, k), LEAST)))


@inlined
def faded(count: Any, share: Any, floor: Any) -> Any:
    return max(count * (1.0 - share), min(count, floor))


@inlined
def fade(counts: Floats, share: float, floor: float) -> float:
    """Returns the size that is left."""
    size = 0.0
    for k in range(len(counts)):
        counts[k] = faded(counts[k], share, floor)
        size += counts[k]
    return size


@inlined
def experience(counts: Floats) -> float:
    """The sample size, or 0 for a row with one possible state: that is logic, and never changes."""
    size, possible = 0.0, 0
    for k in range(len(counts)):
        size, possible = size + counts[k], possible + (counts[k] > 0)
    return size if possible > 1 else 0.0


@inlined
def normalise(counts: Floats, size: float, probabilities: Floats) -> None:
    per_size = 1 / size
    for k in range(len(counts)):
        probabilities[k] = counts[k] * per_size


@inlined
def gain_terms(m: Any, d: Any, t: Any, u: Any) -> tuple[Any, Any]:
    """One state's part of the gain's numerator and denominator, before it is weighted."""
    skew, shift = u * (1.0 - 2.0 * m), t * d
    return d * (shift - skew), m * (1.0 - m) + d * (2.0 * skew - shift)


@inlined
def _gain(counts: Floats, size: Lanes, weights: Floats, weight: Lanes) -> Lanes:
    """By how much the case makes the sample size grow.

    The terms are the same for `1 - m` and `-d`, so a state that has most of the row is taken as
    all the others together: its own `1 - m` could have lost every digit.
    """
    per_size, t, u = 1.0 / size, 1.0 / (size + 1.0), 1.0 / (size + 2.0)
    above = below = others = others_shift = majority = size * 0.0
    for k in range(len(counts) // LANES):
        m = load(counts, k) * per_size
        d = load(weights, k) - weight * m
        mean = m + t * d
        majority = majority + if_above(m, MOST_OF_ROW, mean, 0.0)
        m, d = if_above(m, MOST_OF_ROW, 0.0, m), if_above(m, MOST_OF_ROW, 0.0, d)
        top, bottom = gain_terms(m, d, t, u)
        above, below = above + mean * top, below + mean * bottom
        others, others_shift = others + m, others_shift + d
    top, bottom = gain_terms(others, others_shift, t, u)
    below = below + majority * bottom
    return if_above(below, 0.0, size * (above + majority * top) / below, 0.0)
