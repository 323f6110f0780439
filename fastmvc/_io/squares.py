"""Whether a set of square matrices is certainly kernels or certainly graphs."""

from typing import Any

import numpy as np
import scipy.sparse

from fastmvc._input.markers import Graph, Kernel, Marked
from fastmvc._io import names

# The side of the leading block that stands for a matrix, which may be on disk.
_BLOCK = 1000


def _block(matrix: Any) -> np.ndarray:
    if scipy.sparse.issparse(matrix):
        return scipy.sparse.csr_array(matrix)[:_BLOCK, :_BLOCK].toarray().astype(np.float64)
    return np.nan_to_num(np.asarray(matrix[:_BLOCK, :_BLOCK], np.float64))


def is_symmetric(matrix: Any) -> bool:
    if matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "iubf":
        return False
    block = _block(matrix)
    return bool(np.abs(block - block.T).max() <= 1e-5 * np.abs(block).max())


def marker_of(matrices: list[Any], name: str) -> type[Marked] | None:
    """`Kernel` or `Graph` where all of `matrices` are that; distances are neither."""
    if not all(map(is_symmetric, matrices)):
        return None
    if names.is_kernel(name):
        return Kernel
    blocks = [_block(matrix) for matrix in matrices]
    if all(block.min() >= 0 and np.mean(block > 0) < 0.5 for block in blocks):
        return Graph
    # No sample is more like another than like itself: the Cauchy-Schwarz inequality.
    for block in blocks:
        diagonal = block.diagonal()
        if diagonal.min() < 0 or (block**2 > np.outer(diagonal, diagonal) * (1 + 1e-4)).any():
            return None
    return Kernel
