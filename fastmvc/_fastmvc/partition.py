"""From the embedding and the graph to leaves, and from a start to as many clusters of them."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse
from fastmvc._backend.communities import (
    consecutive,
    intersect,
    move_nodes,
)
from fastmvc._fastmvc.leaves import N_LEAVES, Leaves
from fastmvc._fastmvc.modes import join_halves, merge_unimodal
from fastmvc._fastmvc.separation import Separation
from fastmvc._fastmvc.tree import FIRST, cut, merge_tree
from fastmvc._solvers.louvain import louvain

# Discounts on the log cost of a merge inside a k-means cluster, and inside a mode that it cut up.
_SAME_START, _SAME_WHOLE = 3.5, 7.0
# A tail is this many further modes of this many rows.
_TAIL, _TAIL_ROWS = 3, 20
# k modes that agree with k-means on this share of the rows have the better borders.
_AGREEMENT = 0.9


@dataclass(frozen=True)
class Partition:
    """The `labels` of the leaves, and their `modes`: the groups that no valley divides."""

    leaves: Leaves
    labels: np.ndarray
    modes: np.ndarray
    k_scores: np.ndarray | None = None

    def with_rows_in(self, leaf: np.ndarray) -> Partition:
        """After each row has moved to its `leaf`."""
        kept, leaves = np.unique(leaf), Leaves.of(self.leaves.graph, self.leaves.points, leaf)
        return Partition(leaves, self.labels[kept], self.modes[kept], self.k_scores)


def _resolution(points: np.ndarray, n_clusters: int) -> float:
    """One that gives several communities for each cluster."""
    return float(max(len(points) ** 0.5, 25, n_clusters) / 5)


def find_leaves(graph: Sparse, points: np.ndarray, n_clusters: int) -> Leaves:
    return Leaves.of(graph, points, louvain(graph, _resolution(points, n_clusters)))


def fewer_leaves(
    leaves: Leaves, separation: Separation, n_clusters: int, within: np.ndarray | None = None
) -> Leaves:
    """If there are very many, some that no valley divides are merged, `within` these groups."""
    if len(leaves) <= (n_leaves := max(N_LEAVES, 3 * n_clusters)):
        return leaves
    merged = merge_unimodal(leaves, np.arange(len(leaves)), separation, within, n_leaves)
    return Leaves.of(leaves.graph, leaves.points, merged[leaves.of_row])


def find_modes(leaves: Leaves, start: np.ndarray, separation: Separation) -> np.ndarray:
    """Merged inside the clusters of `start` first. Else one large cluster could take in another
    leaf by leaf, with no valley to be seen at any step."""
    parts = merge_unimodal(leaves, np.arange(len(leaves)), separation, start)
    return merge_unimodal(leaves, parts, separation)


def partition_from(leaves: Leaves, labels: np.ndarray, separation: Separation) -> Partition:
    """The rows' `labels` as they are, with the `leaves` cut along their borders."""
    graph, points, labels = leaves.graph, leaves.points, consecutive(labels)
    n_clusters = labels.max() + 1
    pieces, resolution = intersect(leaves.of_row, labels), _resolution(points, n_clusters)
    leaves = Leaves.of(graph, points, move_nodes(graph, pieces, labels, resolution, 2))
    leaves = fewer_leaves(leaves, separation, n_clusters, leaves.pick(labels))
    labels = leaves.pick(labels)
    return Partition(leaves, labels, find_modes(leaves, labels, separation))


def _giant_alone(leaves: Leaves, labels: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """Every leaf by itself, but for those of a cluster with most of the rows beside a tail.

    If k counts clusters that were not found, they are in that tail, so the giant stays whole.
    """
    sizes = leaves.sizes_of(labels)
    has_tail = np.count_nonzero(leaves.sizes_of(modes) >= _TAIL_ROWS) > _TAIL
    return np.where(has_tail & (2 * sizes > sizes.sum())[labels], -1, np.arange(len(leaves)))


def corrected(start: Partition) -> Partition:
    """As many clusters as `start` has, from k-means, which cuts large clusters and hides small
    ones. A mode leaves its cluster where two others are the halves of one."""
    leaves, labels = start.leaves, start.labels
    shared = sp.coo_array((leaves.sizes, (start.modes, labels))).tocsr().max(1).sum()
    if start.modes.max() == labels.max() and shared > _AGREEMENT * len(leaves.points):
        return replace(start, labels=start.modes)
    wholes = intersect(start.modes, join_halves(leaves, labels))
    giant = _giant_alone(leaves, wholes, start.modes)
    discounts = (labels, _SAME_START), (wholes, _SAME_WHOLE), (giant, FIRST)
    return replace(start, labels=cut(merge_tree(leaves, discounts), labels.max() + 1))
