"""Vectors of a fixed length for the kernels, which LLVM maps to any processor's registers.

A sum held in one stays in registers. Written as a loop over an array, it would be stored and
loaded again at every step.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
"""The usual length. Dense rows are padded to a multiple of it."""
AHEAD = 12
"""How many rows before its turn a row is prefetched."""
_PAIR_INSTRUCTIONS = (
    ("+avx512bw", 16, "llvm.x86.avx512.pmaddw.d.512"),
    ("+avx2", 8, "llvm.x86.avx2.pmadd.wd"),
)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


register_model(Vector)(_Model)


def _operation(define: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(define)


def _address(context: Any, builder: Any, kind: Any, args: Any, vector: Any) -> Any:
    """Of the element (row, column) of a matrix in C order, which `args` begin with."""
    matrix = context.make_array(kind)(context, builder, args[0])
    width = cgutils.unpack_tuple(builder, matrix.shape)[1]
    row, column = (builder.sext(index, width.type) for index in args[1:3])
    element = builder.gep(matrix.data, [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(element, vector.as_pointer())


@_operation
def load(_typing: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """matrix[row, column : column + lanes]"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = _address(context, builder, matrix, args, vector)
        return builder.load(address, align=matrix.dtype.bitwidth // 8)

    return Vector(matrix.dtype, lanes.literal_value)(matrix, row, column, lanes), build


@_operation
def store(_typing: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """matrix[row, column : column + lanes] = vector"""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = _address(context, builder, matrix, args, args[3].type)
        builder.store(args[3], address, align=matrix.dtype.bitwidth // 8)

    return types.void(matrix, row, column, vector), build


@_operation
def prefetch_row(_typing: Any, matrix: Any, row: Any) -> Any:
    """Start to bring matrix[row] from memory. Its numbers have 32 bits."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        width = builder.extract_value(
            context.make_array(matrix)(context, builder, args[0]).shape, 1
        )
        byte, number = ir.IntType(8), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte.as_pointer(), *[number] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(LANES)) as (at, _):
            address = _address(context, builder, matrix, (*args, at), byte)
            builder.call(function, [address, number(0), number(3), number(1)])  # Read, keep, data.

    return types.void(matrix, row), build


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes)(None))


@_operation
def broadcast(_typing: Any, value: Any, lanes: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _splat(builder, args[0], lanes.literal_value)

    return Vector(value, lanes.literal_value)(value, lanes), build


@_operation
def add_scaled(_typing: Any, total: Any, factor: Any, vector: Any) -> Any:
    """total + factor·vector, for a scalar `factor`."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        term = builder.fmul(_splat(builder, args[1], total.lanes), args[2], "", ("contract",))
        return builder.fadd(args[0], term, "", ("contract",))

    return total(total, total.dtype, vector), build


def _pair_products(context: Any, builder: Any, first: Any, second: Any) -> Any:
    """By x86's instruction for it, which older LLVM does not find, or else in plain steps."""
    features, kind = context.codegen().magic_tuple()[2].split(","), first.type
    for feature, lanes, name in _PAIR_INSTRUCTIONS:
        if feature in features:
            short, parts = ir.VectorType(ir.IntType(16), 2 * lanes), []
            signature = ir.FunctionType(ir.VectorType(kind.element, lanes), [short, short])
            function = cgutils.get_or_insert_function(builder.module, signature, name)
            for start in range(0, LANES, lanes):
                chosen = signature.return_type(list(range(start, start + lanes)))
                factors = (builder.shuffle_vector(f, f, chosen) for f in (first, second))
                parts.append(builder.call(function, [builder.bitcast(f, short) for f in factors]))
            return builder.shuffle_vector(parts[0], parts[-1], kind(list(range(LANES))))

    def half(pairs: Any, shift: int) -> Any:
        bits = builder.lshr(pairs, kind([shift] * LANES))
        return builder.sext(builder.trunc(bits, ir.VectorType(ir.IntType(16), LANES)), kind)

    return builder.add(*(builder.mul(half(first, shift), half(second, shift)) for shift in (0, 16)))


@_operation
def add_pair_products(_typing: Any, total: Any, pair: Any, pairs: Any) -> Any:
    """total + a·aᵢ + b·bᵢ in LANES lanes. The int32 `pair` holds the int16 a and b, and lane i of
    `pairs` aᵢ and bᵢ."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        factors = _splat(builder, args[1], LANES), args[2]
        return builder.add(args[0], _pair_products(context, builder, *factors))

    return total(total, total.dtype, pairs), build


@_operation
def add(_typing: Any, vector: Any, value: Any) -> Any:
    """Of an integer vector and a scalar."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.add(args[0], _splat(builder, args[1], vector.lanes))

    return vector(vector, vector.dtype), build


@_operation
def sort_keys(_typing: Any, values: Any, tags: Any, mask: Any) -> Any:
    """int32 keys in the order of |values|, which are at least 2, with the `mask` bits from `tags`.

    A key is a float with 5 bits of exponent, so the `mask` costs small values no more precision
    than large ones.
    """

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind, low = args[0].type, _splat(builder, args[2], values.lanes)
        floats = builder.sitofp(args[0], ir.VectorType(ir.FloatType(), values.lanes))
        keys = builder.shl(builder.bitcast(floats, kind), kind([3] * values.lanes))
        return builder.or_(builder.and_(keys, builder.not_(low)), builder.and_(args[1], low))

    return values(values, tags, values.dtype), build


@_operation
def in_order(_typing: Any, first: Any, second: Any) -> Any:
    """The lower and the higher in each lane, of integer vectors."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        both = [builder.select(builder.icmp_signed(test, *args), *args) for test in "<>"]
        return context.make_tuple(builder, signature.return_type, both)

    return types.UniTuple(first, 2)(first, second), build


@_operation
def maximum(_typing: Any, first: Any, second: Any) -> Any:
    """Of float32 vectors without NaN. Stored, a `where` could become a slow masked store."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind, name = ir.FunctionType(args[0].type, [args[0].type] * 2), "llvm.maxnum.v{}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name.format(first.lanes))
        return builder.call(function, args, fastmath=("nnan", "nsz"))

    return first(first, second), build


@_operation
def greater(_typing: Any, first: Any, second: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        is_float = isinstance(first.dtype, types.Float)
        return (builder.fcmp_ordered if is_float else builder.icmp_signed)(">", *args)

    return Vector(types.boolean, first.lanes)(first, second), build


@_operation
def where(_typing: Any, mask: Any, first: Any, second: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(*args)

    return first(mask, first, second), build


@_operation
def any_lane(_typing: Any, mask: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = ir.IntType(mask.lanes)
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], bits), bits(0))

    return types.boolean(mask), build
