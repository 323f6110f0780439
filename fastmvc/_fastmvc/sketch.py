"""FastMVC's memory of the views' directions: the sketch."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._backend.rows import spans
from fastmvc._fastmvc.view_weights import Jury
from fastmvc._model import ROW_BLOCK
from fastmvc._solvers.algebra import principal_axes


@dataclass(frozen=True)
class Sketch:
    """The stream's coordinates are orthonormal; times `strengths` they are the sketch S.

    `shares[v]` is view v's embedding in those coordinates, which lets its weight be revised.
    """

    strengths: np.ndarray
    shares: tuple[np.ndarray, ...]
    weights: np.ndarray
    jury: Jury


def embed(
    points: np.ndarray, present: np.ndarray, n_clusters: int, executor: Executor
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre `points` in place. Returns their mean, the map to the embedding E, and diag(EᵀE).

    A singular value s becomes s/√(s² + s_k²), so that no view or direction dominates.
    """
    n_present = max(int(present.sum()), 1)
    blocks = spans(len(points), 2 * ROW_BLOCK)
    total = executor.total(lambda span: present[span].astype(np.float32) @ points[span], blocks)
    mean = (total / n_present).astype(np.float32)

    def centre(span: slice) -> np.ndarray:
        block = points[span]
        block -= mean
        block[~present[span]] = 0
        return block.T @ block

    values, axes = principal_axes(executor.total(centre, blocks))
    kept = values > 1e-5 * np.sqrt(n_present)
    values, axes = values[kept], axes[:, kept]
    gain = np.sqrt(n_present / (values**2 + values[:n_clusters].min(initial=np.inf) ** 2))
    return mean, (axes * gain).astype(np.float32), (values * gain) ** 2


def remember(
    shares: tuple[np.ndarray, ...],
    overlap: np.ndarray,
    own: np.ndarray,
    weights: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, tuple[np.ndarray, ...]]:
    """The leading principal components of [S, E], with the old views reweighted inside S.

    `overlap` is UᵀE, U being the old coordinates, and `own` is diag(EᵀE). Returns the new
    strengths, the maps from U and from E to the new coordinates, and every view's share in them.
    """
    n_old = len(overlap)
    old = np.zeros((n_old, n_old))
    for share, weight in zip(shares, weights, strict=False):
        old += weight * (share @ share.T)
    sizes, axes = principal_axes(old)
    old_part, new_part = axes * sizes, np.sqrt(weights[-1])
    between = old_part.T @ overlap * new_part
    joint = np.block([[np.diag(sizes**2), between], [between.T, np.diag(own * weights[-1])]])
    strengths, mixing = principal_axes(joint, width, cutoff=3e-3)
    carry = old_part @ mixing[: len(sizes)] / strengths
    entry = new_part * mixing[len(sizes) :] / strengths
    turn = (carry + overlap @ entry).T.astype(np.float32)
    newest = (carry.T @ overlap + entry.T * own).astype(np.float32)
    return strengths, carry, entry, (*(turn @ share for share in shares), newest)
