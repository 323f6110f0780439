"""Embeddings of the fitted rows, from the fused graph and the sketch."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import normalize_rows
from fastmvc._fastmvc.graph import FusedGraph, low_weight_samples
from fastmvc._solvers.fusion import Fusion
from fastmvc._solvers.spectral import (
    MAX_DIRECTIONS,
    SPARE_DIRECTIONS,
    first_gap,
    heat_kernel_weights,
    n_directions,
    smooth_directions,
)

_MULTIPLIER, _SAMPLES_PER_MULTIPLIER = 20.0, 700
# The cut at exactly k directions is the most brittle candidate, so it has to win clearly.
_PENALTIES = (1.0, 1.0, 1.05)


@dataclass(frozen=True)
class Candidates:
    """Embeddings, each with a factor on its `edge_retention`, which is negative.

    The `excluded` samples have no place in them. `gap` is the graph's `first_gap`.
    """

    embeddings: list[np.ndarray]
    penalties: tuple[float, ...]
    excluded: np.ndarray
    gap: float
    objective: np.ndarray
    converged: bool


def graph_directions(
    graph: FusedGraph, coordinates: np.ndarray, width: int
) -> tuple[Fusion, np.ndarray]:
    """Eq. 13, guided by the sketch's leading directions, and the Ritz values of the result.

    The graph outweighs the guide as far as it is clear (has a small gap) and has many samples.
    """
    guide = np.zeros((len(coordinates), width), np.float32)
    guide[:, : coordinates.shape[1]] = coordinates[graph.order, :width]
    weight, tol, most = _MULTIPLIER, 1e-4, len(guide) / _SAMPLES_PER_MULTIPLIER
    if most > weight:
        rough = smooth_directions(graph.matrix, guide, weight, 2e-3)[1]
        weight = min(weight / first_gap(rough, width - SPARE_DIRECTIONS), most)
        tol *= 0.5 * _MULTIPLIER / weight
    return smooth_directions(graph.matrix, guide, weight, tol)


def candidate_embeddings(
    graph: FusedGraph, sketch: np.ndarray, coordinates: np.ndarray, n_clusters: int
) -> Candidates:
    """Three from one solution: all directions under the heat kernel, beside the smoothed sketch,
    for noisy graphs; and the graph alone, cut at k + 1 and at k directions, for clear ones."""
    smoothed = normalize_rows(graph.smooth(sketch))
    if n_clusters > MAX_DIRECTIONS:
        # So many clusters are too small for the graph to show; the sketch has to hold them.
        embedding = normalize_rows(3 * normalize_rows(sketch) + smoothed)
        return Candidates([embedding], (1.0,), np.zeros(len(sketch), bool), 1, np.empty(0), True)
    fusion, ritz_values = graph_directions(
        graph, coordinates, n_directions(n_clusters, len(sketch))
    )
    smooth = graph.in_sample_order(fusion.consensus)
    diffused = normalize_rows(smooth * heat_kernel_weights(ritz_values, n_clusters))
    embeddings = [np.hstack([diffused, smoothed])]
    embeddings += [normalize_rows(smooth[:, : n_clusters + extra]) for extra in (1, 0)]
    excluded, gap = low_weight_samples(sketch), first_gap(ritz_values, n_clusters)
    return Candidates(embeddings, _PENALTIES, excluded, gap, fusion.objective, fusion.converged)
