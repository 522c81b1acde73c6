"""Seeded games, advanced side by side."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from drop7.game.board import DISC, MOVES_PER_RISE, RISE, States, board_at, legal_columns, opening_board, put_state
from drop7.game.rules import Move, play
from drop7.game.streams import seeded_disc, seeded_reveals
from drop7.simd.arrays import Integers
from drop7.simd.jit import inline, kernel

SCORE, MOVES, CLEARS, REVEALS, LONGEST_CHAIN, OVER = range(6)
"""The columns of a game's totals."""


@inline
def start_game(states: States, index: int, seed: int) -> None:
    put_state(states, index, opening_board(), seeded_disc(seed, 0), MOVES_PER_RISE)


@inline
def play_seeded(states: States, index: int, seed: int, number: int, column: int) -> Move:
    """Play move `number` (from 0) of a seeded game, in place. A finished game keeps its last disc."""
    disc = states[index, DISC]
    move = play(board_at(states, index), disc, states[index, RISE], column, seeded_reveals(seed, number))
    put_state(states, index, move.board, disc if move.over else seeded_disc(seed, number + 1), move.rise)
    return move


@inline
def add_move(totals: Integers, index: int, move: Move) -> None:
    totals[index, SCORE] += move.points
    totals[index, MOVES] += 1
    totals[index, CLEARS] += move.clears
    totals[index, REVEALS] += move.reveals
    totals[index, LONGEST_CHAIN] = max(totals[index, LONGEST_CHAIN], move.chain)
    totals[index, OVER] = move.over


@kernel
def _start(states: States, seeds: Integers) -> None:
    for index in range(len(seeds)):
        start_game(states, index, seeds[index])


@kernel
def _advance(states: States, seeds: Integers, totals: Integers, games: Integers, columns: Integers) -> int:
    for at in range(len(games)):
        game = games[at]
        column = columns[at]
        if not 0 <= column < 7 or not legal_columns(board_at(states, game)) >> column & 1:
            return game
        add_move(totals, game, play_seeded(states, game, seeds[game], totals[game, MOVES], column))
    return -1


class IllegalMoveError(ValueError):
    def __init__(self, game: int) -> None:
        super().__init__(f"an illegal column was chosen in game {game}")
        self.game = game


class Games:
    """One game for each seed. A policy is shown rows of `states` and nothing else."""

    def __init__(self, seeds: Sequence[int] | Integers) -> None:
        self.seeds = np.array(seeds, np.int64)
        self.states = np.empty((len(self.seeds), 6), np.int64)
        self.totals = np.zeros((len(self.seeds), 6), np.int64)
        _start(self.states, self.seeds)

    def unfinished(self, max_moves: int) -> Integers:
        return np.flatnonzero((self.totals[:, OVER] == 0) & (self.totals[:, MOVES] < max_moves))

    def played_by(self, choose: Callable[[States], Integers], max_moves: int) -> Iterator[tuple[Integers, States]]:
        """Play them out. Before each move, gives the games that are left and their states."""
        while len(live := self.unfinished(max_moves)):
            states = self.states[live]
            yield live, states
            self.advance(live, choose(states))

    def advance(self, games: Integers, columns: Integers) -> None:
        if len(games) != len(columns):
            raise ValueError(f"{len(columns)} columns for {len(games)} games")
        stuck = _advance(self.states, self.seeds, self.totals, games, np.ascontiguousarray(columns, np.int64))
        if stuck >= 0:
            raise IllegalMoveError(stuck)
