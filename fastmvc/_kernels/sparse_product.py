"""A sparse matrix times a dense one: W·H, and the projection of sparse views."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastmvc._kernels.jit import kernel

LANES = 16
"""Dense rows are padded to a multiple of this many columns."""


def _define_weighted_sum(
    _typing: Any, indices: Any, weights: Any, span: Any, dense: Any, out: Any, at: Any, lanes: Any
) -> Any:
    """out[row, c : c + lanes] = Σ weights[e] · dense[indices[e], c : c + lanes], for e in `span`.

    `at` is (row, c). The sum is written as LLVM vectors so that it stays in registers; as a loop
    over columns it is stored and loaded again for every entry.
    """
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        index_array, weight_array, dense_array, out_array = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1, 3, 4)
        )
        start, stop = cgutils.unpack_tuple(builder, args[2])
        row, column = cgutils.unpack_tuple(builder, args[5])
        width = cgutils.unpack_tuple(builder, dense_array.shape)[1]
        vector = ir.VectorType(context.get_value_type(dense.dtype), lanes.literal_value)
        zeros, align = ir.Constant(vector, None), dense.dtype.bitwidth // 8
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None)
        flags = ("contract",)

        def address(array: Any, array_row: Any) -> Any:
            offset = builder.add(builder.mul(array_row, width), column)
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        def add_entry(total: Any, entry: Any) -> None:
            index = builder.sext(builder.load(builder.gep(index_array.data, [entry])), width.type)
            weight = builder.load(builder.gep(weight_array.data, [entry]))
            weight = builder.insert_element(zeros, weight, ir.IntType(32)(0))
            values = builder.load(address(dense_array, index), align=align)
            term = builder.fmul(
                builder.shuffle_vector(weight, zeros, everywhere), values, "", flags
            )
            builder.store(builder.fadd(builder.load(total), term, "", flags), total)

        # Two sums, over the two halves of the row, hide each other's latency.
        first, second = (cgutils.alloca_once_value(builder, zeros) for _ in range(2))
        half = builder.ashr(builder.sub(stop, start), width.type(1))
        middle = builder.add(start, half)
        with cgutils.for_range(builder, half) as loop:
            add_entry(first, builder.add(start, loop.index))
            add_entry(second, builder.add(middle, loop.index))
        last = builder.add(middle, half)
        with builder.if_then(builder.icmp_signed("<", last, stop)):
            add_entry(first, last)
        total = builder.fadd(builder.load(first), builder.load(second))
        builder.store(total, address(out_array, row), align=align)

    return types.void(indices, weights, span, dense, out, at, lanes), build


_weighted_sum: Any = intrinsic(prefer_literal=True)(_define_weighted_sum)


@kernel
def sparse_product(
    offsets: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    dense: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = CSR[rows] @ dense. `dense` and `out` are C-ordered, a multiple of LANES wide."""
    width = dense.shape[1]
    for i in range(len(rows)):
        span = (offsets[rows[i]], offsets[rows[i] + 1])
        column = 0
        while column < width:
            if width - column >= 64:
                _weighted_sum(indices, weights, span, dense, out, (i, column), 64)
                column += 64
            elif width - column >= 32:
                _weighted_sum(indices, weights, span, dense, out, (i, column), 32)
                column += 32
            else:
                _weighted_sum(indices, weights, span, dense, out, (i, column), 16)
                column += 16
