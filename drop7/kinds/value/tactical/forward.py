"""The tactical network's output for a batch of boards that share a rise counter. Each step is done for all of them."""

import numpy as np

from drop7.game.board import Board
from drop7.kinds.value.frames import BASE, BATCH, BLANK, FIRST, FRAMES, choose_sources, clear_blank, close_list
from drop7.kinds.value.network import HEAD_SCALE, NARROW, sigmoid
from drop7.kinds.value.patterns import survey
from drop7.kinds.value.tactical.drops import play_drops
from drop7.kinds.value.tactical.inputs import write_board, write_drop_inputs, write_sum_inputs
from drop7.kinds.value.tactical.network import (
    BIASES,
    HEAD_SIZE,
    INPUT_SCALE,
    INPUTS,
    OUTPUT,
    OUTPUT_BIAS,
    SECOND,
    SECOND_BIASES,
    TacticalNetwork,
)
from drop7.kinds.value.tactical.patterns import DROP_SLOTS, SLOTS, pattern_count, write_patterns
from drop7.kinds.value.tactical.sums import SUMS, list_changes, sum_changes, sum_rows
from drop7.search.recent import RISE_SHIFT, Recent, board_of, key_at, take_alike, unanswered
from drop7.simd.intrinsics import Pointer, offset, stack, variable, viewed
from drop7.simd.jit import inline, routine
from drop7.simd.listing import SPARE
from drop7.simd.numeric import convert, pair_products, reinterpret, repeat
from drop7.simd.processor import HAS_AVX512
from drop7.simd.products import Shape, matrix, multiply
from drop7.simd.vectors import Vector, load, maximum, store, total

_FRAME_ROOM = FRAMES * SLOTS
_LIST_ROOM = _FRAME_ROOM + SPARE
_SUMS_ROOM = FRAMES * SUMS
_OUTCOME_ROOM = BATCH * 64
_DROP_ROOM = BATCH * DROP_SLOTS
_PAIRS = INPUTS // 2
_PAIR_ROOM = BATCH * _PAIRS
_NARROW_ROOM = BATCH * NARROW
_TILE = NARROW if HAS_AVX512 else NARROW // 2
_PAIRED_TILE = 2 * _TILE
_UNIT = np.float32(1 / (INPUT_SCALE * HEAD_SCALE))


@inline
def _start_base(network: TacticalNetwork, base: Board, frames: Pointer, sums: Pointer) -> None:
    slots = stack(np.int16, _LIST_ROOM)
    clear_blank(frames, SLOTS)
    board = board_of(base)
    write_patterns(board, survey(board), base[0] >> RISE_SHIFT, offset(frames, BASE * SLOTS))
    close_list(slots, list_changes(frames, BASE, BLANK, slots, 0))
    sum_rows(network.rows, frames, slots, 0, offset(sums, BASE * SUMS))


@inline
def _list_batch(keys: Pointer, count: int, frames: Pointer, sources: Pointer, slots: Pointer) -> None:
    """A frame that is too far from its source starts from nothing."""
    listed = variable(0)
    for index in range(count):
        end = list_changes(frames, FIRST + index, sources[index], slots, listed)
        if 3 * (end - listed) > 2 * pattern_count(board_of(key_at(keys, index))):
            sources[index] = BLANK
            end = list_changes(frames, FIRST + index, sources[index], slots, listed)
        listed = end
    close_list(slots, listed)


@inline
def _times(pair: int, weights: Vector) -> Vector:
    return pair_products(reinterpret(repeat(pair, _TILE), np.int16), weights)


@inline
def _store_narrow(out: Pointer, at: int, summed: Vector, biases: Vector) -> None:
    store(out, at, maximum(convert(summed, np.float32) * _UNIT + biases, 0))


@inline
def _first_layer(pairs: Pointer, head: Pointer, inputs: Pointer, count: int, out: Pointer) -> None:
    """Four boards at a time. Whole numbers can't be denormal, so what lies past the last board does no harm."""
    for unit in range(0, NARROW, _TILE):
        biases = load(head, BIASES + unit, _TILE)
        for board in range(0, count, 4):
            a = b = c = d = repeat(np.int32(0), _TILE)
            four = offset(inputs, board * _PAIRS)
            for pair in range(_PAIRS):
                weights = load(pairs, 2 * (pair * NARROW + unit), _PAIRED_TILE)
                a = a + _times(four[pair], weights)
                b = b + _times(four[_PAIRS + pair], weights)
                c = c + _times(four[2 * _PAIRS + pair], weights)
                d = d + _times(four[3 * _PAIRS + pair], weights)
            _store_narrow(out, board * NARROW + unit, a, biases)
            _store_narrow(out, (board + 1) * NARROW + unit, b, biases)
            _store_narrow(out, (board + 2) * NARROW + unit, c, biases)
            _store_narrow(out, (board + 3) * NARROW + unit, d, biases)


@inline
def second_layer(head: Pointer, first: Pointer, count: int, out: Pointer) -> None:
    layer = matrix(head, SECOND, NARROW)
    biases = matrix(head, SECOND_BIASES, 0)
    multiply(matrix(out, 0, NARROW), biases, matrix(first, 0, NARROW), layer, Shape(count, NARROW, NARROW), 0.0)


@inline
def logit(head: Pointer, first: Pointer, second: Pointer, board: int) -> float:
    from_first = load(first, board * NARROW, NARROW) * load(head, OUTPUT, NARROW)
    from_second = load(second, board * NARROW, NARROW) * load(head, OUTPUT + NARROW, NARROW)
    return total(from_first + from_second) + head[OUTPUT_BIAS]


@routine
def _evaluate_batch(
    network: TacticalNetwork, base: Board, frames: Pointer, sums: Pointer, keys: Pointer, count: int, values: Pointer
) -> None:
    slots = stack(np.int16, _LIST_ROOM)
    sources = stack(np.int64, BATCH)
    outcomes = stack(np.int32, _OUTCOME_ROOM)
    drops = stack(np.int16, _DROP_ROOM)
    inputs = stack(np.int32, _PAIR_ROOM)
    first = stack(np.float32, _NARROW_ROOM)
    second = stack(np.float32, _NARROW_ROOM)
    rise = keys[0] >> RISE_SHIFT
    play_drops(keys, count, rise, outcomes)
    for index in range(count):
        frame = offset(frames, (FIRST + index) * SLOTS)
        write_board(key_at(keys, index), offset(outcomes, 64 * index), frame, offset(drops, index * DROP_SLOTS))
    choose_sources(base, keys, count, sources)
    _list_batch(keys, count, frames, sources, slots)
    words = viewed(inputs, np.int16)
    at = 0
    for index in range(count):
        summed = offset(sums, (FIRST + index) * SUMS)
        if sources[index] == BLANK:
            at = sum_rows(network.rows, frames, slots, at, summed)
        else:
            source_sums = offset(sums, sources[index] * SUMS)
            at = sum_changes(network.rows, frames, slots, at, FIRST + index - sources[index], source_sums, summed)
        write_sum_inputs(summed, offset(words, index * INPUTS))
    for index in range(count):
        write_drop_inputs(network.drop_rows, offset(drops, index * DROP_SLOTS), offset(words, index * INPUTS))
    head = offset(network.heads, (rise - 1) * HEAD_SIZE)
    _first_layer(offset(network.pairs, (rise - 1) * BIASES), head, inputs, count, first)
    second_layer(head, first, count, second)
    for index in range(count):
        values[index] = logit(head, first, second, index)
    for index in range(count):
        values[index] = sigmoid(values[index])


@routine
def answer_all(network: TacticalNetwork, recent: Recent, base: Board) -> None:
    frames = stack(np.uint16, _FRAME_ROOM)
    sums = stack(np.int16, _SUMS_ROOM)
    _start_base(network, base, frames, sums)
    while unanswered(recent):
        first, count = take_alike(recent, BATCH)
        keys = offset(recent.key_words, 4 * first)
        _evaluate_batch(network, base, frames, sums, keys, count, offset(recent.values, first))
