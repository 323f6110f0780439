"""A sparse matrix times a dense one: W·H, and the projection of sparse views."""

import numpy as np

from fastmvc._kernels.jit import kernel
from fastmvc._kernels.simd import AHEAD, add_scaled, broadcast, load, prefetch_row, store


@kernel
def sparse_product(
    offsets: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    dense: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = CSR[rows] @ dense. `dense` and `out` are C-ordered, a multiple of LANES wide.

    The columns are taken 64 at a time, then 32, then 16.
    """
    width, zero = dense.shape[1], dense.dtype.type(0)
    for i in range(len(rows)):
        entries = range(np.uint64(offsets[rows[i]]), np.uint64(offsets[rows[i] + 1]))
        for column in range(0, width - 63, 64):
            wide = broadcast(zero, 64)
            for e in entries:
                if column == 0 and e + np.uint64(AHEAD) < len(indices):
                    prefetch_row(dense, indices[e + np.uint64(AHEAD)])
                wide = add_scaled(wide, weights[e], load(dense, indices[e], column, 64))
            store(out, i, column, wide)
        if width & 32:
            half = broadcast(zero, 32)
            for e in entries:
                half = add_scaled(half, weights[e], load(dense, indices[e], width & -64, 32))
            store(out, i, width & -64, half)
        if width & 16:
            narrow = broadcast(zero, 16)
            for e in entries:
                narrow = add_scaled(narrow, weights[e], load(dense, indices[e], width - 16, 16))
            store(out, i, width - 16, narrow)
