"""The rules of Drop7, Hardcore mode: one move, as a pure function."""

from typing import Any, NamedTuple

import numpy as np

from drop7.game.board import (
    BOTTOM_ROW,
    MOVES_PER_RISE,
    TOP_ROW,
    Board,
    Planes,
    column_heights,
    covers,
    cracked,
    height,
    numbered,
    occupied,
    run_lengths,
    with_token,
)
from drop7.game.streams import next_reveal
from drop7.simd.intrinsics import lowest_bit, popcount, variable
from drop7.simd.jit import inline, routine

RISE_BONUS = 17_000
CLEAR_BONUS = 70_000
_POINTS_AT_DEPTH = np.floor(7 * np.arange(64) ** 2.5).astype(np.int64)


class Move(NamedTuple):
    board: Board
    rise: int
    points: int
    clears: int
    reveals: int
    cracks: int
    chain: int
    over: bool


@inline
def matching(board: Board, run: Planes, column: Planes) -> int:
    not_run = (board[0] ^ run[0]) | (board[1] ^ run[1]) | (board[2] ^ run[2])
    not_column = (board[0] ^ column[0]) | (board[1] ^ column[1]) | (board[2] ^ column[2])
    return numbered(board) & ~(not_run & not_column)


@inline
def poppers(board: Board) -> int:
    """The numbered discs whose value is the length of their run or the height of their column."""
    return matching(board, run_lengths(occupied(board)), column_heights(occupied(board)))


@inline
def hits(popping: int) -> tuple[int, int]:
    """The cells with at least one popping neighbour, and those with at least two."""
    left = popping << 1
    right = popping >> 1
    above = popping << 8
    below = popping >> 8
    sideways = left | right
    upright = above | below
    return sideways | upright, left & right | above & below | sideways & upright


@inline
def fall(board: Board, gone: int) -> tuple[Board, int]:
    """Close each column's lowest hole. Also returns where the other holes now are."""
    falling = gone | gone >> 8
    falling = falling | falling >> 16
    falling = falling | falling >> 32
    fallen = (
        board[0] & ~falling | board[0] << 8 & falling,
        board[1] & ~falling | board[1] << 8 & falling,
        board[2] & ~falling | board[2] << 8 & falling,
        board[3] & ~falling | board[3] << 8 & falling,
    )
    return fallen, gone << 8 & falling


@inline
def settle(board: Board, gone: int) -> Board:
    while gone:
        board, gone = fall(board, gone)
    return board


@inline
def risen(board: Board) -> Board:
    return board[0] >> 8, board[1] >> 8, board[2] >> 8, board[3] >> 8 | BOTTOM_ROW


@inline
def drop(board: Board, column: int, disc: int) -> Board:
    """The board just as the disc lands, before anything pops."""
    return with_token(board, 48 - 8 * height(board, column) + column, disc)


@inline
def landing(board: Board, disc: int, rise: int, column: int) -> Move:
    none = variable(0)
    return Move(drop(board, column, disc), rise - 1, none, none, none, none, none, False)


@inline
def wave_points(popping: int, depth: int) -> int:
    return popcount(popping) * _POINTS_AT_DEPTH[depth]


@inline
def strike_covers(board: Board, popping: int, source: Any) -> tuple[Board, int, int, Any]:
    """The board once a wave has hit its covers, the cells opened and cracked, and the source of later reveals."""
    once, twice = hits(popping)
    hidden = covers(board)
    opened = opening = hidden & twice | cracked(board) & once
    cracking = hidden & once & ~opening
    board = ((board[0] | cracking) & ~opening, board[1], board[2], board[3] & ~opening)
    while opening:
        cell = lowest_bit(opening)
        token, source = next_reveal(source, hidden, cell)
        board = with_token(board, cell, token)
        hidden ^= 1 << cell
        opening &= opening - 1
    return board, opened, cracking, source


@inline
def cascade(move: Move, popping: int, source: Any, pausing: bool) -> tuple[Move, int, int]:
    """Finish a move whose next wave is `popping`.

    If `pausing`, stop after the first wave that reveals anything, and also return the cells that it opened and popped.
    """
    board, rise, points, clears, reveals, cracks, depth, _ = move
    while True:
        if popping:
            depth += 1
            clears += popcount(popping)
            points += wave_points(popping, depth)
            board, opened, cracking, source = strike_covers(board, popping, source)
            cracks += popcount(cracking)
            reveals += popcount(opened)
            board = settle(board, popping)
            if pausing and opened:
                return Move(board, rise, points, clears, reveals, cracks, depth, False), opened, popping
        else:
            cells = occupied(board)
            points += CLEAR_BONUS if cells == 0 else 0
            if rise or cells & TOP_ROW:
                over = rise == 0 or cells & TOP_ROW == TOP_ROW
                return Move(board, rise, points, clears, reveals, cracks, depth, over), popping, popping
            board = risen(board)
            points += RISE_BONUS
            rise = MOVES_PER_RISE
        popping = poppers(board)


@routine
def play(board: Board, disc: int, rise: int, column: int, source: Any) -> Move:
    """Drop `disc` in a legal column. Revealed covers take their values from `source`."""
    move = landing(board, disc, rise, column)
    return cascade(move, poppers(move.board), source, False)[0]
