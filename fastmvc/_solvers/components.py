"""Leading principal axes of a dense or sparse sample, by subspace iteration."""

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._solvers.algebra import LANES, Sparse, cross, gram, multiply, principal_axes

_DIRECT_WIDTH = 160


def leading_axes(
    sample: np.ndarray | Sparse,
    mean: np.ndarray,
    n_axes: int,
    n_passes: int,
    rng: np.random.Generator,
    executor: Executor,
) -> tuple[np.ndarray, np.ndarray]:
    """Singular values and d × p right singular vectors of `sample` − `mean`, with p ≤ `n_axes`.

    The mean is taken off the products, so a sparse sample stays sparse.
    """
    n_rows, width = sample.shape
    size = min(-(-(n_axes + 10) // LANES) * LANES, n_rows, width)
    if not isinstance(sample, Sparse) and width <= max(_DIRECT_WIDTH, size * n_passes // 2):
        centred = sample - mean
        values, axes = principal_axes(cross(centred, centred, executor), n_axes)
        return values, axes.astype(np.float32)

    transposed = Sparse.of(sample.to_scipy().T.tocsr()) if isinstance(sample, Sparse) else sample.T

    def forward(axes: np.ndarray) -> np.ndarray:
        return multiply(sample, axes, executor) - mean @ axes

    def backward(basis: np.ndarray) -> np.ndarray:
        # The basis is centred, so the mean's share of this product is zero.
        return multiply(transposed, basis, executor)

    basis = rng.random((n_rows, size), np.float32) - np.float32(0.5)
    if mean.any():
        basis -= basis.mean(0)
    for _ in range(n_passes):
        basis = _orthonormal(forward(backward(basis)), executor)
        if mean.any():
            basis -= np.full(n_rows, 1 / n_rows, np.float32) @ basis
    loadings = backward(basis)
    values, rotation = principal_axes(gram(loadings, executor), n_axes)
    return values, multiply(loadings, rotation / values, executor)


def _orthonormal(basis: np.ndarray, executor: Executor) -> np.ndarray:
    """Cholesky QR. Directions that are only rounding error shrink instead of failing."""
    normal = gram(basis, executor)
    normal[np.diag_indices_from(normal)] += 1e-13 * np.trace(normal) + 1e-30
    return multiply(basis, np.linalg.inv(np.linalg.cholesky(normal)).T, executor)
