"""The two terms for ones and twos that block each other. Few boards have any."""

from drop7.game.board import LEFT_COLUMN, Board, ones, twos
from drop7.search.readiness import (
    ADD_BY_GRADE,
    CHANCE_AT_DISTANCE,
    COLUMN_GAP,
    COLUMN_HELPER,
    COLUMN_SURPLUS,
    ROW_COST,
    ROW_HELPER,
    ROW_SURPLUS,
    either,
)
from drop7.simd.intrinsics import Pointer, lowest_bit
from drop7.simd.jit import inline, routine


@inline
def _larger(first: float, second: float) -> float:
    return first if first > second else second


@routine
def _escape(facts: Pointer, cell: int, step: int) -> float:
    """The chance of leaving a line that runs in direction `step`, by popping across it."""
    distance, surplus, helper = (
        (COLUMN_GAP, COLUMN_SURPLUS, COLUMN_HELPER) if step == 1 else (ROW_COST, ROW_SURPLUS, ROW_HELPER)
    )
    release = ADD_BY_GRADE[facts[helper + cell]] * CHANCE_AT_DISTANCE[facts[surplus + cell]]
    return either(CHANCE_AT_DISTANCE[facts[distance + cell]], release)


@inline
def _adjacent_ones(discs: int, facts: Pointer) -> float:
    penalty = 0.0
    cells = discs & (discs >> 1 | discs >> 8)
    while cells:
        cell = lowest_bit(cells)
        for step in (1, 8):
            if discs >> cell + step & 1:
                penalty += 1.0 - _larger(_escape(facts, cell, step), _escape(facts, cell + step, step))
        cells &= cells - 1
    return penalty


@inline
def _add_lines_of_twos(penalty: float, discs: int, step: int, facts: Pointer) -> float:
    starts = discs & discs >> step & discs >> 2 * step & ~(discs << step)
    while starts:
        cell = lowest_bit(starts)
        length = 0
        escape = 0.0
        while discs >> cell & 1:
            escape = _larger(escape, _escape(facts, cell, step))
            cell += step
            length += 1
        penalty += (length - 2) * (length - 2) * (1.0 - escape)
        starts &= starts - 1
    return penalty


@routine
def line_terms(board: Board, facts: Pointer) -> tuple[float, float]:
    """Adjacent ones, and triple twos."""
    penalty = _add_lines_of_twos(0.0, twos(board), 1, facts)
    for column in range(7):
        penalty = _add_lines_of_twos(penalty, twos(board) & LEFT_COLUMN << column, 8, facts)
    return _adjacent_ones(ones(board), facts), penalty


@inline
def has_lines(one: int, two: int) -> bool:
    return one & (one >> 1 | one >> 8) | two & (two >> 1 & two >> 2 | two >> 8 & two >> 16) != 0
