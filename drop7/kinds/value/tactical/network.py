"""The tactical network's weights. docs/player.md describes it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.kinds.value import network as first
from drop7.kinds.value.network import HEADS, NARROW
from drop7.kinds.value.tactical.patterns import FULL_COLUMN
from drop7.simd.arrays import Singles, aligned
from drop7.simd.intrinsics import Pointer, pointer
from drop7.simd.jit import inline

GATED = 128
"""Pairs of units that sum the whole board's patterns."""
LINE = 128
"""Units that sum one column's patterns. As many sum one row's."""
FORESIGHT = 32
"""Units that sum one drop's patterns."""
WIDTH = 2 * GATED + 2 * LINE
WORDS = WIDTH // 2
INPUTS = GATED + 2 * LINE + FORESIGHT
"""Of a head: the gated products, the columns' units and the rows' summed, and the best drops' summed."""
INPUT_SCALE = 512
DROP_SCALE = 128

BIASES = INPUTS * NARROW
SECOND = BIASES + NARROW
SECOND_BIASES = SECOND + NARROW * NARROW
OUTPUT = SECOND_BIASES + NARROW
OUTPUT_BIAS = OUTPUT + 2 * NARROW
HEAD_SIZE = OUTPUT_BIAS + NARROW
"""A head is two ReLU layers, each followed by its biases, the output's weights on both, its bias, and padding."""

_PARTS = (2 * GATED, 2 * GATED + LINE)
_NEVER_BEST = -1024


class Parameters(NamedTuple):
    """What a checkpoint holds."""

    rows: NDArray[np.int8]
    """(ROWS, WIDTH): the gates, what they let through, the column's units and the row's."""
    drop_rows: NDArray[np.int8]
    heads: Singles


class TacticalWeights(NamedTuple):
    rows: NDArray[np.int16]
    """Each of a row's three parts is packed as the first network's rows are."""
    drop_rows: NDArray[np.int16]
    pairs: NDArray[np.int16]
    """(HEADS, INPUTS / 2, NARROW, 2): a head's first layer, with neighbouring inputs side by side."""
    heads: Singles


def packed(rows: NDArray[np.int8]) -> NDArray[np.int16]:
    words = aligned((len(rows), WORDS), np.int16)
    return np.concatenate([first.packed(part) for part in np.hsplit(rows, _PARTS)], axis=1, out=words)


def widened(drop_rows: NDArray[np.int8]) -> NDArray[np.int16]:
    words = aligned(drop_rows.shape, np.int16)
    words[:] = drop_rows
    words[FULL_COLUMN] = _NEVER_BEST
    return words


def paired(heads: Singles) -> NDArray[np.int16]:
    pairs = aligned((HEADS, INPUTS // 2, NARROW, 2), np.int16)
    pairs[:] = first.in_pairs(heads[:, :BIASES])
    return pairs


def for_play(parameters: Parameters) -> TacticalWeights:
    rows, drop_rows, heads = parameters
    return TacticalWeights(packed(rows), widened(drop_rows), paired(heads), heads.copy())


class TacticalNetwork(NamedTuple):
    """Weights as kernels pass them around."""

    rows: Pointer
    drop_rows: Pointer
    pairs: Pointer
    heads: Pointer


@inline
def network_of(weights: TacticalWeights) -> TacticalNetwork:
    rows, drop_rows, pairs, heads = weights
    return TacticalNetwork(pointer(rows), pointer(drop_rows), pointer(pairs), pointer(heads))
