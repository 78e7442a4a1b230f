"""The one piece of arithmetic in inference: multiply a cluster's tables, and sum the product down.

The product is never stored. It is made one *block* at a time (the cluster's last few axes), small
enough to stay in the processor's cache, and a block is dropped as soon as it is all zeros. The
blocks along the next axis make a *line*.

Within a block, an operand is visited in *runs*: stretches in which its offset stays the same
(`step` 0) or goes up by one (`step` 1), which the processor does in vector registers.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ebbnet.arrays import Floats, Ints, Record, Records
from ebbnet.inference.meter import out_of_time
from ebbnet.inference.workspace import INDEX_SIZE, NONE, Workspace
from ebbnet.jit import inlined, kernel, vectorised
from ebbnet.jit.runs import copy_scaled, fill, total

BLOCK = 512
SHORTEST_BLOCK = 32
SHORTEST_RUN = 6


@inlined
def contract(work: Workspace, cluster: Record, operands: Records) -> float:
    """Adds to each operand's target the product of all sources, summed down to its scope.

    Returns the sum of the whole product. Stops early if time runs out.
    """
    scope = work.scopes[cluster.scope : cluster.scope + cluster.arity]
    outer, size = _split_axes(work, scope, len(operands))
    for number in range(len(operands)):
        _map_block(work, operands[number], scope, outer, size, number * size)
    blocks = work.variables[scope[outer - 1]].size if outer else 1
    whole = -math.inf if work.tally[0].logs else 0.0
    while True:
        if work.tally[0].logs:
            whole = _add_logs(whole, _contract_logs(work, operands, size, blocks))
        else:
            whole += _contract_line(work, operands, size, blocks)
        if work.meter[0].expired or not _next_line(work, scope[: max(outer - 1, 0)], operands):
            return whole


@inlined
def _contract_line(work: Workspace, operands: Records, size: int, blocks: int) -> float:
    """What is the same in all blocks of a line is multiplied once."""
    steady, whole = work.block[:size], 0.0
    fill(steady, 1.0)
    for number in range(len(operands)):
        if operands[number].source != NONE and operands[number].pitch == 0:
            _multiply_block(work, operands[number], steady, 0)
    if blocks > 1 and _is_zero(steady):
        out_of_time(work.meter, (size + 60) * len(operands))
        return 0.0
    block = work.block[size : 2 * size] if blocks > 1 else steady
    for place in range(blocks):
        if blocks == 1 or _multiply_moving(work, operands, steady, block, place):
            whole += total(block)
            for number in range(len(operands)):
                if operands[number].target != NONE:
                    _add_block(work, operands[number], block, place)
        if out_of_time(work.meter, (size + 60) * len(operands)):
            break
    return whole


@inlined
def _split_axes(work: Workspace, scope: Ints, operands: int) -> tuple[int, int]:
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
def _map_block(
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
def _next_line(work: Workspace, axes: Ints, operands: Records) -> bool:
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
def _multiply_moving(
    work: Workspace, operands: Records, steady: Floats, block: Floats, place: int
) -> bool:
    """Makes the block at `place` in its line. Returns False if it is all zeros."""
    scale = 1.0
    for number in range(len(operands)):
        operand = operands[number]
        if operand.source != NONE and operand.pitch and _is_flat(operand, block):
            scale *= work.memory[operand.source + operand.offset + place * operand.pitch]
    if scale == 0:
        return False
    copy_scaled(block, steady, scale)
    for number in range(len(operands)):
        operand = operands[number]
        if operand.source != NONE and operand.pitch and not _is_flat(operand, block):
            _multiply_block(work, operand, block, place)
            if _is_zero(block):
                return False
    return True


@inlined
def _is_zero(block: Floats) -> bool:
    return bool(block[0] == 0 and block[len(block) - 1] == 0 and total(block) == 0)


@inlined
def _is_flat(operand: Record, block: Floats) -> bool:
    return bool(operand.step == 0 and operand.run == len(block))


@inlined
def _multiply_block(work: Workspace, operand: Record, block: Floats, place: int) -> None:
    source = work.memory[operand.source + operand.offset + place * operand.pitch :]
    starts = work.offsets[operand.index :]
    if operand.run > 1:
        _multiply_runs(block, source, starts, operand.run, operand.step)
    else:
        for at in range(len(block)):
            block[at] *= source[starts[at]]


@vectorised
def _multiply_runs(
    block: Floats, source: Floats, starts: NDArray[np.uint32], length: int, step: int
) -> None:
    for number in range(len(block) // length):
        run, values = block[number * length :], source[starts[number] :]
        if step:
            for at in range(length):
                run[at] *= values[at]
        else:
            value = values[0]
            for at in range(length):
                run[at] *= value


@inlined
def _add_block(work: Workspace, operand: Record, block: Floats, place: int) -> None:
    target = work.memory[operand.target + operand.offset + place * operand.pitch :]
    starts = work.offsets[operand.index :]
    if operand.run > 1:
        _add_runs(block, target, starts, operand.run, operand.step)
    else:
        for at in range(len(block)):
            target[starts[at]] += block[at]


@vectorised
def _add_runs(
    block: Floats, target: Floats, starts: NDArray[np.uint32], length: int, step: int
) -> None:
    for number in range(len(block) // length):
        run, sums = block[number * length :], target[starts[number] :]
        if step:
            for at in range(length):
                sums[at] += run[at]
        else:
            result = 0.0
            for at in range(length):
                result += run[at]
            sums[0] += result


@kernel
def _contract_logs(work: Workspace, operands: Records, size: int, blocks: int) -> float:
    """One line with logarithms: slow, but nothing underflows."""
    whole = -math.inf
    for at in range(size * blocks):
        product = 0.0
        for number in range(len(operands)):
            if operands[number].source != NONE:
                product += work.memory[
                    operands[number].source + _place(work, operands[number], at, size)
                ]
        for number in range(len(operands)):
            if operands[number].target != NONE:
                place = operands[number].target + _place(work, operands[number], at, size)
                work.memory[place] = _add_logs(work.memory[place], product)
        whole = _add_logs(whole, product)
        if out_of_time(work.meter, 30 * len(operands)):
            break
    return whole


@inlined
def _place(work: Workspace, operand: Record, at: int, size: int) -> int:
    place, at = divmod(at, size)
    start = work.offsets[operand.index + at // operand.run]
    return int(operand.offset + place * operand.pitch + start + at % operand.run * operand.step)


@kernel
def _add_logs(a: float, b: float) -> float:
    low, high = min(a, b), max(a, b)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))
