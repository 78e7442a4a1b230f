"""A choice between two numbers, without a jump."""

from typing import Any, TypeVar

from numba import types
from numba.extending import lower_builtin, type_callable

Number = TypeVar("Number", int, float)


def pick(condition: bool, then: Number, otherwise: Number) -> Number:
    """For a condition that depends on the data: a jump on it would often be guessed wrong."""
    return then if condition else otherwise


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
