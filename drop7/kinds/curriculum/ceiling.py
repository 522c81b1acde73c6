"""A cheap bound on the oracle's utility, which spares most of a last ply's leaves."""

import numpy as np

from drop7.game.board import (
    TOP_ROW,
    Board,
    Planes,
    beside,
    column_heights,
    covers,
    cracked,
    legal_columns,
    numbered,
    occupied,
    run_lengths,
)
from drop7.search.terms import ORACLE_WEIGHTS, TERM_NAMES
from drop7.simd.intrinsics import popcount
from drop7.simd.jit import inline

_WEIGHT = dict(zip(TERM_NAMES, ORACLE_WEIGHTS.astype(int).tolist(), strict=True))
_OPEN, _LOAD, _SOLID, _CRACKED, _NUMBERED = list(_WEIGHT.values())[:5]
_PER_DISC = _WEIGHT["direct potential"]
_PER_SURPLUS = _WEIGHT["latent potential"]
_PER_CRACKED = _WEIGHT["cracked exposure"]
_PER_SOLID = _WEIGHT["solid exposure"]
_SQUARE_BITS = np.array([sum(TOP_ROW << 8 * row for row in range(7) if (7 - row) ** 2 >> bit & 1) for bit in range(6)])


@inline
def utility_ceiling(board: Board) -> tuple[int, int]:
    """The terms that only count cells, and the most that the others can add.

    Those with a weight above 0 are sums of chances: one for each disc, or for each cover beside a disc.
    """
    discs = numbered(board)
    solid = covers(board) & ~cracked(board)
    height_load = 0
    for bit in range(6):
        height_load += popcount(occupied(board) & _SQUARE_BITS[bit]) << bit
    counted = _OPEN * popcount(legal_columns(board)) + _LOAD * height_load + _NUMBERED * popcount(discs)
    counted += _SOLID * popcount(solid) + _CRACKED * popcount(cracked(board))
    exposure = _PER_CRACKED * popcount(cracked(board) & beside(discs)) + _PER_SOLID * popcount(solid & beside(discs))
    potential = (_PER_DISC + _PER_SURPLUS) * popcount(discs)
    return counted, potential + exposure + 1  # 1 is far more than any rounding


@inline
def _below(board: Board, counts: Planes) -> int:
    """The cells whose value is less than their count."""
    less = ~board[0] & counts[0]
    less = ~board[1] & counts[1] | ~(board[1] ^ counts[1]) & less
    return ~board[2] & counts[2] | ~(board[2] ^ counts[2]) & less


@inline
def spare_slack(board: Board) -> int:
    """What a closer look takes off the ceiling: only a disc in too long a run or column has latent potential."""
    cells = occupied(board)
    in_surplus = _below(board, run_lengths(cells)) | _below(board, column_heights(cells))
    return _PER_SURPLUS * popcount(numbered(board) & ~in_surplus)
