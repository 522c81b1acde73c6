"""The wide layer's sums, for the frames of a batch."""

import numpy as np

from drop7.kinds.value.frames import AHEAD, append_changes
from drop7.kinds.value.network import LOW_BIAS, Network
from drop7.kinds.value.patterns import SLOTS
from drop7.simd.intrinsics import Pointer, prefetch
from drop7.simd.jit import inline, routine
from drop7.simd.numeric import repeat
from drop7.simd.processor import HAS_AVX512
from drop7.simd.vectors import Vector, load, store

_WORDS = 128 if HAS_AVX512 else 64
_WORDS_A_LINE = 32


@routine
def list_changes(frames: Pointer, frame: int, source: int, slots: Pointer, count: int) -> int:
    return append_changes(frames, SLOTS, frame, source, slots, count)


@inline
def _row(network: Network, frames: Pointer, slot: int, block: int) -> Vector:
    return load(network.rows, frames[slot] * (network.width >> 1) + block, _WORDS)


@inline
def _fetch_row(network: Network, frames: Pointer, slot: int, block: int) -> None:
    for line in range(0, _WORDS, _WORDS_A_LINE):
        prefetch(network.rows, frames[slot] * (network.width >> 1) + block + line)


@routine
def sum_rows(network: Network, frames: Pointer, slots: Pointer, first: int, sums: Pointer) -> int:
    """Sum the frame whose changes from BLANK are listed from `first`. Returns where the next frame's are.

    Adding whole words, and their high bytes apart, leaves the low bytes' sum as a difference. No byte is widened.
    """
    half = network.width >> 1
    at = first
    for block in range(0, half, _WORDS):
        words = high = repeat(np.int16(0), _WORDS)
        at = first
        while slots[at]:  # with a count, LLVM would unroll the loop, and its remainder would be mispredicted
            _fetch_row(network, frames, slots[at + AHEAD], block)
            row = _row(network, frames, slots[at], block)
            words = words + row
            high = high + (row >> 8)
            at += 1
        store(sums, block, words - (high << 8) - LOW_BIAS * (at - first))
        store(sums, half + block, high)
    return at + 1


@inline
def sum_changes(
    network: Network, frames: Pointer, slots: Pointer, first: int, gap: int, source_sums: Pointer, sums: Pointer
) -> int:
    """Like `sum_rows`, from the frame that lies `gap` frames earlier."""
    half = network.width >> 1
    at = first
    for block in range(0, half, _WORDS):
        high = load(source_sums, half + block, _WORDS)
        words = load(source_sums, block, _WORDS) + (high << 8)
        at = first
        while slots[at]:
            _fetch_row(network, frames, slots[at + AHEAD], block)
            new = _row(network, frames, slots[at], block)
            old = _row(network, frames, slots[at] - gap * SLOTS, block)
            words = words + (new - old)
            high = high + ((new >> 8) - (old >> 8))
            at += 1
        store(sums, block, words - (high << 8))
        store(sums, half + block, high)
    return at + 1
