"""From a board's sums and its drops to a head's inputs, in whole numbers."""

import numpy as np

from drop7.game.board import Board
from drop7.kinds.value.patterns import survey
from drop7.kinds.value.tactical.network import FORESIGHT, GATED, LINE
from drop7.kinds.value.tactical.patterns import write_drop_patterns, write_patterns
from drop7.kinds.value.tactical.sums import COLUMN_SUMS, HALF_LINE, ROW_SUMS, halves
from drop7.search.recent import RISE_SHIFT, board_of
from drop7.simd.intrinsics import Pointer
from drop7.simd.jit import inline, routine
from drop7.simd.numeric import convert, repeat
from drop7.simd.vectors import Vector, load, maximum, minimum, store

GATE_LIMIT = 1023
"""Both factors of a gated product stop at this, which stands for nearly 4."""
COLUMN_INPUTS = GATED
ROW_INPUTS = GATED + LINE
DROP_INPUTS = GATED + 2 * LINE


@routine
def write_board(key: Board, outcomes: Pointer, frame: Pointer, drops: Pointer) -> None:
    board = board_of(key)
    surveyed = survey(board)
    write_patterns(board, surveyed, key[0] >> RISE_SHIFT, frame)
    write_drop_patterns(board, surveyed, key[0] >> RISE_SHIFT, outcomes, drops)


@inline
def factors(sums: Pointer, at: int) -> tuple[Vector, Vector]:
    gate, passing = halves(sums, at, GATED)
    return minimum(maximum(gate, 0), GATE_LIMIT), minimum(maximum(passing, -GATE_LIMIT), GATE_LIMIT)


@inline
def _pool_lines(sums: Pointer, first: int, out: Pointer, to: int) -> None:
    for at in range(0, HALF_LINE, 32):
        low_sum = high_sum = repeat(np.int16(0), 32)
        for line in range(7):
            low, high = halves(sums, first + line * LINE + at, HALF_LINE)
            low_sum = low_sum + maximum(low, 0)
            high_sum = high_sum + maximum(high, 0)
        store(out, to + at, low_sum)
        store(out, to + HALF_LINE + at, high_sum)


@inline
def write_sum_inputs(sums: Pointer, out: Pointer) -> None:
    for at in range(0, GATED, 32):
        gate, passing = factors(sums, at)
        product = convert(gate << 4, np.int32) * convert(passing << 5, np.int32)
        store(out, at, convert(product >> 16, np.int16))
    _pool_lines(sums, COLUMN_SUMS, out, COLUMN_INPUTS)
    _pool_lines(sums, ROW_SUMS, out, ROW_INPUTS)


@inline
def drop_units(drop_rows: Pointer, drops: Pointer, drop: int) -> Vector:
    units = load(drop_rows, drops[drop] * FORESIGHT, FORESIGHT)
    for family in (64, 128, 192):
        units = units + load(drop_rows, drops[family + drop] * FORESIGHT, FORESIGHT)
    return units


@inline
def best_drop(drop_rows: Pointer, drops: Pointer, disc: int) -> Vector:
    """Each unit picks its own best column for a disc, counted from 0."""
    best = drop_units(drop_rows, drops, 8 * disc)
    for column in range(1, 7):
        best = maximum(best, drop_units(drop_rows, drops, 8 * disc + column))
    return best


@inline
def write_drop_inputs(drop_rows: Pointer, drops: Pointer, out: Pointer) -> None:
    summed = repeat(np.int16(0), FORESIGHT)
    for disc in range(7):
        summed = summed + best_drop(drop_rows, drops, disc)
    store(out, DROP_INPUTS, summed)
