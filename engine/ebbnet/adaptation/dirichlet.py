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

BY_INFORMATION, BY_VISIT, BY_CASE = range(3)

# No count that is not zero falls below LEAST, and no row shrinks once it is down to SPENT.
LEAST = 1e-100
SPENT = 1e-9


@inlined
def observe(counts: Floats, probabilities: Floats, state: int, rule: Record) -> None:
    """The update for a row that certainly had `state`: one count."""
    size = fade(counts, 0.0 if rule.fade_by == BY_CASE else rule.forget, rule.floor)
    counts[state] += 1
    normalise(counts, size + 1, probabilities)


@inlined
def absorb(
    counts: Floats, size: float, probabilities: Floats, weights: Floats, rule: Record, barren: bool
) -> None:
    """The update for an uncertain case. Under `BY_CASE` the caller has faded every row already."""
    weight = total(weights)
    gain = weight if rule.fractional or barren else _gain(counts, size, weights, weight)
    share = min(weight if rule.fade_by == BY_VISIT else gain, 1.0) * rule.forget
    fades = share > 0 and rule.fade_by != BY_CASE and size > SPENT
    if fades:
        size = fade(counts, share, rule.floor)
    if rule.fractional:
        for k in range(len(counts)):
            counts[k] += weights[k]
        normalise(counts, size + weight, probabilities)
    elif barren:
        normalise(counts, size, probabilities)
    else:
        # Fading moves the gain by about that share of itself, which may be lost in rounding.
        if fades and share * weight > 1e-16 * size:
            gain = _gain(counts, size, weights, weight)
        kept, step = 1 + max(1 - weight, 0.0) / size, 1 / (size + 1)
        matched = max(size + gain, min(size, SPENT))
        for k in range(len(counts)):
            mean = (counts[k] * kept + weights[k]) * step
            probabilities[k] = mean
            counts[k] = max(mean * matched, min(counts[k], LEAST))


@inlined
def fade(counts: Floats, share: float, floor: float) -> float:
    """Returns the size that is left."""
    size = 0.0
    for k in range(len(counts)):
        counts[k] = max(counts[k] * (1 - share), min(counts[k], floor))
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
def total(values: Floats) -> float:
    result = 0.0
    for k in range(len(values)):
        result += values[k]
    return result


@inlined
def gain_terms(m: Any, d: Any, t: Any, u: Any) -> tuple[Any, Any]:
    """One state's part of the gain's numerator and denominator, before it is weighted."""
    skew, shift = u * (1.0 - 2.0 * m), t * d
    return d * (shift - skew), m * (1.0 - m) + d * (2.0 * skew - shift)


@inlined
def _gain(counts: Floats, size: float, weights: Floats, weight: float) -> float:
    """By how much the case makes the sample size grow.

    The terms are the same for `1 - m` and `-d`, so a state that has most of the row is taken as
    all the others together: its own `1 - m` could have lost every digit.
    """
    per_size, t, u = 1 / size, 1 / (size + 1), 1 / (size + 2)
    above = below = others = others_shift = majority = 0.0
    for k in range(len(counts)):
        m = counts[k] * per_size
        d = weights[k] - weight * m
        mean = m + t * d
        apart = m > 0.75
        majority += mean if apart else 0.0
        m, d = (0.0, 0.0) if apart else (m, d)
        top, bottom = gain_terms(m, d, t, u)
        above, below = above + mean * top, below + mean * bottom
        others, others_shift = others + m, others_shift + d
    top, bottom = gain_terms(others, others_shift, t, u)
    below += majority * bottom
    return float(size * (above + majority * top) / below) if below > 0 else 0.0
