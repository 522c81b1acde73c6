"""What a run has spent, kept on disk as it goes, so that a kill can't wind it back, and what it is at."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from drop7.protocol.result import Record, Resources, parse_record
from drop7.runner.budget import Budget
from drop7.store.errors import Drop7Error
from drop7.store.files import MIB, read_bytes

_NAME = "clock.json"
_TICK_SECONDS = 0.1


class Task(Record):
    """The work in hand."""

    name: str
    done: int
    total: int
    pace: float | None
    """Of `done`, each second."""


class Clock(Record):
    format: Literal["drop7-clock-v1"] = "drop7-clock-v1"
    spent: Resources
    task: Task | None = None


class Pacer:
    """Follows the progress that it is told of."""

    def __init__(self) -> None:
        self.task: Task | None = None
        self._first = 0
        self._started = 0.0

    def note(self, name: str, done: int, total: int) -> None:
        now = time.monotonic()
        if self.task is None or self.task.name != name or done < self.task.done:
            self._first = done
            self._started = now
        pace = (done - self._first) / (now - self._started) if now > self._started else 0
        self.task = Task(name=name, done=done, total=total, pace=pace or None)


def last_tick(scratch: Path) -> Clock | None:
    with suppress(Drop7Error):  # there is none yet, or a power cut has emptied it
        return parse_record(Clock, read_bytes(scratch / _NAME, MIB), _NAME)
    return None


def spent(scratch: Path, journalled: Resources) -> Resources:
    ticked = last_tick(scratch)
    return max(journalled, ticked.spent, key=lambda resources: resources.wall_seconds) if ticked else journalled


@contextmanager
def ticking(scratch: Path, budget: Budget, pacer: Pacer) -> Iterator[None]:
    stopped = threading.Event()

    def write() -> None:
        with suppress(OSError):  # a full disk is for the run's own writes to report
            scratch.mkdir(exist_ok=True)
            fresh = scratch / f"{_NAME}.new"
            fresh.write_text(Clock(spent=budget.resources(), task=pacer.task).model_dump_json(by_alias=True))
            fresh.replace(scratch / _NAME)

    def tick() -> None:
        while not stopped.wait(_TICK_SECONDS):
            write()

    write()
    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
        write()
