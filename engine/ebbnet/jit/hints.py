"""Hints to the processor, which change no result."""

from typing import Any, TypeVar

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

Number = TypeVar("Number", int, float)


def pick(condition: bool, then: Number, otherwise: Number) -> Number:
    """For a condition that depends on the data: a jump on it would often be guessed wrong."""
    return then if condition else otherwise


def prefetch(values: Any, at: int) -> None:
    """Starts to bring an item into the cache. An index out of range does no harm."""


@type_callable(pick)  # type: ignore[untyped-decorator]
def _type_pick(context: Any) -> Any:
    return lambda condition, then, otherwise: context.unify_types(then, otherwise)


@lower_builtin(pick, types.Boolean, types.Number, types.Number)  # type: ignore[untyped-decorator]
def _pick(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    arms = (
        context.cast(builder, values[n], signature.args[n], signature.return_type) for n in (1, 2)
    )
    chosen = builder.select(values[0], *arms)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@lower_builtin(prefetch, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.data_model_manager[signature.args[0]].get(builder, values[0], "data")
    item, word = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t), cgutils.int32_t
    shape = llvm.FunctionType(llvm.VoidType(), [item.type, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    # For reading, into the nearest cache, as data.
    builder.call(function, [item, word(0), word(3), word(1)])
    return context.get_dummy_value()


type_callable(prefetch)(lambda _: lambda values, at: types.void)
