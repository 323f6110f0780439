"""The density between two clusters: a histogram of their rows along the line of their centers."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import squared_norms
from fastmvc._backend.communities import line_histograms, ranges
from fastmvc._fastmvc.leaves import Leaves

# Bins between the two centers, and beyond each. The density is counted over a window of them.
_BINS, _MARGIN, _WINDOW = 12, 2, 3
# The smaller cluster gives at most this many rows and the larger ten times as many, and this many
# rows of the smaller give their neighbors: fewer, where more than this many pairs are tested.
_ROWS, _LINKED_ROWS, _PAIRS = 400, 8, 256
# Among many rows any ripple is significant, so a valley must fall under a share of the lower peak.
# That is less in smooth data, where the neighbors show few of the rows between two parts.
_DEEP, _SHALLOWEST, _SMOOTH = 0.6, 0.8, (0.01, 0.05)
# Beyond this many clusters times the squared roughness, some valleys come by chance (Bonferroni),
# but none of this many empty bins in a row.
_MANY, _WIDE = 2e5, 7


@dataclass(frozen=True)
class Histograms:
    """The `counts` for each of some pairs of clusters. A point's product with one of the
    `directions` is in bins, and `lifts` are the last coordinates halfway between the centers."""

    counts: np.ndarray
    directions: np.ndarray
    lifts: np.ndarray

    @classmethod
    def of(cls, leaves: Leaves, labels: np.ndarray, pairs: np.ndarray) -> Histograms:
        """For `pairs` of a partition's clusters, the smaller first."""
        centers = leaves.clusters(labels)[1]
        start, lines = centers[pairs[:, 0]], centers[pairs[:, 1]] - centers[pairs[:, 0]]
        directions = lines * (_BINS / (squared_norms(lines) + np.float32(1e-12)))[:, None]
        shifts = _MARGIN - np.einsum("ij,ij->i", start, directions)
        entries = _entries(leaves, labels, pairs)
        counts = line_histograms(leaves.points, entries, directions, shifts, _BINS + 2 * _MARGIN)
        return cls(counts, directions, (start + lines / 2)[:, -1:])

    def have_valleys(
        self, depth: float, z_score: float, roughness: float, n_clusters: int
    ) -> np.ndarray:
        """Where the density is `z_score` standard deviations under `depth` times the lower peak."""
        density, peak = _density(self.counts)
        is_wide = (_window_sums(self.counts[:, _MARGIN:-_MARGIN], _WIDE) < 0.1).any(1)
        surplus = np.where(is_wide, 1, max(n_clusters / (_MANY * roughness**2), 1))
        z_scores = np.sqrt(z_score**2 + 2 * np.log(surplus))[:, None]
        is_sure = depth * peak - density > z_scores * np.sqrt(peak + density)
        is_deep = density < np.interp(roughness, _SMOOTH, (_DEEP, _SHALLOWEST)) * peak
        return (is_sure & is_deep).any(1)

    def are_lattice_gaps(self, steps: np.ndarray) -> np.ndarray:
        """Where a blur of half a step leaves no valley. The `steps` are in units of the lift."""
        along = self.directions[:, :-1] @ steps.T * self.lifts
        # A change of category is a step in two columns.
        lengths = np.sqrt(np.sort(np.square(along))[:, -2:].sum(1))
        is_gap, bins = lengths > _WINDOW - 1, np.arange(self.counts.shape[1])
        if is_gap.any():
            kernels = np.exp(-2 * np.square((bins[:, None] - bins) / lengths[is_gap, None, None]))
            density, peak = _density(np.einsum("pij,pj->pi", kernels, self.counts[is_gap]))
            is_gap[is_gap] = (density >= _SHALLOWEST * peak).all(1)
        return is_gap


def _window_sums(counts: np.ndarray, n_bins: int) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(counts, n_bins, 1).sum(2)


def _density(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along each histogram: the density, and the lower of its peaks on either side."""
    density = _window_sums(counts, _WINDOW)
    left, right = (np.maximum.accumulate(side, 1) for side in (density, density[:, ::-1]))
    return density, np.minimum(left, right[:, ::-1])


def _entries(
    leaves: Leaves, labels: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that each pair's histogram counts, their weights, and the pairs' numbers.

    In many dimensions the rows between two parts of one cluster belong to third parts. So the
    smaller one's neighbors in other clusters are counted too, by the weights of their edges.
    """
    effort = min(_PAIRS / len(pairs), 1)
    rows, steps, numbers = leaves.spaced_rows(
        labels, pairs[:, 0], max(int(effort * _LINKED_ROWS), 2)
    )
    graph, degrees = leaves.graph, np.diff(leaves.graph.offsets)[rows]
    edges, numbers = ranges(graph.offsets[rows], degrees), np.repeat(numbers, degrees)
    met = labels[leaves.of_row[graph.indices[edges]]]
    third = np.flatnonzero((met != pairs[numbers, 0]) & (met != pairs[numbers, 1]))
    weights = graph.weights[edges[third]] * np.repeat(steps, degrees)[third]
    parts = (
        leaves.spaced_rows(labels, pairs[:, 0], _ROWS),
        leaves.spaced_rows(labels, pairs[:, 1], max(int(effort * 10 * _ROWS), _ROWS // 2)),
        (graph.indices[edges[third]], weights, numbers[third]),
    )
    rows, weights, numbers = map(np.concatenate, zip(*parts, strict=True))
    return rows, weights, numbers
