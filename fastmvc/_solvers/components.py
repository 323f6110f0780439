"""Leading principal axes of a dense or sparse sample, by subspace iteration or directly."""

from collections.abc import Callable

import numpy as np

from fastmvc._backend.arrays import Sparse, cross, gram, multiply
from fastmvc._backend.blocks import Block, Rows, sum_over
from fastmvc._backend.rows import ROW_BLOCK
from fastmvc._kernels.simd import LANES
from fastmvc._solvers.algebra import principal_axes

_DIRECT_WIDTH = 160


def _subspace_size(n_rows: int, width: int, n_axes: int) -> int:
    return min(-(-(n_axes + 10) // LANES) * LANES, n_rows, width)


def is_narrow(n_rows: int, width: int, n_axes: int) -> bool:
    """Whether a dense sample's axes come sooner from its scatter matrix than by iteration."""
    return width <= max(_DIRECT_WIDTH, min(n_rows // 12, 8 * _subspace_size(n_rows, width, n_axes)))


def scatter_matrix(
    prepare: Callable[[Block], np.ndarray], sample: Rows
) -> tuple[int, np.ndarray, np.ndarray]:
    """The number, the mean and Σ(x − mean)(x − mean)ᵀ of the rows x that `prepare` makes, afresh,
    from each block of the `sample`. They are never all in memory."""
    # Sums about a rough mean lose no digits in float32.
    few = prepare(sample[:: 1 + sample.shape[0] // 256])
    origin = few.sum(0) / max(len(few), 1)

    def step(block: Block) -> tuple[int, np.ndarray, np.ndarray]:
        rows = prepare(block)
        rows -= origin
        return len(rows), np.ones(len(rows), np.float32) @ rows, rows.T @ rows

    n_rows, sums, products = sum_over(step, sample, ROW_BLOCK)
    shift = sums / max(n_rows, 1)
    return int(n_rows), origin + shift, products - np.outer(sums, shift)


def leading_axes(
    sample: np.ndarray | Sparse,
    mean: np.ndarray,
    n_axes: int,
    n_passes: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Singular values and d × p right singular vectors of `sample` − `mean`, with p ≤ `n_axes`.

    The mean is taken off the products, so a sparse sample stays sparse.
    """
    n_rows, width = sample.shape
    if not isinstance(sample, Sparse) and is_narrow(n_rows, width, n_axes):
        centered = sample - mean
        values, axes = principal_axes(cross(centered, centered), n_axes)
        return values, axes.astype(np.float32)

    transposed = Sparse.of(sample.to_scipy().T.tocsr()) if isinstance(sample, Sparse) else sample.T

    def forward(axes: np.ndarray) -> np.ndarray:
        return multiply(sample, axes) - mean @ axes

    def backward(basis: np.ndarray) -> np.ndarray:
        # The basis is centered, so the mean's share of this product is zero.
        return multiply(transposed, basis)

    size = _subspace_size(n_rows, width, n_axes)
    basis = rng.random((n_rows, size), np.float32) - np.float32(0.5)
    if mean.any():
        basis -= basis.mean(0)
    for _ in range(n_passes):
        basis = _orthonormal(forward(backward(basis)))
        if mean.any():
            basis -= np.full(n_rows, 1 / n_rows, np.float32) @ basis
    loadings = backward(basis)
    values, rotation = principal_axes(gram(loadings), n_axes)
    return values, multiply(loadings, rotation / values)


def _orthonormal(basis: np.ndarray) -> np.ndarray:
    """Cholesky QR. Directions that are only rounding error shrink instead of failing."""
    normal = gram(basis)
    normal[np.diag_indices_from(normal)] += 1e-13 * np.trace(normal) + 1e-30
    return multiply(basis, np.linalg.inv(np.linalg.cholesky(normal)).T)
