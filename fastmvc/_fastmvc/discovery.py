"""Clusters whose number is to be found."""

from dataclasses import replace

import numpy as np

from fastmvc._backend.assign import assign, label_means
from fastmvc._backend.communities import consecutive, contract, intersect, links_to_label
from fastmvc._backend.graphs import retention, row_sums
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._fastmvc.modes import merge_unimodal
from fastmvc._fastmvc.partition import Partition, find_modes
from fastmvc._fastmvc.separation import Separation
from fastmvc._fastmvc.tree import cut, merge_tree

# Under this share of their lower peak, the density between two clusters is a plain gap.
_GAP, _GAP_Z_SCORE = 0.5, 2.0
_CANDIDATES, _SCORED_ROWS = 32, 2000
# The scores are noisy, so the middle of those this close to the best is steadier than the best.
_PLATEAU = 0.02
_REFINEMENTS, _LEAST_LINKS = 4, 0.1


def discovered(leaves: Leaves, separation: Separation, gap: float = _GAP) -> Partition:
    """The best-scoring cut of a tree, less the borders that have no valley, plus every `gap`."""
    merges = merge_tree(leaves)
    counts = np.unique(np.geomspace(min(2, len(leaves)), len(leaves), _CANDIDATES).round())
    candidates = [_polished(leaves, cut(merges, int(count))) for count in counts]
    counts = np.array([candidate.max() + 1 for candidate in candidates])
    scores = np.array([_score(leaves, candidate) for candidate in candidates])
    best = np.flatnonzero(scores >= scores.max() - _PLATEAU * abs(scores.max()))
    start = candidates[best[len(best) // 2]]
    modes = find_modes(leaves, start, separation)
    broad = merge_unimodal(leaves, start, separation)
    by_gaps = replace(separation, valley=gap, z_score=_GAP_Z_SCORE)
    labels = merge_unimodal(leaves, intersect(broad, modes), by_gaps, broad)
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
    modularity = max(volumes @ (retention(links) - volumes), 0)
    rows = slice(None, None, 1 + len(leaves.points) // _SCORED_ROWS)
    # The points have unit length, so this is half their mean squared distance from a cluster's.
    distances, own = 1 - leaves.points[rows] @ centers.T, labels[leaves.of_row[rows]]
    cells = np.arange(len(own)), own
    inside = distances[cells] * sizes[own] / np.maximum(sizes[own] - 1, 1)
    distances[cells] = np.inf
    outside = distances.min(1)
    silhouettes = (outside - inside) / np.maximum(np.maximum(outside, inside), 1e-9)
    return float(modularity**2 * (silhouettes * (sizes[own] > 1)).mean())


def _refined(partition: Partition) -> Partition:
    """After a few steps of k-means, in which a row moves only to a cluster that it has edges to.
    A cluster that would lose half of its rows keeps them all."""
    graph, points, leaf = partition.leaves.graph, partition.leaves.points, partition.leaves.of_row
    n_clusters, leaf = partition.labels.max() + 1, leaf.copy()
    for _ in range(_REFINEMENTS):
        labels = partition.labels[leaf]
        sizes, centers = np.bincount(labels), label_means(points, labels, n_clusters)
        wanted = assign(points, centers)
        rows = np.flatnonzero(wanted != labels)
        shares, closest = links_to_label(graph, labels, rows, wanted[rows])
        moves = shares > _LEAST_LINKS
        moves &= (2 * np.bincount(labels[rows[moves]], minlength=n_clusters) < sizes)[labels[rows]]
        leaf[rows[moves]] = leaf[closest[moves]]
    return partition.with_rows_in(leaf)
