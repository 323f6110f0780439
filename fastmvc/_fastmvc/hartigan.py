"""Hartigan's k-means, for clusters that are too faint for the graph to show."""

from dataclasses import replace

import numpy as np

from fastmvc._backend.arrays import squared_norms
from fastmvc._backend.assign import label_means, most_similar
from fastmvc._backend.communities import contract
from fastmvc._backend.graphs import retention
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._fastmvc.partition import Partition

# A cluster is faint if less than this share of its edges stay inside it.
_RETENTION = 0.6
# The most steps, and the share of the rows that may move in one, so that they do not swap places.
_STEPS, _MOVING = 12, 0.8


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


def reassigned(partition: Partition, points: np.ndarray, rng: np.random.Generator) -> Partition:
    """After the rows of faint clusters have moved by their unsmoothed `points`.

    Most of their neighbors are in other clusters, so smoothing has blurred them.
    """
    leaves, n_clusters = partition.leaves, partition.labels.max() + 1
    links, before = contract(leaves.links, partition.labels), partition.labels[leaves.of_row]
    is_faint = retention(links) < _RETENTION
    rows, labels = np.flatnonzero(is_faint[before]), before.copy()
    if not len(rows):
        return partition
    for _ in range(_STEPS):
        moving = rows[rng.random(len(rows)) < _MOVING]
        wanted = better_labels(points, labels, moving, n_clusters)
        remaining = np.bincount(labels, minlength=n_clusters)
        remaining -= np.bincount(labels[moving], wanted != labels[moving], n_clusters).astype(int)
        labels[moving] = np.where(remaining[labels[moving]] > 0, wanted, labels[moving])
    by_size = np.argsort(-leaves.sizes, kind="stable")
    largest = by_size[np.unique(partition.labels[by_size], return_index=True)[1]]
    leaf = np.where(labels == before, leaves.of_row, largest[labels])
    kept, leaves = np.unique(leaf), Leaves.of(leaves.graph, leaves.points, leaf)
    return replace(
        partition, leaves=leaves, labels=partition.labels[kept], modes=partition.modes[kept]
    )
