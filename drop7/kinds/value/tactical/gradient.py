"""The tactical network's cross-entropy gradient for a batch, down to its sums.

The batch is cut into a fixed number of shards, each with its own sums, so any number of threads gives the same bytes.
"""

from typing import NamedTuple

import numpy as np

from drop7.game.board import RISE, States, board_at
from drop7.kinds.value.frames import BLANK, clear_blank, close_list
from drop7.kinds.value.gradient import SHARDS, SLOPE_SCALE
from drop7.kinds.value.network import HEADS, NARROW, ROW_SCALE, sigmoid
from drop7.kinds.value.tactical.drops import MOST_BOARDS, play_drops
from drop7.kinds.value.tactical.forward import logit, second_layer
from drop7.kinds.value.tactical.inputs import (
    COLUMN_INPUTS,
    DROP_INPUTS,
    GATE_LIMIT,
    best_drop,
    drop_units,
    factors,
    write_board,
    write_drop_inputs,
    write_sum_inputs,
)
from drop7.kinds.value.tactical.network import (
    BIASES,
    DROP_SCALE,
    FORESIGHT,
    GATED,
    HEAD_SIZE,
    INPUT_SCALE,
    INPUTS,
    LINE,
    OUTPUT,
    OUTPUT_BIAS,
    SECOND,
    WIDTH,
    TacticalNetwork,
    TacticalWeights,
    network_of,
)
from drop7.kinds.value.tactical.patterns import DROP_SLOTS, SLOTS
from drop7.kinds.value.tactical.slopes import CELL_BITS, TacticalGradient
from drop7.kinds.value.tactical.sums import COLUMN_SUMS, HALF_LINE, SUMS, halves, list_changes, sum_rows
from drop7.search.recent import key_at, key_of, put_key
from drop7.simd.arrays import Integers, Singles, aligned
from drop7.simd.intrinsics import Pointer, claim, offset, pointer, stack, variable, viewed
from drop7.simd.jit import inline, kernel, routine
from drop7.simd.listing import SPARE
from drop7.simd.numeric import convert, keep, repeat, rounded, saturating_sum
from drop7.simd.products import NO_FLOOR, Shape, add_layer_gradient, matrix, multiply
from drop7.simd.vectors import Vector, load, store

_KEY_ROOM = 4 * MOST_BOARDS
_OUTCOME_ROOM = 64 * MOST_BOARDS
_FRAME_ROOM = (1 + MOST_BOARDS) * SLOTS
_LIST_ROOM = _FRAME_ROOM + SPARE
_DROP_ROOM = MOST_BOARDS * DROP_SLOTS
_SUMS_ROOM = MOST_BOARDS * SUMS
_INPUT_ROOM = MOST_BOARDS * INPUTS
_NARROW_ROOM = MOST_BOARDS * NARROW


class _Group(NamedTuple):
    """Samples that share a rise counter, and so a head."""

    keys: Pointer
    targets: Pointer
    size: int
    rise: int
    first_sample: int
    shard: int


@inline
def _whole(slopes: Vector) -> Vector:
    return convert(rounded(slopes * SLOPE_SCALE, 32767), np.int16)


@inline
def _through_head(head: Pointer, turned: Pointer, group: _Group, inputs: Pointer, gradient: Pointer) -> float:
    """Add to the head's gradient, and replace the inputs with the slopes along them. Returns the squared error."""
    first = stack(np.float32, _NARROW_ROOM)
    second = stack(np.float32, _NARROW_ROOM)
    first_slopes = stack(np.float32, _NARROW_ROOM)
    second_slopes = stack(np.float32, _NARROW_ROOM)
    given = matrix(inputs, 0, INPUTS)
    along_first = matrix(first_slopes, 0, NARROW)
    along_second = matrix(second_slopes, 0, NARROW)
    wide_shape = Shape(group.size, INPUTS, NARROW)
    narrow_shape = Shape(group.size, NARROW, NARROW)
    multiply(matrix(first, 0, NARROW), matrix(head, BIASES, 0), given, matrix(head, 0, NARROW), wide_shape, 0.0)
    second_layer(head, first, group.size, second)
    squares = 0.0
    for index in range(group.size):
        at = index * NARROW
        error = np.float32(sigmoid(logit(head, first, second, index)) - group.targets[index])
        squares += float(error * error)
        gradient[OUTPUT_BIAS] += error
        units = load(second, at, NARROW)
        store(gradient, OUTPUT, load(gradient, OUTPUT, NARROW) + load(first, at, NARROW) * error)
        store(gradient, OUTPUT + NARROW, load(gradient, OUTPUT + NARROW, NARROW) + units * error)
        store(first_slopes, at, load(head, OUTPUT, NARROW) * error)
        store(second_slopes, at, keep(units > 0, load(head, OUTPUT + NARROW, NARROW) * error))
    add_layer_gradient(matrix(gradient, SECOND, NARROW), matrix(first, 0, NARROW), along_second, narrow_shape)
    multiply(along_first, along_first, along_second, matrix(turned, BIASES, NARROW), narrow_shape, NO_FLOOR)
    for at in range(0, group.size * NARROW, NARROW):
        store(first_slopes, at, keep(load(first, at, NARROW) > 0, load(first_slopes, at, NARROW)))
    add_layer_gradient(matrix(gradient, 0, NARROW), given, along_first, wide_shape)
    zeros = stack(np.float32, INPUTS)
    for at in range(0, INPUTS, 32):
        store(zeros, at, repeat(np.float32(0), 32))
    back_shape = Shape(group.size, NARROW, INPUTS)
    multiply(given, matrix(zeros, 0, 0), along_first, matrix(turned, 0, INPUTS), back_shape, NO_FLOOR)
    return squares


@inline
def _write_slopes(sums: Pointer, along_inputs: Pointer, out: Pointer) -> None:
    for at in range(0, GATED, 32):
        gate, passing = factors(sums, at)
        slope = load(along_inputs, at, 32) * (1 / ROW_SCALE)
        passes = (passing > -GATE_LIMIT) & (passing < GATE_LIMIT)
        store(out, at, keep((gate > 0) & (gate < GATE_LIMIT), _whole(slope * convert(passing, np.float32))))
        store(out, GATED + at, keep(passes, _whole(slope * convert(gate, np.float32))))
    for at in range(0, 2 * LINE, 32):
        store(out, 2 * GATED + at, _whole(load(along_inputs, COLUMN_INPUTS + at, 32) * (ROW_SCALE / INPUT_SCALE)))
    masks = viewed(offset(out, WIDTH), np.uint32)
    for line in range(16):
        read = line % 8 < 7
        for at in range(0, HALF_LINE, 32):
            low, high = halves(sums, COLUMN_SUMS + line * LINE + at, HALF_LINE)
            masks[(line * LINE + at) >> 5] = (low > 0) * read
            masks[(line * LINE + HALF_LINE + at) >> 5] = (high > 0) * read


@inline
def _add_drop_slopes(drop_rows: Pointer, drops: Pointer, along_inputs: Pointer, gradient: Pointer) -> None:
    """A unit's slope goes to the first of its best columns."""
    slope = _whole(load(along_inputs, DROP_INPUTS, FORESIGHT) * (DROP_SCALE / INPUT_SCALE))
    for disc in range(7):
        best = best_drop(drop_rows, drops, disc)
        unplaced = -1
        for drop in range(8 * disc, 8 * disc + 7):
            chosen = unplaced & (drop_units(drop_rows, drops, drop) == best)
            unplaced ^= chosen
            for family in range(0, DROP_SLOTS, 64):
                row = drops[family + drop] * FORESIGHT
                store(gradient, row, saturating_sum(load(gradient, row, FORESIGHT), keep(chosen, slope)))


@routine
def _add_group(network: TacticalNetwork, turned: Pointer, group: _Group, out: TacticalGradient) -> None:
    outcomes = stack(np.int32, _OUTCOME_ROOM)
    frames = stack(np.uint16, _FRAME_ROOM)
    slots = stack(np.int16, _LIST_ROOM)
    drops = stack(np.int16, _DROP_ROOM)
    sums = stack(np.int16, _SUMS_ROOM)
    words = stack(np.int16, INPUTS)
    inputs = stack(np.float32, _INPUT_ROOM)
    play_drops(group.keys, group.size, group.rise, outcomes)
    clear_blank(frames, SLOTS)
    listed = variable(0)
    for index in range(group.size):
        frame = offset(frames, (1 + index) * SLOTS)
        write_board(key_at(group.keys, index), offset(outcomes, 64 * index), frame, offset(drops, index * DROP_SLOTS))
        listed = list_changes(frames, 1 + index, BLANK, slots, listed)
    close_list(slots, listed)
    entries = out.met_ends[group.shard]
    first = 0
    for index in range(group.size):
        end = sum_rows(network.rows, frames, slots, first, offset(sums, index * SUMS))
        for at in range(first, end - 1):
            out.met[np.uint64(entries)] = frames[slots[at]]
            out.places[np.uint64(entries)] = group.first_sample + index << CELL_BITS | slots[at] & 63
            entries += 1
        first = end
        write_sum_inputs(offset(sums, index * SUMS), words)
        write_drop_inputs(network.drop_rows, offset(drops, index * DROP_SLOTS), words)
        for at in range(0, INPUTS, 32):
            store(inputs, index * INPUTS + at, convert(load(words, at, 32), np.float32) * (1 / INPUT_SCALE))
    out.met_ends[group.shard] = entries
    head = (group.rise - 1) * HEAD_SIZE
    gradient = pointer(out.heads[group.shard, group.rise - 1])
    out.errors[group.shard] += _through_head(offset(network.heads, head), offset(turned, head), group, inputs, gradient)
    for index in range(group.size):
        along_inputs = offset(inputs, index * INPUTS)
        _write_slopes(offset(sums, index * SUMS), along_inputs, pointer(out.slopes[group.first_sample + index]))
        drop_gradient = pointer(out.drop_rows[group.shard])
        _add_drop_slopes(network.drop_rows, offset(drops, index * DROP_SLOTS), along_inputs, drop_gradient)


def turned(heads: Singles) -> Singles:
    """Each head's two layers, transposed and side by side."""
    out = aligned(heads.shape)
    for to, layer in ((0, heads[:, :BIASES]), (BIASES, heads[:, SECOND : SECOND + NARROW * NARROW])):
        out[:, to : to + layer.shape[1]] = layer.reshape(HEADS, -1, NARROW).swapaxes(1, 2).reshape(HEADS, -1)
    return out


@kernel
def backpropagate(
    weights: TacticalWeights,
    turned_heads: Singles,
    boards: States,
    targets: Singles,
    order: Integers,
    out: TacticalGradient,
    counter: Integers,
) -> None:
    """Add to the heads' and drops' gradients, and fill in the slopes and the patterns met."""
    network = network_of(weights)
    keys = stack(np.int64, _KEY_ROOM)
    wanted = stack(np.float32, MOST_BOARDS)
    while True:
        shard = claim(counter)
        if shard >= SHARDS:
            return
        sample = shard * len(order) // SHARDS
        share = order[sample : (shard + 1) * len(order) // SHARDS]
        out.met_ends[shard] = sample * SLOTS
        for rise in range(1, HEADS + 1):
            count = 0
            for at in range(len(share)):
                put_key(keys, count, key_of(board_at(boards, share[at]), rise))
                wanted[count] = targets[share[at]]
                count += boards[share[at], RISE] == rise
                if count == MOST_BOARDS or (count and at == len(share) - 1):
                    _add_group(network, pointer(turned_heads), _Group(keys, wanted, count, rise, sample, shard), out)
                    sample += count
                    count = 0
