"""The cross-entropy gradient of a batch, down to the wide layer's sums.

The batch is cut into a fixed number of shards, each with its own sums, so any number of threads gives the same bytes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import RISE, States, board_at
from drop7.kinds.value.frames import BLANK, clear_blank, close_list
from drop7.kinds.value.network import (
    HEADS,
    MAX_WIDTH,
    NARROW,
    OUTPUT,
    OUTPUT_BIAS,
    ROW_SCALE,
    Weights,
    head_size,
    network_of,
    sigmoid,
)
from drop7.kinds.value.patterns import ROWS, SLOTS, write_patterns
from drop7.kinds.value.wide_layer import list_changes, sum_rows
from drop7.simd.arrays import Floats, Integers, Singles, aligned
from drop7.simd.intrinsics import Pointer, claim, offset, pointer, stack, variable
from drop7.simd.jit import inline, kernel, routine
from drop7.simd.listing import SPARE, append_bits
from drop7.simd.numeric import convert, keep, repeat, rounded
from drop7.simd.vectors import load, maximum, store, total

SLOPE_SCALE = 2**16
"""The first layer's slopes are added up as int16, which is twice as fast. A sum that won't fit is clipped."""
SHARDS = 8
_TOGETHER = 16
_FRAME_ROOM = (1 + _TOGETHER) * SLOTS
_ACTIVE_ROOM = MAX_WIDTH + SPARE


class Gradient(NamedTuple):
    heads: Singles
    """(SHARDS, HEADS, head size)."""
    sums: NDArray[np.int16]
    """(batch, width): the slope along each sample's wide layer."""
    samples: NDArray[np.uint16]
    """The samples that have each row's pattern, row after row."""
    ends: NDArray[np.int32]
    """Where each row's samples end."""
    rows: NDArray[np.int16]
    """Each sample's rows and then a 0, with room for SLOTS a sample before each shard's."""
    row_ends: Integers
    """Where each shard's rows end."""
    errors: Floats
    """Each shard's squared error."""

    @classmethod
    def empty(cls, batch: int, width: int) -> "Gradient":
        entries = batch * SLOTS
        heads = aligned((SHARDS, HEADS, head_size(width)))
        sums = aligned((batch, width), np.int16)
        index = np.zeros(entries, np.uint16), np.zeros(ROWS, np.int32), np.zeros(entries, np.int16)
        return cls(heads, sums, *index, np.zeros(SHARDS, np.int64), np.zeros(SHARDS))


@routine
def _list_boards(boards: States, order: Integers, frames: Pointer, slots: Pointer) -> None:
    for index in range(len(order)):
        write_patterns(board_at(boards, order[index]), boards[order[index], RISE], offset(frames, (1 + index) * SLOTS))
    listed = variable(0)
    for index in range(len(order)):
        listed = list_changes(frames, 1 + index, BLANK, slots, listed)
    close_list(slots, listed)


@inline
def _backward(sums: Pointer, width: int, head: Pointer, target: float, gradient: Pointer, out: Pointer) -> float:
    """Add to a head's gradient, and write the slopes along the wide layer. Returns the error."""
    active = stack(np.int16, _ACTIVE_ROOM)
    hidden = stack(np.float32, MAX_WIDTH)
    slopes = stack(np.float32, MAX_WIDTH)
    count = 0
    for at in range(0, width, 64):
        count = append_bits(load(sums, at, 64) > 0, at, active, count)
        store(hidden, at, convert(load(sums, at, 64), np.float32) * (1 / ROW_SCALE))
        store(slopes, at, repeat(np.float32(0), 64))
    tail = width * NARROW
    narrow = load(head, tail, NARROW)
    for at in range(count):
        narrow = narrow + load(head, active[at] * NARROW, NARROW) * hidden[active[at]]
    narrow = maximum(narrow, 0)
    output = load(head, tail + OUTPUT, NARROW)
    error = np.float32(sigmoid(total(narrow * output) + head[tail + OUTPUT_BIAS]) - target)

    slope = keep(narrow > 0, output * error)
    gradient[tail + OUTPUT_BIAS] += error
    store(gradient, tail + OUTPUT, load(gradient, tail + OUTPUT, NARROW) + narrow * error)
    store(gradient, tail, load(gradient, tail, NARROW) + slope)
    for at in range(count):
        row = active[at] * NARROW
        slopes[active[at]] = total(load(head, row, NARROW) * slope)
        store(gradient, row, load(gradient, row, NARROW) + slope * hidden[active[at]])
    for at in range(0, width, 64):
        store(out, at, convert(rounded(load(slopes, at, 64) * SLOPE_SCALE, 32767), np.int16))
    return float(error)


@kernel
def backpropagate(
    weights: Weights,
    heads: Singles,
    boards: States,
    targets: Singles,
    order: Integers,
    out: Gradient,
    counter: Integers,
) -> None:
    """Add to `out.heads`, and fill in the slopes and rows. The wide layer is the rounded one that plays."""
    network = network_of(weights)
    frames = stack(np.int16, _FRAME_ROOM)
    slots = stack(np.int16, _FRAME_ROOM)
    sums = stack(np.int16, MAX_WIDTH)
    clear_blank(frames, SLOTS)
    while True:
        shard = claim(counter)
        if shard >= SHARDS:
            return
        start = shard * len(order) // SHARDS
        stop = (shard + 1) * len(order) // SHARDS
        entries = start * SLOTS
        squares = 0.0
        for first in range(start, stop, _TOGETHER):
            together = order[first : min(first + _TOGETHER, stop)]
            _list_boards(boards, together, frames, slots)
            at = 0
            for index in range(len(together)):
                end = sum_rows(network, frames, slots, at, sums)
                for entry in range(at, end):
                    out.rows[entries] = frames[slots[entry]]
                    entries += 1
                at = end
                head = boards[together[index], RISE] - 1
                error = _backward(
                    sums,
                    network.width,
                    pointer(heads[head]),
                    targets[together[index]],
                    pointer(out.heads[shard, head]),
                    pointer(out.sums[first + index]),
                )
                squares += error * error
        out.row_ends[shard] = entries
        out.errors[shard] += squares


@kernel
def index_by_row(gradient: Gradient) -> None:
    """Fill in `samples` and `ends` by a counting sort."""
    _, sums, samples, ends, rows, row_ends, _ = gradient
    for row in range(ROWS):
        ends[row] = 0
    for shard in range(SHARDS):
        for row in rows[shard * len(sums) // SHARDS * SLOTS : row_ends[shard]]:
            ends[np.uint16(row)] += 1
    start = 0
    for row in range(ROWS):
        start, ends[row] = start + ends[row], start
    sample = 0
    for shard in range(SHARDS):
        for row in rows[sample * SLOTS : row_ends[shard]]:
            samples[np.uint32(ends[np.uint16(row)])] = sample
            ends[np.uint16(row)] += 1
            sample += row == 0
