"""Whether two clusters are distinct: the density between them has a valley, or few edges join them,
and they lie farther apart than chance would set them."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import (
    Sparse,
    distinct_rows,
    interpolate,
    normalize_rows,
    squared_norms,
)
from fastmvc._backend.graphs import retention, row_sums
from fastmvc._fastmvc.graph import MEASURED_ROWS, roughness_of
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._fastmvc.signal import clumping
from fastmvc._fastmvc.valleys import Histograms
from fastmvc._solvers.louvain import is_tight

# From the strictest test to the most lenient: the density that a valley must fall under, by how
# many standard deviations, and the roughness at which the test is each.
_VALLEYS, _Z_SCORES, _ROUGHNESS = (0.85, 1.0), (2.2, 1.5), (0.05, 0.25)
# The clumping at which the test is strictest and most lenient, and the rows that measure it.
_CLUMPING, _PROBES = (0, 0.1), 512
# Fewer rows may lose their edges to the rest by chance.
_FEW_ROWS = 100
# By chance, two parts of m rows of one cluster lie up to this over m^¼ standard deviations apart.
# In large, rough data the graph is the better guide, so m grows by this share of roughness × rows.
_CHANCE, _TRUST = 11, 0.02
# One of them may hold several clusters, so the variance is at most this many times that of a part
# with more than this many rows.
_WIDER, _SPREAD_ROWS = 4, 8
# A row with many copies turns the axes, and so seems this many times as far out, in squares.
_ERRORS = 2.8


@dataclass(frozen=True)
class Separation:
    """Two clusters are distinct if the density between them falls below `valley` times their lower
    peak, if the smaller has far fewer edges to all others than the `roughness` would give it, or if
    it keeps far more of them than a leaf of `usual_retention`.

    An `unsmoothed` row is one of so many `copies`. `steps` are those of the views' lattices, in
    units of the lift.
    """

    valley: float
    z_score: float
    roughness: float
    usual_retention: float
    points: np.ndarray
    unsmoothed: np.ndarray
    copies: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(
        cls, points: np.ndarray, leaves: Leaves, steps: np.ndarray, rng: np.random.Generator
    ) -> Separation:
        """Where the roughness is low, or the rows are no more clumped than one Gaussian's,
        smoothing makes clumps of its own. There the test is strict, and looks at the unsmoothed
        `points`. In rough data, clusters show only in the smoothed points of the `leaves`.
        """
        rows, smoothed = slice(None, None, 1 + len(points) // MEASURED_ROWS), leaves.points
        roughness = float(np.clip(roughness_of(points, smoothed), 0.01, 1))
        if lenience := np.interp(roughness, _ROUGHNESS, (0, 1)):
            lenience *= np.interp(_clumping(points[rows], rng), _CLUMPING, (0, 1))
        # A lattice shapes the graph if its steps are over half as long as the moves of smoothing.
        lengths = np.sqrt(squared_norms(steps)) * points[rows, -1].mean()
        steps = steps[2 * lengths > np.sqrt(roughness * points[rows].var(0).sum())]
        # Off a lattice, copies are no evidence of a peak.
        sets = np.arange(len(points)) if len(steps) else distinct_rows(points)[1]
        tested = interpolate(points, smoothed, lenience)
        valley, z_score = (
            float(np.interp(lenience, (0, 1), ends)) for ends in (_VALLEYS, _Z_SCORES)
        )
        usual = float(np.median(retention(leaves.links)[leaves.of_row]))
        copies = np.bincount(sets)[sets]
        return cls(valley, z_score, roughness, usual, tested, points, copies, steps)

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
        histograms, sizes = Histograms.of(leaves, labels, pairs), leaves.sizes_of(labels)
        distinct = histograms.have_valleys(self.valley, self.z_score, self.roughness, len(sizes))
        if not self.is_line:
            distinct |= self.is_isolated(links, sizes, pairs)
        return distinct & ~histograms.are_lattice_gaps(self.steps)

    def exceed_chance(self, leaves: Leaves, labels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """Whether the centers of `pairs` are more standard deviations apart, along their line,
        than chance sets two parts of one cluster. The `leaves` are `unsmoothed`."""
        sizes, centers = leaves.clusters(labels)
        lines = centers[pairs[:, 0]] - centers[pairs[:, 1]]
        rows, weights, sides = leaves.spaced_rows(labels, pairs.ravel(), _FEW_ROWS)
        offsets, copies = leaves.points[rows] - centers[pairs.ravel()[sides]], self.copies[rows]
        along = np.einsum("ij,ij->i", offsets, lines[sides // 2])
        terms = 1 / copies, along**2 / copies, squared_norms(offsets) / copies, copies
        counts, on_line, overall, alike = (
            np.bincount(sides, weights * term, pairs.size).reshape(-1, 2) for term in terms
        )
        freedom = np.maximum(counts.sum(1) - 2, 1)
        own = np.where(counts > _SPREAD_ROWS, on_line / counts, np.inf)
        variances = np.minimum(on_line.sum(1) / freedom, _WIDER * own.min(1))
        # The centers' squared error. That of copies does not average out.
        errors = (alike / sizes[pairs] ** 2).sum(1) * overall.sum(1) / freedom
        evidence = counts.sum(1) + _TRUST * self.roughness * len(self.points)
        by_chance = errors + _CHANCE * np.sqrt(variances) / evidence**0.25
        return squared_norms(lines) >= np.maximum(by_chance, _ERRORS * errors)

    def is_isolated(self, links: Sparse, sizes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """For the first of each of the `pairs`."""
        (first, second), matrix, volumes = pairs.T, links.to_scipy(), row_sums(links)
        inside, sizes = matrix.diagonal()[first], sizes[first]
        # In rough data, a part of one cluster has about a tenth of its edges to the rest.
        is_cut_off = volumes[first] - inside < self.roughness * np.minimum(sizes, _FEW_ROWS) / 10
        # Were the two parts of one cluster, the first would be no likelier an end of its own edges
        # than of the second's.
        excess = inside / volumes[first] - matrix[first, second] / volumes[second]
        return is_cut_off | is_tight(excess, sizes, self.usual_retention) & (sizes < _FEW_ROWS)


def _clumping(points: np.ndarray, rng: np.random.Generator) -> float:
    """Against shuffled columns. They are principal axes, which in one Gaussian are independent."""
    points = points[rng.permutation(distinct_rows(points)[0])]
    return clumping(points, normalize_rows(rng.permuted(points, axis=0)), _PROBES)
