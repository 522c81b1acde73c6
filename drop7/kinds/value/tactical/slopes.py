"""Where a batch's gradient is kept, and the index that finds a row's share of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.kinds.value.gradient import SHARDS
from drop7.kinds.value.network import HEADS
from drop7.kinds.value.tactical.network import FORESIGHT, HEAD_SIZE, LINE, WIDTH
from drop7.kinds.value.tactical.patterns import DROP_ROWS, ROWS, SLOTS
from drop7.simd.arrays import Floats, Integers, Singles, aligned
from drop7.simd.jit import kernel

MASKS = 16 * LINE // 32
"""A sample's 32-bit masks of the units that are active: those of each column, then those of each row."""
SLOPES = WIDTH + 2 * MASKS
CELL_BITS = 6


class TacticalGradient(NamedTuple):
    heads: Singles
    """(SHARDS, HEADS, HEAD_SIZE)."""
    drop_rows: NDArray[np.int16]
    """(SHARDS, DROP_ROWS, FORESIGHT)."""
    slopes: NDArray[np.int16]
    """(batch, SLOPES): along a sample's gated units, along an active unit of any column or row, and then its masks."""
    met: NDArray[np.uint16]
    """The row of each pattern met, with room for SLOTS a sample before each shard's."""
    places: NDArray[np.int32]
    """The sample and cell of each of those."""
    met_ends: Integers
    by_row: NDArray[np.int32]
    """Those places again, row after row."""
    row_ends: NDArray[np.int32]
    errors: Floats
    """Each shard's squared error."""

    @classmethod
    def empty(cls, batch: int) -> "TacticalGradient":
        entries = batch * SLOTS
        return cls(
            heads=aligned((SHARDS, HEADS, HEAD_SIZE)),
            drop_rows=aligned((SHARDS, DROP_ROWS, FORESIGHT), np.int16),
            slopes=aligned((batch, SLOPES), np.int16),
            met=np.zeros(entries, np.uint16),
            places=np.zeros(entries, np.int32),
            met_ends=np.zeros(SHARDS, np.int64),
            by_row=np.zeros(entries, np.int32),
            row_ends=np.zeros(ROWS, np.int32),
            errors=np.zeros(SHARDS),
        )


@kernel
def index_by_row(gradient: TacticalGradient) -> None:
    """Fill in `by_row` and `row_ends` by a counting sort."""
    ends = gradient.row_ends
    batch = len(gradient.slopes)
    for row in range(ROWS):
        ends[row] = 0
    for shard in range(SHARDS):
        for row in gradient.met[shard * batch // SHARDS * SLOTS : gradient.met_ends[shard]]:
            ends[row] += 1
    start = 0
    for row in range(ROWS):
        start, ends[row] = start + ends[row], start
    for shard in range(SHARDS):
        for at in range(shard * batch // SHARDS * SLOTS, gradient.met_ends[shard]):
            row = gradient.met[np.uint64(at)]
            gradient.by_row[np.uint32(ends[row])] = gradient.places[np.uint64(at)]
            ends[row] += 1
