"""Estimating a row's missing cells from its other cells, as a Gaussian's conditional mean.

With column means in their place, rows that lack the same cell would form clusters of their own.
"""

import numpy as np

# The least variance of a direction, as a share of the mean. It keeps the regression stable.
_LEAST_VARIANCE = 0.05
_STEPS = 12


def precision_of(scores: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """The inverse covariance of centered `scores`, which are zero where they are `missing`."""
    observed = (~missing).astype(np.float32)
    covariance = scores.T @ scores / np.maximum(observed.T @ observed, 1)
    variances, axes = np.linalg.eigh(covariance.astype(np.float64))
    variances /= variances.mean() or 1
    floor = max(_LEAST_VARIANCE, scores.shape[1] / observed.sum(0).mean())
    return (axes / np.maximum(variances, floor) @ axes.T).astype(np.float32)


def imputed(scores: np.ndarray, missing: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Each row z with the `missing` cells that minimize zᵀ·precision·z, by conjugate gradients."""

    def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", first, second)[:, None] + 1e-30

    scores, matrix = scores.astype(np.float64), precision.astype(np.float64)
    direction = residual = -(scores @ matrix) * missing
    for _ in range(min(missing.sum(1).max(initial=0), _STEPS)):
        change, square = (direction @ matrix) * missing, dot(residual, residual)
        step = square / dot(direction, change)
        scores, residual = scores + step * direction, residual - step * change
        direction = residual + dot(residual, residual) / square * direction
    return scores.astype(np.float32)
