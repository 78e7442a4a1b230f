"""A sequential likelihood-ratio test for a change in one table, as a game of bets.

Each entry has a `past` count, which hardly fades, a `recent` one, and a `latest` one that fades
fastest. On each case, the last two bet against the past. While nothing changes the bets are fair,
so the winnings since they were last down to the stake (a CUSUM) reach `T` at most once in about
`T` cases. Fading costs nothing: each case is given more weight than the one before.

A family that is often observed whole is judged on those cases alone. That test compares the stream
with itself, so it works in every mode and from any start, and a change elsewhere cannot move it.
Any other family is judged by how its posterior differs from what the table predicts: the counts
then sum that residual, and the bet is that it has left its past mean. Learning draws the residual
towards zero, so under tables that learn, that direction is not bet on.
"""

from ebbnet.arrays import Floats, Record, Records
from ebbnet.inference.families import count_rows, read_row
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.jit.hints import pick
from ebbnet.jit.runs import fill
from ebbnet.monitors.repeats import note_residual, takes_turn

# The count that every entry starts from. It is the same for all three, or the one whose guess
# suited the table best would win while the counts are low.
PRIOR = 0.1
# An entry that was never seen is paid as if it had this count: its first case is no evidence.
UNSEEN = 0.8
# Unless the table would have expected fewer cases than this. The two spans are in cases.
UNHEARD_OF, TRUST_EARNED, TRUST_LASTS = 0.02, 2000, 2000
# The latest counts add this much, to be quick when a rare state turns common, once the row's
# past has SETTLED cases for each state.
READINESS, SETTLED = 0.3, 10
# How many cases the past is worth to each bet.
RECENT_CAUTION, LATEST_CAUTION = 5.0, 2.0
# The less a case tells of a family, the more can be staked on it: Kelly's stake is the gain hoped
# for over its variance. Both are taken from the cases on which the winnings were below QUIET.
BOLDNESS, HIGHEST_STAKE, STAKE_MEMORY, QUIET = 1.5, 4.0, 300, 20


@inlined
def bet_on_seen(
    watch: Record, cells: Records, row: int, variable: Record, chance: float, now: int
) -> float:
    """Returns the winnings after a case in which the family was certain and had this `chance`."""
    states, latest, recent, past, centre = variable.states, 0.0, 0.0, 0.0, 0.0
    for k in range(states):
        cell = cells[row + k]
        latest, recent = latest + cell.latest, recent + cell.recent
        past, centre = past + cell.past, centre + k * cell.past
    cell, per_past = cells[row + variable.state], 1 / (past + PRIOR * states)
    note_residual(watch, variable.state - (centre + PRIOR * states * (states - 1) / 2) * per_past)
    if not takes_turn(watch):
        return float(watch.winnings)
    expected = (cell.past + PRIOR) * per_past
    price = expected if cell.past else _first_price(watch, chance / per_past, now) * per_past
    ready = PRIOR + READINESS * max(1 - SETTLED * states * per_past, 0.0)
    quick = (cell.latest + watch.latest_weight * (ready + LATEST_CAUTION * expected)) / (
        (latest + watch.latest_weight * (ready * states + LATEST_CAUTION)) * price
    )
    steady = (cell.recent + watch.recent_weight * (PRIOR + RECENT_CAUTION * expected)) / (
        (recent + watch.recent_weight * (PRIOR * states + RECENT_CAUTION)) * price
    )
    cell.latest += watch.latest_weight
    cell.recent += watch.recent_weight
    cell.past += 1
    # Where readings repeat, the quick bet would win on what thinning lets through.
    quick, steady = 0.0 if watch.stride else watch.quick_winnings * quick, watch.winnings * steady
    watch.quick_since = pick(quick > 1, watch.quick_since, now)
    watch.quick_winnings = max(quick, 1.0)
    # The steady bet takes over whatever the quick one has won.
    watch.since = pick(steady > quick, watch.since, watch.quick_since)
    return float(max(steady, quick))


@kernel
def _first_price(watch: Record, expected_count: float, now: int) -> float:
    """The count at which an entry's first case is paid.

    Counts cannot tell one in a million from one in ten thousand, but the table may. It is believed
    if it went unsurprised for a good while, and only until soon after its first surprise.
    """
    if expected_count > UNHEARD_OF:
        return UNSEEN
    watch.surprised = watch.surprised or now
    believed = (
        watch.surprised - watch.started > TRUST_EARNED and now < watch.surprised + TRUST_LASTS
    )
    return UNHEARD_OF if believed else UNSEEN


@kernel
def bet_on_inferred(
    work: Workspace, v: int, watch: Record, cells: Records, tables: Floats, still: bool
) -> float:
    """As `bet_on_seen`, after a case propagated with `tables`, which are `still` or else learn."""
    weights, counts = work.block[: work.variables[v].states], takes_turn(watch)
    fill(weights, 0.0)
    gain = hope = summary = 0.0
    for number in range(count_rows(work, v)):
        start = read_row(work, v, number, weights)
        if start != NONE:
            won, hoped, off = _bet_on_row(
                watch, cells[start:], tables[start:], weights, still, counts
            )
            gain, hope, summary = gain + won, hope + hoped, summary + off
    note_residual(watch, summary)
    if not counts:
        return float(watch.winnings)
    stake = min(max(BOLDNESS * (watch.hopes + 1e-4) / (watch.risks + 1e-4), 1.0), HIGHEST_STAKE)
    if watch.winnings < QUIET:
        watch.hopes += (hope - watch.hopes) / STAKE_MEMORY
        watch.risks += (gain * gain - watch.risks) / STAKE_MEMORY
    return float(watch.winnings * max(1 + stake * gain, 0.1))


@inlined
def _bet_on_row(
    watch: Record, cells: Records, means: Floats, weights: Floats, still: bool, counts: bool
) -> tuple[float, float, float]:
    """The gain, the gain hoped for, and the residuals in one number.

    A row's residuals sum to zero, so its first cell is free to count the visits instead.
    """
    weight = gain = hope = summary = first_recent = first_past = 0.0
    for k in range(len(weights)):
        weight += weights[k]
    per_recent = 1 / (cells[0].recent + watch.recent_weight * RECENT_CAUTION)
    per_past = 1 / (cells[0].past + RECENT_CAUTION)
    smoothing = PRIOR * watch.recent_weight * per_recent
    for k in range(len(weights) - 1, -1, -1):
        cell, residual = cells[k], weights[k] - weight * means[k]
        recent, past = (cell.recent, cell.past) if k else (first_recent, first_past)
        first_recent, first_past = first_recent - recent, first_past - past
        lately, usually = recent * per_recent, past * per_past
        fair = usually if still else min(max(lately, min(usually, 0.0)), max(usually, 0.0))
        bet = (lately - fair) / (max(means[k] + fair, 0.0) + abs(lately - fair) / 2 + smoothing)
        gain, hope = gain + bet * (residual - weight * fair), hope + bet * (lately - fair)
        summary += k * (residual - weight * usually)
        if counts:
            cell.recent += watch.recent_weight * (residual if k else weight)
            cell.past += residual if k else weight
    return gain, hope * weight, summary
