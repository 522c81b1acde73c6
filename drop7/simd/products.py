"""Products of small float32 matrices. Each item is one chain of fused steps, so every processor gives the same bits."""

from typing import NamedTuple

import numpy as np

from drop7.simd.intrinsics import Pointer, offset, variable
from drop7.simd.jit import inline, routine
from drop7.simd.numeric import fused
from drop7.simd.processor import HAS_AVX512
from drop7.simd.vectors import load, maximum, store

COLUMNS = 32
"""A product's columns are a multiple of this, or else exactly FEW_COLUMNS."""
FEW_COLUMNS = 8
NO_FLOOR = -np.inf

_TILE = 32 if HAS_AVX512 else 16  # with four rows, eight sums in registers


class Matrix(NamedTuple):
    items: Pointer
    row_stride: int
    column_stride: int
    """Only a product's left factor may have any but 1."""


class Shape(NamedTuple):
    rows: int
    inner: int
    columns: int


@inline
def matrix(memory: Pointer, first: int, row_stride: int) -> Matrix:
    """A stride of 0 repeats one row, such as a layer's biases."""
    return Matrix(offset(memory, first), row_stride, variable(1))


@inline
def transposed(of: Matrix) -> Matrix:
    return Matrix(of.items, of.column_stride, of.row_stride)


@inline
def _tiles(out: Matrix, start: Matrix, left: Matrix, right: Matrix, shape: Shape, floor: float, lanes: int) -> None:
    last = shape.rows - 1
    for column in range(0, shape.columns, lanes):
        for row in range(0, shape.rows, 4):
            rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)  # the last row may be done again
            a = load(start.items, rows[0] * start.row_stride + column, lanes)
            b = load(start.items, rows[1] * start.row_stride + column, lanes)
            c = load(start.items, rows[2] * start.row_stride + column, lanes)
            d = load(start.items, rows[3] * start.row_stride + column, lanes)
            for step in range(shape.inner):
                across = load(right.items, step * right.row_stride + column, lanes)
                down = offset(left.items, step * left.column_stride)
                a = fused(across, down[rows[0] * left.row_stride], a)
                b = fused(across, down[rows[1] * left.row_stride], b)
                c = fused(across, down[rows[2] * left.row_stride], c)
                d = fused(across, down[rows[3] * left.row_stride], d)
            store(out.items, rows[0] * out.row_stride + column, maximum(a, floor))
            store(out.items, rows[1] * out.row_stride + column, maximum(b, floor))
            store(out.items, rows[2] * out.row_stride + column, maximum(c, floor))
            store(out.items, rows[3] * out.row_stride + column, maximum(d, floor))


@routine
def multiply(out: Matrix, start: Matrix, left: Matrix, right: Matrix, shape: Shape, floor: float) -> None:
    """out = max(start + left · right, floor). `start` may be `out`."""
    if shape.columns == FEW_COLUMNS:
        _tiles(out, start, left, right, shape, floor, FEW_COLUMNS)
    else:
        _tiles(out, start, left, right, shape, floor, _TILE)


@routine
def add_layer_gradient(gradient: Matrix, inputs: Matrix, slopes: Matrix, shape: Shape) -> None:
    """For a layer of this shape, whose biases are the row after its weights."""
    multiply(gradient, gradient, transposed(inputs), slopes, Shape(shape.inner, shape.rows, shape.columns), NO_FLOOR)
    biases = offset(gradient.items, shape.inner * gradient.row_stride)
    for row in range(shape.rows):
        for column in range(0, shape.columns, FEW_COLUMNS):
            slope = load(slopes.items, row * slopes.row_stride + column, FEW_COLUMNS)
            store(biases, column, load(biases, column, FEW_COLUMNS) + slope)
