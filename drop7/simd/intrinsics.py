"""Scalar machine operations that Numba lacks, in portable LLVM IR."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

Pointer = Any
"""Stack memory from `stack`, indexed like a one-dimensional array."""

variable: Callable[[int], int] = np.int64  # type: ignore[assignment]
"""Hides a literal from Numba, which would otherwise give a tuple that holds it a type of its own."""

_I64 = ir.IntType(64)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return _intrinsic(prefer_literal=True)(definition)


def emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The code generator of an intrinsic that needs only the builder and its arguments' values."""
    return lambda context, builder, signature, values: emit(builder, *values)


def data_of(context: Any, builder: Any, memory: Any, value: Any) -> Any:
    """The address of an array's items, or of stack memory."""
    return value if isinstance(memory, types.CPointer) else context.make_array(memory)(context, builder, value).data


def call_llvm(builder: Any, name: str, *arguments: Any) -> Any:
    """Call an LLVM intrinsic whose result has its first argument's type."""
    signature = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@intrinsic
def popcount(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), emitting(ir.IRBuilder.ctpop)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The index of the lowest set bit, or 64 with none."""
    return types.int64(types.int64), emitting(lambda builder, bits: builder.cttz(bits, cgutils.false_bit))


@intrinsic
def shift_right(_: Any, bits: Any, count: Any) -> Any:
    """A shift that fills with zeros; `>>` copies the sign."""
    return types.int64(types.int64, types.int64), emitting(ir.IRBuilder.lshr)


@intrinsic
def times(_: Any, factor: Any, other: Any) -> Any:
    """A product that wraps. Hashes must use it: where Numba's `*` overflows, LLVM may compile anything."""
    return types.int64(types.int64, types.int64), emitting(ir.IRBuilder.mul)


@intrinsic
def remainder32(_: Any, dividend: Any, divisor: Any) -> Any:
    """`%` for unsigned 32-bit numbers, without Python's corrections for sign."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.urem(*(builder.trunc(value, ir.IntType(32)) for value in values)), _I64)

    return types.int64(types.int64, types.int64), generate


@intrinsic
def reverse_in_bytes(_: Any, words: Any) -> Any:
    """Reverse the bits within every byte of a tuple of 64-bit words."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.Constant(ir.VectorType(_I64, words.count), None)
        for index, word in enumerate(cgutils.unpack_tuple(builder, values[0])):
            vector = builder.insert_element(vector, word, _I64(index))
        as_bytes = builder.bitcast(vector, ir.VectorType(ir.IntType(8), 8 * words.count))
        flipped = builder.bitcast(call_llvm(builder, f"llvm.bitreverse.v{8 * words.count}i8", as_bytes), vector.type)
        planes = [builder.extract_element(flipped, _I64(index)) for index in range(words.count)]
        return context.make_tuple(builder, words, planes)

    return words(words), generate


@intrinsic
def fma(_: Any, factor: Any, other: Any, addend: Any) -> Any:
    """factor·other + addend with one rounding, the same on every processor."""
    double = types.float64
    return double(double, double, double), emitting(ir.IRBuilder.fma)


@intrinsic
def stack(_: Any, dtype: Any, count: Any) -> Any:
    """Uninitialised scratch memory for a literal `count` of items, alive until the caller returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), size=count.literal_value)
        memory.align = 64
        return memory

    return types.CPointer(dtype.dtype)(dtype, count), generate


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """A contiguous array's items, flat. It is one word to pass to a routine, where an array is seven."""
    typed = types.CPointer(array.dtype)(array)
    return typed, lambda context, builder, signature, values: data_of(context, builder, array, *values)


@intrinsic
def claim(_: Any, counter: Any) -> Any:
    """Add one to `counter[0]` and return what it held, safely across threads."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", data_of(context, builder, counter, *values), _I64(1), "monotonic")

    return types.int64(counter), generate


@intrinsic
def offset(_: Any, memory: Any, items: Any) -> Any:
    """The memory from that many items on."""
    return memory(memory, types.int64), emitting(lambda builder, memory, items: builder.gep(memory, [items]))


@intrinsic
def viewed(_: Any, memory: Any, dtype: Any) -> Any:
    """The same memory as items of another type."""
    typed = types.CPointer(dtype.dtype)
    return typed(memory, dtype), lambda context, builder, signature, values: builder.bitcast(
        values[0], context.get_value_type(typed)
    )


@intrinsic
def prefetch(_: Any, memory: Any, at: Any) -> Any:
    """Start to bring an item's cache line in. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(data_of(context, builder, memory, values[0]), [values[1]])
        arguments = [builder.bitcast(address, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]  # read, keep, data
        hint = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0"), arguments)
        return context.get_dummy_value()

    return types.none(memory, types.int64), generate
