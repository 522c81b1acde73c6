"""The weighted sums of the board terms: the fair leaf and the oracle's utility."""

from typing import NamedTuple

import numpy as np

from drop7.game.board import TOP_ROW, canonical
from drop7.search.readiness import LANES
from drop7.search.recent import (
    RISE_SHIFT,
    Memory,
    Recent,
    board_of,
    key_at,
    key_of,
    put_key,
    recent_in,
    take_batch,
    unanswered,
)
from drop7.search.terms import KEYS_ROOM, TERM_COUNT, TERMS_ROOM, board_terms
from drop7.simd.arrays import Floats
from drop7.simd.intrinsics import Pointer, fma, pointer, popcount, stack
from drop7.simd.jit import inline, routine
from drop7.simd.numeric import fused, repeat
from drop7.simd.vectors import load, store


class Leaf(NamedTuple):
    weights: Pointer
    recent: Recent


@inline
def leaf_of(weights: Floats, memory: Memory) -> Leaf:
    return Leaf(pointer(weights), recent_in(memory))


@inline
def board_worths(keys: Pointer, count: int, weights: Pointer, worths: Pointer) -> None:
    """The weighted sum of the first 17 terms, for each of up to LANES boards. All LANES worths are written."""
    terms = stack(np.float64, TERMS_ROOM)
    board_terms(keys, count, terms)
    worth = repeat(0.0, LANES)
    for term in range(TERM_COUNT - 1):
        worth = fused(load(terms, term * LANES, LANES), weights[term], worth)
    store(worths, 0, worth)


@routine
def answer_worths(recent: Recent, weights: Pointer) -> None:
    """Fill in every ticket's value with the worth of its board's canonical image."""
    keys = stack(np.int64, KEYS_ROOM)
    worths = stack(np.float64, LANES)
    while unanswered(recent):
        first, count = take_batch(recent, LANES)
        for lane in range(count):
            key = key_at(recent.key_words, first + lane)
            put_key(keys, lane, key_of(canonical(board_of(key))[0], key[0] >> RISE_SHIFT))
        board_worths(keys, count, weights, worths)
        for lane in range(count):
            recent.values[first + lane] = worths[lane]


@inline
def vertical_options(cells: int, disc: int) -> float:
    """The last term, and the only one that depends on the next disc: columns one short of its value."""
    above = 8 * (7 - disc)
    return float(popcount((cells | TOP_ROW << 56) >> above + 8 & ~(cells >> above) & TOP_ROW))


@inline
def leaf_value(worth: float, cells: int, disc: int, weights: Pointer) -> float:
    return fma(weights[TERM_COUNT - 1], vertical_options(cells, disc), worth)
