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
        return builder.fcmp_ordered(">", *args)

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
