"""How kernels are compiled."""

import gc
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import event

from drop7.simd.kernel_cache import KernelFiles, folder_of
from drop7.simd.linking import ForCalling, ForLinking

# Kernels allocate nothing, so they need no reference counts, which threads would contend for.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CALLED = {"no_cpython_wrapper": True, "pipeline_class": ForLinking, **_OPTIONS}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an entry point that Python calls. It releases the GIL and is cached on disk."""
    folder = folder_of(function.__module__)
    compiled = numba.njit(nogil=True, pipeline_class=ForCalling, **_OPTIONS)(function)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK) and not numba.config.DISABLE_JIT:
        # Numba reads its cache folder only now, so other people's kernels keep their own.
        configured = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = configured
        compiled._cache._cache_file = KernelFiles(folder, function.__name__)
    return cast(Function, compiled)


def _called[Function: Callable[..., Any]](function: Function, inlined: bool) -> Function:
    """Numba would compile a copy for each literal argument. Only a function with a `lanes` parameter needs that."""
    compiled = numba.njit(forceinline=inlined, **_CALLED)(function)
    if "lanes" not in inspect.signature(function).parameters and not numba.config.DISABLE_JIT:
        template_for = compiled.get_call_template
        compiled.get_call_template = lambda types, named: template_for([*map(numba.types.unliteral, types)], named)
    return cast(Function, compiled)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. Each of them holds one copy of it."""
    return _called(function, inlined=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return _called(function, inlined=True)


def specialised(stub: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Give `stub` a body for each type of argument. Unlike a function passed as a value, this is cached."""
    return numba.extending.overload(stub, jit_options={"forceinline": True, **_CALLED}, strict=False)


class _Compiling(event.Listener):  # type: ignore[misc]
    """Says that kernels are being compiled, and pauses the garbage collector, which would add a fifth to that."""

    shown = False
    depth = 0
    collecting = False

    def on_start(self, started: Any) -> None:
        self.depth += 1  # Numba holds its lock
        if self.depth > 1 or not started.data["dispatcher"].py_func.__module__.startswith("drop7."):
            return
        self.collecting = gc.isenabled()
        gc.disable()
        if not self.shown:
            self.shown = True
            print("Compiling kernels for this machine. That happens once and takes up to 40 s.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if self.depth == 0 and self.collecting:
            self.collecting = False
            gc.enable()


event.register("numba:compile", _Compiling())
