"""The value network's weights: patterns → a wide ReLU layer → 32 ReLU for each rise counter → a logit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.simd.arrays import Singles, aligned
from drop7.simd.intrinsics import Pointer, pointer
from drop7.simd.jit import inline
from drop7.simd.numeric import exp

BLOCK = 256
"""The wide layer is a multiple of this."""
MAX_WIDTH = 1024
NARROW = 32
HEADS = 5
ROW_SCALE, HEAD_SCALE = 256, 4096
OUTPUT = NARROW
OUTPUT_BIAS = 2 * NARROW
TAIL = 4 * NARROW
"""A head's tail: the narrow layer's biases, the output's weights, its bias, and padding."""
LOW_BIAS = 128


class Weights(NamedTuple):
    rows: NDArray[np.int16]
    """(ROWS, width / 2). Word j is 256 · the weight of unit width / 2 + j, plus that of unit j, plus LOW_BIAS."""
    pairs: NDArray[np.int16]
    """(HEADS + 1, width / 2, NARROW, 2): the narrow layer, with neighbouring inputs side by side, and padding."""
    tails: Singles
    """(HEADS, TAIL)."""


def head_size(width: int) -> int:
    """A head is the narrow layer's (width, NARROW) weights, then its tail."""
    return width * NARROW + TAIL


def packed(rows: NDArray[np.int8]) -> NDArray[np.int16]:
    low, high = np.hsplit(rows, 2)
    words = aligned(low.shape, np.int16)
    words[1:] = high[1:]  # row 0 stands for no pattern
    words <<= 8
    words += LOW_BIAS
    words[1:] += low[1:]
    return words


def unpacked(words: NDArray[np.int16]) -> NDArray[np.int8]:
    return np.hstack([((words & 255) - LOW_BIAS).astype(np.int8), (words >> 8).astype(np.int8)])


def in_pairs(layers: Singles) -> Singles:
    """Each head's (inputs, NARROW) weights, rounded for play, with neighbouring inputs side by side."""
    return np.rint(layers * HEAD_SCALE).clip(-32767, 32767).reshape(HEADS, -1, 2, NARROW).swapaxes(2, 3)


def with_heads(words: NDArray[np.int16], heads: Singles) -> Weights:
    """Weights for play, from packed rows and (HEADS, head size) floats."""
    width = 2 * words.shape[1]
    pairs = aligned((HEADS + 1, width // 2, NARROW, 2), np.int16)
    pairs[:-1] = in_pairs(heads[:, : width * NARROW])
    return Weights(words, pairs, heads[:, width * NARROW :].copy())


class Network(NamedTuple):
    """Weights as kernels pass them around."""

    rows: Pointer
    pairs: Pointer
    tails: Pointer
    width: int


@inline
def network_of(weights: Weights) -> Network:
    return Network(pointer(weights.rows), pointer(weights.pairs), pointer(weights.tails), 2 * weights.rows.shape[1])


@inline
def sigmoid(logit: float) -> float:
    return 1 / (1 + exp(-logit))
