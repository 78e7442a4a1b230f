"""How kernels are compiled. Every kernel takes one of the decorators here.

Kernels never allocate: they work in arrays that their caller owns. That lets numba's reference
counting be switched off, which otherwise costs more than the arithmetic on small networks. It also
means that a kernel cannot return an array, even a slice.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _sources_checksum() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return f"{zlib.crc32(b''.join(s for s in sources if b'from ebbnet.jit' in s)):08x}"


_CHECKSUM = _sources_checksum()


def entry(function: Function) -> Function:
    """A kernel that Python calls. It releases the GIL, and is cached on disk."""
    # numba notices an edit to this function's own file only, not to the kernels that it calls.
    function.__qualname__ += f"_{_CHECKSUM}"
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def kernel(function: Function, **options: object) -> Function:
    """A kernel that only other kernels call."""
    compiled = numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function)
    # Otherwise each constant argument compiles one more copy.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, named: resolve(
        tuple(map(numba.types.unliteral, args)), named
    )
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A kernel that is called too often to pay for passing its arguments."""
    return kernel(function, forceinline=True)


def summing(function: Function) -> Function:
    """An inlined kernel whose sums may be taken in any order, and so in vector registers."""
    return kernel(function, forceinline=True, fastmath={"reassoc"})


def record(**fields: type) -> np.dtype[np.void]:
    """The type of a structured array, whose items kernels use like objects with these fields."""
    return np.dtype(list(fields.items()), align=True)
