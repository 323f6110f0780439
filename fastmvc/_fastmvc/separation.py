"""Whether two clusters are distinct.

Their rows are projected on the line through the two centers, and the histogram must have a
significant valley. The edges can show the same where a cluster is small or curved.
"""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import Sparse, distinct_rows, interpolate, squared_norms
from fastmvc._backend.communities import line_histograms, ranges
from fastmvc._backend.graphs import retention, row_sums
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._solvers.louvain import is_tight

# Bins between the two centers, and beyond each. The density is counted over a window of them.
_BINS, _MARGIN, _WINDOW = 12, 2, 3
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
# Beyond this many clusters, at each roughness, some valleys come by chance (Bonferroni), but none
# of this many empty bins beside this many rows.
_MANY, _SMOOTH, _WIDE, _WIDE_ROWS = (8, 256), (0.015, 0.03), 7, 6
# Fewer rows may show no significant valley, and are distinct if they are tight.
_FEW_ROWS = 100
# A view of less credit looks like noise.
_NO_SIGNAL = 0.05


@dataclass(frozen=True)
class Separation:
    """Two clusters are distinct if the density between them falls below `valley` times their lower
    peak, if the smaller has far fewer edges to all others than the `roughness` would give it, or if
    it keeps far more of them than a leaf of `usual_retention`.

    `steps` are those of the views' lattices, in units of the lift.
    """

    valley: float
    z_score: float
    roughness: float
    usual_retention: float
    points: np.ndarray
    row_weights: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, leaves: Leaves, credit: float, steps: np.ndarray) -> Separation:
        """The roughness is the share of the variance that smoothing removed.

        Where it is low, or even the best view's `credit` is that of noise, smoothing makes clumps
        of its own. A valley must then be deep, and among the `points` as they were. Where it is
        high, any part of one cluster is bell-shaped along a line, and any smoothed valley counts.
        """
        rows, smoothed = slice(None, None, 1 + len(points) // (10 * _ROWS)), leaves.points
        removed, variance = squared_norms(points[rows] - smoothed[rows]), points[rows].var(0).sum()
        roughness = float(np.clip(removed.mean() / (variance or 1), 0.01, 1))
        lenience = min(3 * credit, 1) * np.interp(roughness, _ROUGHNESS, (0, 1))
        # A lattice shapes the graph if its steps are longer than the moves of smoothing.
        lengths = np.sqrt(squared_norms(steps)) * points[rows, -1].mean()
        steps = steps[lengths > np.sqrt(roughness * variance)]
        # Off a lattice, copies are no evidence of a peak, unless a row has far more than others.
        sets = np.arange(len(points)) if len(steps) else distinct_rows(points)[1]
        copies = np.bincount(sets)
        weights = ((1 + np.log(np.maximum(copies / copies.mean(), 1))) / copies)[sets]
        tested = interpolate(points, smoothed, lenience)
        valley, z_score = (
            float(np.interp(lenience, (0, 1), ends)) for ends in (_VALLEYS, _Z_SCORES)
        )
        if credit < _NO_SIGNAL:  # Among few rows in many dimensions, any split has a valley.
            z_score += 0.5 + 10 * points.shape[1] / len(points)
        usual = float(np.median(retention(leaves.links)[leaves.of_row]))
        return cls(valley, z_score, roughness, usual, tested, weights, steps)

    @property
    def is_line(self) -> bool:
        """Whether the rows have one direction and the lift. Their graph then breaks by chance."""
        return self.points.shape[1] == 2

    @property
    def has_false_gaps(self) -> bool:
        """Whether the graph may be cut inside a cluster."""
        return self.is_line or len(self.steps) > 0

    def are_distinct(
        self, leaves: Leaves, labels: np.ndarray, links: Sparse, pairs: np.ndarray
    ) -> np.ndarray:
        """For `pairs` of a partition's clusters, the smaller first. `links` is the clusters' graph,
        and the `leaves` have these `points`."""
        sizes, centers = leaves.clusters(labels)
        start, lines = centers[pairs[:, 0]], centers[pairs[:, 1]] - centers[pairs[:, 0]]
        directions = lines * (_BINS / (squared_norms(lines) + np.float32(1e-12)))[:, None]
        shifts = _MARGIN - np.einsum("ij,ij->i", start, directions)
        rows, weights, numbers = _entries(leaves, labels, pairs, sizes.astype(np.int64))
        entries = rows, weights * self.row_weights[rows], numbers
        counts = line_histograms(self.points, entries, directions, shifts, _BINS + 2 * _MARGIN)
        n_empty = np.count_nonzero(counts[:, _MARGIN:-_MARGIN] < 0.1, 1)
        is_wide = (n_empty >= _WIDE) & (sizes[pairs[:, 0]] >= _WIDE_ROWS)
        distinct = self._has_valley(counts, np.where(is_wide, 1, len(sizes)))
        distinct |= self.is_isolated(links, sizes, pairs) & (not self.is_line)
        steps = directions[:, :-1] @ self.steps.T * (start + lines / 2)[:, -1:]
        # A change of category is a step in two columns.
        step = np.sqrt(np.sort(np.square(steps))[:, -2:].sum(1))
        return distinct & ~_is_lattice_gap(counts, step)

    def _has_valley(self, counts: np.ndarray, n_tests: np.ndarray) -> np.ndarray:
        density, peak = _density(counts)
        surplus = np.maximum(n_tests / np.interp(self.roughness, _SMOOTH, _MANY), 1)
        z_scores = np.sqrt(self.z_score**2 + 2 * np.log(surplus))[:, None]
        is_sure = self.valley * peak - density > z_scores * np.sqrt(peak + density)
        return (is_sure & (density < _SHALLOWEST * peak)).any(1)

    def is_isolated(self, links: Sparse, sizes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """For the first of each of the `pairs`."""
        (first, second), matrix, volumes = pairs.T, links.to_scipy(), row_sums(links)
        inside, sizes = matrix.diagonal()[first], sizes[first]
        is_cut_off = volumes[first] - inside < self.roughness * np.minimum(sizes / 10, _CUT)
        is_cut_off &= sizes > np.log10(len(self.points) / 10)  # So many outliers meet by chance.
        # Were the two parts of one cluster, the first would be no likelier an end of its own edges
        # than of the second's.
        excess = inside / volumes[first] - matrix[first, second] / volumes[second]
        return is_cut_off | is_tight(excess, sizes, self.usual_retention) & (sizes < _FEW_ROWS)


def _density(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along each histogram: the density, and the lower of its peaks on either side."""
    density = np.lib.stride_tricks.sliding_window_view(counts, _WINDOW, 1).sum(2)
    left, right = (np.maximum.accumulate(side, 1) for side in (density, density[:, ::-1]))
    return density, np.minimum(left, right[:, ::-1])


def _is_lattice_gap(counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Whether a blur of half a lattice's step, given in bins, leaves a histogram no valley."""
    is_gap, bins = steps > _WINDOW - 1, np.arange(counts.shape[1])
    if is_gap.any():
        kernels = np.exp(-2 * np.square((bins[:, None] - bins) / steps[is_gap, None, None]))
        density, peak = _density(np.einsum("pij,pj->pi", kernels, counts[is_gap]))
        is_gap[is_gap] = (density >= _SHALLOWEST * peak).all(1)
    return is_gap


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
