"""FastMVC's memory of the views' directions: the leading principal components of them all."""

from collections.abc import Callable

import numpy as np

from fastmvc._backend.arrays import half_precision
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.rows import ROW_BLOCK
from fastmvc._backend.threads import parallel_sum
from fastmvc._continual.coordinates import Merge, has_view
from fastmvc._solvers.algebra import principal_axes

_WIDTH, _MAX_WIDTH = 63, 255
# Beyond the first few, a direction with less than this share of the first's variance is dropped.
_FEW, _FAINT = 15, 0.01
_ALIKE = 0.4


def sketch_width(n_clusters: int) -> int:
    """The directions that there is room for. With the lift, they fill whole vectors."""
    return int(np.clip(n_clusters // 64 * 16 - 1, _WIDTH, _MAX_WIDTH))


def n_directions(variances: np.ndarray, width: int) -> int:
    """How many of the leading directions to keep. Many alike, as many clusters give, may take
    twice the `width`."""
    top = variances.max(initial=0)
    n_kept = np.clip(np.count_nonzero(variances > _FAINT * top), _FEW, width)
    return int(np.clip(np.count_nonzero(variances > _ALIKE * top), n_kept, 2 * width + 1))


def update_sketch(sketch: np.ndarray, embedding: np.ndarray, width: int) -> Merge:
    """The map from [S, E] to its leading principal components.

    A sample that has only one of the two gets the other by ridge regression on those that have
    both. With zeros in its place, samples would cluster by the views that they have.
    """
    n_old, both = sketch.shape[1], has_view(sketch) & has_view(embedding)
    old, new = slice(n_old), slice(n_old, None)

    def gram_of(
        join: Callable[[np.ndarray, np.ndarray], np.ndarray], rows: np.ndarray
    ) -> np.ndarray:
        def step(span: slice) -> np.ndarray:
            joined = join(sketch.take(rows[span], 0), embedding.take(rows[span], 0))
            return joined.T @ joined

        return parallel_sum(step, row_blocks(max(len(rows), 1), ROW_BLOCK))

    gram = gram_of(lambda *parts: np.hstack(parts), np.flatnonzero(both))
    fills = _regress(gram, old, new, both.sum()), _regress(gram, new, old, both.sum())
    identity = np.eye(len(gram), dtype=np.float32)
    gram += gram_of(Merge(identity[old], identity[new], *fills), np.flatnonzero(~both))
    values, axes = principal_axes(gram)
    axes = half_precision(axes[:, : n_directions(values**2, width)].astype(np.float32))
    return Merge(axes[old].copy(), axes[new].copy(), *fills)


def _regress(gram: np.ndarray, inputs: slice, targets: slice, n_rows: int) -> np.ndarray:
    """From the Gram matrix of `n_rows` rows. The ridge weighs as one row for each input."""
    normal = gram[inputs, inputs]
    ridge = np.diag(np.diag(normal) * len(normal) / max(n_rows, 1) + 1e-30)
    return np.linalg.solve(normal + ridge, gram[inputs, targets]).astype(np.float32)
