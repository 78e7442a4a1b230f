"""Hands kernels many arrays through one pointer.

numba passes a tuple of arrays by value, seven words an array. With twenty arrays that takes
microseconds on each call from Python, and doubles the time to compile. A `Bundle` keeps a table of
its arrays' addresses instead, and kernels read `bundle.name` from that.
"""

import zlib
from dataclasses import dataclass, fields
from typing import Any

import numba
import numpy as np
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_getattr_generic, models, register_model, unbox

from ebbnet.jit.access import WORD, flat_array


@dataclass(frozen=True, eq=False)
class Bundle:
    """Base of frozen dataclasses whose fields are all contiguous arrays of one dimension."""

    def __post_init__(self) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        assert all(array.ndim == 1 and array.flags.carray for array in arrays.values())
        table = np.array([(array.ctypes.data, len(array)) for array in arrays.values()], np.uint64)
        kinds = {name: numba.typeof(array) for name, array in arrays.items()}
        vars(self).update(_table=table, _address=table.ctypes.data, _numba_type_=BundleType(kinds))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must list its own addresses."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


class BundleType(numba.types.Type):  # type: ignore[misc]
    def __init__(self, kinds: dict[str, Any]) -> None:
        self.kinds = kinds
        super().__init__(f"Bundle{zlib.crc32(str(kinds).encode()):08x}")


class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = BundleType

    def generic_resolve(self, bundle: BundleType, name: str) -> Any:
        return bundle.kinds.get(name)


def _get_array(context: Any, builder: Any, bundle: BundleType, table: Any, name: str) -> Any:
    words, place = builder.bitcast(table, WORD.as_pointer()), 2 * list(bundle.kinds).index(name)
    address, length = (builder.load(builder.gep(words, [WORD(place + i)])) for i in (0, 1))
    for word in (address, length):
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    kind = bundle.kinds[name]
    data = builder.inttoptr(address, context.get_data_type(kind.dtype).as_pointer())
    return flat_array(context, builder, kind, data, length)


def _unbox(bundle: BundleType, instance: Any, call: Any) -> Any:
    address = call.pyapi.object_getattr_string(instance, "_address")
    table = call.pyapi.long_as_voidptr(address)
    call.pyapi.decref(address)
    return NativeValue(table)


register_model(BundleType)(models.OpaqueModel)
infer_getattr(_Attributes)
lower_getattr_generic(BundleType)(_get_array)
unbox(BundleType)(_unbox)
