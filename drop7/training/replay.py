"""The replay buffer."""

import math
from functools import partial

import numpy as np

from drop7.simd.arrays import Array, Arrays, Flags, Floats, Integers
from drop7.training.returns import n_step


class ReplayBuffer(Arrays):
    """Arrays by name, with a row for each of the latest steps, episode after episode.

    Each step has its n-step `rewards`, the `discounts` on what follows, and how many rows `ahead` that is.
    """

    def __init__(self, capacity: int, gamma: float, steps: int, precision: type = np.float64) -> None:
        self.capacity = capacity
        self._n_step = partial(n_step, gamma=gamma, steps=steps)
        self._precision = precision

    def add(self, rewards: Floats, last: Flags, over: Flags, **fresh: Array) -> None:
        returns, discounts, fresh["ahead"] = self._n_step(rewards, last, over)
        fresh["rewards"] = returns.astype(self._precision)
        fresh["discounts"] = discounts.astype(self._precision)
        for name, rows in fresh.items():
            self[name] = np.concatenate([self.get(name, rows[:0]), rows])[-self.capacity :]

    def draw(self, count: int, random: np.random.Generator, run: int = 1) -> tuple[Integers, Integers]:
        """Random rows, in runs of neighbours, and the rows that they bootstrap from."""
        size = len(self["ahead"])
        rows = (random.integers(size, size=(math.ceil(count / run), 1)) + np.arange(run)).ravel()[:count] % size
        if run > 1:
            rows = random.permutation(rows)
        return rows, rows + self["ahead"][rows]
