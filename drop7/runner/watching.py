"""How a run is getting on, from its folder alone. Nothing here reads a held-out game, and nothing is written."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from drop7.protocol.result import METRICS, METRICS_FORMAT, PREFLIGHT, RESULT, TOTAL_STEPS, Curve, Result
from drop7.protocol.words import words_of
from drop7.report import figures
from drop7.report.figures import duration, figure
from drop7.runner.clock import Clock, Task, last_tick
from drop7.runner.folder import journal, lock_of
from drop7.runner.job import DEFAULT_WORKSPACE
from drop7.store.errors import Drop7Error
from drop7.store.files import check_format, read_bytes
from drop7.store.lanes import HELD_OUT
from drop7.store.manifest import is_finished

_SILENT_SECONDS = 10
_STARTING_SECONDS = 120
"""A run takes its lock, then imports and compiles, and only then writes."""


def _curves(path: Path) -> dict[str, Curve]:
    curves: dict[str, Curve] = {}
    for line in read_bytes(path, limit=None).splitlines() if path.exists() else ():
        with suppress(orjson.JSONDecodeError):  # it is being written
            row = orjson.loads(line)
            check_format(row, METRICS_FORMAT, path)
            point: dict[str, int | float | None] = {
                key: value for key, value in row.items() if isinstance(value, int | float)
            }
            curves.setdefault(str(row.get("training")), []).append(point)
    return curves


@dataclass(frozen=True)
class Status:
    result: Result
    curves: dict[str, Curve]
    clock: Clock | None
    is_running: bool

    @property
    def stage(self) -> str:
        if self.result.preflight is None:
            return "preflight"
        is_held_out = HELD_OUT in self.result.opened_lanes or self.result.event("freeze")
        return words_of(self.result.protocol)("held-out games") if is_held_out else "training"

    def _steps_a_second(self, task: Task) -> str:
        ends = [curve[-1] for curve in self.curves.values() if TOTAL_STEPS in curve[-1]]
        if self.stage != "training" or "validation" in task.name or not (ends and task.pace):
            return ""
        each = sum(end[TOTAL_STEPS] or 0 for end in ends) / sum(end["iteration"] or 1 for end in ends)
        return f" ({each * task.pace:,.0f} steps)"

    def sentences(self) -> Iterator[str]:
        result = self.result
        if result.status not in ("unfinished", "invalid"):
            yield " ".join(filter(None, (figures.verdict(result), figures.caveat(result))))
            if result.held_out and not result.held_out.study:
                yield from figures.held_out_sentences(result)
            return
        spent = duration((self.clock.spent if self.clock else result.resources).wall_seconds)
        if not self.is_running:
            why = "is invalid" if result.status == "invalid" else "is not running"
            yield f"{result.name} {why}. It stopped in {self.stage}, after {spent}; `drop7 run` takes it up again."
            return
        yield f"{result.name}: {self.stage}, {spent} so far."
        if task := self.clock and self.clock.task:
            text = f"{task.name}: {task.done:,}/{task.total:,}"
            if task.pace and task.done < task.total:
                left = duration((task.total - task.done) / task.pace)
                text += f", {figure(task.pace, 3)}{self._steps_a_second(task)} a second, {left} left"
            yield text


def _age(path: Path) -> float:
    with suppress(OSError):
        return time.time() - path.stat().st_mtime
    return math.inf


def is_starting(folder: Path) -> bool:
    claimed = _age(lock_of(folder.absolute()))
    return claimed < min(_STARTING_SECONDS, _age(folder / RESULT), _age(folder / PREFLIGHT)) and not is_finished(folder)


def status_of(folder: Path) -> Status:
    result = journal(folder)
    if result is None:
        other = DEFAULT_WORKSPACE / folder.name.removesuffix(".toml")
        fix = f"did you mean {other}?" if (other / RESULT).is_file() else "name a run's folder, once it has begun"
        raise Drop7Error(f"{folder}: there is no {RESULT} here; {fix}")
    scratch = folder / "scratch"
    has_written = min(_age(scratch), _age(folder / RESULT)) < _SILENT_SECONDS
    is_running = has_written and result.status == "unfinished" and not is_finished(folder)
    return Status(result, _curves(folder / METRICS), last_tick(scratch), is_running)
