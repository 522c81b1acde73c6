"""How close each numbered disc is to popping, for the whole board at once.

A disc's `add` readiness depends on two small counts alone, so it is held as a one-byte *grade* that sorts the
same way (lower is readier). Picking "the x-th readiest neighbour" is then a sorting network on bytes.
"""

import numpy as np

from drop7.game.board import ALL_CELLS, CRACKED, SOLID, Board, covers, cracked, occupied
from drop7.search.cells import cheapest_window, measure
from drop7.simd.intrinsics import Pointer
from drop7.simd.jit import inline
from drop7.simd.numeric import convert, keep, reinterpret, scaled
from drop7.simd.vectors import (
    Vector,
    excess,
    from_left,
    load,
    marked,
    maximum,
    minimum,
    roll_columns,
    roll_rows,
    store,
    where,
)

NEVER = 255
_COSTS = 42  # the dearest window: six empty columns below the top row

CHANCE_AT_DISTANCE = np.array([0.0] + [2.0 ** (1 - distance) for distance in range(1, 64)])
"""ρ(k)."""


def _add_by_grade() -> np.ndarray:
    table = np.zeros(256)
    table[0] = 1.0
    for near in range(1, 6):
        for far in range(near, _COSTS + 1):
            other = 2.0**-far if far < _COSTS else 0.0
            table[(near - 1) * _COSTS + far] = 1 - (1 - 2.0**-near) * (1 - other)
    for near in range(6, _COSTS):
        table[5 * _COSTS - 5 + near] = 2.0**-near
    return table


ADD_BY_GRADE = _add_by_grade()


LANES = 8
KIND = 64 * LANES
FACTS_ROOM = 9 * KIND
(
    GRADE, ROW_HELPER, COLUMN_HELPER, ROW_SURPLUS, COLUMN_SURPLUS, CONTENTS, ROW_COST, COLUMN_GAP, _RUN_LABEL,
) = range(0, FACTS_ROOM, KIND)  # fmt: skip
"""Where each kind of fact lies: a byte for each cell of each of LANES boards.

A surplus is how many discs must leave the run or column for this one to pop, and a helper is the grade of the last
that would have to go. Contents are the token + 16 · the column's height.
"""


@inline
def either(first: Vector, second: Vector) -> Vector:
    """U(a, b)."""
    return 1.0 - (1.0 - first) * (1.0 - second)


@inline
def chance_at(distance: Vector) -> Vector:
    """CHANCE_AT_DISTANCE for int32 lanes, written straight into a float32's exponent."""
    return convert(reinterpret(keep(distance > 0, 128 - distance << 23), np.float32), np.float64)


@inline
def _grade(row_cost: Vector, column_gap: Vector) -> Vector:
    # Subtracting one wraps "no way" round to NEVER. A column gap is at most 6, so past that only the row counts.
    near = minimum(row_cost - 1, column_gap - 1)
    far = minimum(maximum(row_cost - 1, column_gap - 1), _COSTS)
    grade = where(near > 5, near + (5 * _COSTS - 5), scaled(minimum(near, 5), _COSTS) - _COSTS + far)
    return where(near == NEVER, NEVER, where(near == 0, 0, grade))


@inline
def ordered(first: Vector, second: Vector) -> tuple[Vector, Vector]:
    return minimum(first, second), maximum(first, second)


@inline
def _nth_smallest(rank: Vector, candidates: tuple[Vector, ...]) -> Vector:
    """In each cell, the `rank`-th smallest of seven candidates, from 1 to 6."""
    a, b, c, d, e, f, g = candidates
    a, g = ordered(a, g)
    c, d = ordered(c, d)
    e, f = ordered(e, f)
    a, c = ordered(a, c)
    b, e = ordered(b, e)
    d, g = ordered(d, g)
    a, b = ordered(a, b)
    c, f = ordered(c, f)
    d, e = ordered(d, e)
    b, c = ordered(b, c)
    e, g = ordered(e, g)
    c, d = ordered(c, d)
    e, f = ordered(e, f)
    b, c = ordered(b, c)
    d, e = ordered(d, e)
    f = minimum(f, g)
    low = where(rank == 1, a, where(rank == 2, b, c))
    return where(rank < 4, low, where(rank == 4, d, where(rank == 5, e, f)))


@inline
def _run_mate(grade: Vector, run_label: Vector, distance: int) -> Vector:
    return where(roll_columns(run_label, distance) == run_label, roll_columns(grade, distance), NEVER)


@inline
def store_distances(board: Board, facts: Pointer) -> None:
    """The first of three steps. Each is a long chain, which overlaps with the same step on the next board."""
    cells = measure(board)
    filled = occupied(board)
    opens_left = ~(filled << 1)
    starts = (
        opens_left & ~(filled >> 2),
        opens_left & ~(filled >> 3),
        opens_left & ~(filled >> 4),
        opens_left & ~(filled >> 5),
        opens_left & ~(filled >> 6),
        opens_left & ~(filled >> 7),
    )
    tokens = cells.value + marked(covers(board), SOLID) + marked(cracked(board), CRACKED - SOLID)
    store(facts, CONTENTS, tokens + cells.height * 16)
    store(facts, ROW_COST, cheapest_window(cells, starts))
    store(facts, COLUMN_GAP, excess(cells.value, cells.height))
    store(facts, ROW_SURPLUS, excess(cells.run, cells.value))
    store(facts, COLUMN_SURPLUS, excess(cells.height, cells.value))


@inline
def store_grades(board: Board, facts: Pointer) -> None:
    store(facts, GRADE, _grade(load(facts, ROW_COST, 64), load(facts, COLUMN_GAP, 64)))
    # Cells of one run have the same number of empty cells to their left.
    label = marked(~occupied(board) & ALL_CELLS, 1)
    label = label + from_left(label, 1)
    label = label + from_left(label, 2)
    store(facts, _RUN_LABEL, label + from_left(label, 4))


@inline
def store_helpers(facts: Pointer) -> None:
    grade = load(facts, GRADE, 64)
    label = load(facts, _RUN_LABEL, 64)
    in_run = (
        _run_mate(grade, label, 1),
        _run_mate(grade, label, 2),
        _run_mate(grade, label, 3),
        _run_mate(grade, label, 4),
        _run_mate(grade, label, 5),
        _run_mate(grade, label, 6),
        _run_mate(grade, label, 7),
    )
    in_column = (
        roll_rows(grade, 1),
        roll_rows(grade, 2),
        roll_rows(grade, 3),
        roll_rows(grade, 4),
        roll_rows(grade, 5),
        roll_rows(grade, 6),
        roll_rows(grade, 7),
    )
    store(facts, ROW_HELPER, _nth_smallest(load(facts, ROW_SURPLUS, 64), in_run))
    store(facts, COLUMN_HELPER, _nth_smallest(load(facts, COLUMN_SURPLUS, 64), in_column))
