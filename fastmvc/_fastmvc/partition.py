"""From the embedding and the graph to clusters, with their number given or to be found."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse, squared_norms
from fastmvc._backend.assign import assign, label_means
from fastmvc._backend.communities import consecutive, contract, intersect, links_to_label
from fastmvc._backend.graphs import row_sums
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._fastmvc.modes import Separation, merge_unimodal
from fastmvc._fastmvc.tree import BALANCED_LINKAGE, FIRST, LINKAGE, cut, merge_tree
from fastmvc._solvers.louvain import louvain

# Under this share of their lower peak, the density between two clusters is a plain gap.
_GAP = 0.35
# Two k-means clusters are far apart with up to this many times the edges of an isolated one.
_STRAY = 8
# Discounts on the log cost of a merge inside a k-means cluster, and inside a mode.
_SAME_START, _SAME_MODE = 3.5, 2.0
_LEAVES = 512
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


def find_leaves(
    graph: Sparse, points: np.ndarray, within: np.ndarray, separation: Separation
) -> Leaves:
    """Small communities of the graph, each inside one group of `within`."""
    leaves = Leaves.of(graph, points, louvain(graph, max(len(points) ** 0.5 / 5, 5), within))
    n_leaves = max(_LEAVES, 3 * (within.max() + 1))
    if len(leaves) <= n_leaves:
        return leaves
    merged = merge_unimodal(
        leaves, np.arange(len(leaves)), separation, leaves.pick(within), n_leaves
    )
    return Leaves.of(graph, points, merged[leaves.of_row])


def _modes(leaves: Leaves, start: np.ndarray, separation: Separation) -> np.ndarray:
    """Merged inside the clusters of `start` first. Else one large cluster could take in another
    leaf by leaf, with no valley to be seen at any step."""
    parts = merge_unimodal(leaves, np.arange(len(leaves)), separation, start)
    return merge_unimodal(leaves, parts, separation)


def corrected(
    graph: Sparse, points: np.ndarray, start: np.ndarray, separation: Separation, is_final: bool
) -> Partition:
    """As many clusters as `start` has, from k-means, which cuts large clusters and hides small
    ones. A well-separated part leaves its cluster where two others are plainly one."""
    start = consecutive(start)
    leaves = find_leaves(graph, points, start, separation)
    start = leaves.pick(start)
    modes = _modes(leaves, start, separation)
    if is_final:
        return Partition(leaves, start, modes)
    # What is left of two clusters without their tight parts may be one mode, while they are not.
    wholes = merge_unimodal(leaves, start, separation)
    trusted = _without_hidden(leaves, start, modes, separation, start.max() - wholes.max())
    # Clusters that are far apart never merge, whatever stray edge joins them.
    by_gaps = replace(separation, valley=_GAP, roughness=_STRAY * separation.roughness)
    apart, alike = merge_unimodal(leaves, wholes, by_gaps), intersect(modes, wholes)
    merges = merge_tree(
        leaves, LINKAGE, [(apart, FIRST), (trusted, _SAME_START), (alike, _SAME_MODE)]
    )
    return Partition(leaves, cut(merges, start.max() + 1), modes)


def _without_hidden(
    leaves: Leaves, start: np.ndarray, modes: np.ndarray, separation: Separation, n_spare: int
) -> np.ndarray:
    """`start`, with the `n_spare` largest isolated modes that have no center set apart."""
    sizes, overlap = leaves.clusters(modes)[0], sp.csr_array((leaves.sizes, (start, modes)))
    with_center = np.unique(overlap.argmax(1))
    is_hidden = separation.is_isolated(contract(leaves.links, modes), sizes)
    is_hidden[with_center] = False
    hidden = np.flatnonzero(is_hidden)[np.argsort(-sizes[is_hidden], kind="stable")]
    n_clusters = overlap.shape[0]
    return np.where(np.isin(modes, hidden[:n_spare]), n_clusters + modes, start)


def discovered(graph: Sparse, points: np.ndarray, separation: Separation) -> Partition:
    """The best-scoring cut of a tree, less the borders that have no valley, plus every gap."""
    leaves = find_leaves(graph, points, np.zeros(len(points), np.int32), separation)
    merges = merge_tree(leaves, BALANCED_LINKAGE)
    counts = np.unique(np.geomspace(min(2, len(leaves)), len(leaves), _CANDIDATES).round())
    candidates = [_polished(leaves, cut(merges, int(count))) for count in counts]
    counts = np.array([candidate.max() + 1 for candidate in candidates])
    scores = np.array([_score(leaves, candidate) for candidate in candidates])
    best = np.flatnonzero(scores >= scores.max() - _PLATEAU * abs(scores.max()))
    start = candidates[best[len(best) // 2]]
    modes = _modes(leaves, start, separation)
    labels = intersect(
        merge_unimodal(leaves, start, separation),
        merge_unimodal(leaves, modes, replace(separation, valley=_GAP)),
    )
    # A candidate that outscores the result was overruled, and is not listed.
    n_clusters, score = labels.max() + 1, _score(leaves, labels)
    listed = dict(sorted(zip(counts.tolist(), scores.tolist(), strict=True)))
    listed = {count: other for count, other in listed.items() if other < score} | {
        n_clusters: score
    }
    return Partition(leaves, labels, modes, np.array(sorted(listed.items()), np.float64))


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
    retention = links.to_scipy().diagonal().sum() / (links.weights.sum() or 1)
    rows = slice(None, None, 1 + len(leaves.points) // _SCORED_ROWS)
    # The points have unit length, so this is half their mean squared distance from a cluster's.
    distances, own = 1 - leaves.points[rows] @ centers.T, labels[leaves.of_row[rows]]
    cells = np.arange(len(own)), own
    inside = distances[cells] * sizes[own] / np.maximum(sizes[own] - 1, 1)
    distances[cells] = np.inf
    outside = distances.min(1)
    silhouettes = (outside - inside) / np.maximum(np.maximum(outside, inside), 1e-9)
    return float(
        max(retention - volumes @ volumes, 0) ** 2 * (silhouettes * (sizes[own] > 1)).mean()
    )


def refined(partition: Partition) -> Partition:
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
