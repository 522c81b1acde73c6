"""Whole-board measurements, a byte for each cell, that the board terms and the structure counts share."""

from typing import NamedTuple

from drop7.game.board import ALL_CELLS, LEFT_COLUMN, TOP_ROW, Board, numbered, occupied, run_lengths
from drop7.simd.jit import inline
from drop7.simd.vectors import Vector, excess, from_left, from_right, marked, maximum, roll_rows, where

_ELEVATION_PLANES = tuple(sum(TOP_ROW << 8 * row for row in range(7) if (7 - row) >> bit & 1) for bit in range(3))
_BEYOND_ANY_COST = 64


class Cells(NamedTuple):
    value: Vector
    """A numbered disc's value, and 0 elsewhere."""
    run: Vector
    """The length of the cell's horizontal run."""
    height: Vector
    """The height of the cell's column."""
    shortfall: Vector
    """The discs that the column needs to reach the cell."""


@inline
def _from_planes(planes: tuple[int, int, int]) -> Vector:
    return marked(planes[0], 1) + marked(planes[1], 2) + marked(planes[2], 4)


@inline
def elevation() -> Vector:
    return _from_planes(_ELEVATION_PLANES)  # type: ignore[arg-type]


@inline
def measure(board: Board) -> Cells:
    discs = numbered(board)
    height = marked(occupied(board), 1)
    height = height + roll_rows(height, 4)
    height = height + roll_rows(height, 2)
    height = height + roll_rows(height, 1)
    value = _from_planes((board[0] & discs, board[1] & discs, board[2] & discs))
    return Cells(value, _from_planes(run_lengths(occupied(board))), height, excess(elevation(), height))


@inline
def window_starts(length: int) -> int:
    """The cells where a window of `length` columns can begin."""
    return (TOP_ROW >> length - 1) * LEFT_COLUMN & ALL_CELLS


@inline
def cheapest_window(cells: Cells, starts: tuple[int, ...]) -> Vector:
    """For a disc of value v, the least shortfall of the allowed windows of v columns around it; 0 with none.

    `starts[v − 2]` marks the cells where an allowed window of v columns begins.
    """
    # Costs are held as distances below a ceiling, so that the zeros which shifts bring in lose every `maximum`.
    margin = _BEYOND_ANY_COST - cells.shortfall
    best = where(0, 0, 0)
    for length in range(2, 8):
        margin = margin - from_right(cells.shortfall, length - 1)
        covering = marked(starts[length - 2] & window_starts(length), margin)
        covering = maximum(covering, from_left(covering, 1))
        if length > 2:
            covering = maximum(covering, from_left(covering, min(length - 2, 2)))
        if length > 4:
            covering = maximum(covering, from_left(covering, length - 4))
        best = where(cells.value == length, covering, best)
    return where(best > 0, _BEYOND_ANY_COST - best, 0)
