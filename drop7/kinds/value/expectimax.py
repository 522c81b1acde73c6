"""A pruned expectimax with the value network as its leaf. It sees only the public state.

Every column gets a one-ply worth from many samples. Searching a column deeper only *corrects* that worth: by how much
more some of the boards that it leads to turn out to be worth than the network says. So the luck of which boards were
sampled cancels out, and few are needed.
"""

from typing import NamedTuple

import numpy as np

from drop7.game.board import DISC, RISE, Board, States, board_at, legal_columns
from drop7.game.rules import play
from drop7.game.streams import LatticeReveals
from drop7.kinds.value.evaluator import AnyWeights, Evaluator, evaluate, evaluator_of
from drop7.kinds.value.one_ply import STRATA, best_worth, column_worths, every_disc, one_disc, oriented, sample_seed
from drop7.search.recent import Memory
from drop7.simd.arrays import Floats
from drop7.simd.intrinsics import Pointer, offset, popcount, stack, variable
from drop7.simd.jit import inline, kernel, routine

_PLY_GROWTH = 16
"""A ply is taken to cost this many times the work before it."""


class Plan(NamedTuple):
    """`drop7.kinds.value.settings.Search` says what each means."""

    gamma: float
    depth: int
    work: int
    blocks: int
    width: int
    margin: float
    narrowing: float
    inner_blocks: int
    inner_width: int
    inner_margin: float
    inner_strata: int
    leaf_blocks: int
    price: float


@inline
def _contenders(worths: Pointer, among: int, width: int, margin: float) -> int:
    """A bit for each of the best few columns that lie within the margin of the best."""
    chosen = 0
    best = -np.inf
    for _ in range(width):
        top = -1
        for column in range(7):
            if (among & ~chosen) >> column & 1 and (top < 0 or worths[column] > worths[top]):
                top = column
        if top < 0 or worths[top] < best - margin:
            break
        chosen |= 1 << top
        best = max(best, worths[top])
    return chosen


@routine
def _correction(
    evaluator: Evaluator,
    plan: Plan,
    board: Board,
    disc: int,
    rise: int,
    column: int,
    plies: int,
    strata: int,
    work: Pointer,
) -> float:
    """What searching `plies` past a column's move adds to its one-ply worth."""
    by_disc = stack(np.float64, 49)
    seed = sample_seed(board, disc, rise)
    gained = 0.0
    blocks = plan.inner_blocks if plies > 1 else plan.leaf_blocks
    for stratum in range(strata):
        move = play(board, disc, rise, column, LatticeReveals(seed, stratum, variable(0)))
        if not move.over:
            gained -= evaluate(evaluator, move.board, move.rise)
            after = oriented(move.board)[0]
            discs = every_disc(sample_seed(after, 1, move.rise), 1)
            work[0] += column_worths(evaluator, plan.gamma, after, move.rise, discs, blocks, by_disc)
            for later in range(1, 8):
                worths = offset(by_disc, 7 * (later - 1))
                best = best_worth(worths)
                if plies > 1:
                    best = -np.inf
                    contenders = _contenders(worths, legal_columns(after), plan.inner_width, plan.inner_margin)
                    for reply in range(7):
                        if contenders >> reply & 1:
                            more = _correction(
                                evaluator, plan, after, later, move.rise, reply, plies - 1, plan.inner_strata, work
                            )
                            best = max(best, worths[reply] + more)
                gained += best / 7
        if move.reveals == 0:
            return plan.gamma * gained
    return plan.gamma * gained / strata


@kernel
def search(weights: AnyWeights, memory: Memory, plan: Plan, states: States, values: Floats) -> int:
    """Fill in each column's worth, and return the evaluations made. A pruned column keeps its gap to the best."""
    evaluator = evaluator_of(weights, memory)
    work = stack(np.int64, 1)
    spent = 0
    shallow = stack(np.float64, 7)
    worths = stack(np.float64, 7)
    gaps = stack(np.float64, 7)
    for index in range(len(states)):
        board, mirrored = oriented(board_at(states, index))
        disc = states[index, DISC]
        rise = states[index, RISE]
        work[0] = column_worths(evaluator, plan.gamma, board, rise, one_disc(board, disc, rise), plan.blocks, shallow)
        best = best_worth(shallow)
        contenders = legal_columns(board)
        margin = plan.margin
        for column in range(7):
            worths[column] = shallow[column]
            gaps[column] = best - shallow[column]
        for plies in range(1, plan.depth):
            contenders = _contenders(worths, contenders, plan.width, margin)
            if popcount(contenders) < 2 or work[0] * _PLY_GROWTH > plan.work:
                break
            best = -np.inf
            margin *= plan.narrowing
            for column in range(7):
                if contenders >> column & 1:
                    more = _correction(evaluator, plan, board, disc, rise, column, plies, STRATA, work)
                    worths[column] = shallow[column] + more
                    best = max(best, worths[column])
            for column in range(7):
                gaps[column] = best - worths[column] if contenders >> column & 1 else max(gaps[column], 1e-9)
        for column in range(7):
            values[index, 6 - column if mirrored else column] = best - gaps[column]
        spent += work[0]
    return spent
