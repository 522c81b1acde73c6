"""Between the parameters as Adam holds them and the folded network that `backward.py` reads, at every step.

Adam's first layer is the rows of LEFT, RIGHT, CENTRAL and the wide inputs. The layers after it are the same in both.
"""

from drop7.kinds.ppo.backward import HEADS_BACK, SECOND_BACK, SHARDS
from drop7.kinds.ppo.checkpoint import HIDDEN
from drop7.kinds.ppo.folding import (
    FIRST_BIAS,
    FOLDED_INPUTS,
    FOLDED_PARAMETERS,
    HEADS,
    LEFT,
    OUTPUTS,
    SECOND,
    SOURCE_SCALE,
    SYMMETRIC,
)
from drop7.kinds.ppo.inputs import POLICY_INPUTS, QUALITY_INPUTS
from drop7.simd.arrays import Singles
from drop7.simd.jit import inline, kernel
from drop7.simd.vectors import Vector, load, store

_PAIRS = len(LEFT)
_WIDE = SYMMETRIC - 2 * len(QUALITY_INPUTS)
_SHORTER = (FOLDED_INPUTS - POLICY_INPUTS) * HIDDEN

SCALES = SOURCE_SCALE.copy()
SCALES[_PAIRS:SYMMETRIC] *= 2  # an input that is its own mirror has no partner to be averaged with


@inline
def _unfolded_row(row: int) -> int:
    """For an input that is its own mirror. A wide one has a row for each of its two bytes."""
    return _PAIRS + (row if row < _WIDE else _WIDE + (row - _WIDE) // 2)


@kernel
def fold_weights(flat: Singles, weights: Singles) -> None:
    for pair in range(_PAIRS):
        left = load(flat, pair * HIDDEN, HIDDEN)
        right = load(flat, (_PAIRS + pair) * HIDDEN, HIDDEN)
        store(weights, pair * HIDDEN, (left + right) * SCALES[pair])
        store(weights, (SYMMETRIC + pair) * HIDDEN, (left - right) * SCALES[pair])
    for row in range(_PAIRS, SYMMETRIC):
        store(weights, row * HIDDEN, load(flat, _unfolded_row(row) * HIDDEN, HIDDEN) * SCALES[row])
    for at in range(FIRST_BIAS, FOLDED_PARAMETERS, OUTPUTS):
        store(weights, at, load(flat, at - _SHORTER, OUTPUTS))
    for unit in range(HIDDEN):
        for out in range(HIDDEN):
            weights[SECOND_BACK + out * HIDDEN + unit] = weights[SECOND + unit * HIDDEN + out]
        for out in range(OUTPUTS):
            weights[HEADS_BACK + out * HIDDEN + unit] = weights[HEADS + unit * OUTPUTS + out]


@inline
def _summed(gradients: Singles, at: int, lanes: int) -> Vector:
    summed = load(gradients, at, lanes)
    for shard in range(1, SHARDS):
        summed = summed + load(gradients, shard * gradients.shape[1] + at, lanes)
    return summed


@kernel
def unfold_gradient(gradients: Singles, flat: Singles) -> None:
    for pair in range(_PAIRS):
        shared = _summed(gradients, pair * HIDDEN, HIDDEN)
        opposed = _summed(gradients, (SYMMETRIC + pair) * HIDDEN, HIDDEN)
        store(flat, pair * HIDDEN, (shared + opposed) * SCALES[pair])
        store(flat, (_PAIRS + pair) * HIDDEN, (shared - opposed) * SCALES[pair])
    for row in range(_PAIRS, SYMMETRIC):
        at = _unfolded_row(row) * HIDDEN
        slope = _summed(gradients, row * HIDDEN, HIDDEN) * SCALES[row]
        is_low_byte = _unfolded_row(row) == _unfolded_row(row - 1)
        store(flat, at, slope + load(flat, at, HIDDEN) if is_low_byte else slope)
    for at in range(FIRST_BIAS, FOLDED_PARAMETERS, OUTPUTS):
        store(flat, at - _SHORTER, _summed(gradients, at, OUTPUTS))
