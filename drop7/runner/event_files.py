"""Learning curves as TensorBoard's event files, a folder for each training. TensorBoard is an extra."""

import time
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from drop7.protocol.result import TENSORBOARD, TOTAL_STEPS, Curve
from drop7.store.errors import Drop7Error

_SUFFIX = ".drop7"
_FLUSH_SECONDS = 2


def check_installed() -> None:
    if find_spec("tensorboard") is None:
        raise Drop7Error("--tensorboard needs drop7's tensorboard extra: pip install tensorboard")


def event_files(run: Path) -> list[Path]:
    return list(run.glob(f"{TENSORBOARD}/*/events.*{_SUFFIX}"))


def remove_event_files(run: Path) -> None:
    for path in event_files(run):
        path.unlink()
        with suppress(OSError):  # they hold more
            path.parent.rmdir()
            path.parent.parent.rmdir()


class EventFiles:
    def __init__(self, run: Path, curves: Mapping[str, Curve]) -> None:
        self._folder = run / TENSORBOARD
        self._writers: dict[str, Any] = {}
        for label, curve in curves.items():
            self.add(label, curve)

    def add(self, label: str, points: Curve) -> None:
        """A point's step is the environment's steps so far, where those are counted, or else its iteration."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        if points and label not in self._writers:
            self._writers[label] = EventFileWriter(
                str(self._folder / label), flush_secs=_FLUSH_SECONDS, filename_suffix=_SUFFIX
            )
        for point in points:
            figures = {tag: value for tag, value in point.items() if value is not None}
            step = int(figures.pop(TOTAL_STEPS, figures.pop("iteration")))
            summary = Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in figures.items()])
            self._writers[label].add_event(Event(wall_time=time.time(), step=step, summary=summary))

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()
