"""drop7's side of a process that runs a user's Python, which may hang, die, print or change its folder."""

import math
import os
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from drop7.store.errors import Drop7Error, LimitError
from drop7.store.memory import Memory
from drop7.usercode.channel import receive, send
from drop7.usercode.code import UserCode, WorkingFolder
from drop7.usercode.ending import end

_START = "import sys; sys.path.insert(0, sys.argv.pop()); from drop7.usercode.host import serve; serve()"
_SECONDS_BETWEEN_CHECKS = 0.1
_SECONDS_TO_QUIT = 5
FIRST_ANSWER_ALLOWANCE = 3
"""A function's first answer may take this many times the limit, since it often loads or compiles a model."""


def _user_path(working: WorkingFolder, targets: Sequence[str]) -> list[str]:
    """The code's folder, then any other in which a target's module is pinned."""
    stems = ["/" + target.partition(":")[0].replace(".", "/") for target in targets]
    endings = [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
    roots = [place.removesuffix(ending) for place in working.code.pins for ending in endings if place.endswith(ending)]
    return [os.path.normpath(working.home / root) for root in (".", *roots)]


def _script(targets: Sequence[str]) -> str | None:
    """The file of a script that names its own code to `drop7.run`."""
    is_named = any(target.partition(":")[0] == "__main__" for target in targets)
    file = getattr(sys.modules["__main__"], "__file__", None) if is_named else None
    return file and str(Path(file).resolve())


def _library_path(working: WorkingFolder) -> list[str]:
    """This process's own. In a copy, the user's folder must not come in by that way."""
    hidden = {working.code.folder, Path.cwd()} if working.copy else set()
    paths = (Path(entry).resolve() for entry in sys.path)
    return [str(path) for path in paths if path not in hidden]


class _Watchdog:
    """Kills the process when an answer is overdue or a limit is broken, which frees whoever waits for it."""

    def __init__(self, process: "subprocess.Popen[bytes]", code: UserCode) -> None:
        self.process = process
        self.supervisor = code.supervisor
        self.deadline: float | None = None
        self.memory: Memory | None = None
        self.reason: Exception | None = None
        self.stopped = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def charge_memory(self) -> None:
        if self.memory:
            with suppress(OSError, psutil.Error):
                self.supervisor.charge(self.memory.peak() - self.memory.baseline)

    def _watch(self) -> None:
        while not self.stopped.wait(_SECONDS_BETWEEN_CHECKS):
            self.charge_memory()
            if (deadline := self.deadline) is None:
                continue
            try:
                self.supervisor.check()
                if time.monotonic() > deadline:
                    raise TimeoutError
            except Exception as error:
                self.reason = error
            if self.reason or self.process.poll() is not None:  # a child of its own may still hold the pipe open
                end(self.process)
                return


def _shut_down(watchdog: _Watchdog, working: WorkingFolder) -> None:
    process = watchdog.process
    assert process.stdin and process.stdout
    watchdog.stopped.set()
    watchdog.charge_memory()
    end(process, process.stdin.close if watchdog.deadline is None else None, _SECONDS_TO_QUIT)
    for stream in (process.stdin, process.stdout):
        with suppress(OSError):
            stream.close()
    working.close()


class Died(Drop7Error):
    """The process gave no answer. The message finishes the sentence "it …"."""


class Overdue(Died):
    pass


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Say whose process it was that gave no answer."""
    try:
        yield
    except (Died, LimitError) as error:
        raise type(error)(f"{subject} {error}") from error


class PythonProcess:
    """Calls the methods of a `server`, a `module:Class` that is made in the process."""

    def __init__(self, code: UserCode, server: str, *targets: str, with_scratch: bool = False) -> None:
        self._working = WorkingFolder(code, with_scratch)
        self.scratch = self._working.scratch
        self._talking = threading.Lock()
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._working.home,
            env=code.environ(),
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        self._requests = process.stdin
        self._replies = process.stdout
        self._watchdog = _Watchdog(process, code)
        self.close = weakref.finalize(self, _shut_down, self._watchdog, self._working)
        terms = {
            "parent": os.getpid(),
            "server": server,
            "script": _script(targets),
            "audit": code.usage is not None,
            "userPath": _user_path(self._working, targets),
            "libraryPath": _library_path(self._working),
        }
        send(self._requests, terms)

    def count_memory(self) -> None:
        """Take the baseline, once the code has been imported and has warmed up."""
        with suppress(psutil.Error):
            self._watchdog.memory = Memory(self._watchdog.process.pid)

    def call(self, method: str, *arguments: Any, data: bytes | None = None, seconds: float = math.inf) -> Any:
        with self._talking:
            self._watchdog.deadline = time.monotonic() + seconds
            try:
                send(self._requests, {"call": method, "arguments": arguments}, data)
                reply, returned = receive(self._replies)
            except (EOFError, OSError, ValueError) as error:
                raise self._death(seconds) from error
            self._watchdog.deadline = None
        self._working.report(reply["seen"])
        if "interrupted" in reply:
            raise KeyboardInterrupt
        if "error" in reply:
            raise Drop7Error(self._working.worded(reply["error"]))
        return reply.get("value", returned)

    def _death(self, seconds: float) -> Exception:
        reason = self._watchdog.reason
        process = self._watchdog.process
        if isinstance(reason, TimeoutError):
            return Overdue(f"gave no answer within its time limit of {seconds:g} s")
        if isinstance(reason, LimitError):
            return LimitError(f"was still at work when it was stopped by {reason}")
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_QUIT)
        return reason or Died(f"ended its process (exit status {process.returncode})")
