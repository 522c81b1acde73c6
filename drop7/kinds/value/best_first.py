"""A search that grows its tree where that is likeliest to change the choice, for as long as it is worth the price.

Like the expectimax, it only corrects one-ply worths, and sees only the public state. Close choices get most of the
work, and dangerous boards more than safe ones.
"""

import numpy as np

from drop7.game.board import DISC, RISE, States, board_at
from drop7.game.rules import Move, play
from drop7.game.streams import LatticeReveals
from drop7.kinds.value.evaluator import AnyWeights, Evaluator, evaluate, evaluator_of
from drop7.kinds.value.expectimax import Plan
from drop7.kinds.value.one_ply import STRATA, every_disc, one_disc, oriented, sample_seed
from drop7.kinds.value.sampling import add_lattice, list_moves, state_before
from drop7.kinds.value.tree import (
    MORE_SAMPLES,
    MOST_NODES,
    MOVES,
    NO_CHILD,
    ROOT,
    Tree,
    closeness,
    review_move,
    review_node,
    usual_error,
)
from drop7.search.recent import Memory
from drop7.simd.arrays import Floats
from drop7.simd.intrinsics import Pointer, stack, variable
from drop7.simd.jit import inline, kernel

_MILLION = 1e6
_ROOT_SPREAD = 0.55
_LEADER_WEIGHT = 2.0
"""The leading column is in every contest, and the others only in one."""


@inline
def _doubt(tree: Tree, steps: Pointer, column: int) -> float:
    """The variance of what more search would do to a column's worth."""
    error = usual_error(tree.worths[column])
    return error * error / (1 + steps[column])


@inline
def _most_promising(tree: Tree, steps: Pointer) -> tuple[int, float]:
    """The column to search next, and about how much that would add to the worth of the one chosen."""
    leader = 0
    for column in range(1, 7):
        leader = column if tree.worths[column] > tree.worths[leader] else leader
    chosen = leader
    promise = threat = 0.0
    for column in range(7):
        if column != leader and tree.samples[column]:
            spread = _ROOT_SPREAD * np.sqrt(_doubt(tree, steps, leader) + _doubt(tree, steps, column))
            contest = closeness((tree.worths[leader] - tree.worths[column]) / spread) / spread
            threat = max(threat, contest)
            if contest * tree.move_urgencies[column] ** 2 > promise:
                promise = contest * tree.move_urgencies[column] ** 2
                chosen = column
    leaders_promise = _LEADER_WEIGHT * threat * tree.move_urgencies[leader] ** 2
    return (leader, leaders_promise) if leaders_promise > promise else (chosen, promise)


@inline
def _most_urgent_below(tree: Tree, move: int) -> int:
    while tree.urgent_children[move] not in (NO_CHILD, MORE_SAMPLES):
        move = tree.urgent_moves[tree.urgent_children[move]]
    return move


@inline
def _next_outcome(tree: Tree, move: int, root_disc: int) -> Move:
    board, disc, rise = state_before(tree, move, root_disc)
    sample = tree.tried[move]
    tree.tried[move] += 1
    reveals = LatticeReveals(sample_seed(board, disc, rise), sample % STRATA, sample // STRATA)
    return play(board, disc, rise, move % 7, reveals)


@inline
def _add_child(evaluator: Evaluator, tree: Tree, plan: Plan, move: int, outcome: Move, node: int) -> int:
    """Returns the work."""
    tree.priors[node] = evaluate(evaluator, outcome.board, outcome.rise)
    tree.causes[node] = move
    tree.plies[node] = tree.plies[move // MOVES] + 1
    tree.siblings[node] = tree.children[move]
    tree.children[move] = node
    board = oriented(outcome.board)[0]
    discs = every_disc(sample_seed(board, 1, outcome.rise), 1)
    work = list_moves(evaluator, tree, plan, node, board, outcome.rise, discs)
    review_node(tree, node)
    return work


@inline
def _back_up(tree: Tree, gamma: float, move: int) -> None:
    review_move(tree, gamma, move)
    while move // MOVES != ROOT:
        review_node(tree, move // MOVES)
        move = tree.causes[move // MOVES]
        review_move(tree, gamma, move)


@kernel
def search_best_first(
    weights: AnyWeights, memory: Memory, tree: Tree, plan: Plan, states: States, values: Floats
) -> int:
    """Fill in each column's worth, and return the evaluations made."""
    evaluator = evaluator_of(weights, memory)
    steps = stack(np.int64, 7)
    spent = 0
    for index in range(len(states)):
        board, mirrored = oriented(board_at(states, index))
        disc = states[index, DISC]
        rise = states[index, RISE]
        tree.plies[ROOT] = 1
        work = list_moves(evaluator, tree, plan, ROOT, board, rise, one_disc(board, disc, rise))
        nodes = variable(1)
        for column in range(7):
            steps[column] = 0
        while work < plan.work and nodes < MOST_NODES:
            column, promise = _most_promising(tree, steps)
            if promise * _MILLION < plan.price:
                break
            move = _most_urgent_below(tree, column)
            if tree.urgent_children[move] == MORE_SAMPLES:
                work += add_lattice(evaluator, tree, plan.gamma, move, disc)
            else:
                steps[column] += 1
                outcome = _next_outcome(tree, move, disc)
                if not outcome.over:
                    work += _add_child(evaluator, tree, plan, move, outcome, nodes)
                    nodes += 1
            _back_up(tree, plan.gamma, move)
        for column in range(7):
            values[index, 6 - column if mirrored else column] = tree.worths[column]
        spent += work
    return spent
