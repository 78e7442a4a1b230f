"""Tells LLVM what to make of a kernel's loops.

Left to itself it prepares for long loops, and ours mostly run a handful of times. So they are
either left as written, or go into vector registers with a mask for the rounds that are left over.
"""

import operator
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core.analysis import compute_cfg_from_blocks

from ebbnet.jit.access import Access

YES, ONE = llvm.IntType(1)(1), llvm.IntType(32)(1)


class PlainLoops(Access):
    def lower_function_body(self) -> Any:
        self._accesses, self._ends = self._distinct(), dict[int, Any]()
        entry = super().lower_function_body()
        loops = compute_cfg_from_blocks(self.blocks).loops()
        for header, loop in loops.items():
            if loop.body & loops.keys() == {header}:
                self._hint(header, loop.body)
        return entry

    def lower_block(self, block: Any) -> None:
        """One of numba's blocks may become several of LLVM's. The last has its jump."""
        super().lower_block(block)
        self._ends[id(block)] = self.builder.block.terminator

    def _hint(self, header: int, body: set[int]) -> None:
        hints = self._hints().items()
        nodes = [self.module.add_metadata([f"llvm.loop.{n}", *values]) for n, values in hints]
        loop = self._distinct(*nodes)
        loop.operands = (loop, *loop.operands)
        for end in (self._ends[id(self.blocks[label])] for label in body):
            if self.blkmap[header] in end.operands:
                end.set_metadata("llvm.loop", loop)

    def _hints(self) -> dict[str, list[Any]]:
        return {"vectorize.width": [ONE], "interleave.count": [ONE], "unroll.disable": []}

    def _distinct(self, *operands: Any) -> Any:
        return _Distinct(self.module, operands, name=str(len(self.module.metadata)))


class VectorLoops(PlainLoops):
    """The rounds of each innermost loop are independent, but for sums by `+=`."""

    def lower_expr(self, result: Any, expr: Any) -> Any:
        value = super().lower_expr(result, expr)
        if expr.op == "inplace_binop" and expr.fn is operator.iadd and result == types.float64:
            value.flags.append("reassoc")
        return value

    def _hints(self) -> dict[str, list[Any]]:
        return {
            "vectorize.enable": [YES],
            "vectorize.predicate.enable": [YES],
            "interleave.count": [ONE],
            "unroll.disable": [],
            "parallel_accesses": [self._accesses],
        }

    def _tagged(self, access: Any, region: str) -> Any:
        access.set_metadata("llvm.access.group", self._accesses)
        return super()._tagged(access, region)


class _Distinct(llvm.MDValue):  # type: ignore[misc]
    """A metadata node that equals no other."""

    __hash__ = object.__hash__

    def descr(self, parts: list[str]) -> None:
        parts.append("distinct ")
        super().descr(parts)
