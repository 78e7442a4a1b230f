"""How kernels are compiled. Every kernel takes one of the decorators here.

Kernels never allocate: they work in arrays that their caller owns. That lets numba's reference
counting be switched off, which otherwise costs more than the arithmetic on small networks. It also
means that a kernel cannot return an array, even a slice. Nor may it index from the end, or
slice past it: see `access`. Its loops stay as written unless it is `vectorised`: see `loops`.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering

from ebbnet.jit.loops import PlainLoops, VectorLoops

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


def entry(function: Function) -> Function:
    """A kernel that Python calls. It releases the GIL, and is cached on disk."""
    # numba notices an edit to this function's own file only, not to the kernels that it calls.
    function.__qualname__ += f"_{_CHECKSUM}"
    options = {"cache": True, "nogil": True, "pipeline_class": _Compiler}
    compiled = numba.njit(**_OPTIONS, **options)(function)
    # Loading would first set up the whole compiler, which takes longer than all else in a start.
    compiled._cache.load_overload = compiled._cache._load_overload
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """A kernel that only other kernels call."""
    return _inner(function, ("noinline", "optsize"), _PLAIN)


def inlined(function: Function) -> Function:
    """A kernel that is called too often to pay for a call."""
    return _inner(function, ("alwaysinline",), _PLAIN)


def vectorised(function: Function) -> Function:
    """As `inlined`, with the innermost loops in vector registers.

    No round of those may depend on another, except that `+=` may take a sum. Its order is not the
    loop's, though always the same.
    """
    return _inner(function, ("alwaysinline",), _VECTORS)


def record(**fields: type) -> np.dtype[np.void]:
    """The type of a structured array, whose items kernels use like objects with these fields."""
    return np.dtype(list(fields.items()), align=True)


def _as_pass(lower: type) -> type:
    """The step of numba's pipeline that emits LLVM's code, with our way of doing so."""
    members = {"_name": f"ebbnet_{lower.__name__}", "lowering_class": lower}
    step = type(lower.__name__, (NativeLowering,), members)
    register_pass(mutates_CFG=True, analysis_only=False)(step)
    return step


_PLAIN, _VECTORS = _as_pass(PlainLoops), _as_pass(VectorLoops)


class _Compiler(Compiler):  # type: ignore[misc]
    lowering = _PLAIN

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (self.lowering if step is NativeLowering else step, name)
            for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


def _inner(function: Function, attributes: tuple[str, ...], lower: type) -> Function:
    class LinkOnly(_Compiler):
        """Leaves optimisation and machine code to the entry that the kernel ends up in.

        numba would do both again at every level of calls, which makes small functions dear.
        """

        lowering = lower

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

    options = {"pipeline_class": LinkOnly, "no_cpython_wrapper": True}
    compiled = numba.njit(**_OPTIONS, **options)(function)
    # Otherwise each constant argument compiles one more copy.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, named: resolve(
        tuple(map(numba.types.unliteral, args)), named
    )
    return cast(Function, compiled)


def _sources_checksum() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    compiled = (text for text in sources if b"from ebbnet.jit" in text or b"from numba" in text)
    return f"{zlib.crc32(b''.join(compiled)):08x}"


_CHECKSUM = _sources_checksum()
