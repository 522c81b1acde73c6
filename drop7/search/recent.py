"""Boards whose values are asked for one by one, and worked out in batches. A search repeats a third of them or more.

Asking gives a *ticket*: the board's place in a ring of keys and values. A board that is in the ring keeps its place.
"""

from typing import NamedTuple

import numpy as np

from drop7.game.board import Board
from drop7.simd.arrays import Floats, Integers
from drop7.simd.intrinsics import Pointer, pointer, shift_right, times
from drop7.simd.jit import inline

MOST_TICKETS = 7**4
"""A ticket holds until this many more have been given."""
LOST = -1
"""Stands for the ticket of a move that ends the game."""
RISE_SHIFT = 56

_RING = 2**13
_TAG_BITS = 19  # of a 32-bit hash; the others pick a slot
_TAG = 2**_TAG_BITS - 1
_ASKED, _ANSWERED = range(2)


class Memory(NamedTuple):
    """One thread's space for `Recent`."""

    key_words: Integers
    values: Floats
    slots: Integers
    """By a key's hash: how many had been asked for before it, then the rest of that hash."""
    counts: Integers

    @classmethod
    def empty(cls) -> "Memory":
        slots = np.zeros(2 ** (32 - _TAG_BITS), np.int64)
        return cls(np.empty(4 * _RING, np.int64), np.empty(_RING), slots, np.array([_RING, _RING]))


class Recent(NamedTuple):
    key_words: Pointer
    values: Pointer
    slots: Pointer
    counts: Pointer


@inline
def recent_in(memory: Memory) -> Recent:
    return Recent(pointer(memory.key_words), pointer(memory.values), pointer(memory.slots), pointer(memory.counts))


@inline
def key_of(board: Board, rise: int) -> Board:
    """A board with its rise counter in a plane's spare row."""
    return board[0] | rise << RISE_SHIFT, board[1], board[2], board[3]


@inline
def board_of(key: Board) -> Board:
    return key[0] & (1 << RISE_SHIFT) - 1, key[1], key[2], key[3]


@inline
def key_at(keys: Pointer, index: int) -> Board:
    return keys[4 * index], keys[4 * index + 1], keys[4 * index + 2], keys[4 * index + 3]


@inline
def put_key(keys: Pointer, index: int, key: Board) -> None:
    keys[4 * index], keys[4 * index + 1], keys[4 * index + 2], keys[4 * index + 3] = key


@inline
def ask(recent: Recent, board: Board, rise: int) -> int:
    key = key_of(board, rise)
    mixed = times(key[0], 0x2545F4914F6CDD1D) ^ times(key[1], 0x5851F42D4C957F2D)
    hashed = shift_right(mixed ^ times(key[2], 0x14057B7EF767814F) ^ times(key[3], 0x369DEA0F31A53F85), 32)
    asked = recent.counts[_ASKED]
    entry = recent.slots[hashed >> _TAG_BITS]
    earlier = entry >> _TAG_BITS
    looks_alike = ((entry ^ hashed) & _TAG == 0) & (asked - earlier < _RING - MOST_TICKETS)
    put_key(recent.key_words, asked & _RING - 1, key)  # whether it is new is too hard to predict for a branch
    found = earlier if looks_alike else asked
    other = key_at(recent.key_words, found & _RING - 1)
    found = asked if (key[0] ^ other[0]) | (key[1] ^ other[1]) | (key[2] ^ other[2]) | (key[3] ^ other[3]) else found
    recent.slots[hashed >> _TAG_BITS] = found << _TAG_BITS | hashed & _TAG
    recent.counts[_ASKED] = asked + (found == asked)
    return found & _RING - 1


@inline
def unanswered(recent: Recent) -> int:
    return recent.counts[_ASKED] - recent.counts[_ANSWERED]


@inline
def take_batch(recent: Recent, most: int) -> tuple[int, int]:
    """The first of some unanswered tickets in a row, and their count. The caller fills in their values."""
    first = recent.counts[_ANSWERED] & _RING - 1
    count = min(unanswered(recent), most, _RING - first)
    recent.counts[_ANSWERED] += count
    return first, count


@inline
def take_alike(recent: Recent, most: int) -> tuple[int, int]:
    """The same, of boards with one rise counter."""
    first, count = take_batch(recent, most)
    rise = recent.key_words[4 * first] >> RISE_SHIFT
    for index in range(1, count):
        if recent.key_words[4 * (first + index)] >> RISE_SHIFT != rise:
            recent.counts[_ANSWERED] -= count - index
            return first, index
    return first, count


@inline
def forget(recent: Recent) -> None:
    recent.counts[_ASKED] += _RING
    recent.counts[_ANSWERED] += _RING
