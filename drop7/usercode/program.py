"""The harness's side of D7P: one running program, which may hang, die or babble."""

import os
import re
import selectors
import shlex
import subprocess
import threading
import time
from contextlib import suppress

import psutil

from drop7.game.state import State
from drop7.game.text import d7p_position
from drop7.store.errors import Drop7Error, LimitError
from drop7.usercode import audit
from drop7.usercode.code import WorkingFolder
from drop7.usercode.ending import end, family
from drop7.usercode.process import Overdue

_MAX_LINE_BYTES = 2**20
_KEPT_OUTPUT_BYTES = 600
_SECONDS_TO_QUIT = 0.5
_SECONDS_BETWEEN_CHECKS = 0.2
_SCRIPT_SUFFIXES = (".py", ".sh", ".js", ".mjs", ".ts", ".jar", ".jl", ".lua", ".pl", ".rb", ".R")
_EXTRA_ANSWER = "printed a `bestmove` that no `go` had asked for; print just one for each"


def _kind_of(path: str) -> str:
    """A script has to stay as it was. Any other argument may be a log."""
    return audit.PROGRAM if path.endswith(_SCRIPT_SUFFIXES) or os.access(path, os.X_OK) else audit.MENTION


class Program:
    """Its errors finish the sentence "it …"."""

    def __init__(self, command: str, working: WorkingFolder) -> None:
        if os.name != "posix":
            raise Drop7Error("could not be started: `cmd:` needs a POSIX system, such as Linux, macOS or WSL")
        self._working = working
        self._code = working.code
        self._pending = b""
        self._output = b""
        self._answers = 0
        self._next_check = 0.0
        self._always_ready = False
        """Whether it answers `isready` between moves too, as the protocol says."""
        self._talking = threading.Lock()
        try:
            self.process = subprocess.Popen(
                shlex.split(command),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=working.home,
                env={**self._code.environ(), "PWD": str(working.home)},
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Drop7Error(f"could not be started ({error}); check the command") from error
        assert self.process.stdin and self.process.stdout and self.process.stderr
        self._input = self.process.stdin
        self._streams = (self.process.stdout, self.process.stderr)
        os.set_blocking(self._input.fileno(), False)
        self._selector = selectors.DefaultSelector()
        for stream in self._streams:
            self._selector.register(stream, selectors.EVENT_READ)

    def last_output(self) -> str:
        lines = self._working.worded(self._output.decode(errors="replace")).splitlines()[-6:]
        return " Its last output:" + "".join(f"\n  {line!r}" for line in lines) if lines else " It printed nothing."

    def _fail(self, problem: str) -> Drop7Error:
        return Drop7Error(f"{problem}.{self.last_output()}")

    def _read(self, seconds: float) -> None:
        for key, _ in self._selector.select(seconds):
            chunk = os.read(key.fd, 65536)
            self._output = (self._output + chunk)[-_KEPT_OUTPUT_BYTES:]
            if not chunk:
                self._selector.unregister(key.fileobj)
            elif key.fileobj is self._streams[0]:
                self._pending += chunk

    def _send(self, request: str) -> None:
        with suppress(BrokenPipeError):  # what it said before it died tells more
            if self._input.write(f"{request}\n".encode()) is None:
                raise self._fail("has stopped reading its input")
        self._asked = request.splitlines()[-1]
        self._deadline = time.monotonic() + self._code.move_seconds

    def _check_limits(self, awaited: bytes) -> None:
        now = time.monotonic()
        if now >= self._next_check:
            self._next_check = now + _SECONDS_BETWEEN_CHECKS
            try:
                self._code.supervisor.check()
            except LimitError as error:
                raise LimitError(f"was still at work when it was stopped by {error}") from error
        if now >= self._deadline:
            limit = self._code.move_seconds
            raise Overdue(f"gave no `{awaited.decode()}` within its time limit of {limit:g} s.{self.last_output()}")

    def _await(self, *replies: bytes) -> list[bytes]:
        """The words of the next line that starts with one of `replies`."""
        while True:
            *lines, self._pending = self._pending.split(b"\n")
            for number, words in enumerate(map(bytes.split, lines)):
                if words and words[0] in replies:
                    self._pending = b"\n".join([*lines[number + 1 :], self._pending])
                    return words
            if len(self._pending) > _MAX_LINE_BYTES:
                raise self._fail("printed a line of more than 1 MiB")
            if self._streams[0] not in self._selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(_SECONDS_TO_QUIT)
                self._read(0)
                raise self._fail(f"ended without answering `{self._asked}` (exit status {self.process.returncode})")
            self._check_limits(replies[0])
            self._read(min(self._deadline - time.monotonic(), _SECONDS_BETWEEN_CHECKS))

    def _greet(self) -> None:
        self._send("d7p")
        self._await(b"d7pok")
        self._send("isready")
        if self._await(b"readyok", b"bestmove")[0] == b"bestmove":
            raise self._fail(_EXTRA_ANSWER)

    def _go(self, state: State) -> list[bytes]:
        """The `isready` is a fence: a `bestmove` that comes before its `readyok` belongs to an earlier position."""
        if not self._always_ready:
            self._read(0)
        if re.search(rb"^\s*bestmove\b", self._pending, re.MULTILINE):
            raise self._fail(_EXTRA_ANSWER)
        fence = "isready\n" if self._always_ready or not self._answers else ""
        self._send(f"{fence}{d7p_position(state)}\ngo")
        words = self._await(b"bestmove", b"readyok")
        if words[0] == b"readyok":
            self._always_ready = self._always_ready or not self._answers
            return self._await(b"bestmove")
        if self._always_ready:
            raise self._fail(_EXTRA_ANSWER)
        return words

    def _accesses(self) -> list[list[str]]:
        """The programs that run, and the files that they hold open or were started with."""
        seen = []
        for member in family(self.process):
            with suppress(psutil.Error):
                seen.append([audit.PROGRAM, member.exe()])
                opened = [file.path for file in member.open_files() if getattr(file, "mode", "r") == "r"]
                paths = [os.path.realpath(os.path.join(member.cwd(), file)) for file in member.cmdline()[1:] + opened]
                seen += [
                    [_kind_of(path), path] for path in filter(os.path.isfile, paths) if not audit.is_installed(path)
                ]
        return seen

    def best_move(self, state: State) -> int | None:
        with self._talking:
            if self._input.closed:
                raise Drop7Error("was stopped")
            if not self._answers:
                self._greet()
            words = self._go(state)[1:]
            self._answers += 1
            if self._answers == 1 and self._code.usage:
                self._working.report(self._accesses())
        if not words or not re.fullmatch(rb"none|-?[0-9]{1,9}", words[0]):
            raise self._fail("answered nonsense: `bestmove` takes a column from 0 to 6")
        return None if words[0] == b"none" else int(words[0])

    def close(self) -> None:
        end(self.process, lambda: self._input.write(b"quit\n"), _SECONDS_TO_QUIT)
        with self._talking:
            for stream in (self._input, *self._streams, self._selector):
                stream.close()
