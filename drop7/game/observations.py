"""A public state as 51 numbers: its 49 tokens, the next disc and the moves until the rise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import Board, with_token
from drop7.game.public import State
from drop7.simd.arrays import Array
from drop7.simd.intrinsics import Pointer, variable
from drop7.simd.jit import inline
from drop7.simd.vectors import store, where

OBSERVATION_SIZE = 51
NEXT_DISC = 49
MOVES_REMAINING = 50

Observation = NDArray[np.int16]
"""Wider than it need be: libraries add up a space's sizes in its own type, to flatten it."""


def observation(state: State) -> Observation:
    """What Gymnasium's environment would show of a state."""
    return np.array([*map(int, state.board), state.next_disc, state.moves_remaining], np.int16)


def state_of(seen: Array) -> State:
    *cells, disc, rise = seen.tolist()
    return State("".join(map(str, cells)), disc, rise)


@inline
def widened(number: Any) -> Any:
    return np.int64(number)


@inline
def put_observation(seen: Array, index: int, board: Board, disc: int, rise: int, tokens: Pointer) -> None:
    """`tokens` has room for 64 bytes, and is left holding each cell's at its bit."""
    store(tokens, 0, where(board[0], 1, 0) + where(board[1], 2, 0) + where(board[2], 4, 0) + where(board[3], 8, 0))
    for row in range(7):
        for column in range(7):
            seen[index, 7 * row + column] = tokens[8 * row + column]
    seen[index, NEXT_DISC] = disc
    seen[index, MOVES_REMAINING] = rise


@inline
def observed_board(seen: Array, index: int) -> Board:
    board = variable(0), variable(0), variable(0), variable(0)
    for row in range(7):
        for column in range(7):
            board = with_token(board, 8 * row + column, widened(seen[index, 7 * row + column]))
    return board
