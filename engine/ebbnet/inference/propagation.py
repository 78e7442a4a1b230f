"""Passes messages up the clusters and back down. Afterwards each wanted link's `down` holds the
posterior of its scope.

Without loops, one pass each way is exact. With loops, the passes are repeated.

Each message is divided by its cluster's sum, so long chains do not underflow. Within one cluster,
hundreds of findings can still pull two states further apart than a float reaches. Where that
cannot be ruled out, the passes are run again with logarithms.
"""

import math

from ebbnet.arrays import Floats, Record
from ebbnet.inference.clusters import first_message
from ebbnet.inference.contraction import contract
from ebbnet.inference.lone import STEP, visit_lone
from ebbnet.inference.meter import out_of_time
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel, vectorised
from ebbnet.jit.hints import pick
from ebbnet.jit.runs import fill

# Above this log probability, whatever underflowed was too small a share to matter.
SAFE_LOG = -600.0
SAFE_PRODUCT = 1e-290
# Long tables are worked through in pieces of this size, so that a deadline can interrupt.
PIECE = 1 << 13
# What a visit to a cluster does: it sends UP, sends DOWN, HEARS what came down, ANSWERS questions.
UP, DOWN, HEARS, ANSWERS = 1, 2, 4, 8


@kernel
def propagate(work: Workspace, rounds: int) -> float:
    """Returns the log probability of the evidence: -inf if it is impossible, NaN if time ran out.

    The factors must be loaded. With loops, makes `rounds` rounds and the result is an estimate.
    """
    tally = work.tally[0]
    while not work.meter[0].expired:
        if tally.clusters == 0 or tally.log_constant == -math.inf:
            return float(tally.log_constant)
        log_sum = _run_loopy(work, rounds) if tally.loopy else _run_exact(work)
        if work.meter[0].expired:
            break
        if tally.logs or not _may_have_underflowed(work, log_sum):
            return float(tally.log_constant + log_sum)
        _take_logs(work)
    return math.nan


@inlined
def _run_exact(work: Workspace) -> float:
    tally, log_sum = work.tally[0], 0.0
    for number in range(tally.clusters):
        cluster, tally.visited = work.clusters[number], number + 1
        # A root has all that it needs on the way up, and answers at once.
        if cluster.arity == 1 and not tally.logs:
            log_sum += visit_lone(work, cluster)
        else:
            log_sum += _visit(work, cluster, DOWN | ANSWERS if _is_root(cluster) else UP)
        if not log_sum > -math.inf:
            return log_sum
    for number in range(tally.clusters - 1, -1, -1):
        cluster = work.clusters[number]
        if cluster.wanted and not _is_root(cluster) and not work.meter[0].expired:
            _visit(work, cluster, DOWN | HEARS | ANSWERS)
    return log_sum


@inlined
def _is_root(cluster: Record) -> bool:
    return bool(cluster.first_output == cluster.end_output)


@inlined
def _run_loopy(work: Workspace, rounds: int) -> float:
    """The sum of the clusters' log sums on the way down is the Bethe estimate."""
    tally, log_sum = work.tally[0], 0.0
    clusters = work.clusters[: tally.clusters]
    for done in range(rounds):
        tasks = UP | HEARS if tally.rounds else UP
        tally.rounds += 1
        for number in range(len(clusters)):
            if not _visit(work, clusters[number], tasks) > -math.inf:
                return -math.inf
        log_sum, tasks = 0.0, DOWN | HEARS | (ANSWERS if done == rounds - 1 else 0)
        for number in range(len(clusters) - 1, -1, -1):
            log_sum += _visit(work, clusters[number], tasks)
            if not log_sum > -math.inf:
                return -math.inf
    return log_sum


@kernel
def _visit(work: Workspace, cluster: Record, tasks: int) -> float:
    """Returns the log of the cluster's sum, NaN if time ran out."""
    operands, logs = work.operands[: _list_operands(work, cluster, tasks)], work.tally[0].logs
    for number in range(len(operands)):
        if operands[number].target != NONE:
            _clear(work, operands[number])
    total = contract(work, cluster, operands)
    if work.meter[0].expired:
        return math.nan
    if not (total > -math.inf if logs else SAFE_PRODUCT < total < math.inf):
        return -math.inf
    for number in range(len(operands)):
        if operands[number].target != NONE:
            _finish(work, operands[number], total)
    return total if logs else math.log(total)


@inlined
def _list_operands(work: Workspace, cluster: Record, tasks: int) -> int:
    count, number = 0, cluster.inputs
    while number != NONE:
        link = work.links[number]
        asks = link.wanted and tasks & (DOWN if number >= first_message(work) else ANSWERS) != 0
        count = _add_operand(work, count, number, link.up, link.down if asks else NONE)
        number = link.next
    for number in range(cluster.first_output, cluster.end_output):
        link = work.links[number]
        source = link.down if tasks & HEARS else NONE
        count = _add_operand(work, count, number, source, link.up if tasks & UP else NONE)
    return count


@inlined
def _add_operand(work: Workspace, count: int, link: int, source: int, target: int) -> int:
    operand = work.operands[count]
    operand.link, operand.source, operand.target = link, source, target
    return count + (source != NONE or target != NONE)


@inlined
def _clear(work: Workspace, operand: Record) -> None:
    table = work.memory[operand.target :][: work.links[operand.link].size]
    zero = -math.inf if work.tally[0].logs else 0.0
    for start in range(0, len(table), PIECE):
        piece = table[start : min(start + PIECE, len(table))]
        fill(piece, zero)
        if out_of_time(work.meter, len(piece)):
            return


@inlined
def _finish(work: Workspace, operand: Record, total: float) -> None:
    """Scales a result. A message also leaves out what its receiver said itself."""
    table = work.memory[operand.target :][: work.links[operand.link].size]
    is_message = operand.link >= first_message(work)
    divides, scale = is_message and operand.source != NONE, 1 / total
    for start in range(0, len(table), PIECE):
        piece = table[start : min(start + PIECE, len(table))]
        heard = work.memory[operand.source + start :]
        if work.tally[0].logs:
            for at in range(len(piece)):
                piece[at] -= total + (heard[at] if divides and piece[at] > -math.inf else 0.0)
                piece[at] = piece[at] if is_message else math.exp(piece[at])
        else:
            _scale(piece, scale, heard, divides)
        if out_of_time(work.meter, len(piece)):
            return


@vectorised
def _scale(values: Floats, scale: float, divisors: Floats, divides: bool) -> None:
    if divides:
        for at in range(len(values)):
            values[at] = pick(divisors[at] > 0, values[at] / divisors[at] * scale, 0.0)
    else:
        for at in range(len(values)):
            values[at] *= scale


@inlined
def _may_have_underflowed(work: Workspace, log_sum: float) -> bool:
    tally = work.tally[0]
    if tally.loopy or log_sum > SAFE_LOG:
        return bool(log_sum == -math.inf)
    for at in range(tally.visited):
        least, number = 1.0, work.clusters[at].inputs
        while number != NONE and least > SAFE_PRODUCT:
            link = work.links[number]
            if link.up != NONE:
                least = max(least, STEP) if work.clusters[at].arity == 1 else least
                least *= _least_positive(work.memory[link.up : link.up + link.size])
                out_of_time(work.meter, 2 * link.size)
            number = link.next
        if least <= SAFE_PRODUCT or work.meter[0].expired:
            return True
    return False


@inlined
def _least_positive(values: Floats) -> float:
    least = 1.0
    for value in values:
        least = min(least, pick(value > 0, value, 1.0))
    return least


@inlined
def _take_logs(work: Workspace) -> None:
    work.tally[0].logs, work.tally[0].rounds = True, 0
    for v in work.factors[: work.tally[0].factors]:
        for at in range(work.links[v].up, work.links[v].up + work.links[v].size):
            work.memory[at] = math.log(work.memory[at])
            if out_of_time(work.meter, 20):
                return
