"""Checks of the arguments of `ops`. The kernels trust whatever passes here."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse, multiply
from fastmvc._input.sparse import checked_csr

_LARGEST = {np.dtype(np.float32): 1e15, np.dtype(np.float64): 1e100}


def _real(name: str, values: np.ndarray, dtype: np.dtype | None = None) -> np.ndarray:
    """Finite values in float32 if they came so, else in float64."""
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {values.dtype}")
    dtype = dtype or np.dtype(np.float32 if values.dtype == np.float32 else np.float64)
    largest = _LARGEST[dtype]
    if not (-largest < float(values.min(initial=0)) and float(values.max(initial=0)) < largest):
        raise ValueError(f"{name} holds NaN, infinite values or values beyond ±{largest:g}")
    return values.astype(dtype, copy=False)


def matrix(name: str, given: Any, dtype: np.dtype | None = None) -> np.ndarray:
    if sp.issparse(given):
        raise ValueError(f"{name} must be a dense array")
    values = np.asarray(given)
    if values.ndim != 2 or not values.size or max(values.shape) >= 2**31:
        raise ValueError(f"{name} must be a non-empty 2-D array, not of shape {values.shape}")
    return _real(name, values, dtype)


def directions(name: str, given: Any) -> np.ndarray:
    """A matrix whose unit does not matter, in float32 and within ±1."""
    values = matrix(name, given)
    return (values / (max(values.max(), -values.min()) or 1)).astype(np.float32, copy=False)


def vector(name: str, given: Any, length: int) -> np.ndarray:
    values = np.asarray(given)
    if values.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},), not {values.shape}")
    return _real(name, values, np.dtype(np.float64))


def pair_matrix(given: Any, n_samples: int, dtype: np.dtype) -> Sparse:
    if np.shape(given) != (n_samples, n_samples):
        raise ValueError(f"pairs must have shape {(n_samples, n_samples)}, not {np.shape(given)}")
    pairs = checked_csr(given) if sp.issparse(given) else sp.csr_array(matrix("pairs", given))
    _real("pairs", pairs.data, dtype)
    return Sparse.of(pairs, dtype)


def symmetric(pairs: Sparse) -> Sparse:
    """(W + Wᵀ)/2, which has the same Tr(HᵀWH). A random probe spares most inputs the transpose."""
    probe = np.random.default_rng(0).random((pairs.n_columns, 2), np.float32) - 0.5
    product = multiply(pairs, probe).astype(np.float64)
    forms = probe.T.astype(np.float64) @ product
    if abs(forms[0, 1] - forms[1, 0]) <= 8 * np.finfo(pairs.weights.dtype).eps * np.linalg.norm(
        product
    ):
        return pairs
    both = pairs.to_scipy().copy()
    return Sparse.of((both + both.T) / 2, pairs.weights.dtype)


def partner_lists(name: str, given: Any, n_samples: int | None = None) -> np.ndarray:
    lists = np.asarray(given)
    if (
        lists.ndim != 2
        or lists.dtype.kind not in "iu"
        or len(lists) != (n_samples or len(lists) or 1)
    ):
        raise ValueError(f"{name} must be integers with one row for each sample")
    if lists.min(initial=0) < -1 or lists.max(initial=0) >= len(lists):
        raise ValueError(f"{name} must hold sample numbers below {len(lists)}, or -1")
    return lists.astype(np.int32)
