"""Removes temporary directories if this process is killed."""

import atexit
import os
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

_CLEANER = """
import os, shutil, sys, time
paths = sys.stdin.buffer.read().split(b"\\0")
for delay in (0, 1):  # an orphaned process may write there until it notices
    if paths := list(filter(os.path.exists, paths)):
        time.sleep(delay)
        for path in paths:
            shutil.rmtree(path, ignore_errors=True)
"""
_lock = threading.Lock()


@cache
def _start_cleaner(process_id: int) -> "subprocess.Popen[bytes]":
    """Start a process that reads paths until its input closes. `process_id` gives a forked child its own."""
    cleaner = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _CLEANER],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(sys.executable).anchor,
        start_new_session=True,
    )
    atexit.register(cleaner.communicate)
    atexit.register(cleaner.kill)  # this runs first: in an orderly exit, each directory's owner removes it
    return cleaner


def remove_after_exit(directory: Path) -> None:
    with _lock:
        if _start_cleaner(os.getpid()).poll() is not None:
            _start_cleaner.cache_clear()
        pipe = _start_cleaner(os.getpid()).stdin
        assert pipe
        pipe.write(os.fsencode(directory) + b"\0")
