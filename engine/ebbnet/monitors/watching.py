"""Shows each case to the tables' tests, and raises the alarms."""

from ebbnet.adaptation.layout import Copies, Rules
from ebbnet.arrays import Floats, Record, Records
from ebbnet.inference.families import is_seen
from ebbnet.inference.workspace import Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.jit.hints import pick
from ebbnet.monitors.bets import bet_on_inferred, bet_on_seen
from ebbnet.monitors.repeats import BLOCK, DOUBT, KEPT, end_block, pool_block, start_pooling

# The shares of whole observations below which a table turns to its posterior, and above which
# it turns back.
RARELY_SEEN, OFTEN_SEEN = 0.05, 0.15
# The witness is taken again after this many cases, in case the starting tables were poor.
WARMED_UP = 8 * BLOCK
# Past this weight the counts are scaled down, and the past ones fade a little.
HEAVIEST, PAST_KEPT = 1e20, 0.998


@kernel
def watch_tables(work: Workspace, rules: Rules, copies: Copies, copy: int, tables: Floats) -> None:
    """`tables` are the probabilities with which the case has just been propagated."""
    count, head, stream = len(work.variables), copies.heads[copy], copies.streams[copy]
    base, threshold = copy * rules.options[0].entries, rules.options[0].threshold
    for v in range(count):
        variable, watch = work.variables[v], copies.watches[copy * count + v]
        rule = rules.tables[head.profile * count + v]
        if not (variable.informed and rule.watched):
            continue
        watch.informed += 1
        watch.seen += is_seen(work, v)
        watch.observed += variable.size == 1
        if watch.infers:
            cells = copies.cells[base:]
            winnings = bet_on_inferred(work, v, watch, cells, tables, stream.latent)
        elif is_seen(work, v):
            row, chance = base + variable.entry - variable.state, tables[variable.entry]
            winnings = bet_on_seen(watch, copies.cells, row, variable, chance, head.cases)
        else:
            continue
        if watch.wait == watch.stride:
            watch.recent_weight *= rule.recent_growth
            watch.latest_weight *= rule.latest_growth
        watch.since = pick(winnings > 1, watch.since, head.cases)
        watch.winnings = max(winnings, 1.0)
        if winnings > threshold and _is_believed(stream, watch, winnings / threshold):
            watch.alarmed = stream.alarmed = True
    stream.watched += 1
    if stream.alarmed or stream.watched % BLOCK == 0:
        _review(work, rules, copies, copy)


@inlined
def _is_believed(stream: Record, watch: Record, excess: float) -> bool:
    """Not before the stream's repeats have been measured, nor readily if there are any."""
    return bool(stream.watched >= 2 * BLOCK and (watch.stride == 0 or excess > DOUBT))


@kernel
def _review(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    count, stream = len(work.variables), copies.streams[copy]
    base = copy * rules.options[0].entries
    watches, was_latent = copies.watches[copy * count : (copy + 1) * count], stream.latent
    if stream.watched % BLOCK == 0:
        _end_block(stream, watches)
    # A change in one table moves the posteriors of others, which must not report it again.
    posteriors_move = stream.alarmed or stream.latent != was_latent
    posteriors_move |= stream.latent and stream.watched == WARMED_UP
    stream.needs_witness = posteriors_move and stream.latent
    for v in range(count):
        variable, watch = work.variables[v], watches[v]
        cells = copies.cells[base + variable.table : base + variable.end_table]
        if watch.alarmed or watch.switched or (watch.infers and posteriors_move):
            watch.winnings, watch.quick_winnings, watch.switched = 1.0, 1.0, False
            watch.quick_since = watch.started = copies.heads[copy].cases
            watch.surprised = 0
            _scale_down(watch, cells, 0.0)
        elif watch.latest_weight > HEAVIEST:
            _scale_down(watch, cells, 1.0)


@inlined
def _end_block(stream: Record, watches: Records) -> None:
    start_pooling(stream)
    for v in range(len(watches)):
        pool_block(stream, watches[v])
    latent = False
    for v in range(len(watches)):
        watch = watches[v]
        end_block(stream, watch)
        if watch.informed >= BLOCK / 4:
            infers = watch.seen < (OFTEN_SEEN if watch.infers else RARELY_SEEN) * watch.informed
            watch.switched, watch.infers = infers != watch.infers, infers
            share = OFTEN_SEEN if stream.latent else RARELY_SEEN
            latent |= watch.observed < share * watch.informed
            watch.informed *= KEPT
            watch.seen, watch.observed = watch.seen * KEPT, watch.observed * KEPT
    stream.latent = latent


@inlined
def _scale_down(watch: Record, cells: Records, kept: float) -> None:
    latest, recent = kept / watch.latest_weight, kept / watch.recent_weight
    for at in range(len(cells)):
        cell = cells[at]
        # Numbers too small for a float's usual form are slow to work with.
        cell.latest = cell.latest * latest if cell.latest * latest > 1e-9 else 0.0
        cell.recent = cell.recent * recent if abs(cell.recent * recent) > 1e-9 else 0.0
        cell.past *= kept * PAST_KEPT
    watch.latest_weight = watch.recent_weight = 1.0
