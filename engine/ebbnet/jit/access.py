"""How kernels read and write memory: as C would.

An index or a slice of a flat array is taken as it stands. It is never counted from the end, nor
cut to the array's length; in short loops those checks cost as much as the work.

Each access also tells LLVM which field or type of array it touches. Otherwise any store might
change any value, and everything would be loaded again after it.
"""

from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.lowering import Lower

WORD = llvm.IntType(64)
# The `stop` that numba gives to `values[start:]`.
OPEN_END = WORD(2**63 - 1)


def flat_array(context: Any, builder: Any, kind: Any, data: Any, length: Any) -> Any:
    model, size = context.data_model_manager[kind], WORD(context.get_abi_sizeof(data.type.pointee))
    shape, strides = (cgutils.pack_array(builder, [value]) for value in (length, size))
    parts = {"data": data, "nitems": length, "itemsize": size, "shape": shape, "strides": strides}
    array = model.get_value_type()(None)
    for name, value in parts.items():
        array = model.set(builder, array, value, name)
    return array


def _is_flat(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1 and kind.layout == "C"


class Access(Lower):  # type: ignore[misc]
    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        kind, by = signature.args
        if _is_flat(kind) and by == types.slice2_type:
            return self._slice(array, index)
        if not (_is_flat(kind) and isinstance(by, types.Integer)):
            return super().lower_getitem(result, expr, array, index, signature)
        if isinstance(kind.dtype, types.Record):
            return self._item(array, index)
        return self._load(self._item(array, index), kind.dtype, str(kind.dtype), result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        kind, by, _ = signature.args
        numbers = _is_flat(kind) and not isinstance(kind.dtype, types.Record)
        if numbers and isinstance(by, types.Integer):
            self._store(self._item(array, index), kind.dtype, str(kind.dtype), value)
        else:
            super().lower_setitem(array, index, value, signature)

    def lower_expr(self, result: Any, expr: Any) -> Any:
        if expr.op == "getattr" and isinstance(self.typeof(expr.value.name), types.Record):
            return self._load(*self._field(expr.value, expr.attr), result)
        return super().lower_expr(result, expr)

    def lower_inst(self, inst: Any) -> None:
        if isinstance(inst, ir.SetAttr):
            self._store(*self._field(inst.target, inst.attr), inst.value)
        else:
            super().lower_inst(inst)

    def _part(self, whole: Any, name: str) -> Any:
        model = self.context.data_model_manager[self.typeof(whole.name)]
        return model.get(self.builder, self.loadvar(whole.name), name)

    def _item(self, array: Any, index: Any) -> Any:
        offset = self._cast_var(index, types.intp)
        return self.builder.gep(self._part(array, "data"), [offset], inbounds=True)

    def _slice(self, array: Any, index: Any) -> Any:
        builder, start, stop = self.builder, self._part(index, "start"), self._part(index, "stop")
        is_open = builder.icmp_signed("==", stop, OPEN_END)
        length = builder.sub(builder.select(is_open, self._part(array, "nitems"), stop), start)
        data = builder.gep(self._part(array, "data"), [start])
        return flat_array(self.context, builder, self.typeof(array.name), data, length)

    def _field(self, record: Any, name: str) -> tuple[Any, Any, str]:
        kind = self.typeof(record.name)
        stored = self.context.get_data_type(kind.typeof(name))
        value = self.loadvar(record.name)
        pointer = cgutils.get_record_member(self.builder, value, kind.offset(name), stored)
        return pointer, kind.typeof(name), f"{name} of {kind.size} bytes"

    def _load(self, pointer: Any, kind: Any, region: str, result: Any) -> Any:
        stored = self._tagged(self.builder.load(pointer), region)
        value = self.context.data_model_manager[kind].from_data(self.builder, stored)
        return self.context.cast(self.builder, value, kind, result)

    def _store(self, pointer: Any, kind: Any, region: str, value: Any) -> None:
        model = self.context.data_model_manager[kind]
        stored = model.as_data(self.builder, self._cast_var(value, kind))
        self._tagged(self.builder.store(stored, pointer), region)

    def _tagged(self, access: Any, region: str) -> Any:
        """Accesses to different regions never overlap (LLVM's type-based alias analysis)."""
        node = self.module.add_metadata
        own = node([region, node(["ebbnet"]), WORD(0)])
        access.set_metadata("tbaa", node([own, own, WORD(0)]))
        return access
