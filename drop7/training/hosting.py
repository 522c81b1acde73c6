"""The trainings that this machine holds, each in a process of its own. A run and a Dask worker both call here."""

import pickle
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from drop7.protocol.result import Unpinned
from drop7.store.errors import Drop7Error, LimitError
from drop7.store.files import MIB
from drop7.training.course import Course
from drop7.training.interface import learner_for
from drop7.training.stretch import Order, Stretch, train_for
from drop7.usercode.code import ONE_THREAD, Supervisor, UserCode
from drop7.usercode.process import Died, PythonProcess
from drop7.usercode.usage import Usage


class Report(NamedTuple):
    stretch: Stretch
    starting_seconds: float
    memory_bytes: int
    unpinned: list[Unpinned]
    packages: dict[str, str]


class _Host(Supervisor):
    """A user's learner already has its own process. A built-in one is given one."""

    _restore: Callable[[bytes], object]
    _train_for: Callable[[float], Stretch]

    def __init__(self, order: Order) -> None:
        self.order = order
        self.done: int | None = None
        self.memory_bytes = 0
        self.usage = Usage()
        self.dismissed = False
        self.busy = threading.Lock()
        self.close: Callable[[], object] = lambda: None

    def charge(self, memory_bytes: int) -> None:
        self.memory_bytes = max(self.memory_bytes, memory_bytes)

    def check(self) -> None:
        if self.dismissed:
            raise Drop7Error("its run has ended")
        if self.memory_bytes > (limit := self.order.context.protocol.limits.memory_mib) * MIB:
            used = f"{self.memory_bytes / MIB:,.1f} MiB above its baseline"
            raise LimitError(f"limits.memory_mib: a training's memory rose {used}, past its limit of {limit:g} MiB")

    def _start_code(self, code: UserCode) -> None:
        code = replace(code, usage=self.usage, supervisor=self, variables=ONE_THREAD)
        learner = learner_for(self.order.context.protocol)(replace(self.order.context, code=code))
        self.close = learner.close
        course = Course(learner, self.order.lane)
        self._restore = course.restore
        self._train_for = partial(train_for, course)

    def _start_built_in(self) -> None:
        nowhere = UserCode(Path.cwd(), files={}, isolated=True, supervisor=self, variables=ONE_THREAD)
        process = PythonProcess(nowhere, "drop7.training.stretch:TrainingServer")
        self.close = process.close
        process.call("warm_up", data=pickle.dumps(self.order))
        process.count_memory()
        process.call("begin")
        self._restore = lambda state: process.call("restore", data=state)
        self._train_for = lambda seconds: pickle.loads(process.call("train_for", seconds))

    def advance(self, state: bytes | None, done: int, seconds: float) -> Report:
        started = time.monotonic()
        if self.done != done:  # it is new here, or has been elsewhere since
            self.close()
            code = self.order.context.code
            if code and any(method.policy_kind.is_code for method in self.order.context.protocol.methods):
                self._start_code(code)
            else:
                self._start_built_in()
            if state:
                self._restore(state)
        starting = time.monotonic() - started
        self.done = None
        stretch = self._train_for(seconds)
        self.done = len(stretch.curve)
        return Report(stretch, starting, self.memory_bytes, self.usage.unpinned, dict(self.usage.packages))


_hosts: dict[str, _Host] = {}


def advance(order: Order, state: bytes | None, done: int, seconds: float) -> Report:
    """Train for about `seconds`, from the state that `done` iterations left. Without one, a new host starts over."""
    host = _hosts.setdefault(order.key, _Host(order))
    with host.busy:
        try:
            return host.advance(state, done, seconds)
        except Died as error:
            raise Drop7Error(f"it {error}") from error
        finally:
            if host.done is None or host.dismissed:
                host.close()


def dismiss(prefix: str) -> None:
    """End the trainings whose keys start so. A busy one is stopped by its watchdog."""
    for key in [key for key in list(_hosts) if key.startswith(prefix)]:
        if host := _hosts.pop(key, None):
            host.dismissed = True
            with host.busy:
                host.close()
