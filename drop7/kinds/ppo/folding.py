"""The policy's inputs as mirror sums and differences.

The network runs on an input and on its mirror. With s = x + mirror(x) and d = x − mirror(x), the two first layers
are S·s + D·d and S·s − D·d, so one product of half the size serves both. Folded inputs are also whole numbers
that fit 16 bits: the divisors move into the weights.
"""

import numpy as np

from drop7.kinds.ppo.checkpoint import HIDDEN
from drop7.kinds.ppo.inputs import MIRROR_ORDER, POLICY_DIVISORS, POLICY_INPUTS, QUALITY_INPUTS
from drop7.simd.intrinsics import Pointer
from drop7.simd.jit import inline

_ALL = np.arange(POLICY_INPUTS)
LEFT = _ALL[_ALL < MIRROR_ORDER]
RIGHT = MIRROR_ORDER[LEFT]
CENTRAL = np.setdiff1d(_ALL[_ALL == MIRROR_ORDER], QUALITY_INPUTS)
_PAIRS = len(LEFT)
_WIDE_AT = len(LEFT) + len(CENTRAL)

# The order is: sums, inputs that are their own mirror, the high and low byte of each wide input, differences.
SOURCE = np.concatenate([LEFT, CENTRAL, np.repeat(QUALITY_INPUTS, 2), LEFT])
FOLDED_INPUTS = len(SOURCE)
SYMMETRIC = FOLDED_INPUTS - _PAIRS
"""How many folded inputs a mirror leaves alone; it negates the rest."""

SOURCE_SCALE = (0.5 / POLICY_DIVISORS[SOURCE]).astype(np.float32)
SOURCE_SCALE[_WIDE_AT:SYMMETRIC:2] *= 256
PARTNER = MIRROR_ORDER[SOURCE]
PARTNER_SCALE = np.where(np.arange(FOLDED_INPUTS) < SYMMETRIC, SOURCE_SCALE, -SOURCE_SCALE)
"""A folded input's weights are SOURCE_SCALE·W[:, SOURCE] + PARTNER_SCALE·W[:, PARTNER]."""

OUTPUTS = 8  # seven residuals and the value
FIRST_BIAS = FOLDED_INPUTS * HIDDEN
SECOND = FIRST_BIAS + HIDDEN
SECOND_BIAS = SECOND + HIDDEN * HIDDEN
HEADS = SECOND_BIAS + HIDDEN
HEAD_BIAS = HEADS + HIDDEN * OUTPUTS
FOLDED_PARAMETERS = HEAD_BIAS + OUTPUTS
"""A folded network is flat: each layer's (inputs, outputs) weights, then its biases."""

_LEFT_AT, _RIGHT_AT, _CENTRAL_AT = (indices.astype(np.uint16) for indices in (LEFT, RIGHT, CENTRAL))


@inline
def fold(seen: Pointer, out: Pointer) -> None:
    for pair in range(_PAIRS):
        left = seen[_LEFT_AT[pair]]
        right = seen[_RIGHT_AT[pair]]
        out[pair] = left + right
        out[SYMMETRIC + pair] = left - right
    for index in range(len(_CENTRAL_AT)):
        out[_PAIRS + index] = seen[_CENTRAL_AT[index]]
    for index in range(len(QUALITY_INPUTS)):
        wide = seen[QUALITY_INPUTS[index]]
        out[_WIDE_AT + 2 * index] = wide >> 8
        out[_WIDE_AT + 2 * index + 1] = wide & 255
