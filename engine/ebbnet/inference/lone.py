"""The commonest cluster: a root on one variable, whose tables all line up as they are.

It may hold any number of them, as the class of a naive Bayes model does. So each state's product
is kept in range by counting the `STEP`s that it has been scaled up by.
"""

import math

from ebbnet.arrays import Floats, Record
from ebbnet.inference.clusters import first_message
from ebbnet.inference.meter import out_of_time
from ebbnet.inference.workspace import NONE, Workspace
from ebbnet.jit import inlined, kernel

STEP = 1e-100


@kernel
def visit_lone(work: Workspace, root: Record) -> float:
    """Gives each wanted link its posterior. Returns the log of the cluster's sum."""
    states = int(root.size)
    belief, steps = work.block[:states], work.block[states : 2 * states]
    log_unit = _settle(belief, steps) if _multiply(work, root, belief, steps) else 0.0
    whole = 0.0
    for value in belief:
        whole += value
    if not 0 < whole < math.inf:
        return -math.inf
    scale, number = 1 / whole, root.inputs
    while number != NONE:
        link = work.links[number]
        for at in range(states if link.wanted else 0):
            heard = work.memory[link.up + at] if number >= first_message(work) else 1.0
            work.memory[link.down + at] = belief[at] / heard * scale if heard > 0 else 0.0
        out_of_time(work.meter, 2 * states + 30)
        number = link.next
    return log_unit + math.log(whole)


@inlined
def _multiply(work: Workspace, root: Record, belief: Floats, steps: Floats) -> bool:
    """Returns whether any state was scaled up."""
    for at in range(len(belief)):
        belief[at], steps[at] = 1.0, 0.0
    number, scaled = root.inputs, False
    while number != NONE:
        link = work.links[number]
        for at in range(0 if link.up == NONE else len(belief)):
            belief[at] *= work.memory[link.up + at]
            while (belief[at] < STEP) & (belief[at] > 0):
                belief[at], steps[at], scaled = belief[at] / STEP, steps[at] + 1, True
        number = link.next
    return scaled


@kernel
def _settle(belief: Floats, steps: Floats) -> float:
    """Brings the states to one unit, in which the likeliest is 1. Returns the unit's log."""
    log_unit = -math.inf
    for at in range(len(belief)):
        belief[at] = math.log(belief[at]) + steps[at] * math.log(STEP)
        log_unit = max(log_unit, belief[at])
    for at in range(len(belief)):
        belief[at] = math.exp(belief[at] - log_unit)
    return log_unit
