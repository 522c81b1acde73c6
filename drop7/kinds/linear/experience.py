"""What the algorithms learn from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drop7.simd.arrays import Flags, Floats


@dataclass(frozen=True)
class Masked:
    """A softmax policy's observations, with the actions that each allows."""

    features: NDArray[np.floating]
    legal: Flags

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: Any) -> "Masked":
        return Masked(self.features[rows], self.legal[rows])


@dataclass(frozen=True)
class Experience:
    """A row for each step, episode after episode.

    An episode whose last step is not `over` was cut short: that step only lends its value to those before it.
    """

    observations: Any
    """What the policy saw."""
    states: NDArray[np.floating]
    """What the critic sees."""
    actions: Floats
    rewards: Floats
    last: Flags
    over: Flags

    def __len__(self) -> int:
        return len(self.rewards)
