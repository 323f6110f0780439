"""Products of tall matrices, dense or sparse, and operations on their rows."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.blocks import block_rows, row_blocks
from fastmvc._backend.rows import ROW_BLOCK, collect, derive
from fastmvc._backend.threads import parallel_map, parallel_sum
from fastmvc._kernels.scaling import unit_rows
from fastmvc._kernels.selection import select_highest
from fastmvc._kernels.simd import LANES
from fastmvc._kernels.sparse_product import sparse_product

_BLOCK_WORK = 2**23


def aligned(n_rows: int, width: int, dtype: np.dtype | type = np.float32) -> np.ndarray:
    """Zeros that begin at a cache line."""
    size = np.dtype(dtype).itemsize
    flat = np.zeros(n_rows * width + 64 // size, dtype)
    skip = -flat.ctypes.data % 64 // size
    return flat[skip : skip + n_rows * width].reshape(n_rows, width)


def padded(n_rows: int, width: int, dtype: np.dtype | type = np.float32) -> np.ndarray:
    """Zeros, with rows widened to whole vectors and aligned to cache lines."""
    return aligned(n_rows, -(-width // LANES) * LANES, dtype)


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
    def of(cls, matrix: sp.csr_array, dtype: np.dtype | type = np.float32) -> Sparse:
        arrays = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, dtype)
        offsets, indices, weights = (np.require(array, kind, ["C", "A"]) for array, kind in arrays)
        return cls(offsets, indices, weights, matrix.shape[1])

    @classmethod
    def stacked(cls, parts: list[Sparse]) -> Sparse:
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        indices = np.concatenate([part.indices for part in parts])
        weights = np.concatenate([part.weights for part in parts])
        return cls(np.append(0, np.cumsum(lengths)), indices, weights, parts[0].n_columns)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.n_columns

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.offsets, self.indices, self.weights

    def to_scipy(self) -> sp.csr_array:
        # SciPy widens the indices to the offsets' type, which would copy them.
        offsets = self.offsets.astype(np.int32) if self.offsets[-1] < 2**31 else self.offsets
        return sp.csr_array((self.weights, self.indices, offsets), self.shape)

    def tidy(self) -> sp.csr_array:
        """As a SciPy matrix for users, with no stored zeros. It takes over the arrays."""
        matrix = self.to_scipy()
        matrix.eliminate_zeros()
        return matrix

    def part(self, rows: slice) -> Sparse:
        """Some rows, which share their entries with this matrix."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        entries = slice(offsets[0], offsets[-1])
        return Sparse(
            offsets - offsets[0], self.indices[entries], self.weights[entries], self.n_columns
        )

    def row_blocks(self, width: int) -> list[slice]:
        """Blocks of rows, each about a millisecond's work in a product `width` columns wide."""
        per_row = (len(self.indices) / max(self.shape[0], 1) + 8) * max(width, LANES)
        return row_blocks(self.shape[0], int(np.clip(2 * _BLOCK_WORK / per_row, 32, 6144)))

    def rows_times(self, rows: slice | np.ndarray, dense: np.ndarray, out: np.ndarray) -> None:
        """out = self[rows] @ dense, for padded `dense` and `out`."""
        if isinstance(rows, slice):
            rows = np.arange(rows.start, rows.stop)
        sparse_product(self.offsets, self.indices, self.weights, rows, dense, out)


def multiply(left: np.ndarray | Sparse, right: np.ndarray) -> np.ndarray:
    """left @ right, for a tall `left`."""
    n_rows, width = left.shape[0], right.shape[1]
    if isinstance(left, Sparse):
        right = right.astype(left.weights.dtype, copy=False)
        if width % LANES or not right.flags.c_contiguous:
            right = pad(right)
        out = padded(n_rows, width, right.dtype)
        parallel_map(lambda span: left.rows_times(span, right, out[span]), left.row_blocks(width))
        return out[:, :width]
    right = right.astype(left.dtype, copy=False)
    out = np.empty((n_rows, width), left.dtype)
    blocks = _product_blocks(n_rows, left.shape[1] * width)
    parallel_map(lambda span: np.matmul(left[span], right, out=out[span]), blocks)
    return out


def _product_blocks(n_rows: int, work_per_row: int) -> list[slice]:
    return row_blocks(n_rows, int(np.clip(8 * _BLOCK_WORK // max(work_per_row, 1), 256, 8192)))


def cross(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """leftᵀ @ right, accumulated over blocks in float64."""
    blocks = _product_blocks(len(left), left.shape[1] * right.shape[1])
    return parallel_sum(lambda span: left[span].T @ right[span], blocks)


def gram(matrix: np.ndarray) -> np.ndarray:
    """matrixᵀ @ matrix wholly in float64, for where it will be inverted."""

    def step(span: slice) -> np.ndarray:
        block = matrix[span].astype(np.float64, copy=False)
        return block.T @ block

    return parallel_sum(step, _product_blocks(len(matrix), matrix.shape[1] ** 2))


def normalize_rows(points: np.ndarray) -> np.ndarray:
    """The rows at unit length, in float32. Zero rows stay zero."""
    out = np.empty(points.shape, np.float32)
    parallel_map(
        lambda span: unit_rows(np.ascontiguousarray(points[span], np.float32), out[span]),
        row_blocks(len(points), 4 * block_rows(points.shape[1])),
    )
    return out


def lift_rows(points: np.ndarray, lift: float) -> np.ndarray:
    """The unit rows of [points, lift], in float32. Zero rows stay zero."""
    out = np.empty((len(points), points.shape[1] + 1), np.float32)

    def step(span: slice) -> None:
        out[span, -1] = lift
        unit_rows(np.ascontiguousarray(points[span], np.float32), out[span])

    parallel_map(step, row_blocks(len(points), ROW_BLOCK))
    return out


def interpolate(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """(1 − share)·first + share·second, in float32. At either end it is no copy."""
    if share in (0, 1):
        return second if share else first
    mixed = derive(
        lambda a, b: a + np.float32(share) * (b - a), first, second, width=first.shape[1]
    )
    return collect(mixed)


def center_rows(points: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Center the `present` rows in place, and zero the rest. Returns their mean and covariance."""
    n_present, blocks = max(int(present.sum()), 1), row_blocks(len(points), 2 * ROW_BLOCK)
    total = parallel_sum(lambda span: present[span].astype(np.float32) @ points[span], blocks)
    mean = (total / n_present).astype(np.float32)

    def step(span: slice) -> np.ndarray:
        block = points[span]
        block -= mean
        block[~present[span]] = 0
        return block.T @ block

    return mean, parallel_sum(step, blocks) / n_present


def round_mantissa(points: np.ndarray) -> np.ndarray:
    """float32 `points` to 10 binary digits, or as many as it takes to have 32 in a row."""
    dropped = 23 - min(max(10, 32 // max(points.shape[1], 1)), 22)
    bits = points.view(np.int32) + np.int32(1 << dropped - 1)
    bits &= np.int32(-1 << dropped)
    return bits.view(np.float32)


def half_precision(matrix: np.ndarray) -> np.ndarray:
    """A float32 map of moderate entries. A wide one is rounded, so that float16 can store it."""
    return matrix.astype(np.float16).astype(np.float32) if matrix.shape[1] > 64 else matrix


def distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each set of rows that are equal up to rounding, and each row's set."""
    line = np.random.default_rng(0).standard_normal((points.shape[1], 1), np.float32)
    keys = multiply(points, line)[:, 0]
    order = np.argsort(keys)
    close = np.flatnonzero(np.diff(keys[order]) < 1e-5)
    for column in points.T[:2]:  # Among many rows most keys are close by chance.
        close = close[np.abs(column[order[close]] - column[order[close + 1]]) < 1e-5]
    differences = np.abs(points[order[close]] - points[order[close + 1]]).max(1, initial=0)
    is_first, sets = np.ones(len(points), bool), np.empty(len(points), np.int64)
    is_first[close[differences < 1e-5] + 1] = False
    if not is_first.all():  # Many rows on a line are each close to the next, but not to the first.
        lengths = keys[order] - keys[order[is_first]][np.cumsum(is_first) - 1]
        is_first[1:] |= np.diff(lengths // 1e-4) > 0
    sets[order] = np.cumsum(is_first) - 1
    return order[is_first], sets


def column_means(matrix: np.ndarray | Sparse) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean in float32, and the mean of its squares."""
    n_rows, width = matrix.shape
    if isinstance(matrix, Sparse):
        sums, squares = (np.bincount(matrix.indices, matrix.weights**p, width) for p in (1, 2))
    else:
        sums, squares = np.ones(n_rows, np.float32) @ matrix, squared_norms(matrix.T)
    return (sums / n_rows).astype(np.float32), squares.astype(np.float64) / n_rows


def squared_norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def top_k(scores: np.ndarray, candidates: np.ndarray, n_best: int, floor: float) -> np.ndarray:
    """The `candidates` with each row's highest scores above `floor`, best first, padded with −1."""
    n_rows, n_columns = scores.shape
    n_groups = 64 * -(-max(2 * n_best, n_columns // 48) // 64)
    columns = np.empty((n_rows, n_best), np.int32)
    scratch = np.empty(n_groups, np.float32), np.empty(n_columns + 1, np.float32)
    select_highest(scores, np.float32(floor), *scratch, np.empty(n_columns + 1, np.int32), columns)
    return np.append(candidates.astype(np.int32), np.int32(-1)).take(columns)
