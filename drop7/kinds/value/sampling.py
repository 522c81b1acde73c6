"""The one-ply worths in a best-first tree: a few samples of each move at first, and more where their noise matters."""

import numpy as np

from drop7.game.board import Board
from drop7.game.forks import first_waves, fork_of
from drop7.kinds.value.evaluator import Evaluator
from drop7.kinds.value.expectimax import Plan
from drop7.kinds.value.one_ply import (
    LATTICE,
    STRATA,
    Discs,
    Samples,
    answer_successors,
    ask_samples,
    mean_worth,
    sample_moves,
    sample_seed,
    ticket_worth,
    tickets_of,
)
from drop7.kinds.value.tree import MOVES, NO_CHILD, ROOT, Tree, review_move
from drop7.search.recent import MOST_TICKETS, RISE_SHIFT, board_of, key_at, key_of, put_key
from drop7.simd.intrinsics import Pointer, pointer, stack, variable
from drop7.simd.jit import inline, routine

_LATTICE_STEP = 104_729
"""Between the seeds of one move's lattices."""


@inline
def _deviation(
    evaluator: Evaluator, gamma: float, tickets: Pointer, count: int, most_reveals: int, mean: float
) -> float:
    """Of the samples' worths, or 0 if their mean is exact: a block covers one reveal, and a lattice two."""
    if most_reveals <= (2 if count == LATTICE else 1):
        return 0.0
    squares = 0.0
    for sample in range(count):
        squares += (ticket_worth(evaluator, gamma, tickets[sample]) - mean) ** 2
    return np.sqrt(squares / count)


@inline
def state_before(tree: Tree, move: int, root_disc: int) -> tuple[Board, int, int]:
    """The board, the disc and the rise counter."""
    key = key_at(pointer(tree.key_words), move // MOVES)
    disc = root_disc if move // MOVES == ROOT else 1 + move % MOVES // 7
    return board_of(key), disc, key[0] >> RISE_SHIFT


@routine
def list_moves(evaluator: Evaluator, tree: Tree, plan: Plan, node: int, board: Board, rise: int, discs: Discs) -> int:
    """Give a node its moves, with none tried. Returns the work."""
    put_key(pointer(tree.key_words), node, key_of(board, rise))
    blocks = plan.blocks if node == ROOT else plan.leaf_blocks
    samples = Samples(stack(np.int32, MOST_TICKETS), stack(np.int64, MOVES), stack(np.int64, MOVES))
    work = sample_moves(evaluator, board, rise, discs, blocks, samples)
    for index in range(7 * discs.number):
        move = node * MOVES + index
        tickets = tickets_of(samples, index, blocks)
        count = samples.counts[index]
        most_reveals = samples.most_reveals[index]
        tree.shallow[move] = mean_worth(evaluator, plan.gamma, tickets, count)
        tree.deviations[move] = _deviation(evaluator, plan.gamma, tickets, count, most_reveals, tree.shallow[move])
        tree.samples[move] = count
        goes_deeper = count > 0 and tree.plies[node] < plan.depth
        tree.outcomes[move] = STRATA ** min(most_reveals, 2) if goes_deeper else 0
        tree.tried[move] = 0
        tree.children[move] = NO_CHILD
        review_move(tree, plan.gamma, move)
    return work


@routine
def add_lattice(evaluator: Evaluator, tree: Tree, gamma: float, move: int, root_disc: int) -> int:
    """Complete a move's first lattice of samples, or give it another. Returns the work."""
    board, disc, rise = state_before(tree, move, root_disc)
    popping = stack(np.int64, 8)
    first_waves(board, disc, popping)
    fork = fork_of(board, disc, rise, move % 7, popping[move % 7])
    earlier = tree.samples[move] // LATTICE
    seed = sample_seed(board, disc, rise) + earlier * _LATTICE_STEP
    tickets = stack(np.int32, LATTICE)
    count, most_reveals, work = ask_samples(evaluator, fork, variable(STRATA), seed, tickets)
    answer_successors(evaluator, board, rise)
    mean = mean_worth(evaluator, gamma, tickets, count)
    tree.shallow[move] = (earlier * tree.shallow[move] + mean) / (earlier + 1)
    tree.deviations[move] = _deviation(evaluator, gamma, tickets, count, most_reveals, mean)
    tree.samples[move] = (earlier + 1) * LATTICE
    return work
