"""The fair search: expectimax over sampled discs and reveals, on the public state alone."""

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import (
    CENTRE_FIRST,
    DISC,
    RISE,
    Board,
    States,
    board_at,
    canonical,
    legal_columns,
    occupied,
    table_slot,
)
from drop7.game.forks import first_waves, follow, fork_of
from drop7.game.streams import KAPPA, REVEAL_DOMAIN, SampledReveals, mix32, stratified_disc
from drop7.search.leaf import Leaf, answer_worths, leaf_of, leaf_value
from drop7.search.recent import LOST, Memory, ask, forget
from drop7.search.terms import FAIR_WEIGHTS
from drop7.simd.arrays import Floats, Integers
from drop7.simd.intrinsics import Pointer, offset, stack, times
from drop7.simd.jit import inline, kernel, routine
from drop7.simd.vectors import marked, store

D1_SAMPLES = 5
MAX_SAMPLES = 256
DEATH = 1_000_000.0
_DISC_DOMAIN = 0x44495343
_ORDER = np.array(CENTRE_FIRST)
_TICKET, _POINTS, _CELLS, _OUTCOME = range(4)
_OUTCOMES_ROOM = 7 * MAX_SAMPLES * _OUTCOME

Table = NDArray[np.int64]
"""A direct-mapped cache, (slots, 5): a key of four words and a value's bits. A newcomer evicts what it meets."""


@routine
def chance_seed(board: Board, disc: int, rise: int, depth: int) -> int:
    tokens = stack(np.uint8, 64)
    store(tokens, 0, 1 + marked(board[0], 1) + marked(board[1], 2) + marked(board[2], 4) + marked(board[3], 8))
    state = 0x811C9DC5
    for row in range(7):
        for column in range(7):
            state = times(state ^ np.int64(tokens[8 * row + column]), 0x01000193)
    state = times(state ^ disc, 0x01000193) ^ rise
    return mix32(state ^ 0xD7075EED ^ (depth + 1) * KAPPA)


@inline
def best_column(values: Pointer) -> int:
    """The first best of seven values, from the centre outward. An illegal column's is −∞."""
    best = 3
    for index in range(1, 7):
        if values[_ORDER[index]] > values[best]:
            best = _ORDER[index]
    return best


@inline
def _sampled_discs(seed: int, samples: int, out: Pointer) -> None:
    for sample in range(samples):
        out[sample] = stratified_disc(seed, sample, samples, _DISC_DOMAIN, 0)


@inline
def _outcome_value(outcome: Pointer, disc: int, leaf: Leaf) -> float:
    if outcome[_TICKET] == LOST:
        return outcome[_POINTS] - DEATH
    return outcome[_POINTS] + leaf_value(leaf.recent.values[outcome[_TICKET]], outcome[_CELLS], disc, leaf.weights)


@routine
def one_ply_values(board: Board, disc: int, rise: int, samples: int, leaf: Leaf, out: Pointer) -> None:
    """Each column's depth-1 value on a canonical board."""
    seed = chance_seed(board, disc, rise, 1)
    discs = stack(np.int64, MAX_SAMPLES)
    outcomes = stack(np.int64, _OUTCOMES_ROOM)
    counts = stack(np.int64, 7)
    popping = stack(np.int64, 8)
    _sampled_discs(seed, samples, discs)
    first_waves(board, disc, popping)
    at = 0
    for column in range(7):
        if legal_columns(board) >> column & 1:
            fork = fork_of(board, disc, rise, column, popping[column])
            counts[column] = samples if fork.opened else 1  # with no reveals, every sample ends the same way
            for sample in range(counts[column]):
                move = follow(fork, SampledReveals(seed, sample, samples, REVEAL_DOMAIN, 0))
                outcomes[at + _TICKET] = LOST if move.over else ask(leaf.recent, move.board, move.rise)
                outcomes[at + _POINTS] = move.points
                outcomes[at + _CELLS] = occupied(move.board)
                at += _OUTCOME
    answer_worths(leaf.recent, leaf.weights)
    at = 0
    for column in range(7):
        out[column] = -np.inf
        if legal_columns(board) >> column & 1:
            stride = _OUTCOME if counts[column] > 1 else 0
            value = 0.0
            for sample in range(samples):
                value += _outcome_value(offset(outcomes, at + sample * stride), discs[sample], leaf)
            out[column] = value / samples
            at += counts[column] * _OUTCOME


@inline
def fair_d1_column(board: Board, disc: int, rise: int, leaf: Leaf) -> int:
    values = stack(np.float64, 7)
    board, mirrored = canonical(board)
    one_ply_values(board, disc, rise, D1_SAMPLES, leaf, values)
    return 6 - best_column(values) if mirrored else best_column(values)


@routine
def _state_value(
    board: Board, disc: int, rise: int, depth: int, samples: int, leaf: Leaf, table: Table, out: Pointer
) -> float:
    """A canonical state's value, with each column's in `out`."""
    if depth == 1:
        one_ply_values(board, disc, rise, samples, leaf, out)
        return out[best_column(out)]
    seed = chance_seed(board, disc, rise, depth)
    discs = stack(np.int64, MAX_SAMPLES)
    below = stack(np.float64, 7)
    popping = stack(np.int64, 8)
    _sampled_discs(seed, samples, discs)
    first_waves(board, disc, popping)
    for column in range(7):
        if not legal_columns(board) >> column & 1:
            out[column] = -np.inf
            continue
        value = 0.0
        fork = fork_of(board, disc, rise, column, popping[column])
        for sample in range(samples):
            move = follow(fork, SampledReveals(seed, sample, samples, REVEAL_DOMAIN, 0))
            if move.over:
                value += move.points - DEATH
                continue
            after = canonical(move.board)[0]
            key = (after[0] | discs[sample] << 56, after[1] | move.rise << 56, after[2] | depth << 56, after[3])
            slot = table_slot(key, len(table))
            if board_at(table, slot) == key:
                later = float(np.int64(table[slot, 4]).view(np.float64))
            else:
                later = _state_value(after, discs[sample], move.rise, depth - 1, samples, leaf, table, below)
                table[slot, 0], table[slot, 1], table[slot, 2], table[slot, 3] = key
                table[slot, 4] = np.float64(later).view(np.int64)
            value += move.points + later
        out[column] = value / samples
    return out[best_column(out)]


@kernel
def _search(
    states: States,
    depth: int,
    samples: int,
    weights: Floats,
    memory: Memory,
    table: Table,
    values: Floats,
    columns: Integers,
) -> None:
    found = stack(np.float64, 7)
    for index in range(len(states)):
        board, mirrored = canonical(board_at(states, index))
        leaf = leaf_of(weights[index % len(weights)], memory)
        if len(weights) > 1:
            forget(leaf.recent)
        _state_value(board, states[index, DISC], states[index, RISE], depth, samples, leaf, table, found)
        columns[index] = 6 - best_column(found) if mirrored else best_column(found)
        for column in range(7):
            values[index, column] = found[6 - column if mirrored else column]


def search(
    states: States, depth: int = 1, samples: int = D1_SAMPLES, weights: Floats = FAIR_WEIGHTS
) -> tuple[Integers, Floats]:
    """The chosen columns and (count, 7) column values. At depth 1, `weights` may hold a row for each state."""
    if depth < 1 or not 1 <= samples <= MAX_SAMPLES or (weights.ndim == 2 and depth > 1):
        raise ValueError(f"no fair search has depth {depth}, {samples} samples and weights of shape {weights.shape}")
    table = np.zeros((1 << min(5 * depth - 2, 19), 5), np.int64)  # at most 20 MiB
    columns = np.empty(len(states), np.int64)
    values = np.empty((len(states), 7))
    _search(
        states, depth, samples, np.ascontiguousarray(np.atleast_2d(weights)), Memory.empty(), table, values, columns
    )
    return columns, values
