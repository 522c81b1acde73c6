"""One training, for any learner: an iteration at a time along its seeds, with a state that can be saved."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy
from safetensors import SafetensorError

from drop7.protocol.base import Protocol
from drop7.protocol.result import Curve
from drop7.protocol.trained import TrainedProtocol
from drop7.store.errors import Drop7Error
from drop7.store.files import digest
from drop7.store.lanes import Lane
from drop7.training.interface import Learner

_PROGRESS = "runner.progress"


def iteration_seeds(lane: Lane, protocol: TrainedProtocol, iteration: int) -> range:
    seeds = protocol.schedule()[1]
    return lane.part(iteration * seeds, seeds).seeds


def seed_of(lane: Lane) -> int:
    """A training's random seed. It follows from its game seeds, so no other training has it, in any protocol."""
    return int(digest(["training", lane.first])[:8], 16) >> 1


def _plain(value: Any) -> int | float | None:
    number = np.asarray(value).item()
    return number if number is None or math.isfinite(number) else None


class Course:
    def __init__(self, learner: Learner[Protocol], lane: Lane) -> None:
        assert learner.protocol.trained
        self.learner = learner
        self.protocol = learner.protocol.trained
        self.lane = lane
        self.iterations = self.protocol.schedule()[0]
        self.curve: Curve = []

    @property
    def is_over(self) -> bool:
        return len(self.curve) == self.iterations

    def step(self) -> None:
        iteration = len(self.curve)
        point = self.learner.step(iteration, iteration_seeds(self.lane, self.protocol, iteration))
        self.curve.append({"iteration": iteration + 1} | {name: _plain(value) for name, value in point.items()})

    @property
    def can_save(self) -> bool:
        return self.learner.can_save or self.is_over

    def state(self, seconds: float = 0.0) -> bytes:
        """`seconds` is what the run has spent so far."""
        arrays = {name: np.require(array, requirements="C") for name, array in self.learner.state().items()}
        arrays[_PROGRESS] = np.frombuffer(orjson.dumps({"curve": self.curve, "seconds": seconds}), np.uint8)
        return safetensors.numpy.save(arrays)

    def restore(self, state: Path | bytes) -> float:
        """Returns the seconds that it was saved with."""
        arrays = safetensors.numpy.load(state) if isinstance(state, bytes) else safetensors.numpy.load_file(state)
        progress = orjson.loads(arrays.pop(_PROGRESS).tobytes())
        self.learner.restore(arrays)
        self.curve = progress["curve"]
        return progress["seconds"]


def saved_curve(path: Path) -> Curve:
    """It has a point for each iteration that the state at `path` has done, if there is one."""
    if not path.is_file():
        return []
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return orjson.loads(file.get_tensor(_PROGRESS).tobytes())["curve"]
    except (SafetensorError, KeyError, orjson.JSONDecodeError) as error:
        raise Drop7Error(f"{path}: the saved state is damaged; delete it to train from the start") from error
