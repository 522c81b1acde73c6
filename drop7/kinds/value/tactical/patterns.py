"""The tactical network's patterns: the first network's with three more families, and four for each next drop."""

import numpy as np

from drop7.game.board import LEFT_COLUMN, SOLID, TOP_ROW, Board, legal_columns, numbered, occupied
from drop7.kinds.value import patterns as first
from drop7.kinds.value.patterns import Survey, down_columns, wide, with_columns
from drop7.kinds.value.tactical.drops import MOST_CLEARS, SHAPE_BITS
from drop7.simd.intrinsics import Pointer, popcount
from drop7.simd.jit import inline
from drop7.simd.numeric import convert, keep, scaled
from drop7.simd.vectors import Vector, from_left, from_right, load, minimum, roll_rows, store, where

SLOTS = first.SLOTS + 64
_GAPS, _BESIDE, _VALUES, ROWS = np.cumsum((first.ROWS, 49 * 36 * 3, 2 * 1000, 128 * 8 * 7)).tolist()

DROP_FAMILIES = 4
DROP_SLOTS = 64 * DROP_FAMILIES
FULL_COLUMN = 0
"""The row of a drop that can't be made."""
_DROP_SIZES = (1, (MOST_CLEARS + 1) * 64 * 5, 7**4 * 2, 49 * 10 * 8, 64 * 7 * 5)
_OUTCOME, _LANDING, _ON_TOP, _SHAPE, DROP_ROWS = np.cumsum(_DROP_SIZES).tolist()
COMMON_DROP_ROWS = np.r_[_LANDING:_ON_TOP]

_COLUMN = (np.arange(64) % 8).astype(np.uint8)
_ROW = (np.arange(64) // 8).astype(np.uint8)
_LANDS = 8


@inline
def _gaps(surveyed: Survey) -> Vector:
    """For each empty cell, the run that filling it would make, plus _LANDS if a disc would land there now."""
    joined = from_left(surveyed.left, 1) + from_right(surveyed.right, 1) + 1
    lands = surveyed.heights + load(_ROW, 0, 64) == 6
    return keep((surveyed.tokens == 0) & (load(_COLUMN, 0, 64) < 7), joined + where(lands, _LANDS, 0))


@inline
def _prospect(gap: Vector, tokens: Vector) -> Vector:
    """What filling the gap at one end of its run would do for a disc, from 1 to 5. A wall is 0."""
    joined = gap & _LANDS - 1
    now = where(joined == tokens, 3, where(joined < tokens, 4, 5))
    later = where(joined == tokens, 1, minimum(gap, 1) + minimum(gap, 1))
    return where(gap > _LANDS, now, later)


@inline
def _prospects(surveyed: Survey) -> Vector:
    on_left = on_right = _gaps(surveyed)
    for distance in (1, 2, 4):
        on_left = where(surveyed.left > distance - 1, from_left(on_left, distance), on_left)
        on_right = where(surveyed.right > distance - 1, from_right(on_right, distance), on_right)
    return scaled(_prospect(on_left, surveyed.tokens), 6) + _prospect(on_right, surveyed.tokens)


@inline
def _values_in_columns(tokens: Vector) -> Vector:
    """Bit v is set where the cell's column holds a disc of value v."""
    bits = where(tokens & 1 > 0, 2, 1)
    bits = where(tokens & 2 > 0, scaled(bits, 4), bits)
    bits = keep(tokens < SOLID, where(tokens & 4 > 0, scaled(bits, 16), bits))
    bits = bits | roll_rows(bits, 4)
    bits = bits | roll_rows(bits, 2)
    return (bits | roll_rows(bits, 1)) & 254


@inline
def write_patterns(board: Board, surveyed: Survey, rise: int, out: Pointer) -> None:
    first.write_surveyed(board, surveyed, rise, out)
    tokens, heights, _, left, right, near = surveyed
    in_row = wide(scaled(tokens, 7) + left + right) - 9
    among = minimum((near & 15) + (near >> 4), 2)
    gaps = in_row * 108 + wide(scaled(_prospects(surveyed), 3) + among) + _GAPS
    sides = wide(scaled(from_left(tokens, 1), 10) + from_right(tokens, 1))
    beside = (wide(tokens) - SOLID) * 1000 + sides * 10 + wide(roll_rows(tokens, 7)) + _BESIDE
    of_cells = keep(wide(tokens) > 0, where(wide(tokens) < SOLID, gaps, beside))
    values = wide(_values_in_columns(tokens)) * 28 + wide(scaled(heights, 7) + load(_COLUMN, 0, 64)) + _VALUES
    store(out, first.SLOTS, with_columns(of_cells, values, TOP_ROW))


@inline
def pattern_count(board: Board) -> int:
    return 2 * popcount(occupied(board)) + 4 * popcount(numbered(board)) + 28


@inline
def write_drop_patterns(board: Board, surveyed: Survey, rise: int, outcomes: Pointer, out: Pointer) -> None:
    """Here a vector's rows are the seven discs."""
    gaps = _gaps(surveyed)
    run = down_columns(keep(gaps > _LANDS, gaps - _LANDS))
    disc = load(_ROW, 0, 64)
    codes = load(outcomes, 0, 64)
    outcome = convert(codes >> SHAPE_BITS, np.int16)
    shape = convert(codes, np.int16) & 2**SHAPE_BITS - 1
    clears = outcome >> 6
    height = wide(surveyed.heights)
    pops = where((disc + 1 == run) | (disc == surveyed.heights), 4, 0)
    place = wide(scaled(disc, 7) + load(_COLUMN, 0, 64)) * 7 + height
    on_top = wide(scaled(disc, 7) + surveyed.heights) * 80 + wide((surveyed.tops >> 1) + pops)
    legal = legal_columns(board) * LEFT_COLUMN
    store(out, 0, keep(legal, outcome * 5 + (_OUTCOME + rise - 1)))
    store(out, 64, keep(legal, (place * 7 + wide(run)) * 2 + minimum(clears, 1) + (_LANDING - 2)))
    store(out, 128, keep(legal, on_top + minimum(clears, 3) + _ON_TOP))
    store(out, 192, keep(legal, (shape * 7 + height) * 5 + (_SHAPE + rise - 1)))
