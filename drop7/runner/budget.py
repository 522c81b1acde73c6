"""A run's limits on time and memory."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from drop7.protocol.base import Limits
from drop7.protocol.result import Resources
from drop7.store.errors import LimitError
from drop7.store.files import MIB
from drop7.store.memory import Memory
from drop7.usercode.code import Supervisor


class Budget(Supervisor):
    """Make it after imports and warm-up. `spent` is what earlier attempts at the same run have used."""

    def __init__(self, limits: Limits, spent: Resources | None = None) -> None:
        self.limits = limits
        self.memory = Memory()
        self._spent = spent or Resources()
        self._started = time.monotonic() - self._spent.wall_seconds
        self._charged = 0
        self._paused_at: float | None = None
        self.preflight_started: float | None = None

    def charge(self, memory_bytes: int) -> None:
        self._charged = max(self._charged, memory_bytes)

    @property
    def seconds(self) -> float:
        return (self._paused_at or time.monotonic()) - self._started

    @contextmanager
    def unmetered(self) -> Iterator[None]:
        """Neither the time nor the memory of this work counts."""
        if self._paused_at:
            yield
            return
        self._spent = self.resources()
        held = self.memory.now() - self.memory.baseline
        self._paused_at = time.monotonic()
        try:
            yield
        finally:
            self.memory = Memory(held=held)  # first, or the clock's thread could record this work's peak
            self._started += time.monotonic() - self._paused_at
            self._paused_at = None

    def catch_up(self, spent: float) -> None:
        self._started -= max(0.0, spent - self.seconds)

    def check(self) -> None:
        limits = self.limits
        used = _rise(self.resources()) / MIB
        if self.preflight_started is not None and self.seconds - self.preflight_started > limits.preflight_seconds:
            raise LimitError(f"limits.preflight_seconds: preflight passed its limit of {limits.preflight_seconds:g} s")
        if self.seconds > limits.wall_seconds:
            raise LimitError(f"limits.wall_seconds: the run passed its limit of {limits.wall_seconds:g} s")
        if used > limits.memory_mib:
            raise LimitError(
                f"limits.memory_mib: memory rose {used:,.1f} MiB above the baseline, "
                f"past its limit of {limits.memory_mib:g} MiB"
            )

    def resources(self) -> Resources:
        """The time of all the attempts, and the memory of the one that took most."""
        now = Resources(
            baseline_rss_bytes=self.memory.baseline,
            peak_rss_bytes=self.memory.peak() + self._charged,
            memory_method=self.memory.method,
        )
        most = self._spent if self._paused_at else max(now, self._spent, key=_rise)
        return most.model_copy(update={"wall_seconds": self.seconds})


def _rise(resources: Resources) -> int:
    return resources.peak_rss_bytes - resources.baseline_rss_bytes
