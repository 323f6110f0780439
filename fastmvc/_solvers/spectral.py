"""From a normalized graph to coordinates in which k-means can find its clusters."""

from dataclasses import replace

import numpy as np

from fastmvc._backend.arrays import Sparse, cross, multiply
from fastmvc._solvers.fusion import Fusion, fuse

SPARE_DIRECTIONS = 3
MAX_DIRECTIONS = 160
_MAX_ITER = 1000


def n_directions(n_clusters: int, n_samples: int) -> int:
    return min(min(n_clusters, MAX_DIRECTIONS) + SPARE_DIRECTIONS, n_samples)


def smooth_directions(
    graph: Sparse, guide: np.ndarray, weight: float, tol: float
) -> tuple[Fusion, np.ndarray]:
    """Eq. 13 with `guide` as both partitions; the consensus is turned so that its columns run from
    the smoothest on the graph to the roughest. Also returns each column's hᵀ·W·h."""
    fusion = fuse(guide, guide, graph, weight, tol, _MAX_ITER)
    consensus = fusion.consensus
    values, axes = np.linalg.eigh(cross(consensus, multiply(graph, consensus)))
    return replace(fusion, consensus=multiply(consensus, axes[:, ::-1])), values[::-1]


def first_gap(ritz_values: np.ndarray, n_clusters: int) -> float:
    """The rate at which diffusion wears down the first direction beyond k."""
    return max(float(ritz_values[0] - ritz_values[min(n_clusters, len(ritz_values) - 1)]), 1e-6)


def heat_kernel_weights(ritz_values: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each direction's share after diffusing until the first one beyond k has fallen to 1/e.

    A hard cut at k directions loses a cluster whenever a stray one slips in ahead of it.
    """
    gaps = ritz_values[0] - ritz_values
    return np.exp(-gaps / first_gap(ritz_values, n_clusters)).astype(np.float32)


def graph_embedding(graph: Sparse, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """The leading eigenvectors of a normalized graph, faded."""
    n_samples = graph.shape[0]
    start = rng.standard_normal((n_samples, n_directions(n_clusters, n_samples)), np.float32)
    fusion, ritz_values = smooth_directions(graph, start / n_samples**0.5, 1e4, 1e-5)
    return fusion.consensus * heat_kernel_weights(ritz_values, n_clusters)
