"""Turning a mask into a list of its bits or lanes, with no branch to mispredict."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from drop7.simd.intrinsics import Pointer, call_llvm, emitting, intrinsic, popcount, stack
from drop7.simd.jit import inline
from drop7.simd.numeric import reinterpret
from drop7.simd.processor import COMPRESSES_WORDS, HAS_AVX2, HAS_AVX512
from drop7.simd.vectors import Vector, load, look_up, store

SPARE = 32
"""The items past a list's end that appending may overwrite."""
PACKED_LANES = 8 if HAS_AVX512 else 4

_LANES = np.arange(32, dtype=np.int16)
_BITS_OF_BYTE = np.array([sorted(range(8), key=lambda bit: ~byte >> bit & 1) for byte in range(256)], np.int16)
_HALVES_OF_BITS = (2 * _BITS_OF_BYTE[:16, :4, None] + (0, 1)).astype(np.int32)


@intrinsic
def _compress(_: Any, vector: Any, bits: Any) -> Any:
    def emit(builder: Any, words: Any, bits: Any) -> Any:
        lowest = builder.trunc(bits, ir.IntType(vector.lanes))
        mask = builder.bitcast(lowest, ir.VectorType(ir.IntType(1), vector.lanes))
        return call_llvm(builder, f"llvm.x86.avx512.mask.compress.{vector.suffix}", words, words, mask)

    return vector(vector, types.int64), emitting(emit)


@inline
def _append_by_compressing(bits: int, first: int, out: Pointer, count: int) -> int:
    numbers = load(_LANES, 0, 32) + first
    store(out, count, _compress(numbers, bits))
    store(out, count + popcount(bits & 0xFFFFFFFF), _compress(numbers + 32, bits >> 32))
    return count + popcount(bits)


@inline
def _append_by_table(bits: int, first: int, out: Pointer, count: int) -> int:
    for at in range(0, 64, 8):
        byte = bits >> at & 255
        store(out, count, load(_BITS_OF_BYTE, 8 * byte, 8) + first + at)
        count += popcount(byte)
    return count


append_bits = _append_by_compressing if COMPRESSES_WORDS else _append_by_table
"""Append `first` + the place of each set bit to a list of int16, and return its new count."""


@intrinsic
def _permute(_: Any, vector: Any, order: Any) -> Any:
    return vector(vector, order), emitting(lambda builder, *pair: call_llvm(builder, "llvm.x86.avx2.permd", *pair))


@inline
def _packed_by_permuting(words: Vector, bits: int) -> Vector:
    halves = reinterpret(words, np.int32)
    return reinterpret(_permute(halves, load(_HALVES_OF_BITS, 8 * bits, 8)), np.uint64)


@inline
def _packed_by_table(words: Vector, bits: int) -> Vector:
    spilled = stack(np.uint64, PACKED_LANES)
    store(spilled, 0, words)
    return look_up(spilled, load(_BITS_OF_BYTE, 8 * bits, PACKED_LANES))


packed_lanes = _compress if HAS_AVX512 else _packed_by_permuting if HAS_AVX2 else _packed_by_table
"""PACKED_LANES of uint64, with those whose bits are set first."""
