"""Adam, on one flat array. `torch.optim` would spend a second and a half of a run on imports."""

from typing import Any

import numpy as np

from drop7.simd.arrays import Floats, Singles

BETA_1 = 0.9
BETA_2 = 0.999
EPSILON = 1e-8
_LONGEST_STEP = 1e38  # a float32 holds no more


class Adam:
    def __init__(self, zeros: Any) -> None:
        self.mean = zeros
        self.square = zeros * 0
        self.steps = np.zeros(1, np.int64)

    def track(self, gradient: Floats, rate: float) -> tuple[Floats, Floats]:
        """Take in a gradient. The step along it is then size · `mean` / spread."""
        self.steps[0] += 1
        self.mean += (1 - BETA_1) * (gradient - self.mean)
        self.square += (1 - BETA_2) * (gradient * gradient - self.square)
        return rate / (1 - BETA_1**self.steps), np.sqrt(self.square / (1 - BETA_2**self.steps)) + EPSILON

    def paces(self, count: int, rate: float) -> Singles:
        """For each of the next steps, which now count as taken: its size, and the factor that unbiases `square`."""
        steps = self.steps + 1 + np.arange(count)
        self.steps += count
        sizes = np.minimum(rate / (1 - BETA_1**steps), _LONGEST_STEP)
        return np.column_stack([sizes, 1 / (1 - BETA_2**steps)]).astype(np.float32)
