"""Judging a clustering, and a number of clusters, by a graph."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._backend.rows import place
from fastmvc._kernels.pairs import weigh_labels
from fastmvc._solvers.algebra import Sparse, multiply, padded, unit
from fastmvc._solvers.kmeans import kmeans, margins, nearest

_SHORTLIST = 8
_MAX_VOTES, _STEPS_PER_ROUND = 24, 6
_VOTING_WORK = 2 * 10**9


def _weights(
    graph: Sparse, labels: np.ndarray, n_labels: int, executor: Executor
) -> tuple[np.ndarray, np.ndarray]:
    """Per label, the weight of the edges that stay inside it, and of all its edges."""
    labels = labels.astype(np.int32)

    def step(span: slice) -> tuple[np.ndarray, np.ndarray]:
        sums = np.zeros(n_labels), np.zeros(n_labels)
        weigh_labels(
            graph.offsets, graph.indices, graph.weights, labels, span.start, span.stop, *sums
        )
        return sums

    return executor.total(step, graph.spans(1))


@dataclass(frozen=True)
class Referee:
    """A graph whose row i is sample order[i]. `gap` is its `first_gap`."""

    graph: Sparse
    order: np.ndarray
    n_clusters: int
    gap: float

    def retention(self, labels: np.ndarray, executor: Executor) -> float:
        """Σ log(the share of a cluster's edges that stay in it). A leaky cluster costs much."""
        inside, total = _weights(self.graph, labels[self.order], self.n_clusters, executor)
        return float(np.log(np.clip(inside / np.maximum(total, 1e-30), 1e-3, 1)).sum())

    def votes(self, labels: np.ndarray, executor: Executor) -> np.ndarray | None:
        """The n × k labels after diffusing for half as long as the clusters themselves last.

        None where there are so many clusters that this would cost more than the rest of the fit.
        """
        affordable = _VOTING_WORK // (self.n_clusters * max(len(self.graph.indices), 10**6))
        n_steps = int(min(max(0.5 / max(self.gap, 1e-6), 1), _MAX_VOTES, affordable))
        if not n_steps:
            return None
        # A long diffusion is cut into rounds, each of which starts from whole votes again.
        labels = labels[self.order]
        for _ in range(max(n_steps // _STEPS_PER_ROUND, 1)):
            votes = padded(len(labels), self.n_clusters)
            votes[np.arange(len(labels)), labels] = 1
            for _ in range(min(n_steps, _STEPS_PER_ROUND)):
                votes = multiply(self.graph, votes, executor)
            labels = votes[:, : self.n_clusters].argmax(1)
        return place(votes[:, : self.n_clusters], self.order, len(labels))


def modularity(graph: Sparse, labels: np.ndarray, executor: Executor) -> float:
    inside, total = _weights(graph, labels, labels.max() + 1, executor)
    whole = total.sum() or 1.0
    return float(inside.sum() / whole - np.square(total / whole).sum())


def score_counts(
    graph: Sparse,
    directions: np.ndarray,
    smoothness: np.ndarray,
    fewest: int,
    rng: np.random.Generator,
    executor: Executor,
) -> np.ndarray:
    """Rows (k, score) for the few k after which the graph's spectrum drops most.

    The score is the modularity of the k clusters, which likes many, times the samples' mean
    margin between them, which likes few.
    """
    counts = np.arange(fewest, len(smoothness))
    if not len(counts):
        return np.array([[min(fewest, len(directions)), 0.0]])
    best_modularity = (np.cumsum(smoothness)[counts - 1] - 1) / counts
    promise = best_modularity * np.maximum(-np.diff(smoothness)[counts - 1], 0) ** 0.3
    scores = []
    for count in np.sort(counts[np.argsort(-promise, kind="stable")[:_SHORTLIST]]):
        points = unit(directions[:, :count], executor)
        centres = kmeans(points, count, rng, executor, n_starts=2)
        margin = margins(points[:: 1 + len(points) // 8192], centres).mean()
        scores.append(
            (count, modularity(graph, nearest(points, centres, executor), executor) * margin)
        )
    return np.array(scores, np.float64)


def best_count(scores: np.ndarray) -> int:
    return int(scores[scores[:, 1].argmax(), 0])
