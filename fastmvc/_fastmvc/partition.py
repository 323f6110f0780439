"""From the embedding and the graph to clusters, with their number given or to be found."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse, squared_norms
from fastmvc._backend.assign import assign, label_means
from fastmvc._backend.communities import (
    consecutive,
    contract,
    intersect,
    links_to_label,
    move_nodes,
)
from fastmvc._backend.graphs import retention, row_sums
from fastmvc._fastmvc.leaves import N_LEAVES, Leaves
from fastmvc._fastmvc.modes import Separation, join_halves, merge_unimodal
from fastmvc._fastmvc.tree import cut, merge_tree
from fastmvc._solvers.louvain import louvain

# Under this share of their lower peak, the density between two clusters is a plain gap.
_GAP = {"valley": 0.5, "z_score": 1.5}
# Discounts on the log cost of a merge inside a k-means cluster, and inside a mode that it cut up.
_SAME_START, _SAME_WHOLE = 3.5, 7.0
_SLIVER = 3
# A mode that keeps this share of its edges, and has under this share of a k-means cluster's rows,
# does not count as inside it.
_ISLAND, _RARE = 0.99, 0.15
_CANDIDATES, _SCORED_ROWS = 32, 2000
# The scores are noisy, so the middle of those this close to the best is steadier than the best.
_PLATEAU = 0.02
_REFINEMENTS, _SIZE_PRIOR, _LEAST_LINKS = 4, 0.05, 0.1


@dataclass(frozen=True)
class Partition:
    """The `labels` of the leaves, and their `modes`: the groups that no valley divides."""

    leaves: Leaves
    labels: np.ndarray
    modes: np.ndarray
    k_scores: np.ndarray | None = None


def _resolution(points: np.ndarray, n_clusters: int) -> float:
    """One that gives several communities for each cluster."""
    return float(max(len(points) ** 0.5, 25, n_clusters) / 5)


def find_leaves(
    graph: Sparse, points: np.ndarray, separation: Separation, n_clusters: int = 0
) -> Leaves:
    """Louvain's communities. If there are very many, some that no valley divides are merged."""
    leaves = Leaves.of(graph, points, louvain(graph, _resolution(points, n_clusters)))
    if len(leaves) <= (n_leaves := max(N_LEAVES, 3 * n_clusters)):
        return leaves
    merged = merge_unimodal(leaves, np.arange(len(leaves)), separation, at_least=n_leaves)
    return Leaves.of(graph, points, merged[leaves.of_row])


def _modes(leaves: Leaves, start: np.ndarray, separation: Separation) -> np.ndarray:
    """Merged inside the clusters of `start` first. Else one large cluster could take in another
    leaf by leaf, with no valley to be seen at any step."""
    parts = merge_unimodal(leaves, np.arange(len(leaves)), separation, start)
    return merge_unimodal(leaves, parts, separation)


def partition_from(leaves: Leaves, labels: np.ndarray, separation: Separation) -> Partition:
    """The rows' `labels` as they are, with the `leaves` cut along their borders."""
    graph, points, labels = leaves.graph, leaves.points, consecutive(labels)
    pieces, resolution = intersect(leaves.of_row, labels), _resolution(points, labels.max() + 1)
    leaves = Leaves.of(graph, points, move_nodes(graph, pieces, labels, resolution, 2))
    labels = leaves.pick(labels)
    return Partition(leaves, labels, _modes(leaves, labels, separation))


def corrected(start: Partition) -> Partition:
    """As many clusters as `start` has, from k-means, which cuts large clusters and hides small
    ones. A mode leaves its cluster where two others are the halves of one."""
    leaves, modes, n_clusters = start.leaves, start.modes, start.labels.max() + 1
    # A sliver that the start cut off a leaf has few links, and would stay a cluster.
    usual = sp.csr_array((leaves.sizes, (modes, start.labels))).argmax(1)[modes]
    labels = consecutive(np.where(leaves.sizes < _SLIVER, usual, start.labels))
    wholes = intersect(modes, join_halves(leaves, labels))
    is_island = retention(contract(leaves.links, modes))[modes] > _ISLAND
    is_island &= leaves.sizes_of(modes)[modes] < _RARE * leaves.sizes_of(labels)[labels]
    discounts = (intersect(labels, is_island * (modes + 1)), _SAME_START), (wholes, _SAME_WHOLE)
    return replace(start, labels=cut(merge_tree(leaves, discounts), n_clusters))


def discovered(leaves: Leaves, separation: Separation) -> Partition:
    """The best-scoring cut of a tree, less the borders that have no valley, plus every gap."""
    merges = merge_tree(leaves)
    counts = np.unique(np.geomspace(min(2, len(leaves)), len(leaves), _CANDIDATES).round())
    candidates = [_polished(leaves, cut(merges, int(count))) for count in counts]
    counts = np.array([candidate.max() + 1 for candidate in candidates])
    scores = np.array([_score(leaves, candidate) for candidate in candidates])
    best = np.flatnonzero(scores >= scores.max() - _PLATEAU * abs(scores.max()))
    start = candidates[best[len(best) // 2]]
    modes = _modes(leaves, start, separation)
    broad = merge_unimodal(leaves, start, separation)
    labels = merge_unimodal(leaves, intersect(broad, modes), replace(separation, **_GAP), broad)
    # A candidate that outscores the result was overruled, and is not listed.
    n_clusters, score = labels.max() + 1, _score(leaves, labels)
    listed = dict(sorted(zip(counts.tolist(), scores.tolist(), strict=True)))
    listed = {count: other for count, other in listed.items() if other < score} | {
        n_clusters: score
    }
    return _refined(Partition(leaves, labels, modes, np.array(sorted(listed.items()), np.float64)))


def _polished(leaves: Leaves, labels: np.ndarray) -> np.ndarray:
    """After a few steps of k-means in which whole leaves move."""
    means = leaves.sums / leaves.sizes[:, None].astype(np.float32)
    for _ in range(_REFINEMENTS):
        labels = consecutive(assign(means, leaves.clusters(labels)[1]))
    return labels


def _score(leaves: Leaves, labels: np.ndarray) -> float:
    """The squared modularity, which likes many clusters, times the mean silhouette."""
    sizes, centers = leaves.clusters(labels)
    if len(sizes) < 2:
        return 0.0
    links = contract(leaves.links, labels)
    volumes = row_sums(links) / (links.weights.sum() or 1)
    rows = slice(None, None, 1 + len(leaves.points) // _SCORED_ROWS)
    # The points have unit length, so this is half their mean squared distance from a cluster's.
    distances, own = 1 - leaves.points[rows] @ centers.T, labels[leaves.of_row[rows]]
    cells = np.arange(len(own)), own
    inside = distances[cells] * sizes[own] / np.maximum(sizes[own] - 1, 1)
    distances[cells] = np.inf
    outside = distances.min(1)
    silhouettes = (outside - inside) / np.maximum(np.maximum(outside, inside), 1e-9)
    return float(
        max(volumes @ (retention(links) - volumes), 0) ** 2
        * (silhouettes * (sizes[own] > 1)).mean()
    )


def _refined(partition: Partition) -> Partition:
    """After a few steps of k-means with a prior on size, in which a row moves only to a cluster
    that it has edges to. A cluster that would lose half of its rows keeps them all."""
    graph, points, leaf = partition.leaves.graph, partition.leaves.points, partition.leaves.of_row
    n_clusters, leaf = partition.labels.max() + 1, leaf.copy()
    for _ in range(_REFINEMENTS):
        labels = partition.labels[leaf]
        sizes, centers = np.bincount(labels), label_means(points, labels, n_clusters)
        variance = 1 - sizes @ squared_norms(centers) / len(points)
        wanted = assign(points, centers, _SIZE_PRIOR * variance * np.log(sizes))
        rows = np.flatnonzero(wanted != labels)
        shares, closest = links_to_label(graph, labels, rows, wanted[rows])
        moves = shares > _LEAST_LINKS
        moves &= (2 * np.bincount(labels[rows[moves]], minlength=n_clusters) < sizes)[labels[rows]]
        leaf[rows[moves]] = leaf[closest[moves]]
    kept, leaves = np.unique(leaf), Leaves.of(graph, points, leaf)
    return Partition(leaves, partition.labels[kept], partition.modes[kept], partition.k_scores)
