"""The direction in which scaled counts move with their depth alone.

Dividing by the total does not remove depth, since the root of a small count is biased. Regressing
on the totals would, but would take any real difference in size with it. Thinning the counts shows
the bias by itself.
"""

from dataclasses import replace

import numpy as np

from fastmvc._backend.arrays import column_means
from fastmvc._backend.blocks import Rows, take
from fastmvc._backend.rows import sample_rows
from fastmvc._preprocessing.scalers import DenseScaler, Scaler, SparseScaler, as_sparse
from fastmvc._preprocessing.scaling import count_unit

# About this many entries are thinned. A dense row tells of every column, so this many will do.
_ENTRIES, _DENSE_ROWS = 10**6, 1000


def depth_direction(sample: Rows, scaler: Scaler, rng: np.random.Generator) -> np.ndarray | None:
    """The unit vector along which the scaled rows' mean moves when half of the counts are lost.

    Sparse weights that are not counts lose half of their entries. None for other views.
    """
    if not (scaler.by_total if isinstance(scaler, DenseScaler) else scaler.name == "tfidf"):
        return None
    if isinstance(scaler, SparseScaler):
        rows = as_sparse(take(sample, np.arange(sample.shape[0])), scaler.background)
        scaler = replace(scaler, background=0.0)
    else:
        rows = as_sparse(take(sample, sample_rows(sample.shape[0], _DENSE_ROWS, rng)))
    rows = rows[sample_rows(rows.shape[0], 1 + _ENTRIES * rows.shape[0] // (rows.nnz + 1), rng)]
    thinned, unit = rows.copy(), count_unit(rows.data)
    if unit is None:
        thinned.data *= rng.random(rows.nnz) < 0.5
    else:
        thinned.data = unit * rng.binomial(np.rint(rows.data / unit).astype(np.int64), 0.5)
    kept = thinned.sum(1) > 0
    if not kept.any():
        return None
    before, after = (column_means(scaler(part[kept])[0])[0] for part in (rows, thinned))
    length = np.linalg.norm(after - before)
    return (after - before) / length if length else None
