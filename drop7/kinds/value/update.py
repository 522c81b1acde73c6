"""RMSprop on the heads, and on the rows that a batch touched. Each task owns its weights, so nothing races."""

import math
from typing import NamedTuple

import numpy as np

from drop7.kinds.value.gradient import SHARDS, SLOPE_SCALE, Gradient
from drop7.kinds.value.network import HEAD_SCALE, HEADS, LOW_BIAS, MAX_WIDTH, ROW_SCALE, Weights
from drop7.kinds.value.patterns import ROWS
from drop7.simd.arrays import Integers, Singles
from drop7.simd.intrinsics import Pointer, claim, pointer, prefetch, stack
from drop7.simd.jit import inline, kernel
from drop7.simd.numeric import convert, repeat, rounded, saturating_sum, square_root
from drop7.simd.processor import HAS_AVX512
from drop7.simd.vectors import Vector, load, maximum, minimum, store

_LANES = 32
_SUMMED = 256 if HAS_AVX512 else 128
_AHEAD = 12
_ROWS_PER_TASK = 512
_ROW_TASKS = math.ceil(ROWS / _ROWS_PER_TASK)
_ROW_LIMIT = 127 / ROW_SCALE
_HEAD_LIMIT = 32767 / HEAD_SCALE
_TINY = np.float32(1e-12)


class Trained(NamedTuple):
    """Float weights, and the running means of their squared slopes."""

    rows: Singles
    row_squares: Singles
    heads: Singles
    head_squares: Singles


class Rates(NamedTuple):
    rows: float
    heads: float
    memory: float
    decay: float


@inline
def step(weights: Singles, squares: Singles, at: int, slope: Vector, rate: float, rates: Rates, limit: float) -> Vector:
    square = load(squares, at, _LANES) * rates.memory + (slope * slope + _TINY) * (1 - rates.memory)
    moved = load(weights, at, _LANES) * (1 - rate * rates.decay) - slope * rate / square_root(square)
    moved = minimum(maximum(moved, -limit), limit)
    store(squares, at, square)
    store(weights, at, moved)
    return moved


@inline
def _sum_slopes(gradient: Gradient, row: int, slopes: Pointer) -> None:
    sums = pointer(gradient.sums)
    samples = pointer(gradient.samples)
    width = gradient.sums.shape[1]
    for block in range(0, width, _SUMMED):
        summed = repeat(np.int16(0), _SUMMED)
        for entry in range(gradient.ends[row - 1], gradient.ends[row]):
            for line in range(0, _SUMMED, 32):
                prefetch(sums, np.int64(samples[entry + _AHEAD]) * width + block + line)
            summed = saturating_sum(summed, load(sums, np.int64(samples[entry]) * width + block, _SUMMED))
        store(slopes, block, summed)


@inline
def _stepped(trained: Trained, slopes: Pointer, row: int, unit: int, rates: Rates) -> Vector:
    """Step some of a row's weights, and round them for play."""
    slope = convert(load(slopes, unit, _LANES), np.float32) * (1 / SLOPE_SCALE)
    at = row * trained.rows.shape[1] + unit
    moved = step(trained.rows, trained.row_squares, at, slope, rates.rows, rates, _ROW_LIMIT)
    return rounded(moved * ROW_SCALE, 127)


@inline
def _update_rows(trained: Trained, task: int, gradient: Gradient, rates: Rates, playing: Weights) -> None:
    half = playing.rows.shape[1]
    slopes = stack(np.int16, MAX_WIDTH)
    for row in range(max(task * _ROWS_PER_TASK, 1), min((task + 1) * _ROWS_PER_TASK, ROWS)):
        if gradient.ends[row] == gradient.ends[row - 1]:
            continue
        for unit in range(0, 2 * half, 16):  # these arrive while the slopes are summed
            prefetch(trained.rows, 2 * half * row + unit)
            prefetch(trained.row_squares, 2 * half * row + unit)
        _sum_slopes(gradient, row, slopes)
        for unit in range(0, half, _LANES):
            low = _stepped(trained, slopes, row, unit, rates)
            high = _stepped(trained, slopes, row, half + unit, rates)
            store(playing.rows, row * half + unit, convert((high << 8) + low + LOW_BIAS, np.int16))


@inline
def _update_head(trained: Trained, head: int, gradient: Gradient, rates: Rates) -> None:
    size = trained.heads.shape[1]
    for at in range(head * size, (head + 1) * size, _LANES):
        slope = repeat(np.float32(0), _LANES)
        for shard in range(SHARDS):
            slope = slope + load(gradient.heads, shard * HEADS * size + at, _LANES)
            store(gradient.heads, shard * HEADS * size + at, repeat(np.float32(0), _LANES))
        step(trained.heads, trained.head_squares, at, slope, rates.heads, rates, _HEAD_LIMIT)


@kernel
def apply_gradient(trained: Trained, gradient: Gradient, rates: Rates, playing: Weights, counter: Integers) -> None:
    """Step the weights, round the rows into `playing`, and leave the heads' gradient at 0."""
    while True:
        task = claim(counter)
        if task >= _ROW_TASKS + HEADS:
            return
        if task < _ROW_TASKS:
            _update_rows(trained, task, gradient, rates, playing)
        else:
            _update_head(trained, task - _ROW_TASKS, gradient, rates)
