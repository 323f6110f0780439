"""Nearest-neighbor imputation of the views that a sample lacks."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse, multiply
from fastmvc._continual.coordinates import Merge, entry_of
from fastmvc._solvers.pair_buffer import PairBuffer


def completed(
    sketch: np.ndarray, merges: Sequence[Merge], buffer: PairBuffer, weights: np.ndarray
) -> np.ndarray:
    """The `sketch`, with a view that a row lacks taken from its neighbors in the other views.

    The regression in the sketch is linear, so it misses each cluster by an offset of its own. The
    rows that lack the same views would share that offset, and form a cluster.
    """
    views = np.unique(buffer.sources[buffer.sources >= 0])
    present = [(buffer.partners.take(buffer.columns_of(view), 1) >= 0).any(1) for view in views]
    if np.all(present):
        return sketch
    result, entries = sketch.copy(), [entry_of(merges, view) for view in range(len(merges))]
    inverse = np.linalg.pinv(sum(entry.T @ entry for entry in entries), hermitian=True)
    for view, has_view in zip(views, present, strict=True):
        rows = np.flatnonzero(~has_view)
        partners = buffer.partners[rows]
        shares = np.append(has_view, False)[partners] * weights[buffer.sources]
        lists, slots = np.nonzero(shares)
        means = sp.csr_array(
            (shares[lists, slots] / shares.sum(1)[lists], (lists, partners[lists, slots])),
            (len(rows), len(sketch)),
        )
        shifts = multiply(Sparse.of(means), sketch) - sketch[rows] * shares.any(1)[:, None]
        result[rows] += multiply(shifts, inverse @ entries[view].T @ entries[view])
    return result
