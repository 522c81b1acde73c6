"""A seeded game's moves, taken apart into their waves."""

from dataclasses import dataclass

import numpy as np

from drop7.game.board import DISC, MOVES_PER_RISE, RISE, States, board_at, put_state
from drop7.game.public import State
from drop7.game.rules import drop, poppers, risen, settle, strike_covers, wave_points
from drop7.game.seeded import play_seeded
from drop7.game.state import unpack
from drop7.game.streams import seeded_reveals
from drop7.simd.arrays import Integers
from drop7.simd.jit import kernel

_MOST_WAVES = 64


@dataclass(frozen=True, slots=True)
class Wave:
    """Cells count from 0 to 48, as in a board's text, and are those of `before`."""

    before: str
    after: str
    """The board once the discs have fallen."""
    popped: tuple[int, ...]
    cracked: tuple[int, ...]
    revealed: dict[int, int]
    """The number that each opened cover showed."""
    points: int
    after_rise: bool


@dataclass(frozen=True, slots=True)
class ReplayedMove:
    before: State
    column: int
    waves: tuple[Wave, ...]
    rose: bool
    after: State
    points: int
    """Those of its waves, with the bonuses for a rise and for an empty board."""
    score: int
    over: bool


@kernel
def _trace(
    states: States, seed: int, number: int, column: int, boards: States, events: Integers
) -> tuple[int, int, bool]:
    """Play a move in place. Returns its waves, its points and whether it ended the game.

    A wave has three `boards`: before it, with its covers struck, and after it.
    """
    board = drop(board_at(states, 0), column, states[0, DISC])
    rise_is_due = states[0, RISE] == 1
    move = play_seeded(states, 0, seed, number, column)
    source = seeded_reveals(seed, number)
    rose = False
    for wave in range(move.chain):
        if rise_is_due and not rose and not poppers(board):
            board = risen(board)
            rose = True
        popping = poppers(board)
        struck, opened, cracking, source = strike_covers(board, popping, source)
        put_state(boards, 3 * wave, board, 0, 0)
        put_state(boards, 3 * wave + 1, struck, 0, 0)
        board = settle(struck, popping)
        put_state(boards, 3 * wave + 2, board, 0, 0)
        events[wave, 0] = popping
        events[wave, 1] = cracking
        events[wave, 2] = opened
        events[wave, 3] = wave_points(popping, wave + 1)
        events[wave, 4] = rose
    return move.chain, move.points, move.over


def _cells(plane: int) -> tuple[int, ...]:
    return tuple(7 * (bit >> 3) + (bit & 7) for bit in range(plane.bit_length()) if plane >> bit & 1)


def traced_move(states: States, seed: int, number: int, column: int, score: int) -> ReplayedMove:
    """Play a legal move of the one game in `states`, which had `score` before it."""
    before = unpack(states)[0]
    boards = np.empty((3 * _MOST_WAVES, 6), np.int64)
    events = np.empty((_MOST_WAVES, 5), np.int64)
    chain, points, over = _trace(states, seed, number, column, boards, events)
    texts = [state.board for state in unpack(boards[: 3 * chain])]
    waves = []
    for index, (popped, cracked, opened, paid, after_rise) in enumerate(events[:chain].tolist()):
        first, struck, last = texts[3 * index : 3 * index + 3]
        revealed = {cell: int(struck[cell]) for cell in _cells(opened)}
        waves.append(Wave(first, last, _cells(popped), _cells(cracked), revealed, paid, bool(after_rise)))
    after = unpack(states)[0]
    rose = after.moves_remaining == MOVES_PER_RISE
    return ReplayedMove(before, column, tuple(waves), rose, after, points, score + points, over)
