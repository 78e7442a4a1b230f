"""What one case does to one row of a table, a Dirichlet distribution held as `counts`.

`weights[k]` is the posterior probability that the case had this row's parents and state `k`. The
exact posterior is then a mixture of Dirichlets; it is replaced by the one Dirichlet with the same
means and the same average variance (Spiegelhalter & Lauritzen 1990).
"""

from ebbnet.arrays import Floats, Record
from ebbnet.jit import inlined, record

BY_INFORMATION, BY_VISIT, BY_CASE = range(3)

# How one variable's rows learn. `forget` is 1 / MSS, or 0 to accumulate; `floor` is for one state.
RULE = record(adapts=bool, fractional=bool, fade_by=int, forget=float, floor=float)

# No count that is not zero falls below LEAST, and a row with no more than SPENT fades no further.
LEAST = 1e-100
SPENT = 1e-30


@inlined
def observe(counts: Floats, state: int, rule: Record) -> None:
    """The update for a row that certainly had `state`: one count."""
    if rule.fade_by != BY_CASE:
        fade(counts, rule.forget, rule.floor)
    counts[state] += 1


@inlined
def absorb(counts: Floats, weights: Floats, rule: Record, barren: bool) -> None:
    """The update for an uncertain case. Under `BY_CASE` the caller has faded every row already."""
    if rule.forget > 0 and rule.fade_by != BY_CASE:
        if rule.fade_by == BY_VISIT or rule.fractional:
            share = _sums(weights, 0)[0]
        else:
            size, matched = _match_moments(counts, weights, False)
            share = matched - size
        fade(counts, min(max(share, 0.0), 1.0) * rule.forget, rule.floor)
    if rule.fractional:
        for k in range(len(counts)):
            counts[k] += weights[k]
    elif not barren:
        _match_moments(counts, weights, True)


@inlined
def fade(counts: Floats, share: float, floor: float) -> None:
    least = max(floor, LEAST)
    if share > 0 and (floor > SPENT or _sums(counts, 0)[0] > SPENT):
        for k in range(len(counts)):
            counts[k] = max(counts[k] * (1 - share), min(counts[k], least))


@inlined
def is_logic(counts: Floats) -> bool:
    """A row with one possible state is a definition, not experience, and never changes."""
    possible = 0
    for k in range(len(counts)):
        possible += counts[k] > 0
    return possible < 2


@inlined
def normalise(counts: Floats, probabilities: Floats) -> None:
    size = _sums(counts, 0)[0]
    for k in range(len(counts)):
        probabilities[k] = counts[k] / size


@inlined
def _sums(values: Floats, apart: int) -> tuple[float, float]:
    """The sum, and the sum without one value: subtracting it afterwards could lose every digit."""
    others = 0.0
    for k in range(len(values)):
        others += values[k] if k != apart else 0.0
    return others + values[apart], others


@inlined
def _match_moments(counts: Floats, weights: Floats, store: bool) -> tuple[float, float]:
    """The sample size before the case and after it.

    A Dirichlet of size `s` has `E[p(1-p)] = s Var(p)`. Taking the new size from that ratio, with
    each side a sum of terms that are not negative, avoids every subtraction of near equals.
    """
    top = 0
    for k in range(1, len(counts)):
        top = k if counts[k] > counts[top] else top
    size, size_below_top = _sums(counts, top)
    weight, weight_below_top = _sums(weights, top)
    elsewhere = max(1 - weight, 0.0)
    per_size, per_next, per_second = 1 / size, 1 / (size + 1), 1 / (size + 2)
    spread = variance = 0.0
    for k in range(len(counts)):
        own, hit = counts[k], weights[k]
        rest = size_below_top if k == top else size - own
        miss = weight_below_top if k == top else weight - hit
        mean, anti = own * per_size, rest * per_size
        shift = (hit * anti - miss * mean) * per_next
        unmoved = elsewhere * mean * anti * per_next
        moved = (hit * (own + 1) * rest + miss * own * (rest + 1)) * per_next**2 * per_second
        between = (
            elsewhere * shift**2
            + hit * (anti * per_next - shift) ** 2
            + miss * (mean * per_next + shift) ** 2
        )
        new_mean = (own + hit + elsewhere * mean) * per_next
        spread += new_mean * (unmoved * size + moved * (size + 1))
        variance += new_mean * (unmoved + moved + between)
        if store:
            counts[k] = new_mean
    matched = spread / variance
    if store:
        for k in range(len(counts)):
            counts[k] = max(counts[k] * matched, LEAST) if counts[k] > 0 else 0.0
    return size, matched
