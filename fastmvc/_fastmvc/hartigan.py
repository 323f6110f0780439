"""Hartigan's k-means, for clusters that are too faint for the graph to show."""

import numpy as np

from fastmvc._backend.communities import contract
from fastmvc._backend.graphs import retention
from fastmvc._fastmvc.partition import Partition
from fastmvc._solvers.hartigan import hartigan

# A cluster is faint if less than this share of its edges stay inside it.
_RETENTION = 0.6


def reassigned(partition: Partition, points: np.ndarray) -> Partition:
    """After the rows of faint clusters have moved by their unsmoothed `points`.

    Most of their neighbors are in other clusters, so smoothing has blurred them.
    """
    leaves, n_clusters = partition.leaves, partition.labels.max() + 1
    links, before = contract(leaves.links, partition.labels), partition.labels[leaves.of_row]
    is_faint = retention(links) < _RETENTION
    if not len(rows := np.flatnonzero(is_faint[before])):
        return partition
    labels = hartigan(points, before, rows, n_clusters)
    by_size = np.argsort(-leaves.sizes, kind="stable")
    largest = by_size[np.unique(partition.labels[by_size], return_index=True)[1]]
    return partition.with_rows_in(np.where(labels == before, leaves.of_row, largest[labels]))
