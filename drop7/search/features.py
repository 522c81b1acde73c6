"""Whole-board features for the C51 and linear learners: of a board, and of what each column would lead to."""

import numpy as np

from drop7.game.board import (
    DISC,
    RISE,
    Board,
    States,
    board_at,
    board_hash,
    canonical,
    height,
    legal_columns,
)
from drop7.game.forks import first_waves, follow, fork_of
from drop7.game.streams import LatticeReveals
from drop7.search.cells import measure
from drop7.search.readiness import LANES
from drop7.search.recent import RISE_SHIFT, board_of, key_at, key_of, put_key
from drop7.search.structure import structure
from drop7.search.terms import TERM_NAMES, TERMS_ROOM, board_terms
from drop7.simd.arrays import Singles
from drop7.simd.intrinsics import Pointer, offset, popcount, stack, variable
from drop7.simd.jit import inline, kernel, routine
from drop7.simd.numeric import convert, repeat
from drop7.simd.vectors import load, store

_COUNTS = (
    "discs", "tallest", "cover altitude", "edge cover altitude", "frontier", "stored mass", "release ready",
    "same-target pairs", "capped columns", "clog", "line edges", "support edges", "frontier edges",
)  # fmt: skip
BOARD_FEATURES = (
    *TERM_NAMES[:-1],
    *_COUNTS,
    *(f"{value}s" for value in range(1, 8)),
    *(f"rise in {moves}" for moves in range(1, 6)),
    *("roughness", "edge heights", "centre height"),
)
COLUMN_FEATURES = (*BOARD_FEATURES, "dies", "clears", "reveals", "cracks")
_TERMS = len(TERM_NAMES) - 1
_BOARD_SIZE = len(BOARD_FEATURES)
_COLUMN_SIZE = len(COLUMN_FEATURES)
_ROW = 56  # whole vectors
_MOST = 49
_KEYS_ROOM = 4 * _MOST
_ROWS_ROOM = _MOST * _ROW
_VALUES, _RISES, _SHAPE = (BOARD_FEATURES.index(first) for first in ("1s", "rise in 1", "roughness"))


@inline
def _shape_counts(board: Board, rise: int, row: Pointer) -> None:
    found = structure(board)
    counts = (
        found.occupied, found.tallest, found.cover_altitude, found.edge_cover_altitude, found.frontier,
        found.stored_mass, found.release_ready, found.same_target_pairs, found.capped_columns, found.clog,
        found.line_edges, found.support_edges, found.frontier_edges,
    )  # fmt: skip
    for index in range(len(counts)):
        row[_TERMS + index] = counts[index]
    values = measure(board).value
    for value in range(7):
        row[_VALUES + value] = popcount(values == value + 1)
    row[_RISES + rise - 1] = 1
    roughness = 0
    for column in range(6):
        roughness += abs(height(board, column) - height(board, column + 1))
    row[_SHAPE] = roughness
    row[_SHAPE + 1] = height(board, 0) + height(board, 6)
    row[_SHAPE + 2] = height(board, 3)


@routine
def _describe(keys: Pointer, count: int, rows: Pointer) -> None:
    """Write each canonical board's features into its row, which starts as zeros."""
    terms = stack(np.float64, TERMS_ROOM)
    for first in range(0, count, LANES):
        board_terms(offset(keys, 4 * first), min(LANES, count - first), terms)
        for index in range(first, min(first + LANES, count)):
            key = key_at(keys, index)
            _shape_counts(board_of(key), key[0] >> RISE_SHIFT, offset(rows, index * _ROW))
            for term in range(_TERMS):
                rows[index * _ROW + term] = terms[term * LANES + index - first]


@kernel
def _fill_boards(states: States, out: Singles) -> None:
    keys = stack(np.int64, _KEYS_ROOM)
    rows = stack(np.float64, _ROWS_ROOM)
    for first in range(0, len(states), _MOST):
        count = min(_MOST, len(states) - first)
        for index in range(count):
            put_key(keys, index, key_of(canonical(board_at(states, first + index))[0], states[first + index, RISE]))
            store(rows, index * _ROW, repeat(0.0, _ROW))
        _describe(keys, count, rows)
        for index in range(count):
            for feature in range(_BOARD_SIZE):
                out[first + index, feature] = rows[index * _ROW + feature]


@inline
def _play_samples(board: Board, disc: int, rise: int, keys: Pointer, rows: Pointer, ends: Pointer) -> None:
    """Give every sample of every column a key and a row, and note where each column's end."""
    popping = stack(np.int64, 8)
    first_waves(board, disc, popping)
    seed = board_hash(board) + 8 * rise + disc
    count = 0
    for column in range(7):
        if legal_columns(board) >> column & 1:
            fork = fork_of(board, disc, rise, column, popping[column])
            for stratum in range(7 if fork.opened else 1):
                move = follow(fork, LatticeReveals(seed, stratum, variable(0)))
                put_key(keys, count, key_of(canonical(move.board)[0], max(move.rise, 1)))
                store(rows, count * _ROW, repeat(0.0, _ROW))
                row = offset(rows, count * _ROW + _BOARD_SIZE)
                row[0], row[1], row[2], row[3] = move.over, move.clears, move.reveals, move.cracks
                count += 1
        ends[column] = count


@kernel
def _fill_columns(states: States, out: Singles) -> None:
    keys = stack(np.int64, _KEYS_ROOM)
    rows = stack(np.float64, _ROWS_ROOM)
    ends = stack(np.int64, 7)
    means = stack(np.float32, _ROW)
    for index in range(len(states)):
        board, mirrored = canonical(board_at(states, index))
        _play_samples(board, states[index, DISC], states[index, RISE], keys, rows, ends)
        _describe(keys, ends[6], rows)
        first = 0
        for column in range(7):
            summed = repeat(0.0, _ROW)
            for sample in range(first, ends[column]):
                summed = summed + load(rows, sample * _ROW, _ROW)
            store(
                means, 0, convert(summed / (ends[column] - first) if ends[column] > first + 1 else summed, np.float32)
            )
            for feature in range(_COLUMN_SIZE):
                out[index, 6 - column if mirrored else column, feature] = means[feature]
            first = ends[column]


def board_features(states: States) -> Singles:
    """(count, 45), the same for a board and its mirror."""
    out = np.empty((len(states), _BOARD_SIZE), np.float32)
    _fill_boards(states, out)
    return out


def column_features(states: States) -> Singles:
    """(count, 7, 49): means over seven samples of the reveals, and 0 for a full column."""
    out = np.empty((len(states), 7, len(COLUMN_FEATURES)), np.float32)
    _fill_columns(states, out)
    return out
