"""A board's patterns. Each is a row of the value network's first layer; docs/player.md lists them.

They are worked out for all cells at once, in five vectors of 64 row numbers. Row 0 stands for none.
"""

from typing import NamedTuple

import numpy as np

from drop7.game.board import CRACKED, SOLID, TOP_ROW, Board, numbered, occupied
from drop7.simd.intrinsics import Pointer, popcount
from drop7.simd.jit import inline
from drop7.simd.numeric import convert, keep, repeat, scaled
from drop7.simd.vectors import Vector, from_left, from_right, load, marked, minimum, roll_rows, store, where

FAMILIES = 5
SLOTS = 64 * FAMILIES
_OF_COLUMNS = 7 + 6 + 7 + 1

_SIZES = (1, 7 * 28 * 9, 7 * 84 * 7, 7**3 * 12, 7 * 7 * 100, 7 * 7 * 100, 7 * 8 * 5, 6 * 64, 10 * 8**3, 50 * 5)
_PLACE, _RUN, _COVERS, _UPRIGHT, _SIDEWAYS, _HEIGHT, _STEP, _TOP, _FULLNESS, ROWS = np.cumsum(_SIZES).tolist()
COMMON_ROWS = np.r_[_PLACE:_RUN, _HEIGHT:_TOP, _FULLNESS:ROWS]
"""Rows that start at random. The rest start at 0, so that a pattern never met says nothing and needn't be stored."""

_COLUMN = np.arange(64) % 8
_ELEVATION = np.maximum(7 - np.arange(64) // 8, 1)
_BY_PLACE = np.array(
    [_PLACE + 9 * (28 * c + sum(range(7, 8 - e, -1)) - e) - 1 for c, e in zip(_COLUMN, _ELEVATION, strict=True)],
    np.int16,
)
_RUNS_BEFORE = np.cumsum([0, *((column + 1) * (7 - column) for column in range(7))])
_BY_RUN = (_RUN + 7 * (84 * (_ELEVATION - 1) + _RUNS_BEFORE[_COLUMN] - (7 - _COLUMN) - 1) - 1).astype(np.int16)
_RUN_STRIDE = (7 * (7 - _COLUMN)).astype(np.int16)
_BY_HEIGHT = (_HEIGHT + 40 * _COLUMN - 1).astype(np.int16)
_BY_STEP = (_STEP + 64 * _COLUMN).astype(np.int16)


@inline
def wide(cells: Vector) -> Vector:
    return convert(cells, np.int16)


@inline
def _reaches(filled: Vector) -> tuple[Vector, Vector]:
    """How much of its run lies at or to the left of each cell, and at or to the right."""
    left = right = filled
    for distance in (1, 2, 4):
        left = left + where(left == distance, from_left(left, distance), 0)
        right = right + where(right == distance, from_right(right, distance), 0)
    return left, right


@inline
def _neighbours(cells: Vector) -> Vector:
    return from_left(cells, 1) + from_right(cells, 1) + roll_rows(cells, 1) + roll_rows(cells, 7)


@inline
def with_columns(of_cells: Vector, of_columns: Vector, columns: int) -> Vector:
    """The spare row holds the patterns of some whole columns."""
    return where(columns << 56, of_columns, of_cells)


class Survey(NamedTuple):
    """A byte for each cell."""

    tokens: Vector
    heights: Vector
    tops: Vector
    """16 times the top token of the cell's column."""
    left: Vector
    right: Vector
    near: Vector
    """The neighbouring covers: 1 for each solid one, and 16 for each cracked one."""


@inline
def down_columns(cells: Vector) -> Vector:
    """In every row, each column's sum."""
    cells = cells + roll_rows(cells, 4)
    cells = cells + roll_rows(cells, 2)
    return cells + roll_rows(cells, 1)


@inline
def survey(board: Board) -> Survey:
    """Masks come from comparing vectors: without AVX-512, making one from a plane's bits is slow."""
    tokens = marked(board[0], 1) + marked(board[1], 2) + marked(board[2], 4) + marked(board[3], 8)
    filled = minimum(tokens, 1)
    both = down_columns(filled + scaled(keep(roll_rows(tokens, 7) == 0, tokens), 16))  # one sum finds height and top
    left, right = _reaches(filled)
    near = _neighbours(where(tokens == SOLID, 1, 0) + where(tokens == CRACKED, 16, 0))
    return Survey(tokens, both & 15, both & 240, left, right, near)


@inline
def write_patterns(board: Board, rise: int, out: Pointer) -> None:
    write_surveyed(board, survey(board), rise, out)


@inline
def write_surveyed(board: Board, surveyed: Survey, rise: int, out: Pointer) -> None:
    tokens, heights, tops, left, right, near = surveyed
    above = roll_rows(tokens, 7)
    near = scaled(minimum(near & 15, 3), 3) + minimum(near >> 4, 2)
    value = wide(tokens)
    height = wide(heights)
    cells = value > 0
    discs = cells & (value < SOLID)
    in_row = wide(scaled(tokens, 7) + left + right) - 9

    place = load(_BY_PLACE, 0, 64) + wide(scaled(heights, 9) + tokens)
    store(out, 0, with_columns(keep(cells, place), load(_BY_HEIGHT, 0, 64) + height * 5 + rise, TOP_ROW))
    in_run = load(_BY_RUN, 0, 64) + load(_RUN_STRIDE, 0, 64) * wide(left) + wide(scaled(right, 7) + tokens)
    step = load(_BY_STEP, 0, 64) + wide(scaled(heights, 8) + from_right(heights, 1))
    store(out, 64, with_columns(keep(discs, in_run), step, TOP_ROW >> 1))
    among = in_row * 84 + wide(scaled(heights, 12) + near) + (_COVERS - 12)
    sides = wide(scaled(from_left(heights, 1), 8) + from_right(heights, 1))
    top = wide(tops) * 32 + height * 64 + sides + _TOP
    store(out, 128, with_columns(keep(discs, among), top, TOP_ROW))
    upright = wide(scaled(tokens, 7) + heights) * 100 + wide(scaled(roll_rows(tokens, 1), 10) + above)
    fullness = repeat(np.int16(_FULLNESS + 5 * popcount(occupied(board)) + rise - 1), 64)
    store(out, 192, with_columns(keep(discs, upright + (_UPRIGHT - 800)), fullness, 1))
    sideways = in_row * 100 + wide(scaled(from_left(tokens, 1), 10) + from_right(tokens, 1)) + _SIDEWAYS
    store(out, 256, keep(discs, sideways))


@inline
def pattern_count(board: Board) -> int:
    return popcount(occupied(board)) + 4 * popcount(numbered(board)) + _OF_COLUMNS
