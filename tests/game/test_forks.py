import numba
import numpy as np

from drop7.game.board import board_at, legal_columns
from drop7.game.forks import first_waves, follow, fork_of
from drop7.game.rules import play
from drop7.game.state import pack
from drop7.game.streams import LatticeReveals
from drop7.simd.intrinsics import pointer
from tests.positions import positions


@numba.njit
def both_ways(states):
    moves, popping = [], np.empty(8, np.int64)
    for index in range(len(states)):
        board, disc, rise = board_at(states, index), states[index, 4], states[index, 5]
        first_waves(board, disc, pointer(popping))
        for column in range(7):
            if legal_columns(board) >> column & 1:
                fork = fork_of(board, disc, rise, column, popping[column])
                for stratum in range(7):
                    reveals = LatticeReveals(index, stratum, index % 7)
                    moves.append((follow(fork, reveals), play(board, disc, rise, column, reveals)))
    return moves


def test_following_a_fork_is_playing_the_move():
    followed, played = zip(*both_ways(pack(positions(500))), strict=True)
    assert followed == played
    assert any(move.reveals > 5 and move.chain > 3 for move in played)
    assert any(move.over and move.reveals for move in played)
