"""The value network's output for a batch of boards, in whole numbers up to the narrow layer.

Each step is done for the whole batch before the next, so that none waits for the last one's result or for memory.
"""

import numpy as np

from drop7.game.board import Board
from drop7.kinds.value.frames import BASE, BATCH, BLANK, FIRST, FRAMES, choose_sources, clear_blank, close_list
from drop7.kinds.value.network import (
    HEAD_SCALE,
    MAX_WIDTH,
    NARROW,
    OUTPUT,
    OUTPUT_BIAS,
    ROW_SCALE,
    TAIL,
    Network,
    sigmoid,
)
from drop7.kinds.value.patterns import SLOTS, pattern_count, write_patterns
from drop7.kinds.value.wide_layer import list_changes, sum_changes, sum_rows
from drop7.search.recent import RISE_SHIFT, Recent, board_of, key_at, take_batch, unanswered
from drop7.simd.intrinsics import Pointer, offset, stack, variable
from drop7.simd.jit import inline, routine
from drop7.simd.listing import SPARE, append_bits
from drop7.simd.numeric import convert, pair_products, reinterpret, repeat
from drop7.simd.vectors import Vector, load, maximum, store, total

_FRAME_ROOM = FRAMES * SLOTS
_SUMS_ROOM = FRAMES * MAX_WIDTH
_LIST_ROOM = _FRAME_ROOM + SPARE
_PAIRS = MAX_WIDTH // 2 + 16
_PAIR_ROOM = BATCH * _PAIRS + SPARE
_PAIRED = 2 * NARROW
_UNIT = np.float32(1 / (ROW_SCALE * HEAD_SCALE))


@routine
def _write_frame(key: Board, frames: Pointer, frame: int) -> None:
    write_patterns(board_of(key), key[0] >> RISE_SHIFT, offset(frames, frame * SLOTS))


@routine
def _start_base(network: Network, base: Board, frames: Pointer, sums: Pointer) -> None:
    """Fill in the frame that batches start from, and its sums."""
    slots = stack(np.int16, _LIST_ROOM)
    clear_blank(frames, SLOTS)
    _write_frame(base, frames, BASE)
    close_list(slots, list_changes(frames, BASE, BLANK, slots, 0))
    sum_rows(network, frames, slots, 0, offset(sums, BASE * network.width))


@inline
def _list_batch(keys: Pointer, count: int, frames: Pointer, sources: Pointer, slots: Pointer) -> None:
    """A frame that is too far from its source starts from nothing."""
    listed = variable(0)
    for index in range(count):
        end = list_changes(frames, FIRST + index, sources[index], slots, listed)
        if 2 * (end - listed) > pattern_count(key_at(keys, index)):
            sources[index] = BLANK
            end = list_changes(frames, FIRST + index, sources[index], slots, listed)
        listed = end
    close_list(slots, listed)


@inline
def _list_active(width: int, sums: Pointer, pairs: Pointer, active: Pointer, count: int) -> int:
    """Most of the wide layer is 0 after its ReLU, so only the pairs of units that aren't will be visited."""
    end = width >> 1
    first = count
    for at in range(0, end, 64):
        units = reinterpret(maximum(load(sums, 2 * at, 128), 0), np.int32)
        store(pairs, at, units)
        count = append_bits(units > 0, at, active, count)
    pairs[end] = 0  # a pair of zeros pads the list to an even length, and then ends it
    store(active, count, repeat(np.int16(end), 2))
    return count + (count - first & 1) + 1


@inline
def _pair_row(network: Network, head: int, pairs: Pointer, pair: int) -> Vector:
    inputs = reinterpret(repeat(pairs[pair], NARROW), np.int16)
    return pair_products(inputs, load(network.pairs, head + pair * _PAIRED, _PAIRED))


@inline
def _logit(network: Network, rise: int, pairs: Pointer, active: Pointer, at: int) -> tuple[float, int]:
    head = (rise - 1) * network.width * NARROW
    tail = (rise - 1) * TAIL
    even = odd = repeat(np.int32(0), NARROW)
    while active[at] != network.width >> 1:
        even = even + _pair_row(network, head, pairs, active[at])
        odd = odd + _pair_row(network, head, pairs, active[at + 1])
        at += 2
    narrow = maximum(convert(even + odd, np.float32) * _UNIT + load(network.tails, tail, NARROW), 0)
    return total(narrow * load(network.tails, tail + OUTPUT, NARROW)) + network.tails[tail + OUTPUT_BIAS], at + 1


@routine
def _evaluate_batch(
    network: Network, base: Board, frames: Pointer, sums: Pointer, keys: Pointer, count: int, values: Pointer
) -> None:
    """The discounted chance of surviving from each of up to BATCH boards, whose next discs aren't known."""
    slots = stack(np.int16, _LIST_ROOM)
    sources = stack(np.int64, BATCH)
    pairs = stack(np.int32, _PAIR_ROOM)
    active = stack(np.int16, _PAIR_ROOM)
    stride = network.width // 2 + 16
    for index in range(count):
        _write_frame(key_at(keys, index), frames, FIRST + index)
    choose_sources(base, keys, count, sources)
    _list_batch(keys, count, frames, sources, slots)
    at = listed = 0
    for index in range(count):
        summed = offset(sums, (FIRST + index) * network.width)
        if sources[index] == BLANK:
            at = sum_rows(network, frames, slots, at, summed)
        else:
            source_sums = offset(sums, sources[index] * network.width)
            at = sum_changes(network, frames, slots, at, FIRST + index - sources[index], source_sums, summed)
        listed = _list_active(network.width, summed, offset(pairs, index * stride), active, listed)
    at = 0
    for index in range(count):
        rise = keys[4 * index] >> RISE_SHIFT
        values[index], at = _logit(network, rise, offset(pairs, index * stride), active, at)
    for index in range(count):
        values[index] = sigmoid(values[index])


@routine
def answer_all(network: Network, recent: Recent, base: Board) -> None:
    frames = stack(np.int16, _FRAME_ROOM)
    sums = stack(np.int16, _SUMS_ROOM)
    _start_base(network, base, frames, sums)
    while unanswered(recent):
        first, count = take_batch(recent, BATCH)
        keys = offset(recent.key_words, 4 * first)
        _evaluate_batch(network, base, frames, sums, keys, count, offset(recent.values, first))
