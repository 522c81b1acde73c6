"""Seeded games side by side, each followed by another when it ends. One call steps them all."""

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import DISC, RISE, States, board_at, legal_columns
from drop7.game.observations import put_observation
from drop7.game.seeded import MOVES, OVER, add_move, play_seeded, start_game
from drop7.simd.arrays import Flags, Floats, Integers
from drop7.simd.intrinsics import lowest_bit, stack
from drop7.simd.jit import inline, kernel


@kernel
def observe_all(states: States, observations: NDArray[np.int8], masks: NDArray[np.int8]) -> None:
    tokens = stack(np.uint8, 64)
    for game in range(len(states)):
        put_observation(observations, game, board_at(states, game), states[game, DISC], states[game, RISE], tokens)
        for column in range(7):
            masks[game, column] = tokens[column] == 0


@inline
def _restart(states: States, seeds: Integers, totals: Integers, game: int) -> None:
    start_game(states, game, seeds[game])
    for total in range(6):
        totals[game, total] = 0


@kernel
def restart_some(states: States, seeds: Integers, totals: Integers, games: Integers) -> None:
    for at in range(len(games)):
        _restart(states, seeds, totals, games[at])


@kernel
def step_all(
    states: States,
    seeds: Integers,
    totals: Integers,
    max_moves: int,
    columns: Integers,
    points: Floats,
    illegal: Flags,
) -> None:
    """A game that had ended restarts instead of moving, on the seed that it has by now.

    A full column plays the lowest legal one.
    """
    for game in range(len(states)):
        if totals[game, OVER] or totals[game, MOVES] >= max_moves:
            _restart(states, seeds, totals, game)
            continue
        legal = legal_columns(board_at(states, game))
        illegal[game] = not legal >> columns[game] & 1
        column = lowest_bit(legal) if illegal[game] else columns[game]
        move = play_seeded(states, game, seeds[game], totals[game, MOVES], column)
        add_move(totals, game, move)
        points[game] = move.points
