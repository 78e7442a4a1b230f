"""Keeps readings that repeat from counting as fresh evidence of a change.

A whole case that comes again more often than chance allows is an *echo*, and is passed over. Any
other dependence shows in the tables' residuals, from one case to the next or from one block of
cases to the next, and makes a table count only every so many cases.
"""

import math

import numpy as np

from ebbnet.arrays import Codes, Floats, Record
from ebbnet.jit import inlined, kernel
from ebbnet.model.cases import SOFT

LEAST_CHANCE = 0.003
# The correlation that may be left between two cases that count.
CORRELATION = 0.12
# One case in so many counts. Primes do not fall in step with devices that take turns.
PERIODS = np.array([1, 2, 3, 7, 11, 17, 23, 31, 47, 71, 101])
BLOCK = 128
# What is left of the sums of residuals after a block.
KEPT, POOL_KEPT = 0.9, 0.95
# Thinning leaves some dependence, so a thinned table needs this much more evidence.
DOUBT = 1000


@kernel
def is_echo(stream: Record, codes: Codes, likelihoods: Floats, log_probability: float) -> bool:
    digest = np.uint64(1)
    for code in codes:
        # Where a likelihood lies depends on the batch; its first two weights do not.
        value = code if code > SOFT else _fingerprint(likelihoods[SOFT - code :])
        digest = digest * np.uint64(1_000_003) + np.uint64(value)
    if digest != stream.last_case:
        stream.echoing = 0 < stream.run_chance < LEAST_CHANCE
        stream.last_case, stream.run_chance = digest, 1.0
        return False
    stream.run_chance = max(stream.run_chance * math.exp(log_probability), 1e-100)
    return bool(stream.echoing or stream.run_chance < LEAST_CHANCE)


@inlined
def _fingerprint(weights: Floats) -> int:
    return int((weights[0] + math.pi * weights[min(1, len(weights) - 1)]) * 2**40)


@inlined
def note_residual(watch: Record, residual: float) -> None:
    watch.products += residual * watch.residual
    watch.block += residual
    watch.block_squares += residual * residual
    watch.residual = residual


@inlined
def takes_turn(watch: Record) -> bool:
    watch.wait = watch.wait - 1 if watch.wait else watch.stride
    return bool(watch.wait == watch.stride)


@inlined
def start_pooling(stream: Record) -> None:
    stream.spread *= POOL_KEPT
    stream.expected_spread *= POOL_KEPT


@inlined
def pool_block(stream: Record, watch: Record) -> None:
    """Adds how far the block's residuals are from the last block's, in standard deviations squared.

    A real change moves one such difference of one table; dependence inflates them all.
    """
    variance = watch.block_squares + watch.last_block_squares
    if variance > 4:
        spread = (watch.block - watch.last_block) ** 2 / variance
        stream.spread += min(spread, 8 * dispersion(stream))
        stream.expected_spread += 1


@inlined
def dispersion(stream: Record) -> float:
    """How many cases tell as much as one independent case would."""
    return float(max((stream.spread + 4) / (stream.expected_spread + 4), 1.0))


@inlined
def end_block(stream: Record, watch: Record) -> None:
    """Sets the stride for the next block."""
    watch.squares += watch.block_squares
    correlation = min(watch.products / (watch.squares + 1), 0.99)
    own = math.log(CORRELATION) / math.log(correlation) if correlation > CORRELATION else 0.0
    wanted = max(own, 2 * dispersion(stream) - 2.2)
    before = watch.stride
    for period in PERIODS:
        watch.stride = period - 1
        if period > wanted:
            break
    if watch.stride > before:
        # Each repeat was counted as news.
        watch.winnings, watch.quick_winnings = (
            watch.winnings ** ((before + 1) / (watch.stride + 1)),
            1.0,
        )
    watch.wait = min(watch.wait, watch.stride)
    watch.products, watch.squares = watch.products * KEPT, watch.squares * KEPT
    watch.last_block, watch.last_block_squares = watch.block, watch.block_squares
    watch.block = watch.block_squares = 0.0
