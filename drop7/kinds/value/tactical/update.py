"""RMSprop on the rows that a batch touched, and on the heads with momentum. Each task owns its weights."""

import math
from typing import NamedTuple

import numpy as np

from drop7.kinds.value.gradient import SHARDS, SLOPE_SCALE
from drop7.kinds.value.network import HEAD_SCALE, HEADS, LOW_BIAS, ROW_SCALE
from drop7.kinds.value.tactical.network import (
    DROP_SCALE,
    FORESIGHT,
    GATED,
    HEAD_SIZE,
    LINE,
    WIDTH,
    WORDS,
    TacticalWeights,
)
from drop7.kinds.value.tactical.patterns import DROP_ROWS, ROWS
from drop7.kinds.value.tactical.slopes import CELL_BITS, SLOPES, TacticalGradient
from drop7.kinds.value.update import Rates, step
from drop7.simd.arrays import Integers, Singles, aligned
from drop7.simd.intrinsics import Pointer, claim, offset, pointer, prefetch, stack, viewed
from drop7.simd.jit import inline, kernel
from drop7.simd.numeric import convert, keep, repeat, rounded, saturating_sum
from drop7.simd.vectors import Vector, load, store

_BOARD_UNITS = 2 * GATED
_AHEAD = 8
_ROWS_PER_TASK = 512
_ROW_TASKS = math.ceil(ROWS / _ROWS_PER_TASK)
_DROP_TASKS = math.ceil(DROP_ROWS / _ROWS_PER_TASK)
_HEAD_LIMIT = 32767 / HEAD_SCALE
_MOMENTUM = 0.9

assert LINE == 128, "`_sum_slopes` keeps a line's units in two vectors of 64"


class Trained(NamedTuple):
    """Float weights, the running means of their squared slopes, and that of the heads' slopes."""

    rows: Singles
    row_squares: Singles
    drop_rows: Singles
    drop_squares: Singles
    heads: Singles
    head_squares: Singles
    head_slopes: Singles
    meetings: Integers
    """How often each row's pattern has been trained on."""

    @classmethod
    def empty(cls) -> "Trained":
        shapes = 2 * [(ROWS, WIDTH)] + 2 * [(DROP_ROWS, FORESIGHT)] + 3 * [(HEADS, HEAD_SIZE)]
        return cls._make([*map(aligned, shapes), np.zeros(ROWS, np.int64)])


@inline
def _with_active(summed: Vector, sample: Pointer, line: int, unit: int) -> Vector:
    """Add the slopes along 64 of a line's units, where they were active."""
    masks = viewed(offset(sample, WIDTH), np.int64)
    slopes = load(sample, _BOARD_UNITS + (line >> 3) * LINE + unit, 64)
    return saturating_sum(summed, keep(masks[line * LINE + unit >> 6], slopes))


@inline
def _sum_slopes(gradient: TacticalGradient, row: int, out: Pointer) -> None:
    slopes = pointer(gradient.slopes)
    places = pointer(gradient.by_row)
    whole = repeat(np.int16(0), _BOARD_UNITS)
    column_low = column_high = row_low = row_high = repeat(np.int16(0), 64)
    for entry in range(gradient.row_ends[row - 1], gradient.row_ends[row]):
        for at in range(0, SLOPES, 32):
            prefetch(slopes, (places[entry + _AHEAD] >> CELL_BITS) * SLOPES + at)
        sample = offset(slopes, (places[entry] >> CELL_BITS) * SLOPES)
        in_column = places[entry] & 7
        in_row = 8 + (places[entry] >> 3 & 7)
        whole = saturating_sum(whole, load(sample, 0, _BOARD_UNITS))
        column_low = _with_active(column_low, sample, in_column, 0)
        column_high = _with_active(column_high, sample, in_column, 64)
        row_low = _with_active(row_low, sample, in_row, 0)
        row_high = _with_active(row_high, sample, in_row, 64)
    store(out, 0, whole)
    store(out, _BOARD_UNITS, column_low)
    store(out, _BOARD_UNITS + 64, column_high)
    store(out, _BOARD_UNITS + LINE, row_low)
    store(out, _BOARD_UNITS + LINE + 64, row_high)


@inline
def _stepped(weights: Singles, squares: Singles, at: int, slopes: Vector, rates: Rates, scale: int) -> Vector:
    """Step 32 weights, and round them for play."""
    slope = convert(slopes, np.float32) * (1 / SLOPE_SCALE)
    return rounded(step(weights, squares, at, slope, rates.rows, rates, 127 / scale) * scale, 127)


@inline
def _update_part(
    trained: Trained, row: int, first: int, half: int, slopes: Pointer, rates: Rates, out: Pointer
) -> None:
    for unit in range(first, first + half, 32):
        at = row * WIDTH + unit
        low = _stepped(trained.rows, trained.row_squares, at, load(slopes, unit, 32), rates, ROW_SCALE)
        high = _stepped(trained.rows, trained.row_squares, at + half, load(slopes, unit + half, 32), rates, ROW_SCALE)
        store(out, row * WORDS + unit - first // 2, convert((high << 8) + low + LOW_BIAS, np.int16))


@inline
def _update_rows(trained: Trained, task: int, gradient: TacticalGradient, rates: Rates, out: Pointer) -> None:
    slopes = stack(np.int16, WIDTH)
    for row in range(max(task * _ROWS_PER_TASK, 1), min((task + 1) * _ROWS_PER_TASK, ROWS)):
        meetings = gradient.row_ends[row] - gradient.row_ends[row - 1]
        if meetings:
            trained.meetings[row] += meetings
            for at in range(row * WIDTH, (row + 1) * WIDTH, 16):  # these arrive while the slopes are summed
                prefetch(trained.rows, at)
                prefetch(trained.row_squares, at)
            _sum_slopes(gradient, row, slopes)
            _update_part(trained, row, 0, GATED, slopes, rates, out)
            _update_part(trained, row, _BOARD_UNITS, LINE // 2, slopes, rates, out)
            _update_part(trained, row, _BOARD_UNITS + LINE, LINE // 2, slopes, rates, out)


@inline
def _update_drop_rows(trained: Trained, task: int, gradient: TacticalGradient, rates: Rates, out: Pointer) -> None:
    for row in range(max(task * _ROWS_PER_TASK, 1), min((task + 1) * _ROWS_PER_TASK, DROP_ROWS)):
        for at in range(row * FORESIGHT, (row + 1) * FORESIGHT, 32):
            slopes = repeat(np.int32(0), 32)
            for shard in range(SHARDS):
                slopes = slopes + convert(load(gradient.drop_rows, shard * DROP_ROWS * FORESIGHT + at, 32), np.int32)
                store(gradient.drop_rows, shard * DROP_ROWS * FORESIGHT + at, repeat(np.int16(0), 32))
            if (slopes > 0) | (slopes < 0):
                stepped = _stepped(trained.drop_rows, trained.drop_squares, at, slopes, rates, DROP_SCALE)
                store(out, at, convert(stepped, np.int16))


@kernel
def step_rows(
    trained: Trained, gradient: TacticalGradient, rates: Rates, playing: TacticalWeights, counter: Integers
) -> None:
    """Step the rows, round them into `playing`, and leave the drops' gradient at 0."""
    while True:
        task = claim(counter)
        if task >= _ROW_TASKS + _DROP_TASKS:
            return
        if task < _ROW_TASKS:
            _update_rows(trained, task, gradient, rates, pointer(playing.rows))
        else:
            _update_drop_rows(trained, task - _ROW_TASKS, gradient, rates, pointer(playing.drop_rows))


def step_heads(trained: Trained, gradient: TacticalGradient, rates: Rates) -> None:
    """Step the heads, and leave their gradient at 0."""
    slopes = gradient.heads.sum(axis=0)
    gradient.heads[:] = 0
    trained.head_squares[:] = trained.head_squares * rates.memory + (slopes * slopes + 1e-12) * (1 - rates.memory)
    trained.head_slopes[:] = trained.head_slopes * _MOMENTUM + slopes * (1 - _MOMENTUM)
    moves = rates.heads * trained.head_slopes / np.sqrt(trained.head_squares)
    trained.heads[:] = (trained.heads * (1 - rates.heads * rates.decay) - moves).clip(-_HEAD_LIMIT, _HEAD_LIMIT)
