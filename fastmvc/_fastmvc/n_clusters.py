"""Scoring numbers of clusters by the fused graph."""

import numpy as np

from fastmvc._backend.arrays import Sparse, normalize_rows
from fastmvc._backend.assign import assign, margins
from fastmvc._backend.graphs import edge_weights_by_label
from fastmvc._continual.constraints import Constraints
from fastmvc._fastmvc.embeddings import graph_directions
from fastmvc._fastmvc.graph import FusedGraph
from fastmvc._solvers.kmeans import kmeans
from fastmvc._solvers.seeds import stage_rng

_MAX_CHOICE, _SHORTLIST = 40, 8


def modularity(graph: Sparse, labels: np.ndarray) -> float:
    inside, total = edge_weights_by_label(graph, labels, labels.max() + 1)
    whole = total.sum() or 1.0
    return float(inside.sum() / whole - np.square(total / whole).sum())


def score_counts(
    graph: FusedGraph, coordinates: np.ndarray, constraints: Constraints, seed: int
) -> np.ndarray:
    """Rows (k, score) for the few k after which the graph's spectrum drops most.

    The score is the modularity of the k clusters, which likes many, times the samples' mean
    margin between them, which likes few.
    """
    width = min(_MAX_CHOICE, len(coordinates) // 3) + 1
    fusion, ritz_values = graph_directions(graph, coordinates, width)
    directions, rng = fusion.consensus, stage_rng(seed, 6)
    fewest = max(2, constraints.known[:, 1].max(initial=0) + 1)
    counts = np.arange(fewest, len(ritz_values))
    if not len(counts):
        return np.array([[min(fewest, len(directions)), 0.0]])
    best_modularity = (np.cumsum(ritz_values)[counts - 1] - 1) / counts
    promise = best_modularity * np.maximum(-np.diff(ritz_values)[counts - 1], 0) ** 0.3
    scores = []
    for count in np.sort(counts[np.argsort(-promise, kind="stable")[:_SHORTLIST]]):
        points = normalize_rows(directions[:, :count])
        centers = kmeans(points, count, rng, n_starts=2)
        margin = margins(points[:: 1 + len(points) // 8192], centers).mean()
        scores.append((count, modularity(graph.matrix, assign(points, centers)) * margin))
    return np.array(scores, np.float64)


def best_count(scores: np.ndarray) -> int:
    return int(scores[scores[:, 1].argmax(), 0])
