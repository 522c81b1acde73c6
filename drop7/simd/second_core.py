"""Compiling some kernels in another process while this one compiles others. Numba does one at a time in each."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from drop7.simd.kernel_cache import folder_of

_START = "import gc, pkgutil, sys; gc.disable(); sys.path.insert(0, sys.argv[1]); pkgutil.resolve_name(sys.argv[2])()"


def _can_be_made(folder: Path) -> bool:
    with suppress(OSError):
        folder.parent.mkdir(parents=True, exist_ok=True)
    return os.access(folder.parent, os.W_OK) and not folder.exists()


@contextmanager
def compiling_apart(function: str | None) -> Iterator[bool]:
    """Call a `module:function` that leaves kernels in the cache, once for each version of them. Says if that is now.

    If that process fails, nothing is lost: its kernels are compiled here when they are first called.
    """
    if function is None or not _can_be_made(tried := folder_of(function.partition(":")[0])):
        yield False
        return
    command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2]), function]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            yield True
            process.wait()
        finally:
            process.kill()
    with suppress(OSError):
        tried.mkdir(exist_ok=True)
