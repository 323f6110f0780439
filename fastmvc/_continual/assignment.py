"""k-means on an embedding of the fitted rows, under the constraints."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import distinct_rows
from fastmvc._backend.assign import assign, label_means
from fastmvc._continual.constraints import connect
from fastmvc._solvers.kmeans import kmeans

# With this many known labels to a cluster, their means are better centers than k-means finds.
_LABELS_FOR_A_CENTER = 3


@dataclass(frozen=True)
class Assignment:
    """The fitted rows' embedding and labels. A row that took no part has zeros and −1."""

    embedding: np.ndarray
    centers: np.ndarray
    labels: np.ndarray


def duplicate_pairs(points: np.ndarray) -> np.ndarray:
    """Pairs that chain together rows which are equal up to rounding."""
    first, sets = distinct_rows(points)
    copies = np.flatnonzero(first[sets] != np.arange(len(points)))
    return np.column_stack([copies, first[sets[copies]]])


def average_tied(points: np.ndarray, pairs: np.ndarray) -> None:
    """Move samples that `pairs` join to their mean position, so that they get one label."""
    if len(pairs):
        samples, pairs = np.unique(pairs, return_inverse=True)
        groups = connect(pairs.reshape(-1, 2), len(samples))
        points[samples] = label_means(points[samples], groups, groups.max() + 1)[groups]


def assign_labels(
    embedding: np.ndarray,
    included: np.ndarray,
    ties: np.ndarray,
    known: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
) -> Assignment:
    """Cluster the `included` rows of `embedding`, which is changed in place.

    The pairs in `ties` share a label. `known` has rows (sample, label), which start the centers.
    """
    embedding[~included] = 0
    average_tied(embedding, ties)
    centers = _centers(embedding, included, known, n_clusters, rng)
    return Assignment(embedding, centers, np.where(included, assign(embedding, centers), -1))


def _centers(
    embedding: np.ndarray,
    included: np.ndarray,
    known: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
) -> np.ndarray:
    if not included.any():
        return np.zeros((n_clusters, embedding.shape[1]), np.float32)
    known = known[included[known[:, 0]]]
    given = embedding[known[np.unique(known[:, 1], return_index=True)[1], 0]]
    if len(given) == n_clusters and len(known) >= _LABELS_FOR_A_CENTER * n_clusters:
        return given
    points = embedding if included.all() else embedding[included]
    return kmeans(points, n_clusters, rng, given=given)
