"""Returns and advantages. Every array has an entry for each step, episode after episode."""

import numpy as np
from numpy.typing import NDArray

from drop7.simd.arrays import Flags, Floats
from drop7.simd.jit import kernel


@kernel
def _accumulate(errors: Floats, last: Flags, decay: float) -> None:
    for move in range(len(errors) - 2, -1, -1):
        if not last[move]:
            errors[move] += decay * errors[move + 1]


def estimate_advantages(
    rewards: Floats, values: Floats, next_values: Floats, last: Flags, gamma: float, trace: float
) -> Floats:
    """Generalised advantage estimates. `next_values` is 0 after a finished game and a real value after a capped one."""
    errors = rewards + gamma * next_values - values
    _accumulate(errors, last, gamma * trace)
    return errors


def n_step(
    rewards: Floats, last: Flags, over: Flags, gamma: float, steps: int
) -> tuple[Floats, Floats, NDArray[np.int16]]:
    """Each step's discounted rewards over the next `steps`, the discount on what follows, and how far ahead that is.

    Nothing follows a finished episode. One that was cut short is followed by its last step, whose target is itself.
    """
    rows = np.arange(len(last))
    ends = np.flatnonzero(last)
    end = ends[np.searchsorted(ends, rows)]
    taken = np.minimum(steps, end - rows + over[end])
    summed = np.zeros(len(last))
    for offset in range(steps):
        summed += np.where(offset < taken, gamma**offset * np.roll(rewards, -offset), 0)
    finished = rows + taken > end
    return summed, np.where(finished, 0, gamma**taken), np.where(finished, 0, taken).astype(np.int16)
