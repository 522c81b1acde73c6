"""The tree of a best-first search: its boards, their moves, and where more search is most *urgent*.

A node is a board whose 49 next moves have their one-ply worths. A move's children are some of the boards that it leads
to, and correct its worth. An urgency is the error that one more step is expected to take out of an estimate. A step is
another node, or another lattice of samples for a move.
"""

from typing import NamedTuple

import numpy as np

from drop7.kinds.value.one_ply import LATTICE, best_worth
from drop7.simd.arrays import Floats, Integers
from drop7.simd.intrinsics import Pointer, offset, pointer, stack
from drop7.simd.jit import inline, routine

MOVES = 49
"""Room for each node's: seven columns for each disc. Move `m` belongs to node `m // MOVES`."""
ROOT = 0
NO_CHILD = ROOT
MORE_SAMPLES = -1
MOST_NODES = 2**14

_ERROR_SCALE = 0.11
_SHARED = 0.5
"""The correlation between the network's errors on two outcomes of one move."""
_DEEPER = 1.8
"""Errors further down are correlated too, so they matter more than their probability says."""
_REPLY_SPREAD = 0.3
_LATTICE_NOISE = 0.6
"""A whole lattice's noise, as a share of that of as many independent samples."""


class Tree(NamedTuple):
    key_words: Integers
    """From here on, for each node."""
    priors: Floats
    """What the network says of it."""
    values: Floats
    urgencies: Floats
    urgent_moves: Integers
    causes: Integers
    """The move that led to it."""
    siblings: Integers
    plies: Integers

    shallow: Floats
    """From here on, for each move."""
    deviations: Floats
    """Of the samples behind the one-ply worth, or 0 if that is exact."""
    worths: Floats
    move_urgencies: Floats
    urgent_children: Integers
    """Or, where that is more urgent than any, NO_CHILD for another outcome, or MORE_SAMPLES."""
    children: Integers
    """The latest."""
    samples: Integers
    outcomes: Integers
    """Those that may be tried: none at the last ply."""
    tried: Integers

    @classmethod
    def empty(cls) -> "Tree":
        def fields(size: int, floats: int, integers: int) -> list[Floats | Integers]:
            return [*np.empty((floats, size)), *np.empty((integers, size), np.int64)]

        key_words = np.empty(4 * MOST_NODES, np.int64)
        return cls._make([key_words, *fields(MOST_NODES, 3, 4), *fields(MOST_NODES * MOVES, 4, 5)])


@inline
def usual_error(value: float) -> float:
    """How far a ply moves such a value. It is largest where the board is dangerous, but not yet lost."""
    value = min(max(value, 0.0), 1.0)
    return _ERROR_SCALE * value * (1 - value) * (1 - value) + 1e-7


@inline
def closeness(deviations: float) -> float:
    """A bell with heavy tails. Unlike `exp`, it has the same bits everywhere."""
    bell = 1 / (1 + deviations * deviations / 8)
    bell *= bell
    return bell * bell


@inline
def _variance_of_mean(outcomes: int) -> float:
    return _SHARED + (1 - _SHARED) / outcomes


@inline
def _trust(tried: int, outcomes: int) -> float:
    """The share of the tried outcomes' mean error that is expected of them all."""
    return _variance_of_mean(outcomes) / _variance_of_mean(tried) if tried else 0.0


@inline
def _removable_noise(deviation: float, samples: int) -> float:
    """What the next lattice would take out of a move's one-ply worth."""
    noise = deviation / np.sqrt(samples)
    return noise if samples < LATTICE else _LATTICE_NOISE * noise / np.sqrt(1 + samples // LATTICE)


@inline
def review_move(tree: Tree, gamma: float, move: int) -> None:
    tried = tree.tried[move]
    outcomes = tree.outcomes[move]
    urgency = 0.0
    if tried < outcomes:
        explained = _variance_of_mean(outcomes) * (_trust(tried + 1, outcomes) - _trust(tried, outcomes))
        urgency = usual_error(tree.shallow[move]) * np.sqrt(explained)
    urgent = NO_CHILD
    noise = _removable_noise(tree.deviations[move], tree.samples[move]) if tree.deviations[move] else 0.0
    if noise > urgency:
        urgency = noise
        urgent = MORE_SAMPLES
    share = _trust(tried, outcomes) / tried if tried else 0.0
    gained = 0.0
    child = tree.children[move]
    while child != NO_CHILD:
        gained += tree.values[child] - tree.priors[child]
        if _DEEPER * share * tree.urgencies[child] > urgency:
            urgency = _DEEPER * share * tree.urgencies[child]
            urgent = child
        child = tree.siblings[child]
    tree.worths[move] = tree.shallow[move] + gamma * share * gained
    tree.move_urgencies[move] = urgency
    tree.urgent_children[move] = urgent


@inline
def _chances_of_play(worths: Pointer, chances: Pointer) -> float:
    """Fill in each column's chance of turning out best, and return the best worth."""
    best = best_worth(worths)
    spread = _REPLY_SPREAD * usual_error(best)
    total = 0.0
    for column in range(7):
        chances[column] = closeness((best - worths[column]) / spread)
        total += chances[column]
    for column in range(7):
        chances[column] /= total
    return best


@routine
def review_node(tree: Tree, node: int) -> None:
    chances = stack(np.float64, 7)
    value = urgency = 0.0
    for first in range(node * MOVES, (node + 1) * MOVES, 7):
        value += _chances_of_play(offset(pointer(tree.worths), first), chances)
        for column in range(7):
            if chances[column] * tree.move_urgencies[first + column] > urgency:
                urgency = chances[column] * tree.move_urgencies[first + column]
                tree.urgent_moves[node] = first + column
    tree.values[node] = value / 7
    tree.urgencies[node] = urgency / 7
