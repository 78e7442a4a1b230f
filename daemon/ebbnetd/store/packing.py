"""Trees of plain values and arrays as bytes, in full precision and without pickle.

The bytes are the length of a MessagePack header, the header, then each array's raw contents. In
the header an array is an extension value with its type, shape and place. Keeping the contents
outside lets a large state go to disk without being copied while Python's lock is held.
"""

import ast
import math
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any, TypeAlias

import msgpack
import numpy as np

Buffer: TypeAlias = bytes | bytearray | memoryview
Read: TypeAlias = Callable[[int, int], Buffer]  # the bytes from a start up to a stop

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
    view = memoryview(data)
    return _tree(lambda start, stop: view[start:stop], lambda array: array().copy())


def outline(read: Read) -> Any:
    """As `unpack`, but in the place of each array is a call that reads it. See `OnDemand`."""
    return _tree(read, lambda array: array)


class OnDemand(Mapping[str, Any]):
    """A map of an `outline`, whose values are read as they are looked up. It keeps the last."""

    def __init__(self, unread: dict[str, Any]) -> None:
        self._unread, self._last = unread, dict[str, Any]()

    def __getitem__(self, name: str) -> Any:
        if name not in self._last:
            self._last.clear()
            self._last[name] = _filled_in(self._unread[name])
        return self._last[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._unread)

    def __len__(self) -> int:
        return len(self._unread)


def checksum(parts: Iterable[Buffer], value: int = 0) -> int:
    """`value` is that of the parts before, if any."""
    for part in parts:
        value = zlib.crc32(part, value)
    return value


def _tree(read: Read, place_array: Callable[[Callable[[], Any]], object]) -> Any:
    end = _LENGTH.size + _LENGTH.unpack(read(0, _LENGTH.size))[0]

    def array(description: bytes) -> object:
        kind, shape, place = msgpack.unpackb(description)
        start, size = end + place, math.prod(shape) * _dtype(kind).itemsize
        return np.frombuffer(read(start, start + size), _dtype(kind)).reshape(shape)

    return msgpack.unpackb(
        read(_LENGTH.size, end),
        ext_hook=lambda _, description: place_array(partial(array, description)),
        strict_map_key=False,
    )


def _filled_in(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {name: _filled_in(value) for name, value in tree.items()}
    if isinstance(tree, list):
        return list(map(_filled_in, tree))
    return tree() if callable(tree) else tree


@cache
def _dtype(kind: str) -> np.dtype[Any]:
    return np.lib.format.descr_to_dtype(ast.literal_eval(kind))
