"""Fixed-width vectors for kernels, in portable LLVM IR.

LLVM lowers them to whatever the processor has, and every operation is exact or rounds lane by lane, so results
are the same with or without AVX-512. Arithmetic operators work as on arrays, and a number stands for a vector
full of it. Comparisons give an integer with one bit a lane, which is how the board keeps its cells.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from drop7.simd.intrinsics import call_llvm, data_of, emitting, intrinsic
from drop7.simd.processor import HAS_AVX512

Vector = Any

_I32 = ir.IntType(32)
_I64 = ir.IntType(64)
_ROWS = ir.VectorType(_I64, 8)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        self.is_float = isinstance(dtype, types.Float)
        self.suffix = f"v{lanes}{'f' if self.is_float else 'i'}{dtype.bitwidth}"
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


CELLS = VectorType(types.uint8, 64)
"""A byte for each bit of a board plane: eight rows of eight."""


def shuffle_lanes(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_I32, len(order)), order))


def broadcast(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    empty = ir.Constant(context.get_value_type(wanted), None)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.dtype), _I32(0))
    return shuffle_lanes(builder, first, [0] * wanted.lanes)


def _binary(function: Any, emit: Callable[[Any, VectorType, Any, Any], Any], result: Any = None) -> None:
    def typer(left: Any, right: Any) -> Any:
        vectors = {operand for operand in (left, right) if isinstance(operand, VectorType)}
        return (result or vectors.pop()) if len(vectors) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(operand for operand in signature.args if isinstance(operand, VectorType))
        operands = [broadcast(context, builder, *pair, vector) for pair in zip(values, signature.args, strict=True)]
        return emit(builder, vector, *operands)

    type_callable(function)(lambda context: typer)
    for operands in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(function, *operands)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, vector, left, right: getattr(builder, "f" * vector.is_float + name)(left, right)


def _compare(builder: Any, vector: VectorType, symbol: str, left: Any, right: Any) -> Any:
    if vector.is_float:
        return builder.fcmp_ordered(symbol, left, right)
    return (builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned)(symbol, left, right)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, vector, left, right: builder.zext(
        builder.bitcast(_compare(builder, vector, symbol, left, right), ir.IntType(vector.lanes)), _I64
    )


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, vector, *pair: builder.select(_compare(builder, vector, symbol, *pair), *pair)


def minimum(left: Vector, right: Vector) -> Vector:
    """The smaller of each pair of lanes."""


def maximum(left: Vector, right: Vector) -> Vector:
    """The larger of each pair of lanes."""


def excess(left: Vector, right: Vector) -> Vector:
    """max(0, left − right) of unsigned lanes."""


_binary(operator.add, _arithmetic("add"))
_binary(operator.sub, _arithmetic("sub"))
_binary(operator.mul, _arithmetic("mul"))
_binary(operator.truediv, _arithmetic("div"))
_binary(operator.and_, lambda builder, vector, left, right: builder.and_(left, right))
_binary(operator.or_, lambda builder, vector, left, right: builder.or_(left, right))
_binary(operator.xor, lambda builder, vector, left, right: builder.xor(left, right))
type_callable(operator.invert)(lambda context: lambda vector: vector if isinstance(vector, VectorType) else None)
lower_builtin(operator.invert, VectorType)(emitting(ir.IRBuilder.not_))
_binary(operator.lshift, lambda builder, vector, left, right: builder.shl(left, right))
_binary(operator.rshift, lambda builder, vector, *pair: (builder.ashr if vector.dtype.signed else builder.lshr)(*pair))
for _function, _name in ((operator.eq, "=="), (operator.gt, ">"), (operator.lt, "<")):
    _binary(_function, _comparison(_name), types.int64)
_binary(minimum, _extreme("<"))
_binary(maximum, _extreme(">"))
_binary(excess, lambda builder, vector, *pair: call_llvm(builder, f"llvm.usub.sat.{vector.suffix}", *pair))


@intrinsic
def where(_: Any, bits: Any, chosen: Any, otherwise: Any) -> Any:
    """Lanes from `chosen` where `bits` has a one, and from `otherwise` elsewhere. Two numbers give CELLS."""
    vector = next((operand for operand in (chosen, otherwise) if isinstance(operand, VectorType)), CELLS)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lowest = builder.trunc(values[0], ir.IntType(vector.lanes))
        mask = builder.bitcast(lowest, ir.VectorType(ir.IntType(1), vector.lanes))
        operands = (broadcast(context, builder, values[at], signature.args[at], vector) for at in (1, 2))
        return builder.select(mask, *operands)

    return vector(types.int64, chosen, otherwise), generate


@intrinsic
def marked(_: Any, plane: Any, value: Any) -> Any:
    """`where(plane, value, 0)` for a board's plane. Without AVX-512, LLVM may take such a mask apart bit by bit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells = context.get_value_type(CELLS)
        if HAS_AVX512:
            mask = builder.bitcast(values[0], ir.VectorType(ir.IntType(1), 64))
        else:
            rows = builder.bitcast(values[0], ir.VectorType(cells.element, 8))
            bits = ir.Constant(cells, [1 << cell % 8 for cell in range(64)])
            row = shuffle_lanes(builder, rows, [cell // 8 for cell in range(64)])
            mask = builder.icmp_unsigned("==", builder.and_(row, bits), bits)
        return builder.select(mask, broadcast(context, builder, values[1], value, CELLS), ir.Constant(cells, None))

    return CELLS(types.int64, value), generate


def _along_rows(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = broadcast(context, builder, builder.mul(values[1], _I64(8)), types.int64, VectorType(types.int64, 8))
        return builder.bitcast(emit(builder, builder.bitcast(values[0], _ROWS), bits), values[0].type)

    return CELLS(CELLS, types.int64), generate


@intrinsic
def from_left(_: Any, cells: Any, distance: Any) -> Any:
    """Each cell takes the value `distance` columns to its left, or 0."""
    return _along_rows(lambda builder, rows, bits: builder.shl(rows, bits))


@intrinsic
def from_right(_: Any, cells: Any, distance: Any) -> Any:
    """Each cell takes the value `distance` columns to its right, or 0."""
    return _along_rows(lambda builder, rows, bits: builder.lshr(rows, bits))


@intrinsic
def roll_columns(_: Any, cells: Any, distance: Any) -> Any:
    """Like `from_left`, but wrapping around the eight columns."""
    return _along_rows(lambda builder, rows, bits: call_llvm(builder, "llvm.fshl.v8i64", rows, rows, bits))


@intrinsic
def roll_rows(_: Any, cells: Any, distance: Any) -> Any:
    """Each cell takes the value a literal `distance` rows below it, wrapping around the eight rows."""
    if not isinstance(distance, types.IntegerLiteral):
        return None
    order = [(lane + 8 * distance.literal_value) % 64 for lane in range(64)]
    return CELLS(CELLS, distance), emitting(lambda builder, cells, _: shuffle_lanes(builder, cells, order))


@intrinsic
def interleaved(_: Any, left: Any, right: Any) -> Any:
    """Within each 16 bytes, lanes from the two in turn: those of the low halves, then those of the high halves."""
    group = 128 // left.dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low = [lane - lane % group + lane % group // 2 + lane % 2 * left.lanes for lane in range(left.lanes)]
        orders = [ir.Constant(ir.VectorType(_I32, left.lanes), [at + half for at in low]) for half in (0, group // 2)]
        halves = [builder.shuffle_vector(*values, order) for order in orders]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(left, 2)(left, right), generate


def reduce_whole(builder: Any, name: str, value: Any) -> Any:
    """One of LLVM's reductions of integer lanes."""
    lanes = value.type
    signature = ir.FunctionType(lanes.element, [lanes])
    reduction = builder.module.declare_intrinsic(
        f"llvm.vector.reduce.{name}.v{lanes.count}{lanes.element}", fnty=signature
    )
    return builder.call(reduction, [value])


def reduce_in_halves(builder: Any, combine: Callable[[Any, Any], Any], value: Any) -> Any:
    """Combine lanes half to half, so that the order is fixed."""
    lanes = value.type.count
    while lanes := lanes // 2:
        value = combine(*(shuffle_lanes(builder, value, list(range(at, at + lanes))) for at in (0, lanes)))
    return builder.extract_element(value, _I32(0))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, value: Any) -> Any:
        if vector.is_float:
            return reduce_in_halves(builder, builder.fadd, value)
        return builder.zext(reduce_whole(builder, "add", builder.zext(value, ir.VectorType(_I32, vector.lanes))), _I64)

    return (vector.dtype if vector.is_float else types.int64)(vector), emitting(emit)


def _address(context: Any, builder: Any, memory: Any, value: Any, offset: Any, vector: VectorType) -> Any:
    data = data_of(context, builder, memory, value)
    return builder.bitcast(builder.gep(data, [offset]), context.get_value_type(vector).as_pointer())


@intrinsic
def load(_: Any, memory: Any, offset: Any, lanes: Any) -> Any:
    """A literal number of items from a flat `offset` in a contiguous array or in stack memory."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = VectorType(memory.dtype, lanes.literal_value)
    return vector(memory, types.int64, lanes), lambda context, builder, signature, values: builder.load(
        _address(context, builder, memory, values[0], values[1], vector), align=1
    )


@intrinsic
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """The items at a vector of unsigned indices, loaded one by one. Most processors' own gathers are slower."""
    vector = VectorType(table.dtype, indices.lanes)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = data_of(context, builder, table, values[0])
        items = ir.Constant(context.get_value_type(vector), None)
        for lane in map(_I32, range(vector.lanes)):
            index = builder.zext(builder.extract_element(values[1], lane), _I64)
            items = builder.insert_element(items, builder.load(builder.gep(data, [index])), lane)
        return items

    return vector(table, indices), generate


@intrinsic
def store(_: Any, memory: Any, offset: Any, vector: Any) -> Any:
    """Write a vector at a flat `offset`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, memory, values[0], values[1], vector), align=1)
        return context.get_dummy_value()

    return types.none(memory, types.int64, vector), generate
