"""Hartigan's k-means, for small clusters in many dimensions."""

import numpy as np

from fastmvc._backend.arrays import squared_norms
from fastmvc._backend.assign import label_means, most_similar

# The most steps, and the share of the rows that may move in one, so that they do not swap places.
_STEPS, _MOVING = 16, 0.95


def better_labels(
    points: np.ndarray, labels: np.ndarray, rows: np.ndarray, n_clusters: int
) -> np.ndarray:
    """For some `rows` of unit `points`, the label with the least sum of squares if it alone moved.

    Unlike the nearest center, this allows for a row's pull on its own, which in many dimensions
    keeps it in any small cluster.
    """
    centers, own, moving = label_means(points, labels, n_clusters), labels[rows], points[rows]
    sizes = np.bincount(labels, minlength=n_clusters).astype(np.float32)
    joining, leaving = sizes / (sizes + 1), sizes / np.maximum(sizes - 1, 1) * (sizes > 1)
    bias = -joining * (1 + squared_norms(centers)) / 2
    first, second = most_similar(moving, joining[:, None] * centers, 2, bias=bias).T
    other = np.where(first == own, second, first)
    cost, gain = (squared_norms(moving - centers[label]) for label in (other, own))
    return np.where(joining[other] * cost < leaving[own] * gain, other, own)


def hartigan(
    points: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The labels of unit `points`, after some `rows` have moved. No cluster loses its last."""
    labels = labels.copy()
    for _ in range(_STEPS if n_clusters > 1 else 0):
        moving = rows[rng.random(len(rows)) < _MOVING]
        wanted = better_labels(points, labels, moving, n_clusters)
        if not (moves := wanted != labels[moving]).any():
            break
        remaining = np.bincount(labels, minlength=n_clusters)
        remaining -= np.bincount(labels[moving[moves]], minlength=n_clusters)
        labels[moving] = np.where(remaining[labels[moving]] > 0, wanted, labels[moving])
    return labels
