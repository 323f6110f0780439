"""Judging a clustering, and a number of clusters, by a graph."""

import numpy as np

from .._execution.executor import Executor
from .._kernels.pairs import weigh_labels
from .algebra import Sparse, unit
from .kmeans import kmeans, margins, nearest

_SHORTLIST = 8


def _weights(graph: Sparse, labels: np.ndarray, executor: Executor) -> tuple[np.ndarray, np.ndarray]:
    """Per label, the weight of the edges that stay inside it, and of all its edges."""
    labels, n_labels = labels.astype(np.int32), labels.max() + 1

    def step(span: slice) -> tuple[np.ndarray, np.ndarray]:
        sums = np.zeros(n_labels), np.zeros(n_labels)
        weigh_labels(graph.offsets, graph.indices, graph.weights, labels, span.start, span.stop, *sums)
        return sums

    return executor.total(step, graph.spans(1))


def retention(graph: Sparse, labels: np.ndarray, n_clusters: int, executor: Executor) -> float:
    """Σ log(the share of a cluster's edges that stay inside it). One leaky cluster costs much."""
    inside, total = (np.pad(sums, (0, n_clusters - len(sums))) for sums in _weights(graph, labels, executor))
    return float(np.log(np.clip(inside / np.maximum(total, 1e-30), 1e-3, 1)).sum())


def modularity(graph: Sparse, labels: np.ndarray, executor: Executor) -> float:
    inside, total = _weights(graph, labels, executor)
    whole = total.sum() or 1.0
    return float(inside.sum() / whole - np.square(total / whole).sum())


def score_counts(
    graph: Sparse,
    directions: np.ndarray,
    smoothness: np.ndarray,
    rng: np.random.Generator,
    executor: Executor,
) -> np.ndarray:
    """Rows (k, score) for the few k after which the graph's spectrum drops most.

    The score is the modularity of the k clusters, which likes many, times the samples' mean
    margin between them, which likes few.
    """
    counts = np.arange(2, len(smoothness))
    if not len(counts):
        return np.array([[len(smoothness), 0.0]])
    best_modularity = (np.cumsum(smoothness)[counts - 1] - 1) / counts
    promise = best_modularity * np.maximum(-np.diff(smoothness)[1:], 0) ** 0.3
    scores = []
    for count in np.sort(counts[np.argsort(-promise, kind="stable")[:_SHORTLIST]]):
        points = unit(directions[:, :count], executor)
        centres = kmeans(points, count, rng, executor, n_starts=2)
        margin = margins(points[:: 1 + len(points) // 8192], centres).mean()
        scores.append((count, modularity(graph, nearest(points, centres, executor), executor) * margin))
    return np.array(scores, np.float64)


def best_count(scores: np.ndarray) -> int:
    return int(scores[scores[:, 1].argmax(), 0])
