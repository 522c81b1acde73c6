"""`Trainable.descend` as one kernel, for the CPU."""

import numpy as np

from drop7.simd.arrays import Singles
from drop7.simd.jit import kernel
from drop7.simd.numeric import fused, repeat
from drop7.simd.vectors import load, total
from drop7.training.adam import BETA_1, BETA_2, EPSILON

_LANES = 64
_NEGLIGIBLE = np.float32(1e-30)  # a mean that decays past this would become denormal, and slow


@kernel
def descend(flat: Singles, mean: Singles, square: Singles, gradient: Singles, pace: Singles, norm_limit: float) -> None:
    whole = len(gradient) // _LANES * _LANES
    squares = repeat(np.float32(0), _LANES)
    for at in range(0, whole, _LANES):
        squares = fused(load(gradient, at, _LANES), load(gradient, at, _LANES), squares)
    length = total(squares)
    for at in range(whole, len(gradient)):
        length += gradient[at] * gradient[at]
    shrink = np.float32(min(norm_limit / np.sqrt(length), 1.0))
    size = pace[0]
    unbias = pace[1]
    for at in range(len(gradient)):
        slope = gradient[at] * shrink
        moved = mean[at] + (slope - mean[at]) * np.float32(1 - BETA_1)
        mean[at] = np.float32(0) if abs(moved) < _NEGLIGIBLE else moved
        square[at] = square[at] * np.float32(BETA_2) + slope * slope * np.float32(1 - BETA_2)
        flat[at] -= mean[at] * size / (np.sqrt(square[at] * unbias) + np.float32(EPSILON))
