"""A shard's scratch space for C51's kernels, and the steps that take a layer forward and back through it."""

from typing import NamedTuple

import numpy as np

from drop7.kinds.c51.layout import BACKWARD, FORWARD, INPUTS, OUTPUTS
from drop7.simd.arrays import Singles
from drop7.simd.intrinsics import Pointer, offset, pointer
from drop7.simd.jit import inline, routine
from drop7.simd.numeric import fused, keep, repeat
from drop7.simd.products import COLUMNS, NO_FLOOR, Matrix, Shape, add_layer_gradient, matrix, multiply
from drop7.simd.vectors import load, store

CHUNK = 16
ROWS = 7 * CHUNK
FEATURES, MEAN, PICKED, TARGETS, SPARE_SHEETS = range(5)
"""A sheet of scratch has a row for each column of a chunk's moves. After these comes one for each layer's outputs."""


class Desk(NamedTuple):
    """One shard's view of the network's shape and of its scratch."""

    table: Pointer
    trunk: int
    advantage: int
    dueling: bool
    values: Pointer
    slopes: Pointer
    stride: int
    shares: Pointer
    """For each row: 1 / its move's legal columns, or 0 for a full one."""


@inline
def sheet_of(desk: Desk, memory: Pointer, sheet: int) -> Matrix:
    return matrix(memory, sheet * ROWS * desk.stride, desk.stride)


@inline
def row_of(desk: Desk, memory: Pointer, sheet: int, row: int) -> Pointer:
    return offset(memory, (sheet * ROWS + row) * desk.stride)


@inline
def width_of(desk: Desk, layer: int) -> int:
    return desk.table[4 * layer + OUTPUTS]


@routine
def apply_layer(desk: Desk, weights: Pointer, layer: int, source: int, rows: int, floor: float) -> None:
    inputs = desk.table[4 * layer + INPUTS]
    width = width_of(desk, layer)
    first = desk.table[4 * layer + FORWARD]
    multiply(
        sheet_of(desk, desk.values, SPARE_SHEETS + layer),
        matrix(weights, first + inputs * width, 0),
        sheet_of(desk, desk.values, source),
        matrix(weights, first, width),
        Shape(rows, inputs, width),
        floor,
    )


@routine
def mix(desk: Desk, source: int, weights: Pointer, out: int, count: int) -> None:
    """For each move, the weighted sum of its seven rows of a layer's outputs."""
    for move in range(count):
        for at in range(0, width_of(desk, source), COLUMNS):
            summed = repeat(np.float32(0), COLUMNS)
            for row in range(7 * move, 7 * move + 7):
                summed = fused(
                    load(row_of(desk, desk.values, SPARE_SHEETS + source, row), at, COLUMNS), weights[row], summed
                )
            store(row_of(desk, desk.values, out, move), at, summed)


@routine
def back_through(
    desk: Desk, weights: Singles, gradient: Pointer, layer: int, source: int, rows: int, adding: bool
) -> None:
    """Add to a layer's gradient, and write or add to the slopes along its inputs."""
    inputs = desk.table[4 * layer + INPUTS]
    width = width_of(desk, layer)
    slopes = sheet_of(desk, desk.slopes, SPARE_SHEETS + layer)
    rows_of_gradient = matrix(gradient, desk.table[4 * layer + FORWARD], width)
    add_layer_gradient(rows_of_gradient, sheet_of(desk, desk.values, source), slopes, Shape(rows, inputs, width))
    if source != FEATURES:
        wide = -(-inputs // COLUMNS) * COLUMNS
        below = sheet_of(desk, desk.slopes, source)
        start = below if adding else matrix(pointer(weights), len(weights) - wide, 0)
        back = matrix(pointer(weights), desk.table[4 * layer + BACKWARD], wide)
        multiply(below, start, slopes, back, Shape(rows, width, wide), NO_FLOOR)


@routine
def unmix(desk: Desk, source: int, weights: Pointer, layer: int, count: int) -> None:
    """The slopes through `mix`."""
    for row in range(7 * count):
        for at in range(0, width_of(desk, layer), COLUMNS):
            slope = load(row_of(desk, desk.slopes, source, row // 7), at, COLUMNS) * weights[row]
            store(row_of(desk, desk.slopes, SPARE_SHEETS + layer, row), at, slope)


@routine
def through_relu(desk: Desk, layer: int, rows: int) -> None:
    for row in range(rows):
        values = row_of(desk, desk.values, SPARE_SHEETS + layer, row)
        slopes = row_of(desk, desk.slopes, SPARE_SHEETS + layer, row)
        for at in range(0, width_of(desk, layer), COLUMNS):
            store(slopes, at, keep(load(values, at, COLUMNS) > 0, load(slopes, at, COLUMNS)))
