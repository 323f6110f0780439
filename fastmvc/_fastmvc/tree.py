"""A tree over the leaves, and the levels that are cut from it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse
from fastmvc._backend.communities import agglomerate, consecutive
from fastmvc._fastmvc.leaves import Leaves

# A discount on the log cost that no other term can outweigh.
FIRST = 100.0
_MAX_LEVELS = 8


def merge_tree(leaves: Leaves, discounts: Sequence[tuple[np.ndarray, float]] = ()) -> np.ndarray:
    """The merges (kept, gone) that join the leaves, in order."""
    return agglomerate(leaves.links, leaves.sums, leaves.sizes, list(discounts))


def tree_around(leaves: Leaves, labels: np.ndarray, finer: np.ndarray) -> np.ndarray:
    """A tree that has both partitions among its cuts."""
    return merge_tree(leaves, [(labels, FIRST), (finer, FIRST)])


def tree_above(graph: Sparse, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The merges of the rows' clusters, by the edges between them alone.

    Those tell which clusters are akin, so the `graph` must not be sharpened, nor the `points`
    smoothed.
    """
    clusters = Leaves.of(graph, points, labels)
    links = clusters.links.to_scipy()
    between = Sparse.of(links - sp.diags_array(links.diagonal()))
    return merge_tree(replace(clusters, links=between))


def cut(merges: np.ndarray, n_clusters: int) -> np.ndarray:
    """The partition before the last `n_clusters` − 1 merges."""
    parents = np.arange(len(merges) + 1)
    kept, gone = merges[: max(len(parents) - n_clusters, 0)].T
    parents[gone] = kept
    while (parents != parents[parents]).any():
        parents = parents[parents]
    return consecutive(parents)


def level_counts(n_clusters: int, n_finest: int) -> np.ndarray:
    """Numbers of clusters from 2 to `n_finest` in about equal ratios, with `n_clusters`."""
    counts = np.geomspace(min(2, n_finest), n_finest, _MAX_LEVELS).round().astype(int)
    nearest = np.abs(np.log(counts[:-1] / n_clusters)).argmin()
    counts[nearest] = counts[nearest] if n_clusters == n_finest else n_clusters
    return np.unique(counts)
