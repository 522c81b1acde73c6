"""A training that goes on in stretches, handing back its state after each, so that it can move between machines."""

import pickle
import time
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from drop7.protocol.base import Protocol
from drop7.protocol.result import Curve
from drop7.store.lanes import Lane
from drop7.training.course import Course
from drop7.training.interface import Context, learner_for


class Order(NamedTuple):
    """All that a training needs, apart from its state."""

    key: str
    context: Context[Protocol]
    lane: Lane


class Stretch(NamedTuple):
    state: bytes | None
    """None where its learner can't save one yet."""
    curve: Curve
    seconds: float
    """Of training, without the saving."""


def train_for(course: Course, seconds: float) -> Stretch:
    """At least one iteration."""
    started = time.monotonic()
    while True:
        course.step()
        worked = time.monotonic() - started
        if course.is_over or worked >= seconds:
            return Stretch(course.state() if course.can_save else None, list(course.curve), worked)


class TrainingServer:
    """A built-in learner's side of its process. It has one thread, since torch's rounding goes by their number."""

    def warm_up(self, pickled: bytes) -> None:
        self.order: Order = pickle.loads(pickled)
        context = self.order.context
        self.learner = learner_for(context.protocol)
        with self._on_device():
            self.learner.warm_up(context, True)

    def _on_device(self) -> AbstractContextManager[object]:
        if not self.learner.needs_torch(self.order.context):
            return nullcontext()
        from drop7.training.devices import prepared_device

        return prepared_device(self.order.context.device, 1)

    def begin(self) -> None:
        with self._on_device():
            self.course = Course(self.learner(self.order.context), self.order.lane)

    def restore(self, state: bytes) -> None:
        with self._on_device():
            self.course.restore(state)

    def train_for(self, seconds: float) -> bytes:
        with self._on_device():
            return pickle.dumps(train_for(self.course, seconds))
