"""The 20 structure counts of a board."""

from typing import NamedTuple

from drop7.game.board import (
    LEFT_COLUMN,
    Board,
    covers,
    cracked,
    legal_columns,
    numbered,
    occupied,
    ones,
    tallest,
    twos,
)
from drop7.search.cells import Cells, cheapest_window, elevation, measure
from drop7.simd.intrinsics import popcount
from drop7.simd.jit import inline, routine
from drop7.simd.vectors import Vector, excess, from_left, from_right, marked, roll_rows, total, where

_EDGES = LEFT_COLUMN | LEFT_COLUMN << 6
_HEIGHT_4_AND_UP = 0xFFFFFFFF


class Structure(NamedTuple):
    occupied: int
    tallest: int
    open_columns: int
    solid: int
    cracked: int
    numbered: int
    cover_altitude: int
    edge_cover_altitude: int
    frontier: int
    stored_mass: int
    release_ready: int
    same_target_pairs: int
    adjacent_ones: int
    triple_twos: int
    dead_lows: int
    capped_columns: int
    clog: int
    line_edges: int
    support_edges: int
    frontier_edges: int


DIVISORS = Structure(49, 7, 7, 49, 49, 49, 7203, 2058, 1200, 5000, 98, 147, 84, 70, 49, 7, 1000, 512, 512, 512)


@inline
def _build_cost(filled: int, cells: Cells) -> Vector:
    """The cheapest window that holds a disc's whole run and no other disc."""
    joined = filled & filled << 1  # a window's edge may not fall just left of these
    begins = filled & ~joined
    one = begins | begins >> 1
    two3 = one & begins >> 2  # twoN: two runs begin within N columns; two within 2 is impossible
    two4 = two3 | (one | begins >> 2) & begins >> 3
    two5 = two4 | two4 >> 1 | begins & begins >> 4
    two6 = two5 | two5 >> 1 | begins & begins >> 5
    two7 = two6 | two6 >> 1 | begins & begins >> 6
    starts = (
        ~(joined | joined >> 2),
        ~(joined | joined >> 3 | two3),
        ~(joined | joined >> 4 | two4),
        ~(joined | joined >> 5 | two5),
        ~(joined | joined >> 6 | two6),
        ~(joined | joined >> 7 | two7),
    )
    return cheapest_window(cells, starts)


@inline
def _nearness(distance: Vector) -> Vector:
    """max(0, 8 − distance) where there is a distance at all."""
    return where(distance > 0, excess(8, distance), 0)


@inline
def _same_value_below(value: Vector) -> Vector:
    """In each column, the discs of a cell's value, with every pair counted at one of its two cells."""
    count = where(roll_rows(value, 1) == value, 1, 0) + where(roll_rows(value, 2) == value, 1, 0)
    count = count + where(roll_rows(value, 3) == value, 1, 0)
    return count + where((roll_rows(value, 4) == value) & _HEIGHT_4_AND_UP, 1, 0)


@inline
def _touching(these: int, those: int, step: int) -> int:
    return popcount(these & those >> step) + popcount(these & those << step)


@inline
def structure(board: Board) -> Structure:
    cells = measure(board)
    filled = occupied(board)
    discs = numbered(board)
    hidden = covers(board)
    cover_weight = marked(hidden, 3) - marked(cracked(board), 1)
    altitude = cover_weight * (elevation() * elevation())
    reach = _nearness(cells.shortfall)

    gap = excess(cells.value, cells.height)
    cost = _build_cost(filled, cells)
    mass = (cells.value + 1) * (_nearness(gap) + _nearness(cost))
    pairs = where(gap > 0, _same_value_below(cells.value), 0)

    one = ones(board)
    two = twos(board)
    adjacent_ones = popcount(one & one >> 1) + popcount(one & one >> 8)
    triple_twos = popcount(two & two >> 1 & two >> 2) + popcount(two & two >> 8 & two >> 16)
    dead_lows = popcount((one | two) & (cells.run > cells.value) & (cells.height > cells.value))
    capped = popcount((one | two) & ~(filled << 8) & _HEIGHT_4_AND_UP)
    return Structure(
        popcount(filled),
        tallest(board),
        popcount(legal_columns(board)),
        popcount(hidden & ~cracked(board)),
        popcount(cracked(board)),
        popcount(discs),
        total(altitude),
        total(where(_EDGES, altitude, 0)),
        total(cover_weight * (from_left(reach, 1) + from_right(reach, 1))),
        total(where(cells.value > 4, mass + mass, mass)) + 6 * total(pairs * cells.value),
        popcount(gap == 1) + popcount(cost == 1),
        total(pairs),
        adjacent_ones,
        triple_twos,
        dead_lows,
        capped,
        8 * adjacent_ones + 12 * triple_twos + 4 * dead_lows + 5 * capped,
        _touching(discs, discs, 1),
        _touching(discs, discs, 8),
        _touching(discs, hidden, 1) + _touching(discs, hidden, 8),
    )


@routine
def potentials(board: Board) -> tuple[int, int, int]:
    """Stored mass, frontier and clog: the counts that a key compares. The compiler drops the rest."""
    counts = structure(board)
    return counts.stored_mass, counts.frontier, counts.clog
