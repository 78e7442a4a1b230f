"""Shows each case to the tables' tests, and raises the alarms."""

from ebbnet.adaptation.layout import Copies, Rules
from ebbnet.arrays import Record, Records
from ebbnet.inference.families import is_seen
from ebbnet.inference.workspace import Workspace
from ebbnet.jit import inlined, kernel
from ebbnet.monitors.repeats import BLOCK, KEPT, end_block, pool_block
from ebbnet.monitors.watching import watch_inferred, watch_seen

# The shares of whole observations below which a table turns to its posterior, and above which
# it turns back.
RARELY_SEEN, OFTEN_SEEN = 0.05, 0.15
LARGEST_SCALE = 1e6
# What is left of the past counts each time that the recent ones are scaled down.
PAST_KEPT = 0.99


@kernel
def watch_tables(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    count, head, stream = len(work.variables), copies.heads[copy], copies.streams[copy]
    base, threshold = copy * rules.options[0].entries, rules.options[0].threshold
    knobs = rules.recipe[24:]
    for v in range(count):
        variable, watch = work.variables[v], copies.watches[copy * count + v]
        rule = rules.tables[head.profile * count + v]
        if not (variable.informed and rule.watched):
            continue
        watch.informed += 1
        watch.seen += is_seen(work, v)
        if watch.infers:
            cells, probabilities = copies.cells[base:], copies.probabilities[base:]
            evidence = watch.evidence * watch_inferred(work, v, watch, cells, probabilities, knobs)
        elif is_seen(work, v):
            evidence = watch.evidence * watch_seen(watch, copies.cells, variable, base, knobs)
        else:
            continue
        watch.scale *= rule.growth if watch.wait == watch.stride else 1.0
        watch.since = watch.since if evidence > 1 else head.cases
        watch.evidence = max(evidence, 1.0)
        stream.alarmed |= evidence > threshold
    stream.watched += 1
    if stream.alarmed or stream.watched % BLOCK == 0:
        _review(work, rules, copies, copy)


@kernel
def _review(work: Workspace, rules: Rules, copies: Copies, copy: int) -> None:
    count, stream = len(work.variables), copies.streams[copy]
    watches = copies.watches[copy * count : (copy + 1) * count]
    ends_block = stream.watched % BLOCK == 0
    if ends_block:
        stream.spread, stream.expected_spread = stream.spread * 0.95, stream.expected_spread * 0.95
        for v in range(count):
            pool_block(stream, watches[v])
    for v in range(count):
        variable, watch = work.variables[v], watches[v]
        cells = copies.cells[copy * rules.options[0].entries :][variable.table : variable.end_table]
        watch.alarmed = watch.evidence > rules.options[0].threshold
        # A change in one table moves the posteriors of others, which must not report it again.
        afresh = watch.alarmed or (stream.alarmed and watch.infers)
        if ends_block:
            end_block(stream, watch)
            afresh |= _changes_test(watch)
        if afresh or watch.scale > LARGEST_SCALE:
            _scale_down(cells, 0.0 if afresh else 1 / watch.scale, 0.0 if afresh else PAST_KEPT)
            watch.evidence, watch.scale = 1.0 if afresh else watch.evidence, 1.0


@inlined
def _changes_test(watch: Record) -> bool:
    infers = watch.infers
    if watch.informed >= BLOCK / 4:
        watch.infers = watch.seen < (OFTEN_SEEN if infers else RARELY_SEEN) * watch.informed
        watch.informed, watch.seen = watch.informed * KEPT, watch.seen * KEPT
    return bool(watch.infers != infers)


@inlined
def _scale_down(cells: Records, recent: float, past: float) -> None:
    for at in range(len(cells)):
        cells[at].recent *= recent
        cells[at].past *= past
