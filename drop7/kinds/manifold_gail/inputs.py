"""What the discriminator sees of a canonical state. docs/experiment.md lists every input."""

import numpy as np

from drop7.game.board import States
from drop7.kinds.ppo.inputs import (
    COUNTS,
    HEIGHTS,
    KEY_SIZE,
    KEYS,
    KEYS_PER_DISC,
    MODE,
    NEXT_DISC,
    POLICY_DIVISORS,
    Observations,
    observations,
)
from drop7.simd.arrays import Singles
from drop7.simd.intrinsics import Pointer, pointer
from drop7.simd.jit import kernel, routine

DISCRIMINATOR_INPUTS = 295
_AT_ONCE = 256
_CELLS_COUNTED = np.repeat(np.array([49, 7, 14, 7], np.float32), [10, 70, 30, 10])
"""In the board, each row, each pair of mirrored columns, and the middle one."""


@routine
def describe(seen: Pointer, out: Pointer) -> None:
    """Write the discriminator's inputs, which ignore left and right, from what `observe` wrote."""
    for index in range(120):
        out[index] = 0
    for row in range(7):
        for column in range(7):
            for token in range(10):
                present = np.float32(seen[(7 * row + column) * 10 + token])
                out[10 + 10 * row + token] += present
                out[80 + 10 * min(column, 6 - column) + token] += present
        for token in range(10):
            out[token] += out[10 + 10 * row + token]
    for index in range(120):
        out[index] /= _CELLS_COUNTED[index]
    for index in range(12):
        out[120 + index] = seen[NEXT_DISC + index]
    for pair in range(4):
        left = seen[HEIGHTS + pair]
        right = seen[HEIGHTS + 6 - pair]
        out[132 + 2 * pair] = (left + right) / 14
        out[133 + 2 * pair] = abs(left - right) / 7
    for index in range(MODE - COUNTS):
        out[140 + index] = np.float32(seen[COUNTS + index]) / POLICY_DIVISORS[COUNTS + index]
    for disc in range(7):
        for part in range(KEY_SIZE):
            first = KEYS + disc * KEYS_PER_DISC + part
            summed = lowest = highest = seen[first]
            for column in range(1, 7):
                value = seen[first + column * KEY_SIZE]
                summed += value
                lowest = min(lowest, value)
                highest = max(highest, value)
            at = 169 + 3 * (disc * KEY_SIZE + part)
            divisor = POLICY_DIVISORS[first]
            out[at] = np.float32(summed) / (np.float32(7) * divisor)
            out[at + 1] = np.float32(lowest) / divisor
            out[at + 2] = np.float32(highest) / divisor


@kernel
def describe_all(seen: Observations, out: Singles) -> None:
    for index in range(len(seen)):
        describe(pointer(seen[index]), pointer(out[index]))


def discriminator_inputs(states: States) -> Singles:
    """(count, 295) inputs of canonical states."""
    out = np.empty((len(states), DISCRIMINATOR_INPUTS), np.float32)
    for start in range(0, max(len(states), 1), _AT_ONCE):
        describe_all(observations(states[start : start + _AT_ONCE]), out[start : start + _AT_ONCE])
    return out
