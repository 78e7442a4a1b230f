"""How kernels are compiled. Every kernel takes one of the decorators here.

Kernels never allocate: they work in arrays that their caller owns. That lets numba's reference
counting be switched off, which otherwise costs more than the arithmetic on small networks. It also
means that a kernel cannot return an array, even a slice.

Most loops here run a handful of times, and unrolling them is slow both to compile and to run. So
kernels are compiled for size, except those marked `vectorised`.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def entry(function: Function) -> Function:
    """A kernel that Python calls. It releases the GIL, and is cached on disk."""
    # numba notices an edit to this function's own file only, not to the kernels that it calls.
    function.__qualname__ += f"_{_CHECKSUM}"
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """A kernel that only other kernels call."""
    return _inner(function, ("optsize", "noinline"))


def inlined(function: Function) -> Function:
    """A kernel that is called too often to pay for a call."""
    return _inner(function, ("alwaysinline",))


def vectorised(function: Function) -> Function:
    """A kernel of long loops. Its sums may be taken in any order, though always in the same."""
    return _inner(function, ("noinline",), fastmath={"reassoc"})


def record(**fields: type) -> np.dtype[np.void]:
    """The type of a structured array, whose items kernels use like objects with these fields."""
    return np.dtype(list(fields.items()), align=True)


def _inner(function: Function, attributes: tuple[str, ...], **options: object) -> Function:
    class LinkOnly(Compiler):  # type: ignore[misc]
        """Leaves optimisation and machine code to the entry that the kernel ends up in.

        numba would do both again at every level of calls, which makes small functions dear.
        """

        def compile_extra(self, function: Callable[..., Any]) -> Any:
            context = self.state.targetctx = self.state.targetctx.subtarget()
            # Never called: numba only needs some distinct built-in to file the kernel under.
            context.get_executable = lambda *_: [].copy
            library = self.state.library = context.codegen().create_library(function.__name__)
            library._optimize_final_module = lambda: None
            library._finalize_final_module = lambda: setattr(library, "_finalized", True)
            result = super().compile_extra(function)
            for attribute in attributes:
                library.get_function(result.fndesc.llvm_func_name).add_function_attribute(attribute)
            return result

    options |= {"pipeline_class": LinkOnly, "no_cpython_wrapper": True}
    compiled = numba.njit(**_OPTIONS, **options)(function)
    # Otherwise each constant argument compiles one more copy.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, named: resolve(
        tuple(map(numba.types.unliteral, args)), named
    )
    return cast(Function, compiled)


def _sources_checksum() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    compiled = (text for text in sources if b"from ebbnet.jit" in text or b"import numba" in text)
    return f"{zlib.crc32(b''.join(compiled)):08x}"


_CHECKSUM = _sources_checksum()
