"""A frame's sums: over the whole board, over each column and over each row.

Each is kept as two halves: the sum of whole words, and that of their high bytes. The low bytes' sum is a difference.
Patterns of whole columns lie in a frame's spare row, whose sums nothing reads.
"""

import numpy as np

from drop7.kinds.value.frames import AHEAD, append_changes
from drop7.kinds.value.network import LOW_BIAS
from drop7.kinds.value.tactical.network import GATED, LINE, WORDS
from drop7.kinds.value.tactical.patterns import SLOTS
from drop7.simd.intrinsics import Pointer, offset, prefetch
from drop7.simd.jit import inline, routine
from drop7.simd.numeric import repeat
from drop7.simd.processor import HAS_AVX512
from drop7.simd.vectors import Vector, load, store

COLUMN_SUMS = 2 * GATED
ROW_SUMS = COLUMN_SUMS + 8 * LINE
SUMS = ROW_SUMS + 8 * LINE
HALF_LINE = LINE // 2

_BLOCK = GATED if HAS_AVX512 else 64
_WORDS_A_LINE = 32


@routine
def list_changes(frames: Pointer, frame: int, source: int, slots: Pointer, count: int) -> int:
    return append_changes(frames, SLOTS, frame, source, slots, count)


@inline
def _row(rows: Pointer, frames: Pointer, slot: int) -> Pointer:
    return offset(rows, frames[slot] * WORDS)


@inline
def _fetch(row: Pointer) -> None:
    for at in range(0, WORDS, _WORDS_A_LINE):
        prefetch(row, at)


@inline
def _add_to_line(sums: Pointer, line: int, new: Vector, old: Vector) -> None:
    store(sums, line, load(sums, line, HALF_LINE) + (new - old))
    store(sums, line + HALF_LINE, load(sums, line + HALF_LINE, HALF_LINE) + ((new >> 8) - (old >> 8)))


@inline
def _add_to_lines(sums: Pointer, slot: int, new: Pointer, old_column: Vector, old_row: Vector) -> None:
    _add_to_line(sums, COLUMN_SUMS + (slot & 7) * LINE, load(new, GATED, HALF_LINE), old_column)
    _add_to_line(sums, ROW_SUMS + (slot >> 3 & 7) * LINE, load(new, GATED + HALF_LINE, HALF_LINE), old_row)


@routine
def sum_rows(rows: Pointer, frames: Pointer, slots: Pointer, first: int, sums: Pointer) -> int:
    """Sum the frame whose changes from BLANK are listed from `first`. Returns where the next frame's are."""
    nothing = repeat(np.int16(LOW_BIAS), HALF_LINE)
    for line in range(COLUMN_SUMS, SUMS, LINE):
        store(sums, line, repeat(np.int16(0), LINE))
    at = first
    for block in range(0, GATED, _BLOCK):
        words = high = repeat(np.int16(0), _BLOCK)
        at = first
        while slots[at]:
            slot = slots[at]
            row = _row(rows, frames, slot)
            added = load(row, block, _BLOCK)
            words = words + added
            high = high + (added >> 8)
            if block == 0:
                _fetch(_row(rows, frames, slots[at + AHEAD]))
                _add_to_lines(sums, slot, row, nothing, nothing)
            at += 1
        store(sums, block, words - LOW_BIAS * (at - first))
        store(sums, GATED + block, high)
    return at + 1


@inline
def sum_changes(
    rows: Pointer, frames: Pointer, slots: Pointer, first: int, gap: int, source_sums: Pointer, sums: Pointer
) -> int:
    """Like `sum_rows`, from the frame that lies `gap` frames earlier."""
    for line in range(COLUMN_SUMS, SUMS, LINE):
        store(sums, line, load(source_sums, line, LINE))
    at = first
    for block in range(0, GATED, _BLOCK):
        words = load(source_sums, block, _BLOCK)
        high = load(source_sums, GATED + block, _BLOCK)
        at = first
        while slots[at]:
            slot = slots[at]
            new_row = _row(rows, frames, slot)
            old_row = _row(rows, frames, slot - gap * SLOTS)
            new = load(new_row, block, _BLOCK)
            old = load(old_row, block, _BLOCK)
            words = words + (new - old)
            high = high + ((new >> 8) - (old >> 8))
            if block == 0:
                _fetch(_row(rows, frames, slots[at + AHEAD]))
                old_column = load(old_row, GATED, HALF_LINE)
                _add_to_lines(sums, slot, new_row, old_column, load(old_row, GATED + HALF_LINE, HALF_LINE))
            at += 1
        store(sums, block, words)
        store(sums, GATED + block, high)
    return at + 1


@inline
def halves(sums: Pointer, at: int, apart: int) -> tuple[Vector, Vector]:
    """32 units from the low bytes, and 32 from the high."""
    high = load(sums, at + apart, 32)
    return load(sums, at, 32) - (high << 8), high
