"""The board as four bit planes.

Plane k holds bit k of every token, and a cell's bit is 8·row + column, so bit order is index order. The spare
eighth column stays empty, which stops sideways shifts from wrapping into the next row.
"""

import numpy as np
from numpy.typing import NDArray

from drop7.simd.intrinsics import lowest_bit, popcount, reverse_in_bytes, shift_right, times, variable
from drop7.simd.jit import inline

Board = tuple[int, int, int, int]
Planes = tuple[int, int, int]
"""A number below 8 for each cell."""
States = NDArray[np.int64]
"""Public states, (count, 6): four planes, the next disc and the moves until the rise."""

DISC, RISE = 4, 5
SOLID, CRACKED = 8, 9
TOP_ROW = 0x7F
BOTTOM_ROW = TOP_ROW << 48
LEFT_COLUMN = 0x01010101010101
ALL_CELLS = TOP_ROW * LEFT_COLUMN
MOVES_PER_RISE = 5
CENTRE_FIRST = (3, 2, 4, 1, 5, 0, 6)
"""The order in which ties between columns are broken."""


@inline
def opening_board() -> Board:
    return variable(0), variable(0), variable(0), variable(BOTTOM_ROW)


@inline
def board_at(states: States, index: int) -> Board:
    return states[index, 0], states[index, 1], states[index, 2], states[index, 3]


@inline
def put_state(states: States, index: int, board: Board, disc: int, rise: int) -> None:
    states[index, 0], states[index, 1], states[index, 2], states[index, 3] = board
    states[index, DISC] = disc
    states[index, RISE] = rise


@inline
def board_hash(key: Board) -> int:
    """32 well-mixed bits."""
    mixed = times(key[0], 0x2545F4914F6CDD1D) ^ times(key[1], 0x5851F42D4C957F2D)
    mixed ^= times(key[2], 0x14057B7EF767814F) ^ times(key[3], 0x369DEA0F31A53F85)
    return shift_right(times(mixed ^ shift_right(mixed, 32), 0x2545F4914F6CDD1D), 32)


@inline
def table_slot(key: Board, slots: int) -> int:
    """Where four words belong in a hash table whose size is a power of two."""
    return board_hash(key) >> 4 & slots - 1


@inline
def occupied(board: Board) -> int:
    return board[0] | board[1] | board[2] | board[3]


@inline
def numbered(board: Board) -> int:
    return (board[0] | board[1] | board[2]) & ~board[3]


@inline
def covers(board: Board) -> int:
    return board[3] & ~board[1]  # an inert disc has both bits


@inline
def cracked(board: Board) -> int:
    return board[3] & board[0]


@inline
def ones(board: Board) -> int:
    return board[0] & ~(board[1] | board[2] | board[3])


@inline
def twos(board: Board) -> int:
    return board[1] & ~(board[0] | board[2] | board[3])


@inline
def token_at(board: Board, cell: int) -> int:
    return (
        (board[0] >> cell & 1) | (board[1] >> cell & 1) << 1 | (board[2] >> cell & 1) << 2 | (board[3] >> cell & 1) << 3
    )


@inline
def with_token(board: Board, cell: int, token: int) -> Board:
    """The board with `token` in a cell that was empty."""
    return (
        board[0] | (token & 1) << cell,
        board[1] | (token >> 1 & 1) << cell,
        board[2] | (token >> 2 & 1) << cell,
        board[3] | (token >> 3) << cell,
    )


@inline
def height(board: Board, column: int) -> int:
    return popcount(occupied(board) & LEFT_COLUMN << column)


@inline
def tallest(board: Board) -> int:
    return 7 - (lowest_bit(occupied(board) | 1 << 56) >> 3)


@inline
def legal_columns(board: Board) -> int:
    """A bit for each column with room."""
    return ~occupied(board) & TOP_ROW


@inline
def beside(cells: int) -> int:
    """The cells next to any of `cells`."""
    return (cells << 1 | cells >> 1 | cells << 8 | cells >> 8) & ALL_CELLS


@inline
def mirror(board: Board) -> Board:
    return reverse_in_bytes((board[0] << 1, board[1] << 1, board[2] << 1, board[3] << 1))


@inline
def text_before(board: Board, other: Board) -> bool:
    """Whether `board` has the smaller text form."""
    differing = (board[0] ^ other[0]) | (board[1] ^ other[1]) | (board[2] ^ other[2]) | (board[3] ^ other[3])
    smaller = ~board[0] & other[0]
    for plane in (1, 2, 3):
        smaller = ~board[plane] & other[plane] | ~(board[plane] ^ other[plane]) & smaller
    return smaller & differing & -differing != 0


@inline
def canonical(board: Board) -> tuple[Board, bool]:
    """The board or its mirror, whichever has the smaller text form, and whether that is the mirror."""
    flipped = mirror(board)
    mirrored = text_before(flipped, board)
    return (flipped if mirrored else board), mirrored


@inline
def run_lengths(cells: int) -> Planes:
    """Three planes holding, for each of `cells`, the length of its horizontal run."""
    # startsN marks where N cells in a row begin, and inN every cell of a run at least that long.
    starts2 = cells & cells >> 1
    starts3 = starts2 & cells >> 2
    starts4 = starts2 & starts2 >> 2
    starts5 = starts4 & cells >> 4
    starts6 = starts4 & starts2 >> 4
    starts7 = starts4 & starts3 >> 4
    in2 = starts2 | starts2 << 1
    in3 = starts3 | starts3 << 1 | starts3 << 2
    in4 = _spread4(starts4)
    in5 = _spread4(starts5 | starts5 << 1)
    in6 = _spread4(starts6 | starts6 << 2)
    in7 = starts7 * TOP_ROW
    return cells ^ in2 ^ in3 ^ in4 ^ in5 ^ in6 ^ in7, in2 ^ in4 ^ in6, in4


@inline
def _spread4(starts: int) -> int:
    pairs = starts | starts << 1
    return pairs | pairs << 2


@inline
def column_heights(cells: int) -> Planes:
    """Three planes holding, in every row, each column's height. The board must be settled."""
    # Row r is filled where the height is at least 7 − r, so a bit of the height is a parity of rows.
    alternate = cells ^ cells >> 16 ^ cells >> 32 ^ cells >> 48
    return (
        ((alternate ^ alternate >> 8) & TOP_ROW) * LEFT_COLUMN,
        (alternate >> 8 & TOP_ROW) * LEFT_COLUMN,
        (cells >> 24 & TOP_ROW) * LEFT_COLUMN,
    )
