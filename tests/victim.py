"""Runs of the command line in real processes that can be killed. They fork from one that is already warm."""

import itertools
import multiprocessing
import os
import signal
import stat
from pathlib import Path

from drop7.cli import invoke
from tests.lab import Outcome

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.victim_warm_up"])


def _command(folder, arguments, fault, at):
    os.chdir(folder)
    os.environ["DROP7_STATE_DIR"] = str(Path(folder, ".state"))
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    writes, fsync = itertools.count(), os.fsync

    def faulty(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):  # the same moment as the start of the next write
            return
        number = next(writes)
        if fault == "full disk" and number >= at:
            raise OSError(28, "No space left on device")
        if number == at:
            os.kill(os.getpid(), getattr(signal, fault))
        fsync(descriptor)

    os.fsync = faulty
    signal.signal(signal.SIGINT, signal.default_int_handler)
    raise SystemExit(invoke([*arguments, "--threads", "1"]))


def start(folder, arguments, fault=None, at=None):
    """`fault` strikes during write number `at`."""
    process = _CONTEXT.Process(target=_command, args=(folder, arguments, fault, at))
    process.start()
    return process


def finish(folder, process):
    process.join(300)
    return Outcome(process.exitcode, *(Path(folder, name).read_text() for name in ("out", "err")))
