"""Counts the work that kernels do, and stops them at a deadline.

Kernels read the clock themselves. Returning to Python to ask would mean waiting for the GIL,
which a busy event loop can hold for longer than a whole deadline.
"""

import ctypes
import sys
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ebbnet.arrays import Record, Records
from ebbnet.jit import inlined, kernel

NO_DEADLINE = 2**62
# One unit of work is one table entry read or written, a fraction of a nanosecond.
WORK_BETWEEN_LOOKS = 20_000

# The C function behind `time.perf_counter_ns`, which needs no GIL.
_CLOCK = (
    "PyTime_PerfCounterRaw" if sys.version_info >= (3, 13) else "_PyTime_GetPerfCounterWithInfo"
)
llvmlite.binding.add_symbol(
    "ebbnet_clock", ctypes.cast(getattr(ctypes.pythonapi, _CLOCK), ctypes.c_void_p).value
)


def _read_clock(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        time = cgutils.alloca_once(builder, ir.IntType(64))
        shape = ir.FunctionType(ir.IntType(32), [time.type, cgutils.voidptr_t])
        clock = cgutils.get_or_insert_function(builder.module, shape, "ebbnet_clock")
        builder.call(clock, [time, cgutils.voidptr_t(None)])
        return builder.load(time)

    return types.int64(), generate


now_ns = intrinsic(_read_clock)


@inlined
def start_meter(meters: Records, deadline: int) -> None:
    meter = meters[0]
    meter.spent, meter.next_look = 0.0, WORK_BETWEEN_LOOKS
    meter.deadline, meter.expired = deadline, False


@inlined
def out_of_time(meters: Records, work: float) -> bool:
    """Counts `work`, and says whether the deadline has passed."""
    meter = meters[0]
    meter.spent += work
    if meter.spent >= meter.next_look:
        _look_at_clock(meter)
    return bool(meter.expired)


@kernel
def _look_at_clock(meter: Record) -> None:
    meter.next_look = meter.spent + WORK_BETWEEN_LOOKS
    meter.expired = now_ns() >= meter.deadline
