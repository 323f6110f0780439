"""The small dense algebra between passes over the rows."""

import numpy as np
from scipy.linalg import eigh

from fastmvc._backend.arrays import cross

# Up to one in this many eigenvectors come sooner by themselves than with all the others.
_FEW = 6


def leading_eigenpairs(matrix: np.ndarray, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The `count` highest eigenvalues of a symmetric matrix, falling, and their vectors."""
    size, values = len(matrix), None
    if count and _FEW * count < size:
        values, vectors = eigh(matrix, subset_by_index=(size - count, size - 1))
    if values is None or len(values) != count:  # Among equal values, LAPACK may find too few.
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def principal_axes(
    gram_matrix: np.ndarray, limit: int | None = None, cutoff: float = 1e-3
) -> tuple[np.ndarray, np.ndarray]:
    """The leading singular values and right singular vectors of a matrix, from its Gram matrix.

    Values below `cutoff` times the largest are rounding error, and are dropped.
    """
    squares, axes = leading_eigenpairs(gram_matrix, limit)
    keep = squares > max(cutoff**2 * squares.max(initial=0), 1e-300)
    return np.sqrt(squares[keep]), axes[:, keep]


def inverse_root(gram_matrix: np.ndarray) -> np.ndarray:
    """R such that K·R is the polar factor of K, given KᵀK."""
    values, axes = principal_axes(gram_matrix, cutoff=1e-7)
    return (axes / values) @ axes.T


def procrustes(matrix: np.ndarray, rank: int | None = None) -> np.ndarray:
    """U·Vᵀ from the leading `rank` singular triplets: it maximizes ⟨M, matrix⟩."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :rank] @ right[:rank]


def regress(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least squares, with a little ridge for inputs that are nearly dependent."""
    normal = cross(inputs, inputs)
    ridge = 1e-3 * np.trace(normal) / max(len(normal), 1) + 1e-30
    normal[np.diag_indices_from(normal)] += ridge
    return np.linalg.solve(normal, cross(inputs, targets)).astype(np.float32)
