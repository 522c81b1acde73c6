"""One move under many samples of its reveals. What comes before the first revealed value is played only once."""

from typing import Any, NamedTuple

import numpy as np

from drop7.game.board import (
    BOTTOM_ROW,
    LEFT_COLUMN,
    SOLID,
    Board,
    Planes,
    column_heights,
    occupied,
    run_lengths,
    with_token,
)
from drop7.game.rules import Move, cascade, landing, matching, poppers
from drop7.game.streams import BlindReveals, next_reveal
from drop7.simd.intrinsics import Pointer, lowest_bit, popcount, variable
from drop7.simd.jit import inline
from drop7.simd.vectors import Vector, load, store

_COLUMNS = np.array([LEFT_COLUMN << column for column in range(8)])


@inline
def landing_cells(board: Board) -> Vector:
    """In eight lanes, the cell where a disc would land in each column. A full column has none."""
    cells = occupied(board)
    return load(_COLUMNS, 0, 8) & ((cells >> 8 | BOTTOM_ROW) & ~cells)


@inline
def with_disc(board: Board, spots: Vector, disc: int) -> Board:
    """A board for each lane."""
    return (
        spots & -(disc & 1) | board[0],
        spots & -(disc >> 1 & 1) | board[1],
        spots & -(disc >> 2) | board[2],
        spots & 0 | board[3],  # in as many lanes as the others
    )


@inline
def first_waves(board: Board, disc: int, out: Pointer) -> None:
    """For all columns at once, what pops as `disc` lands there. `out` has room for eight."""
    store(out, 0, poppers(with_disc(board, landing_cells(board), disc)))


class Fork(NamedTuple):
    move: Move
    """The whole move if it reveals nothing. Otherwise up to its first reveals, whose cells still hold covers."""
    opened: int
    popped: int
    runs: Planes
    heights: Planes


@inline
def fork_of(board: Board, disc: int, rise: int, column: int, first_wave: int) -> Fork:
    move, opened, popped = cascade(landing(board, disc, rise, column), first_wave, BlindReveals(variable(SOLID)), True)
    cells = occupied(move.board)
    return Fork(move, opened, popped, run_lengths(cells), column_heights(cells))


@inline
def follow(fork: Fork, source: Any) -> Move:
    """What `play` gives. The source's values may not depend on which cover it is asked for."""
    board, rise, points, clears, reveals, cracks, depth, over = fork.move
    opening = fork.opened
    if not opening:
        return fork.move
    while opening:
        cell = lowest_bit(opening)
        token, source = next_reveal(source, opening, cell)
        cell += 8 * popcount(fork.popped & LEFT_COLUMN << cell)  # where it fell to
        board = with_token((board[0], board[1], board[2], board[3] ^ 1 << cell), cell, token)
        opening &= opening - 1
    move = Move(board, rise, points, clears, reveals, cracks, depth, over)
    return cascade(move, matching(board, fork.runs, fork.heights), source, False)[0]
