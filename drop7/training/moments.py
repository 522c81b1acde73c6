"""A running mean and variance."""

import numpy as np

from drop7.simd.arrays import Array, Floats


class Moments:
    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.count = np.zeros(1)
        self.mean = np.zeros(shape or 1)
        self.variance = np.ones(shape or 1)

    def add(self, values: Array) -> None:
        share = len(values) / (self.count + len(values))
        gap = values.mean(axis=0, dtype=np.float64) - self.mean
        within = values.var(axis=0, dtype=np.float64)
        self.variance = (1 - share) * self.variance + share * within + share * (1 - share) * gap**2
        self.mean = self.mean + share * gap
        self.count = self.count + len(values)

    @property
    def deviation(self) -> Floats:
        return np.sqrt(self.variance + 1e-8)
