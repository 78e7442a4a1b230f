"""The one piece of arithmetic in inference: multiply a cluster's tables, and sum the product down.

The product is never stored. It is made one block at a time (see `blocks`), and a block is dropped
as soon as it is all zeros.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ebbnet.arrays import Floats, Record, Records
from ebbnet.inference.blocks import block_offset, locate, map_block, next_line, split_axes
from ebbnet.inference.meter import out_of_time
from ebbnet.inference.workspace import INDEX_SIZE, NONE, Workspace
from ebbnet.jit import inlined, kernel, vectorised
from ebbnet.jit.hints import pick
from ebbnet.jit.runs import copy_scaled, fill, total


@inlined
def contract(work: Workspace, cluster: Record, operands: Records) -> float:
    """Adds to each operand's target the product of all sources, summed down to its scope.

    Returns the sum of the whole product. Stops early if time runs out.
    """
    scope = work.scopes[cluster.scope : cluster.scope + cluster.arity]
    outer, size = split_axes(work, scope, len(operands))
    for number in range(len(operands)):
        map_block(work, operands[number], scope, outer, size, number * size)
    blocks = work.variables[scope[outer - 1]].size if outer else 1
    logs = work.tally[0].logs
    # Any target adds up to the same sum as the product, and a small one sooner.
    small = _small_target(work, operands) if outer and not logs else NONE
    whole = -math.inf if logs else 0.0
    while True:
        if logs:
            whole = _add_logs(whole, _contract_logs(work, operands, size, blocks))
        else:
            whole += _contract_line(work, operands, size, blocks, small == NONE)
        if work.meter[0].expired or not next_line(work, scope[: max(outer - 1, 0)], operands):
            break
    if small == NONE:
        return whole
    return total(work.memory[operands[small].target :][: work.links[operands[small].link].size])


@inlined
def _small_target(work: Workspace, operands: Records) -> int:
    found, least = NONE, INDEX_SIZE
    for number in range(len(operands)):
        size = work.links[operands[number].link].size
        better = (operands[number].target != NONE) & (size < least)
        found, least = pick(better, number, found), pick(better, size, least)
    return found


@inlined
def _contract_line(work: Workspace, operands: Records, size: int, blocks: int, sums: bool) -> float:
    """What is the same in all blocks of a line is multiplied once."""
    steady, whole = work.block[:size], 0.0
    fill(steady, 1.0)
    for number in range(len(operands)):
        if operands[number].source != NONE and operands[number].pitch == 0:
            _multiply_block(work, operands[number], 0, steady, 1.0, steady)
    if blocks > 1 and _is_zero(steady):
        out_of_time(work.meter, (size + 60) * len(operands))
        return 0.0
    block = work.block[size : 2 * size] if blocks > 1 else steady
    for place in range(blocks):
        if blocks == 1 or _multiply_moving(work, operands, steady, block, place):
            whole += total(block) if sums else 0.0
            for number in range(len(operands)):
                if operands[number].target != NONE:
                    _add_block(work, operands[number], block, place)
        if out_of_time(work.meter, (size + 60) * len(operands)):
            break
    return whole


@inlined
def _multiply_moving(
    work: Workspace, operands: Records, steady: Floats, block: Floats, place: int
) -> bool:
    """Makes the block at `place` in its line. Returns False if it is all zeros."""
    scale = 1.0
    for number in range(len(operands)):
        operand = operands[number]
        if operand.source != NONE and operand.pitch and _is_flat(operand, block):
            scale *= work.memory[operand.source + block_offset(operand, place)]
    if scale == 0:
        return False
    so_far, begun = steady, False
    for number in range(len(operands)):
        operand = operands[number]
        if operand.source != NONE and operand.pitch and not _is_flat(operand, block):
            _multiply_block(work, operand, place, so_far, scale, block)
            so_far, scale, begun = block, 1.0, True
            if _is_zero(block):
                return False
    if not begun:
        copy_scaled(block, steady, scale)
    return True


@inlined
def _is_zero(block: Floats) -> bool:
    return bool(block[0] == 0 and block[len(block) - 1] == 0 and total(block) == 0)


@inlined
def _is_flat(operand: Record, block: Floats) -> bool:
    return bool(operand.step == 0 and operand.run == len(block))


@inlined
def _multiply_block(
    work: Workspace, operand: Record, place: int, before: Floats, scale: float, block: Floats
) -> None:
    """Sets `block` to the operand times `before` times `scale`."""
    source = work.memory[operand.source + block_offset(operand, place) :]
    starts = work.offsets[operand.index :]
    if operand.run > 1:
        _multiply_runs(operand, source, starts, before, scale, block)
    else:
        for at in range(len(block)):
            block[at] = before[at] * scale * source[starts[at]]


@vectorised
def _multiply_runs(
    operand: Record,
    source: Floats,
    starts: NDArray[np.uint32],
    before: Floats,
    scale: float,
    block: Floats,
) -> None:
    length = operand.run
    for number in range(len(block) // length):
        old, new, values = (
            before[number * length :],
            block[number * length :],
            source[starts[number] :],
        )
        if operand.step:
            for at in range(length):
                new[at] = old[at] * scale * values[at]
        else:
            value = scale * values[0]
            for at in range(length):
                new[at] = old[at] * value


@inlined
def _add_block(work: Workspace, operand: Record, block: Floats, place: int) -> None:
    target = work.memory[operand.target + block_offset(operand, place) :]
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
            operand = operands[number]
            if operand.source != NONE:
                product += work.memory[operand.source + locate(work, operand, at, size)]
        for number in range(len(operands)):
            operand = operands[number]
            if operand.target != NONE:
                place = operand.target + locate(work, operand, at, size)
                work.memory[place] = _add_logs(work.memory[place], product)
        whole = _add_logs(whole, product)
        if out_of_time(work.meter, 30 * len(operands)):
            break
    return whole


@kernel
def _add_logs(a: float, b: float) -> float:
    low, high = min(a, b), max(a, b)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))
