"""Merging clusters between which the density does not dip.

A cluster is tested against the one to which it has the strongest links. Their rows are projected
on the line through the two centers. They merge unless the histogram has a significant valley.
"""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import Sparse, distinct_rows, interpolate, squared_norms
from fastmvc._backend.assign import center_bias, label_means, most_similar
from fastmvc._backend.communities import (
    consecutive,
    contract,
    line_histograms,
    ranges,
    strongest_links,
)
from fastmvc._backend.graphs import retention, row_sums
from fastmvc._continual.constraints import connect
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._solvers.louvain import is_tight

# Bins between the two centers. The density is counted over a quarter of them.
_BINS, _WINDOW = 12, 3
# The smaller cluster gives at most this many rows and the larger ten times as many, and this many
# rows of the smaller give their neighbors: fewer, where more than this many pairs are tested.
_ROWS, _LINKED_ROWS, _PAIRS = 400, 8, 256
# From the strictest test to the most lenient: the density that a valley must fall under, by how
# many standard deviations, and the roughness at which the test is each.
_VALLEYS, _Z_SCORES, _ROUGHNESS = (0.85, 1.0), (2.2, 1.5), (0.05, 0.25)
# In rough data, a part of one cluster has about a tenth of its edges, or this many, to the rest.
_CUT = 10
# Smoothing ripples the density, and among many rows any ripple is significant.
_SHALLOWEST = 0.8
# Beyond this many clusters, from the strictest test to the most lenient, some valleys come by
# chance (Bonferroni), but none of this many empty bins.
_MANY, _WIDE = (8, 256), 7
# Fewer rows may show no significant valley, and are distinct if they are tight.
_FEW_ROWS = 100
# The centers of a Gaussian's halves are 2.65 standard deviations apart, and a box's 3.46.
_HALVES = 3.3


@dataclass(frozen=True)
class Separation:
    """Two clusters are distinct if the density between them falls below `valley` times their lower
    peak, if the smaller has far fewer edges to all others than the `roughness` would give it, or if
    it keeps far more of them than a leaf of `usual_retention`."""

    valley: float
    z_score: float
    roughness: float
    usual_retention: float
    points: np.ndarray
    row_weights: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, leaves: Leaves, credit: float) -> "Separation":
        """The roughness is the share of the variance that smoothing removed.

        Where it is low, or even the best view's `credit` is that of noise, smoothing makes clumps
        of its own. A valley must then be deep, and among the `points` as they were. Where it is
        high, any part of one cluster is bell-shaped along a line, and any smoothed valley counts.
        """
        rows, smoothed = slice(None, None, 1 + len(points) // (10 * _ROWS)), leaves.points
        removed = squared_norms(points[rows] - smoothed[rows]).mean()
        roughness = float(np.clip(removed / (points[rows].var(0).sum() or 1), 0.01, 1))
        lenience = min(3 * credit, 1) * np.interp(roughness, _ROUGHNESS, (0, 1))
        # Copies are no evidence of a peak, unless a row has far more than others.
        sets = distinct_rows(points)[1]
        copies = np.bincount(sets)
        weights = ((1 + np.log(np.maximum(copies / copies.mean(), 1))) / copies)[sets]
        tested = interpolate(points, smoothed, lenience)
        valley, z_score = (
            float(np.interp(lenience, (0, 1), ends)) for ends in (_VALLEYS, _Z_SCORES)
        )
        usual = float(np.median(retention(leaves.links)[leaves.of_row]))
        return cls(valley, z_score, roughness, usual, tested, weights)

    def is_isolated(self, links: Sparse, sizes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """For the first of each of the `pairs`, in a graph of clusters."""
        (first, second), matrix, volumes = pairs.T, links.to_scipy(), row_sums(links)
        inside, sizes = matrix.diagonal()[first], sizes[first]
        is_cut_off = volumes[first] - inside < self.roughness * np.minimum(sizes / 10, _CUT)
        is_cut_off &= sizes > np.log10(len(self.points) / 10)  # So many outliers meet by chance.
        # Were the two parts of one cluster, the first would be no likelier an end of its own edges
        # than of the second's.
        excess = inside / volumes[first] - matrix[first, second] / volumes[second]
        return is_cut_off | is_tight(excess, sizes, self.usual_retention) & (sizes < _FEW_ROWS)


def merge_unimodal(
    leaves: Leaves,
    labels: np.ndarray,
    separation: Separation,
    within: np.ndarray | None = None,
    at_least: int = 1,
) -> np.ndarray:
    """Merge a partition's clusters until all are distinct, or `at_least` are left.

    No merge joins two groups of `within`.
    """
    labels = consecutive(labels)
    links, separate = contract(leaves.links, labels), set[bytes]()
    groups = np.zeros(len(labels), np.int64) if within is None else within
    leaves = leaves.with_points(separation.points)
    while (surplus := labels.max() + 1 - at_least) > 0:
        sizes, centers = leaves.clusters(labels)
        first = np.unique(labels, return_index=True)[1]
        pairs = np.sort(strongest_links(links, groups[first]), 1)
        pairs = np.where(np.diff(sizes[pairs]) < 0, pairs[:, ::-1], pairs)  # The smaller first.
        pairs = pairs[~separation.is_isolated(links, sizes, pairs)] if len(pairs) else pairs
        # A cluster is known by its first leaf and its size, so that no test is made twice.
        keys = np.hstack([first[pairs], sizes[pairs]]).view("V32").ravel().tolist()
        chosen = _disjoint(pairs, [key not in separate for key in keys])[:surplus]
        if not chosen:
            break
        dips = _has_valley(leaves, labels, pairs[chosen], sizes, centers, separation)
        separate.update(keys[number] for number, dip in zip(chosen, dips, strict=True) if dip)
        target, (smaller, larger) = np.arange(len(sizes)), pairs[chosen][~dips].T
        target[smaller] = larger
        target = consecutive(target)
        labels, links = target[labels], contract(links, target)
    return labels


def join_halves(leaves: Leaves, labels: np.ndarray) -> np.ndarray:
    """A partition's clusters, each joined to the nearest until all are _HALVES of their standard
    deviations away, along the line between the centers."""
    rows = slice(None, None, 1 + len(leaves.points) // (_ROWS * (labels.max() + 1)))
    while labels.any():
        centers, own = leaves.clusters(labels)[1], labels[leaves.of_row[rows]]
        nearest = most_similar(centers, centers, 1, bias=center_bias(centers), own=0)[:, 0]
        lines = centers - centers[nearest]
        offsets = np.einsum("ij,ij->i", leaves.points[rows] - centers[own], lines[own])
        variances = label_means(np.square(offsets)[:, None], own, len(centers))[:, 0]
        halves = np.flatnonzero(squared_norms(lines) < _HALVES * np.sqrt(variances))
        if not len(halves):
            break
        labels = connect(np.column_stack([halves, nearest[halves]]), len(centers))[labels]
    return labels


def _disjoint(pairs: np.ndarray, is_open: list[bool]) -> list[int]:
    """Greedily, the open pairs that can merge at once: a cluster that moves receives no other."""
    moving, receiving, chosen = set(), set(), []
    for number, (smaller, larger) in enumerate(zip(*pairs.T.tolist(), strict=True)):
        if is_open[number] and not (smaller in moving or smaller in receiving or larger in moving):
            moving.add(smaller)
            receiving.add(larger)
            chosen.append(number)
    return chosen


def _has_valley(
    leaves: Leaves,
    labels: np.ndarray,
    pairs: np.ndarray,
    sizes: np.ndarray,
    centers: np.ndarray,
    separation: Separation,
) -> np.ndarray:
    start, lines = centers[pairs[:, 0]], centers[pairs[:, 1]] - centers[pairs[:, 0]]
    directions = lines * (_BINS / (squared_norms(lines) + np.float32(1e-12)))[:, None]
    margin = _WINDOW - 1
    shifts = margin - np.einsum("ij,ij->i", start, directions)
    rows, weights, numbers = _entries(leaves, labels, pairs, sizes.astype(np.int64))
    entries = rows, weights * separation.row_weights[rows], numbers
    counts = line_histograms(leaves.points, entries, directions, shifts, _BINS + 2 * margin)
    density = np.lib.stride_tricks.sliding_window_view(counts, _WINDOW, 1).sum(2)
    left, right = (np.maximum.accumulate(side, 1) for side in (density, density[:, ::-1]))
    peak = np.minimum(left, right[:, ::-1])
    is_narrow = np.count_nonzero(counts[:, margin:-margin] < 0.1, 1)[:, None] < _WIDE
    many = np.interp(separation.roughness, _ROUGHNESS, _MANY)
    z_score = np.sqrt(separation.z_score**2 + 2 * np.log(max(len(sizes) / many, 1)) * is_narrow)
    is_sure = separation.valley * peak - density > z_score * np.sqrt(peak + density)
    return (is_sure & (density < _SHALLOWEST * peak)).any(1)


def _entries(
    leaves: Leaves, labels: np.ndarray, pairs: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that each pair's histogram counts, their weights, and the pairs' numbers.

    In many dimensions the rows between two parts of one cluster belong to third parts. So the
    smaller one's neighbors in other clusters are counted too, by the weights of their edges.
    """
    in_order = np.argsort(labels, kind="stable")
    ends, starts = np.cumsum(leaves.sizes[in_order]), np.cumsum(sizes) - sizes

    def spaced(side: int, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = sizes[pairs[:, side]]
        counts = np.minimum(own, most)
        numbers = np.repeat(np.arange(len(pairs)), counts)
        steps = (own / counts)[numbers]
        at = starts[pairs[numbers, side]] + (ranges(0 * counts, counts) * steps).astype(np.int64)
        leaf = np.searchsorted(ends, at, "right")
        return leaves.members[leaves.starts[in_order[leaf] + 1] - ends[leaf] + at], steps, numbers

    effort = min(_PAIRS / len(pairs), 1)
    rows, steps, numbers = spaced(0, max(int(effort * _LINKED_ROWS), 2))
    graph, degrees = leaves.graph, np.diff(leaves.graph.offsets)[rows]
    edges, numbers = ranges(graph.offsets[rows], degrees), np.repeat(numbers, degrees)
    met = labels[leaves.of_row[graph.indices[edges]]]
    third = np.flatnonzero((met != pairs[numbers, 0]) & (met != pairs[numbers, 1]))
    weights = graph.weights[edges[third]] * np.repeat(steps, degrees)[third]
    parts = (
        spaced(0, _ROWS),
        spaced(1, max(int(effort * 10 * _ROWS), _ROWS // 2)),
        (graph.indices[edges[third]], weights, numbers[third]),
    )
    rows, weights, numbers = map(np.concatenate, zip(*parts, strict=True))
    return rows, weights, numbers
