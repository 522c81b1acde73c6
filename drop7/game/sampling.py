"""What a move may lead to. Draws come from the public state and a caller's seed, so they foresee no game."""

import numpy as np

from drop7.game.board import (
    ALL_CELLS,
    MOVES_PER_RISE,
    TOP_ROW,
    Board,
    board_hash,
    legal_columns,
    occupied,
)
from drop7.game.observations import MOVES_REMAINING, NEXT_DISC, Observation, observed_board, put_observation, widened
from drop7.game.rules import play, poppers
from drop7.game.streams import LOW_32, PHI, LatticeReveals, mix64, next_reveal
from drop7.simd.arrays import Flags, Integers
from drop7.simd.intrinsics import stack, variable
from drop7.simd.jit import inline, kernel

_SAMPLING_DOMAIN = 0x53494D55


@inline
def _is_over(board: Board, rise: int) -> bool:
    top = occupied(board) & TOP_ROW
    return top == TOP_ROW or (rise == 0 and top != 0)


@inline
def _can_play(board: Board, disc: int, rise: int, column: int) -> bool:
    floating = occupied(board) << 8 & ALL_CELLS & ~occupied(board)
    is_settled = floating == 0 and poppers(board) == 0
    has_room = 0 <= column < 7 and legal_columns(board) >> column & 1 != 0
    return is_settled and has_room and 1 <= disc <= 7 and 1 <= rise <= MOVES_PER_RISE


@kernel
def sample_outcomes(
    seen: Observation, columns: Integers, samples: int, seed: int, after: Observation, points: Integers, over: Flags
) -> int:
    """Fill in `samples` rows for each position. Returns the first that can't be played, or −1.

    Each sample is a fair draw, and each seven in a row give the next disc, and each reveal, every value once.
    """
    tokens = stack(np.uint8, 64)
    for index in range(len(seen)):
        board = observed_board(seen, index)
        disc = widened(seen[index, NEXT_DISC])
        rise = widened(seen[index, MOVES_REMAINING])
        is_over = _is_over(board, rise)
        if not (is_over or _can_play(board, disc, rise, columns[index])):
            return index
        position = board_hash(board) << 8 | disc << 4 | rise
        salt = mix64(mix64(mix64(seed ^ _SAMPLING_DOMAIN) + index) ^ position)
        for sample in range(samples):
            out = index * samples + sample
            if is_over:
                put_observation(after, out, board, disc, rise, tokens)
                points[out] = 0
                over[out] = True
                continue
            draws = LatticeReveals(mix64(salt + sample // 7 * PHI) & LOW_32, sample % 7, variable(0))
            next_disc, draws = next_reveal(draws, 0, 0)
            move = play(board, disc, rise, columns[index], draws)
            put_observation(after, out, move.board, disc if move.over else next_disc, move.rise, tokens)
            points[out] = move.points
            over[out] = move.over
    return -1
