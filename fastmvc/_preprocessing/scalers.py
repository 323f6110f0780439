"""Applying a view's scaling to a block of rows."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse
from fastmvc._backend.blocks import Block
from fastmvc._kernels.scaling import LIMIT, scale_dense, scale_sparse
from fastmvc._preprocessing.imputation import imputed

# A constant of this many standard deviations joins each row before it is scaled to unit length.
# Wide views do not notice; narrow ones keep their distance from the center.
LIFT = 2**0.5


class InfiniteValueError(ValueError):
    def __init__(self, message: str = "it contains infinite values (inf)") -> None:
        super().__init__(message)


def as_dense(block: Block) -> np.ndarray:
    """One block in C order, in a type that the kernels take."""
    if sp.issparse(block):
        return block.astype(np.result_type(block.dtype, np.float32), copy=False).toarray()
    native = block.dtype in (np.float32, np.float64, np.uint8)
    dtype = block.dtype if native else np.float32 if block.dtype.itemsize <= 2 else np.float64
    return np.ascontiguousarray(block, dtype)


def as_sparse(block: Block, background: float = 0.0) -> sp.csr_array:
    """block − background in float64, with sorted indices and no stored zero or NaN."""
    if sp.issparse(block) and not background:
        rows = block.astype(np.float64)
        rows.sum_duplicates()
    else:
        block = as_dense(block)
        cells = np.flatnonzero(block != block.dtype.type(background))
        offsets = np.searchsorted(cells, np.arange(len(block) + 1) * block.shape[1])
        columns = cells - np.repeat(np.arange(len(block)) * block.shape[1], np.diff(offsets))
        values = np.subtract(block.ravel().take(cells), background, dtype=np.float64)
        rows = sp.csr_array((values, columns, offsets), block.shape)
    if not np.isfinite(rows.data).all():
        if np.isinf(rows.data).any():
            raise InfiniteValueError
        rows.data[np.isnan(rows.data)] = 0
    rows.eliminate_zeros()
    return rows


def proportions(block: np.ndarray, usual: np.ndarray | None = None) -> np.ndarray:
    """Each row over its total. A row of zeros stays, and so does an infinite cell.

    In that total a NaN has its column's `usual` share, or else none.
    """
    totals = block.sum(1, np.float64)
    if len(rows := np.flatnonzero(np.isnan(totals))):
        totals[rows] = np.nansum(block[rows], 1, np.float64)
        if usual is not None:
            seen = np.where(np.isnan(block[rows]), 0, usual).sum(1)
            totals[rows] *= usual.sum() * inverse(seen)
    return block / np.where((totals > 0) & (totals < np.inf), totals, 1)[:, None]


def log_counts(block: np.ndarray, pseudocounts: np.ndarray) -> np.ndarray:
    """log(1 + x/pseudocount), mirrored for negative x."""
    return np.copysign(np.log1p(np.abs(block / pseudocounts)), block)


@dataclass(frozen=True)
class DenseScaler:
    """z = (x − origin)·gain, or √z − shift, where x may be a row's `proportions` or `log_counts`.

    Beyond ±limit, z is compressed into a further `tail`. Then `lift` is appended, and the row is
    divided by its length or by `max_norm`, whichever is less. A NaN gives z = 0, or is imputed if
    there is a `precision`.
    """

    name: str
    origin: np.ndarray
    gain: np.ndarray
    shift: np.ndarray
    lift: float
    limit: float = LIMIT
    tail: float = 0.0
    max_norm: float = LIMIT
    by_total: bool = False
    zero_is_absent: bool = False
    precision: np.ndarray | None = None
    pseudocounts: np.ndarray | None = None

    def __call__(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The scaled rows, one column wider, and which of them are present."""
        block = as_dense(block)
        out = np.empty((len(block), block.shape[1] + 1), np.float32)
        present = np.empty(len(block), bool)
        bounds = np.array([self.limit, self.tail, self.lift, self.max_norm], np.float32)
        values = proportions(block, self._usual_values) if self.by_total else block
        values = values if self.pseudocounts is None else log_counts(values, self.pseudocounts)
        if scale_dense(values, self.origin, self.gain, self.shift, bounds, out, present):
            raise InfiniteValueError
        if self.precision is not None and (missing := np.isnan(values)).any():
            rows = np.flatnonzero(missing.any(1) & present)
            scores = imputed(self.scores(block[rows]), missing[rows], self.precision)
            identity = np.zeros(block.shape[1]), np.ones(block.shape[1]), self.shift[:0]
            out[rows] = DenseScaler(self.name, *identity, self.lift, max_norm=self.max_norm)(
                scores
            )[0]
        if self.zero_is_absent:
            suspects = np.flatnonzero(block[:, 0] == 0)
            zeros = suspects[~block[suspects].any(1)]
            present[zeros], out[zeros] = False, 0
        return out, present

    def scores(self, block: np.ndarray) -> np.ndarray:
        """z alone, with zeros for NaN."""
        return replace(self, lift=0.0, zero_is_absent=False, precision=None)(block)[0][:, :-1]

    @property
    def _usual_values(self) -> np.ndarray:
        """The x at which √z − shift is zero."""
        return self.origin + self.shift**2 * inverse(self.gain)

    @property
    def is_curved(self) -> bool:
        return self.lift == LIFT

    def straightened(self) -> DenseScaler:
        """With a lift so large that scaling the rows hardly bends the data."""
        return replace(self, lift=1.6 * self.max_norm, max_norm=3.2 * self.max_norm)


@dataclass(frozen=True)
class SparseScaler:
    """z = (x − background)·gain, or its root; then unit rows. Zeros stay zeros.

    `columns` are the ones that the sample used; the scaled rows hold only those.
    """

    name: str
    background: float
    columns: np.ndarray
    gain: np.ndarray
    root: bool
    unit: bool

    def __call__(self, block: Block) -> tuple[Sparse, np.ndarray]:
        rows = as_sparse(block, self.background)
        if len(self.columns) < rows.shape[1]:
            rows = rows[:, self.columns]
        offsets, indices = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
        out, present = np.empty(rows.nnz, np.float32), np.empty(rows.shape[0], bool)
        scale_sparse(offsets, indices, rows.data, self.gain, self.root, self.unit, out, present)
        return Sparse(offsets, indices, out, len(self.columns)), present


Scaler = DenseScaler | SparseScaler


def inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 1e-300)
