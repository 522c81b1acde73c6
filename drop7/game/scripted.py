"""Games whose discs and covers' values are written down beforehand."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drop7.game.board import DISC, MOVES_PER_RISE, RISE, States, board_at, put_state
from drop7.game.rules import drop, play
from drop7.game.state import OPENING_BOARD, State, pack, unpack
from drop7.game.streams import LatentReveals
from drop7.simd.arrays import Integers
from drop7.simd.jit import kernel


class ScriptedMove(NamedTuple):
    placed: str
    """The board as the disc landed."""
    points: int
    clears: int
    reveals: int
    chain: int
    over: bool
    rose: bool


@kernel
def _play(states: States, column: int, hidden: Integers) -> tuple[int, int, int, int, bool]:
    """Play on the first state, and leave the board as the disc landed in the second."""
    board = board_at(states, 0)
    disc = states[0, DISC]
    move = play(board, disc, states[0, RISE], column, LatentReveals(hidden))
    put_state(states, 0, move.board, disc, move.rise)
    put_state(states, 1, drop(board, column, disc), disc, move.rise)
    return move.points, move.clears, move.reveals, move.chain, move.over


class ScriptedGame:
    def __init__(self, latent_rows: Sequence[Sequence[int]]) -> None:
        self.board = OPENING_BOARD
        self.rise = MOVES_PER_RISE
        self._rows = latent_rows
        self._rises = 0
        self._hidden = np.zeros((7, 8), np.int64)
        self._hidden[:, 0] = latent_rows[0]

    def play(self, disc: int, column: int) -> ScriptedMove:
        rising = self.rise == 1
        if rising:  # the new row's values go under each column's others, ready for the rise's own cascade
            self._hidden[range(7), np.count_nonzero(self._hidden, axis=1)] = self._rows[self._rises + 1]
        states = pack([State(self.board, disc, self.rise)] * 2)
        outcome = _play(states, column, self._hidden)
        after, placed = unpack(states)
        self.board = after.board
        self.rise = after.moves_remaining
        self._rises += (rose := rising and self.rise == MOVES_PER_RISE)
        return ScriptedMove(placed.board, *outcome, rose)
