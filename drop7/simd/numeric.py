"""The vector operations that networks need. Like those in `vectors`, each gives the same bits on every processor."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from drop7.simd.intrinsics import call_llvm, emitting, intrinsic
from drop7.simd.jit import inline
from drop7.simd.vectors import (
    Vector,
    VectorType,
    broadcast,
    maximum,
    minimum,
    reduce_in_halves,
    reduce_whole,
    shuffle_lanes,
    where,
)


@intrinsic
def repeat(_: Any, number: Any, lanes: Any) -> Any:
    """A vector full of a number, of that number's type."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = VectorType(types.unliteral(number), lanes.literal_value)
    return vector(number, lanes), lambda context, builder, signature, values: broadcast(
        context, builder, values[0], number, vector
    )


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """The same numbers as another type. Floats are cut toward zero, and must fit."""
    result = VectorType(dtype.dtype, vector.lanes)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if vector == result:
            return values[0]
        if vector.is_float != result.is_float:
            cast = builder.fptosi if vector.is_float else builder.sitofp
        elif vector.is_float:
            cast = builder.fpext if result.dtype.bitwidth > vector.dtype.bitwidth else builder.fptrunc
        elif result.dtype.bitwidth < vector.dtype.bitwidth:
            cast = builder.trunc
        else:
            cast = builder.sext if vector.dtype.signed else builder.zext
        return cast(values[0], context.get_value_type(result))

    return result(vector, dtype), generate


@intrinsic
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    result = VectorType(dtype.dtype, vector.lanes * vector.dtype.bitwidth // dtype.dtype.bitwidth)
    return result(vector, dtype), lambda context, builder, signature, values: builder.bitcast(
        values[0], context.get_value_type(result)
    )


@inline
def keep(bits: int, vector: Vector) -> Vector:
    """The lanes where `bits` has a one, and 0 in the others."""
    return where(bits, vector, 0)


@inline
def scaled(cells: Vector, factor: int) -> Vector:
    """Bytes times a factor, two at a time, since x86 can't multiply bytes. No product may pass 255."""
    return reinterpret(reinterpret(cells, np.int16) * factor, np.uint8)


@intrinsic
def bit_counts(_: Any, vector: Any) -> Any:
    return vector(vector), emitting(lambda builder, words: call_llvm(builder, f"llvm.ctpop.{vector.suffix}", words))


@intrinsic
def least(_: Any, vector: Any) -> Any:
    """The smallest of signed whole lanes."""
    return vector.dtype(vector), emitting(lambda builder, value: reduce_whole(builder, "smin", value))


@intrinsic
def greatest(_: Any, floats: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        return reduce_in_halves(builder, lambda *pair: builder.select(builder.fcmp_ordered(">", *pair), *pair), value)

    return floats.dtype(floats), emitting(emit)


@intrinsic
def fused(_: Any, factor: Any, other: Any, addend: Any) -> Any:
    """factor·other + addend with one rounding. `other` may be a number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (broadcast(context, builder, *pair, factor) for pair in zip(values, signature.args, strict=True))
        return call_llvm(builder, f"llvm.fma.{factor.suffix}", *operands)

    return factor(factor, other, addend), generate


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    return vector(vector), emitting(lambda builder, floats: call_llvm(builder, f"llvm.sqrt.{vector.suffix}", floats))


@inline
def rounded(floats: Vector, limit: int) -> Vector:
    """The nearest int32s within ±limit, halves to even. Adding 1.5 · 2²³ leaves a float no bits for a fraction."""
    shifted = maximum(minimum(floats, limit), -limit) + np.float32(1.5 * 2**23)
    return reinterpret(shifted, np.int32) - 0x4B400000


@intrinsic
def saturating_sum(_: Any, left: Any, right: Any) -> Any:
    """Signed lanes added, stopping at their limits."""
    return left(left, right), emitting(lambda builder, *pair: call_llvm(builder, f"llvm.sadd.sat.{left.suffix}", *pair))


@intrinsic
def pair_products(_: Any, left: Any, right: Any) -> Any:
    """Multiply int16 lanes, and add the products two by two as int32."""
    wide = ir.VectorType(ir.IntType(32), left.lanes)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        products = builder.mul(*(builder.sext(value, wide) for value in values))
        return builder.add(*(shuffle_lanes(builder, products, list(range(at, left.lanes, 2))) for at in (0, 1)))

    return VectorType(types.int32, left.lanes // 2)(left, right), generate


@inline
def falling_exp(x: Vector) -> Vector:
    """Of float32 lanes that are at most 0, to 4e-6 of itself. It stops at 2⁻⁶⁴, so no product becomes denormal."""
    doublings = maximum(x * np.float32(1 / np.log(2)), -64)
    whole = rounded(doublings, 64)
    r = (doublings - convert(whole, np.float32)) * np.float32(np.log(2))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * reinterpret(whole + 127 << 23, np.float32)


@inline
def exp(x: float) -> float:
    """With no maths library, to 2e-6 of itself within ±8, and steadily less closely out to ±64."""
    step = min(max(np.float64(x), -64.0), 64.0) * (1 / 128)
    power = (1 + step) + step * step * (1 / 2 + step * (1 / 6) + step * step * (1 / 24))
    for _ in range(7):
        power *= power
    return power
