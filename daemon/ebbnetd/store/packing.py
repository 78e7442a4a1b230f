"""Trees of plain values and arrays as bytes, in full precision and without pickle.

The bytes are the length of a MessagePack header, the header, then each array's raw contents. In
the header an array is an extension value with its type, shape and place. Keeping the contents
outside lets a large state go to disk without being copied while Python's lock is held.
"""

import ast
import math
import struct
import zlib
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeAlias

import msgpack
import numpy as np

Buffer: TypeAlias = bytes | bytearray | memoryview

_LENGTH = struct.Struct("<Q")
_ARRAY = 1


def pack_parts(tree: object) -> list[Buffer]:
    """Pieces that `unpack` reads once joined. They share memory with the tree's arrays."""
    contents: list[Buffer] = []
    size = 0

    def describe(value: object) -> object:
        nonlocal size
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"cannot store {type(value).__name__}")
        kind = repr(np.lib.format.dtype_to_descr(value.dtype))
        description = msgpack.packb((kind, value.shape, size))
        contents.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        size += value.nbytes
        return msgpack.ExtType(_ARRAY, description)

    header = msgpack.packb(tree, default=describe)
    return [_LENGTH.pack(len(header)) + header, *contents]


def pack(tree: object) -> bytes:
    return b"".join(pack_parts(tree))


def unpack(data: Buffer) -> Any:
    """The tree, with lists for tuples, and arrays that are aligned, writeable and its own."""
    end = _LENGTH.size + _LENGTH.unpack_from(data)[0]

    def array(_: int, description: bytes) -> object:
        kind, shape, place = msgpack.unpackb(description)
        return (
            np.frombuffer(data, _dtype(kind), math.prod(shape), end + place).reshape(shape).copy()
        )

    header = memoryview(data)[_LENGTH.size : end]
    return msgpack.unpackb(header, ext_hook=array, strict_map_key=False)


def checksum(parts: Iterable[Buffer], value: int = 0) -> int:
    """`value` is that of the parts before, if any."""
    for part in parts:
        value = zlib.crc32(part, value)
    return value


@cache
def _dtype(kind: str) -> np.dtype[Any]:
    return np.lib.format.descr_to_dtype(ast.literal_eval(kind))
