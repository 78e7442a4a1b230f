"""Where each operand has its entries, as a cluster is worked through.

A *block* is the cluster's last few axes, small enough to stay in the processor's cache. The blocks
along the next axis make a *line*. Within a block, an operand is visited in *runs*: stretches in
which its offset stays the same (`step` 0) or goes up by one (`step` 1), and which so suit vector
registers.
"""

import numpy as np
from numpy.typing import NDArray

from ebbnet.arrays import Ints, Record, Records
from ebbnet.inference.workspace import INDEX_SIZE, Workspace
from ebbnet.jit import inlined

BLOCK = 512
SHORTEST_BLOCK = 32
SHORTEST_RUN = 5


@inlined
def split_axes(work: Workspace, scope: Ints, operands: int) -> tuple[int, int]:
    """How many axes lie outside a block, and the block's size."""
    outer, size = len(scope), 1
    for at in range(len(scope)):
        variable = work.variables[scope[at]]
        variable.digit = variable.stride = 0
    while outer:
        larger = size * work.variables[scope[outer - 1]].size
        if larger * operands > INDEX_SIZE or (larger > BLOCK and size >= SHORTEST_BLOCK):
            break
        outer, size = outer - 1, larger
    return outer, size


@inlined
def map_block(
    work: Workspace, operand: Record, scope: Ints, outer: int, size: int, index: int
) -> None:
    """Finds the operand's runs, and lists where each starts."""
    link, stride = work.links[operand.link], 1
    for at in range(link.scope + link.arity - 1, link.scope - 1, -1):
        variable = work.variables[work.scopes[at]]
        variable.stride = stride
        stride *= variable.size
    operand.pitch = work.variables[scope[outer - 1]].stride if outer else 0
    axes = scope[outer:]
    left, run, step = len(axes), 1, 0
    if size >= SHORTEST_RUN:
        step = min(work.variables[axes[left - 1]].stride, 1)
        while left and work.variables[axes[left - 1]].stride == run * step:
            left -= 1
            run *= work.variables[axes[left]].size
        if run < SHORTEST_RUN:
            left, run = len(axes), 1
    operand.index, operand.run, operand.step, operand.offset = index, run, step, 0
    _list_offsets(work, axes[:left], work.offsets[index:])
    for at in range(link.scope, link.scope + link.arity):
        work.variables[work.scopes[at]].stride = 0


@inlined
def _list_offsets(work: Workspace, axes: Ints, offsets: NDArray[np.uint32]) -> None:
    offsets[0], count = 0, 1
    for axis in range(len(axes) - 1, -1, -1):
        variable = work.variables[axes[axis]]
        stride, later = variable.stride, offsets[count:]
        for at in range(count * (variable.size - 1)):
            later[at] = offsets[at] + stride
        count *= variable.size


@inlined
def next_line(work: Workspace, axes: Ints, operands: Records) -> bool:
    for axis in range(len(axes) - 1, -1, -1):
        variable = work.variables[axes[axis]]
        variable.digit += 1
        if variable.digit < variable.size:
            for number in range(len(operands)):
                operands[number].offset = _offset(work, work.links[operands[number].link])
            return True
        variable.digit = 0
    return False


@inlined
def _offset(work: Workspace, link: Record) -> int:
    offset = 0
    for at in range(link.scope, link.scope + link.arity):
        variable = work.variables[work.scopes[at]]
        offset = offset * variable.size + variable.digit
    return offset


@inlined
def block_offset(operand: Record, place: int) -> int:
    """Where an operand has its entries for the block at `place` in the line."""
    return int(operand.offset + place * operand.pitch)


@inlined
def locate(work: Workspace, operand: Record, at: int, size: int) -> int:
    """Where an operand has its entry for the line's entry `at`."""
    place, at = divmod(at, size)
    start = work.offsets[operand.index + at // operand.run]
    return int(block_offset(operand, place) + start + at % operand.run * operand.step)
