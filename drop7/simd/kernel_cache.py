"""Where compiled kernels are kept: under a name that covers all they were made from, and with a checksum."""

import hashlib
import os
import pickle
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.core.codegen import get_host_cpu_features
from numba.core.serialize import dumps

from drop7.store import files
from drop7.store.errors import Drop7Error

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^ *(?:from (drop7[\w.]*) import (\([^)]*\)|.*)|import (drop7[\w.]*))", re.MULTILINE)
_SETTINGS_THAT_LEAVE_CODE_ALONE = ("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS", "NUMBA_DEBUG_CACHE")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def _read(module: str) -> tuple[str, set[str]] | None:
    """A module's hash and the names that it imports from drop7, or None if this name is no module."""
    stem = _ROOT.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not path.is_file():
        return None
    source = path.read_bytes()
    imported = set()
    for package, names, plain in _IMPORT.findall(source):
        parent = (package or plain).decode()
        imported |= {parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names.decode()))}
    return files.sha256(source), imported


def sources_of(module: str) -> dict[str, str]:
    """The hash of a module and of all that it imports. Numba alone misses an edit to a callee or a constant there."""
    hashes: dict[str, str] = {}
    waiting = {module}
    while waiting:
        name = waiting.pop()
        if found := _read(name):
            hashes[name] = found[0]
            waiting |= found[1] - hashes.keys()
    return hashes


@cache
def _compiler() -> str:
    settings = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
    for name in _SETTINGS_THAT_LEAVE_CODE_ALONE:
        settings.pop(name, None)
    processor = [get_host_cpu_name(), get_host_cpu_features(), numba.config.CPU_NAME, numba.config.CPU_FEATURES]
    versions = [sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__]
    return files.digest([processor, versions, settings])


@cache
def folder_of(module: str) -> Path:
    name = files.digest([_compiler(), sources_of(module)])[:20]
    return files.cache_folder() / "kernels" / f"{module.removeprefix('drop7.')}-{name}"


class KernelFiles:
    """Stands in for Numba's index and its numbered files, which a crash or a race can leave pointing at wrong code.

    Each signature has a file of its own, and a damaged one counts as missing.
    """

    def __init__(self, folder: Path, kernel: str) -> None:
        self._folder = folder
        self._kernel = kernel

    def _path(self, key: Any) -> Path:
        return self._folder / f"{self._kernel}-{files.sha256(repr(key).encode())[:20]}.nbc"

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            data = self._path(key).read_bytes()
            checksum = data[:_CHECKSUM_BYTES]
            body = data[_CHECKSUM_BYTES:]
            if hashlib.sha256(body).digest() == checksum:
                stored_key, compiled = pickle.loads(body)
                return compiled if stored_key == key else None
        return None

    def save(self, key: Any, compiled: Any) -> None:
        body = dumps((key, compiled))
        with suppress(Drop7Error):  # a full disk costs only the time to compile it again
            files.write_atomically(self._path(key), hashlib.sha256(body).digest() + body)
