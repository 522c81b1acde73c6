"""What each of a board's 49 next drops would do, played blind: a revealed cover becomes inert.

Drops are played a vector at a time. Those that have more to pop stay in a queue, which each wave shortens.
"""

from typing import NamedTuple

import numpy as np

from drop7.game.board import (
    LEFT_COLUMN,
    TOP_ROW,
    Board,
    column_heights,
    covers,
    cracked,
    occupied,
    run_lengths,
)
from drop7.game.forks import landing_cells, with_disc
from drop7.game.rules import fall, hits, matching, poppers, risen
from drop7.search.recent import board_of, key_at
from drop7.simd.intrinsics import Pointer, popcount, stack, variable
from drop7.simd.jit import inline, routine
from drop7.simd.listing import PACKED_LANES, packed_lanes
from drop7.simd.numeric import bit_counts, convert, keep
from drop7.simd.vectors import Vector, load, minimum, store, where

MOST_BOARDS = 32
MOST_CLEARS = 11
SHAPE_BITS = 6
"""An outcome is (clears, solid covers hit, reveals, tallest column, the dropped column's height), in octal digits."""
DEAD = 0o100
"""The outcome of a drop that loses to the rise. No other has a reveal without a clear."""

_ROOM = 49 * MOST_BOARDS + 8
_QUEUE_ROOM = 6 * _ROOM
_COLUMNS = np.arange(8, dtype=np.uint64)
_RISE_DUE = 1 << 16
_CELLS_SHIFT, _SOLIDS_SHIFT, _CODE_SHIFT = 24, 32, 16


class _Drops(NamedTuple):
    board: Board
    popping: Vector
    tags: Vector
    """Where each outcome goes, whether a rise is still due, and how many cells and solid covers there have been."""


@inline
def _solids(board: Board) -> Vector:
    return board[3] & ~(board[0] | board[1])


@inline
def _enqueue(queue: Pointer, count: int, drops: _Drops, lanes_kept: int) -> int:
    store(queue, count, packed_lanes(drops.board[0], lanes_kept))
    store(queue, _ROOM + count, packed_lanes(drops.board[1], lanes_kept))
    store(queue, 2 * _ROOM + count, packed_lanes(drops.board[2], lanes_kept))
    store(queue, 3 * _ROOM + count, packed_lanes(drops.board[3], lanes_kept))
    store(queue, 4 * _ROOM + count, packed_lanes(drops.popping, lanes_kept))
    store(queue, 5 * _ROOM + count, packed_lanes(drops.tags, lanes_kept))
    return count + popcount(lanes_kept)


@inline
def _queued(queue: Pointer, at: int) -> _Drops:
    board = (
        load(queue, at, PACKED_LANES),
        load(queue, _ROOM + at, PACKED_LANES),
        load(queue, 2 * _ROOM + at, PACKED_LANES),
        load(queue, 3 * _ROOM + at, PACKED_LANES),
    )
    return _Drops(board, load(queue, 4 * _ROOM + at, PACKED_LANES), load(queue, 5 * _ROOM + at, PACKED_LANES))


@inline
def _shape(cells: Vector, columns: Vector) -> Vector:
    filled_rows = cells + TOP_ROW * LEFT_COLUMN & LEFT_COLUMN << 7
    return bit_counts(filled_rows) << 3 | bit_counts(cells >> columns & LEFT_COLUMN)


@inline
def _outcomes(drops: _Drops) -> Vector:
    cells = occupied(drops.board)
    clears = minimum((drops.tags >> _CELLS_SHIFT & 255) - bit_counts(cells), MOST_CLEARS)
    solids_hit = minimum((drops.tags >> _SOLIDS_SHIFT) - bit_counts(_solids(drops.board)), 7)
    reveals = minimum(bit_counts(drops.board[3] & drops.board[1]), 7)
    return (clears << 6 | solids_hit << 3 | reveals) << SHAPE_BITS | _shape(cells, drops.tags & 7)


@inline
def _land(board: Board, rising: bool, first: int, outcomes: Pointer, queue: Pointer, count: int) -> int:
    """Write each drop's outcome as if nothing followed its landing, and queue those where something does."""
    added = 7 * rising
    counts = popcount(occupied(board)) + 1 + added << _CELLS_SHIFT | popcount(_solids(board)) + added << _SOLIDS_SHIFT
    landings = stack(np.uint64, 8)
    store(landings, 0, landing_cells(board))
    for column in range(0, 8, PACKED_LANES):
        spots = load(landings, column, PACKED_LANES)
        cells = spots | occupied(board)
        runs = run_lengths(cells)
        heights = column_heights(cells)
        columns = load(_COLUMNS, column, PACKED_LANES)
        quiet = convert(_shape(cells, columns), np.int32)
        tags = columns + (first | counts | _RISE_DUE * rising)
        for disc in range(1, 8):
            landed = with_disc(board, spots, disc)
            popping = matching(landed, runs, heights)
            store(outcomes, first + 8 * (disc - 1) + column, quiet)
            going_on = (spots > 0) & ((popping > 0) | -np.int64(rising))
            count = _enqueue(queue, count, _Drops(landed, popping, tags + 8 * (disc - 1)), going_on)
    return count


@inline
def _after_wave(board: Board, popping: Vector) -> Board:
    once, twice = hits(popping)
    opened = covers(board) & twice | cracked(board) & once
    board = ((board[0] | covers(board) & once) & ~opened, board[1] | opened, board[2], board[3])
    board, gone = fall(board, popping)
    board, gone = fall(board, gone)  # some lane usually needs this, and a branch would be mispredicted
    while gone > 0:
        board, gone = fall(board, gone)
    return board


@inline
def _after_rise(drops: _Drops) -> tuple[_Drops, int]:
    """Raise the boards that are at rest and due. Also returns the lanes where that loses the game."""
    due = (drops.popping == 0) & (drops.tags & _RISE_DUE > 0)
    lost = due & (occupied(drops.board) & TOP_ROW > 0)
    before = drops.board
    after = risen(before)
    board = (
        where(due, after[0], before[0]),
        where(due, after[1], before[1]),
        where(due, after[2], before[2]),
        where(due, after[3], before[3]),
    )
    return _Drops(board, keep(~lost, poppers(board)), where(due, drops.tags - _RISE_DUE, drops.tags)), lost


@routine
def play_drops(keys: Pointer, boards: int, rise: int, outcomes: Pointer) -> None:
    """Write 64 outcomes a board: a row of eight for each disc. Those of full columns mean nothing."""
    queue = stack(np.uint64, _QUEUE_ROOM)  # AVX2 has no signed shift of these
    ended = stack(np.int64, _ROOM)
    waiting = variable(0)
    done = 0
    for index in range(boards):
        waiting = _land(board_of(key_at(keys, index)), rise == 1, 64 * index, outcomes, queue, waiting)
    while waiting:
        count = waiting
        waiting = 0
        for at in range(0, count, PACKED_LANES):
            live = (1 << min(count - at, PACKED_LANES)) - 1
            drops = _queued(queue, at)
            board = _after_wave(drops.board, keep(live, drops.popping))
            drops = _Drops(board, poppers(board), drops.tags)
            lost = 0
            if rise == 1:
                drops, lost = _after_rise(drops)
            going_on = live & (drops.popping > 0)
            results = where(lost, DEAD, _outcomes(drops)) << _CODE_SHIFT | drops.tags & _RISE_DUE - 1
            store(ended, done, packed_lanes(results, live ^ going_on))
            done += popcount(live ^ going_on)
            waiting = _enqueue(queue, waiting, drops, going_on)
    for at in range(done):
        outcomes[ended[at] & _RISE_DUE - 1] = ended[at] >> _CODE_SHIFT
