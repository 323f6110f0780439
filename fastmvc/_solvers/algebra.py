"""Block steps for tall matrices, and the small dense algebra between them."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.executor import INLINE, Executor
from fastmvc._backend.rows import block_rows, spans
from fastmvc._kernels.scaling import unit_rows
from fastmvc._kernels.sparse_product import LANES, sparse_product

_BLOCK_WORK = 2**23


def padded(n_rows: int, width: int, dtype: np.dtype | type = np.float32) -> np.ndarray:
    """Zeros, with rows widened to whole vectors and aligned to cache lines."""
    width = -(-width // LANES) * LANES
    size = np.dtype(dtype).itemsize
    flat = np.zeros(n_rows * width + 64 // size, dtype)
    skip = -flat.ctypes.data % 64 // size
    return flat[skip : skip + n_rows * width].reshape(n_rows, width)


def pad(matrix: np.ndarray) -> np.ndarray:
    result = padded(len(matrix), matrix.shape[1], matrix.dtype)
    result[:, : matrix.shape[1]] = matrix
    return result


@dataclass(frozen=True)
class Sparse:
    """CSR arrays as the kernels take them: int64 offsets and int32 indices, in any order."""

    offsets: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    n_columns: int

    @classmethod
    def of(cls, matrix: sp.csr_array, dtype: np.dtype | type = np.float32) -> "Sparse":
        arrays = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, dtype)
        offsets, indices, weights = (np.require(array, kind, ["C", "A"]) for array, kind in arrays)
        return cls(offsets, indices, weights, matrix.shape[1])

    @classmethod
    def stacked(cls, parts: list["Sparse"]) -> "Sparse":
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        indices = np.concatenate([part.indices for part in parts])
        weights = np.concatenate([part.weights for part in parts])
        return cls(np.append(0, np.cumsum(lengths)), indices, weights, parts[0].n_columns)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.n_columns

    def to_scipy(self) -> sp.csr_array:
        # SciPy widens the indices to the offsets' type, which would copy them.
        offsets = self.offsets.astype(np.int32) if self.offsets[-1] < 2**31 else self.offsets
        return sp.csr_array((self.weights, self.indices, offsets), self.shape)

    def tidy(self) -> sp.csr_array:
        """As a SciPy matrix for users, with no stored zeros. It takes over the arrays."""
        matrix = self.to_scipy()
        matrix.eliminate_zeros()
        return matrix

    def spans(self, width: int) -> list[slice]:
        """Blocks of rows, each about a millisecond's work in a product `width` columns wide."""
        per_row = (len(self.indices) / max(self.shape[0], 1) + 8) * max(width, LANES)
        return spans(self.shape[0], int(np.clip(2 * _BLOCK_WORK / per_row, 32, 6144)))

    def rows_times(self, rows: slice | np.ndarray, dense: np.ndarray, out: np.ndarray) -> None:
        """out = self[rows] @ dense, for padded `dense` and `out`."""
        if isinstance(rows, slice):
            rows = np.arange(rows.start, rows.stop)
        sparse_product(self.offsets, self.indices, self.weights, rows, dense, out)


def multiply(
    left: np.ndarray | Sparse, right: np.ndarray, executor: Executor = INLINE
) -> np.ndarray:
    """left @ right, for a tall `left`."""
    n_rows, width = left.shape[0], right.shape[1]
    if isinstance(left, Sparse):
        right = right.astype(left.weights.dtype, copy=False)
        if width % LANES or not right.flags.c_contiguous:
            right = pad(right)
        out = padded(n_rows, width, right.dtype)
        executor.map(lambda span: left.rows_times(span, right, out[span]), left.spans(width))
        return out[:, :width]
    right = right.astype(left.dtype, copy=False)
    out = np.empty((n_rows, width), left.dtype)
    blocks = _product_spans(n_rows, left.shape[1] * width)
    executor.map(lambda span: np.matmul(left[span], right, out=out[span]), blocks)
    return out


def _product_spans(n_rows: int, work_per_row: int) -> list[slice]:
    return spans(n_rows, int(np.clip(8 * _BLOCK_WORK // max(work_per_row, 1), 256, 8192)))


def cross(left: np.ndarray, right: np.ndarray, executor: Executor = INLINE) -> np.ndarray:
    """leftᵀ @ right, accumulated over blocks in float64."""
    blocks = _product_spans(len(left), left.shape[1] * right.shape[1])
    return executor.total(lambda span: left[span].T @ right[span], blocks)


def gram(matrix: np.ndarray, executor: Executor = INLINE) -> np.ndarray:
    """matrixᵀ @ matrix wholly in float64, for where it will be inverted."""

    def step(span: slice) -> np.ndarray:
        block = matrix[span].astype(np.float64, copy=False)
        return block.T @ block

    return executor.total(step, _product_spans(len(matrix), matrix.shape[1] ** 2))


def unit(points: np.ndarray, executor: Executor = INLINE) -> np.ndarray:
    """The rows at unit length, in float32. Zero rows stay zero."""
    out = np.empty(points.shape, np.float32)
    executor.map(
        lambda span: unit_rows(np.ascontiguousarray(points[span], np.float32), out[span]),
        spans(len(points), 4 * block_rows(points.shape[1])),
    )
    return out


def principal_axes(
    gram_matrix: np.ndarray, limit: int | None = None, cutoff: float = 1e-3
) -> tuple[np.ndarray, np.ndarray]:
    """The leading singular values and right singular vectors of a matrix, from its Gram matrix.

    Values below `cutoff` times the largest are rounding error, and are dropped.
    """
    squares, axes = np.linalg.eigh(gram_matrix)
    squares, axes = squares[::-1][:limit], axes[:, ::-1][:, :limit]
    keep = squares > max(cutoff**2 * squares.max(initial=0), 1e-300)
    return np.sqrt(squares[keep]), axes[:, keep]


def inverse_root(gram_matrix: np.ndarray) -> np.ndarray:
    """R such that K·R is the polar factor of K, given KᵀK."""
    values, axes = principal_axes(gram_matrix, cutoff=1e-7)
    return (axes / values) @ axes.T


def procrustes(matrix: np.ndarray, rank: int | None = None) -> np.ndarray:
    """U·Vᵀ from the leading `rank` singular triplets: it maximises ⟨M, matrix⟩."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :rank] @ right[:rank]


def regress(inputs: np.ndarray, targets: np.ndarray, executor: Executor) -> np.ndarray:
    """Least squares, with a little ridge for inputs that are nearly dependent."""
    normal = cross(inputs, inputs, executor)
    ridge = 1e-3 * np.trace(normal) / max(len(normal), 1) + 1e-30
    normal[np.diag_indices_from(normal)] += ridge
    return np.linalg.solve(normal, cross(inputs, targets, executor)).astype(np.float32)
