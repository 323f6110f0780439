"""Projection onto the simplex. Samples lie in columns, so that the kernel vectorizes."""

from functools import partial

import numpy as np

from fastmvc._backend.rows import collect, derive
from fastmvc._kernels.simplex import project_columns


def score_block(n_anchors: int) -> int:
    return int(np.clip(2**17 // n_anchors // 64 * 64, 256, 4096)) + 16


def project_on_simplex(
    scores: np.ndarray, shift: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """Project the columns of m × b `scores` + `shift` onto the simplex, in place.

    Returns Σ(‖z‖²/2 − ⟨s + shift, z⟩) and each anchor's total.
    """
    n_anchors, n_samples = scores.shape
    shift = np.zeros(n_anchors, scores.dtype) if shift is None else shift.astype(scores.dtype)
    sums = np.empty(n_anchors)
    return project_columns(scores, shift, np.empty((4, n_samples), scores.dtype), sums), sums


def _projected_block(shift: np.ndarray | None, block: np.ndarray) -> np.ndarray:
    graph = block.T.copy()
    project_on_simplex(graph, shift)
    return graph.T


def project_rows_on_simplex(scores: np.ndarray, shift: np.ndarray | None = None) -> np.ndarray:
    """The projection of each row of n × m `scores` + `shift`."""
    step, width = partial(_projected_block, shift), scores.shape[1]
    return collect(derive(step, scores, width=width, block=score_block(width), dtype=scores.dtype))
