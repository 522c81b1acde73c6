"""Ending a process that was started in a session of its own."""

import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil


def family(process: "subprocess.Popen[bytes]") -> list[Any]:
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def end(process: "subprocess.Popen[bytes]", ask: Callable[[], object] | None = None, seconds: float = 0) -> None:
    """End it, and whatever it started. After `ask`, it has `seconds` to go by itself."""
    members = family(process) if process.returncode is None else []
    if ask:
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            ask()
            process.wait(seconds)
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    for member in members:
        with suppress(psutil.Error):
            member.kill()
    process.wait()
