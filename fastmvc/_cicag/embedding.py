"""From the fused graph Z* to the space in which k-means finds the clusters."""

import numpy as np

from fastmvc._backend.arrays import normalize_rows, squared_norms
from fastmvc._backend.assign import assign
from fastmvc._cicag.graphs import Scorer
from fastmvc._solvers.components import leading_axes
from fastmvc._solvers.spectral import MAX_DIRECTIONS


def fit_spectral_map(graph: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """From b rows of the fused graph, the map to the c leading left singular vectors of Z*·D^-½.

    The first is constant. The others keep their relative singular values. Beyond MAX_DIRECTIONS
    they are left out, since they would be most of the cost.
    """
    (n_rows, n_anchors), width = graph.shape, min(n_clusters, MAX_DIRECTIONS)
    mean = graph.mean(0, np.float64)
    scale = np.maximum(mean * n_rows, 1e-12) ** -0.5
    # About its mean, so that the constant vector does not drown the others in rounding.
    centered = (graph - mean.astype(np.float32)) * scale.astype(np.float32)
    values, axes = leading_axes(centered, np.zeros(n_anchors, np.float32), width - 1, 6, rng)
    values = values[values > 1e-6]
    axes = axes[:, : len(values)] * scale[:, None] * np.sqrt(len(values) / (values @ values or 1))
    # A row of the graph sums to 1, so a constant in the map is a constant in the result.
    spectral = np.hstack([np.full((n_anchors, 1), n_rows**-0.5), axes - mean @ axes])
    return np.pad(spectral, ((0, 0), (0, width - spectral.shape[1]))).astype(np.float32)


def embed_components(scorer: Scorer, spectral_map: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Zeros for a sample that no view has."""
    points = normalize_rows(scorer.fused_graph(block).T @ spectral_map)
    points[squared_norms(block) == 0] = 0
    return points


def label_components(
    scorer: Scorer, spectral_map: np.ndarray, centers: np.ndarray, block: np.ndarray
) -> np.ndarray:
    labels = assign(embed_components(scorer, spectral_map, block), centers).astype(np.int64)
    return np.where(squared_norms(block) > 0, labels, -1)
