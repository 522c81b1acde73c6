"""Finding what differs between the boards of a batch.

A *frame* is a board's patterns, and a batch's frames lie side by side. A board's sums start from those of a similar
frame, and change only by the slots that differ. Sums are exact, so the choice of that frame changes nothing.

One list holds the whole batch's slots, with a 0 after each board's. So rows are fetched well before they are added.
"""

import numpy as np

from drop7.game.board import Board, occupied
from drop7.search.recent import key_at
from drop7.simd.intrinsics import Pointer
from drop7.simd.jit import inline
from drop7.simd.listing import append_bits
from drop7.simd.numeric import bit_counts, convert, least, repeat
from drop7.simd.vectors import load, store, where

BLANK, BASE, FIRST = range(3)
"""A frame with no patterns, that of a board like the batch's, and the first of the batch."""
BATCH = 24
FRAMES = FIRST + BATCH
AHEAD = 32

_WINDOW = 8


@inline
def clear_blank(frames: Pointer, size: int) -> None:
    for at in range(0, size, 64):
        store(frames, at, repeat(np.int16(0), 64))


@inline
def append_changes(frames: Pointer, size: int, frame: int, source: int, slots: Pointer, count: int) -> int:
    """Append the slots where a frame differs from its source, and return the list's new count."""
    for at in range(0, size, 64):
        same = load(frames, frame * size + at, 64) == load(frames, source * size + at, 64)
        count = append_bits(~same, frame * size + at, slots, count)
    slots[count] = 0
    return count + 1


@inline
def close_list(slots: Pointer, count: int) -> None:
    store(slots, count, repeat(np.int16(0), AHEAD))


@inline
def choose_sources(base: Board, keys: Pointer, count: int, sources: Pointer) -> None:
    """For each board, the frame most like it: the base, or one of the last few. Filling a cell changes the most."""
    first, second = repeat(base[0], _WINDOW), repeat(base[1], _WINDOW)
    third, fourth = repeat(base[2], _WINDOW), repeat(base[3], _WINDOW)
    frames = repeat(np.int64(BASE), _WINDOW)
    lane = 2
    for index in range(count):
        key = key_at(keys, index)
        changed = first ^ key[0] | second ^ key[1] | third ^ key[2] | fourth ^ key[3]
        filled = (first | second | third | fourth) ^ occupied(key)
        distances = bit_counts(changed) + (bit_counts(filled) << 1)
        sources[index] = least(convert(distances << 8 | frames, np.int32)) & 255
        first, second = where(lane, key[0], first), where(lane, key[1], second)
        third, fourth = where(lane, key[2], third), where(lane, key[3], fourth)
        frames = where(lane, FIRST + index, frames)
        lane = 2 if lane >> _WINDOW - 1 else lane << 1
