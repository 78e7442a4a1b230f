"""Eight floats that kernels treat as one number, so that eight cost little more than one.

`+ - * /`, `min` and `max` work lane by lane, and a plain float stands for itself in every lane.
LLVM maps the type to whatever vector registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba.extending import lower_builtin, models, register_model, type_callable

from ebbnet.arrays import Floats
from ebbnet.jit import inlined

LANES = 8
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _LanesType(numba.types.Type):  # type: ignore[misc]
    pass


_TYPE, _FLOAT = _LanesType("Lanes"), numba.float64
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def load(values: Floats, at: int) -> Lanes:
    """`values[at * LANES : (at + 1) * LANES]`."""


def store(values: Floats, at: int, lanes: Lanes) -> None:
    """The reverse of `load`."""


def summed(lanes: Lanes) -> Any:
    """The sum of the lanes, as a float."""


def if_above(left: Lanes, right: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    """In each lane, `then if left > right else otherwise`."""


@inlined
def lane_sums(values: Floats, first: int, count: int) -> Lanes:
    """In each lane, the sum of `count` loads from `first` on."""
    sums = load(values, first)
    for at in range(first + 1, first + count):
        sums = sums + load(values, at)
    return sums


def _shuffle(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), places))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    return _shuffle(builder, builder.insert_element(_VECTOR(None), value, _INDEX(0)), [0] * LANES)


def _lanewise(function: Any, count: int, emit: Callable[..., Any]) -> None:
    def result(kinds: tuple[Any, ...]) -> Any:
        return _TYPE if _TYPE in kinds and set(kinds) <= {_TYPE, _FLOAT} else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in values))

    if count == 2:
        type_callable(function)(lambda _: lambda a, b: result((a, b)))
        for kinds in ((_TYPE, _TYPE), (_TYPE, _FLOAT), (_FLOAT, _TYPE)):
            lower_builtin(function, *kinds)(generate)
    else:
        type_callable(function)(lambda _: lambda a, b, c, d: result((a, b, c, d)))
        lower_builtin(function, numba.types.VarArg(numba.types.Any))(generate)


def _select(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)


def _place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [values[1]])


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_place(context, builder, signature, values), align=8)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _place(context, builder, signature, values), align=8)
    return context.get_dummy_value()


def _sum(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = values[0]
    for gap in (4, 2, 1):
        vector = builder.fadd(vector, _shuffle(builder, vector, [n ^ gap for n in range(LANES)]))
    return builder.extract_element(vector, _INDEX(0))


_lanewise(operator.add, 2, ir.IRBuilder.fadd)
_lanewise(operator.sub, 2, ir.IRBuilder.fsub)
_lanewise(operator.mul, 2, ir.IRBuilder.fmul)
_lanewise(operator.truediv, 2, ir.IRBuilder.fdiv)
_lanewise(max, 2, lambda builder, a, b: _select(builder, b, a, b, a))
_lanewise(min, 2, lambda builder, a, b: _select(builder, a, b, b, a))
_lanewise(if_above, 4, _select)
type_callable(load)(lambda _: lambda values, at: _TYPE)
type_callable(store)(lambda _: lambda values, at, lanes: numba.void)
type_callable(summed)(lambda _: lambda lanes: _FLOAT)
lower_builtin(load, numba.types.Array, numba.types.Integer)(_load)
lower_builtin(store, numba.types.Array, numba.types.Integer, _TYPE)(_store)
lower_builtin(summed, _TYPE)(_sum)
