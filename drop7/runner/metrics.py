"""A run's learning curves as they grow: metrics.jsonl, and event files for TensorBoard."""

from pathlib import Path
from typing import Any

import orjson

from drop7.protocol.result import METRICS, METRICS_FORMAT, Curve
from drop7.runner.event_files import EventFiles, remove_event_files
from drop7.runner.folder import RunFolder
from drop7.store.files import write_atomically, writing


def _lines(label: str, points: Curve) -> bytes:
    heading: dict[str, Any] = {"format": METRICS_FORMAT, "training": label}
    return b"".join(orjson.dumps(heading | point | heading, option=orjson.OPT_APPEND_NEWLINE) for point in points)


class MetricsLog:
    def __init__(self, folder: RunFolder, tensorboard: bool) -> None:
        self._folder = folder
        self._path: Path = folder.path / METRICS
        self._tensorboard = tensorboard
        self._events: EventFiles | None = None
        self._curves: dict[str, Curve] = {}

    def _whole(self) -> bytes:
        return b"".join(map(_lines, self._curves, self._curves.values()))

    def begin(self, curves: list[Curve]) -> None:
        """Start from these, one for each trial. What a killed run logged beyond its saved state will come again."""
        self._curves = dict(zip(self._folder.result.training_labels, map(list, curves), strict=True))
        write_atomically(self._path, self._whole())
        self.close()
        remove_event_files(self._folder.path)
        if self._tensorboard:
            self._events = EventFiles(self._folder.path, self._curves)

    def extend(self, trial: int, points: Curve) -> None:
        label = list(self._curves)[trial]
        self._curves[label] += points
        with writing(self._path), self._path.open("ab") as file:
            file.write(_lines(label, points))
        if self._events:
            self._events.add(label, points)

    def update(self, trial: int, curve: Curve) -> None:
        """From its whole curve, which may have started over on another machine."""
        curves = list(self._curves.values())
        known = curves[trial]
        if curve[: len(known)] == known:
            self.extend(trial, curve[len(known) :])
        else:
            curves[trial] = curve
            self.begin(curves)

    def finish(self) -> None:
        """Make it part of the record, in an order that doesn't go by which training was quicker."""
        if self._curves:
            self._folder.write(METRICS, self._whole())
        self.close()

    def close(self) -> None:
        if self._events:
            self._events.close()
            self._events = None
