"""The partition that a given number of clusters starts from."""

import numpy as np

from fastmvc._backend.arrays import Sparse, normalize_rows
from fastmvc._backend.assign import assign, label_means
from fastmvc._backend.rows import collect, derive
from fastmvc._continual.assignment import assign_labels
from fastmvc._continual.constraints import Constraints
from fastmvc._fastmvc.leaves import N_LEAVES, Leaves
from fastmvc._fastmvc.separation import Separation
from fastmvc._solvers.algebra import leading_eigenpairs
from fastmvc._solvers.kmeans import kmeans
from fastmvc._solvers.spectral import first_gap, heat_kernel_weights, n_directions

# At this roughness, the graph's spectrum counts as much as the points.
_SPECTRAL = 0.12
# With a smaller eigengap the graph has more components than clusters, and any k would do.
_NO_GAP = 2e-3
# A row counts at most this many times as often as the usual one.
_COPIES = 10


def spectral_embedding(links: Sparse, n_clusters: int) -> tuple[np.ndarray, float]:
    """Of a small graph: the unit rows of its leading eigenvectors, faded, and from 0 to 1 how
    well they are determined: by a large eigengap, or by k components and no more."""
    matrix = links.to_scipy().toarray().astype(np.float64)
    scales = (matrix.sum(1) + 1e-30) ** -0.5
    n_leading = n_directions(n_clusters, len(matrix))
    values, vectors = leading_eigenpairs(scales[:, None] * matrix * scales, n_leading)
    faded = vectors * heat_kernel_weights(values, n_clusters)
    last, gap = (first_gap(values, count) for count in (n_clusters - 1, n_clusters))
    return normalize_rows(faded), gap**2 / (gap**2 + (_NO_GAP * last / gap) ** 2)


def kmeans_start(
    leaves: Leaves,
    separation: Separation,
    constraints: Constraints,
    n_clusters: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """k-means on the rows' points and, beside them, the spectral embedding of their `leaves`.

    That follows curved clusters, but is noisy in rough data or with few leaves to a cluster,
    and would follow any false gaps.
    """
    # Far more leaves than were asked for are islands, and would cost their number squared or cubed.
    points, are_few = leaves.points, len(leaves) <= 3 * max(N_LEAVES, n_clusters)
    spare = 1 - 2 * n_clusters / min(len(leaves), N_LEAVES)
    if are_few and spare > 0 and not separation.has_false_gaps:
        spectrum, certainty = spectral_embedding(leaves.links, n_clusters)
        angle = np.float32(np.arctan2(spare * _SPECTRAL**2, separation.roughness**2) * certainty)

        def beside(own: np.ndarray, leaf: np.ndarray) -> np.ndarray:
            return np.hstack([np.cos(angle) * own, np.sin(angle) * spectrum[leaf]])

        width = points.shape[1] + spectrum.shape[1]
        points = collect(derive(beside, points, leaves.of_row, width=width))
    if constraints:
        given = np.ones(len(points), bool), constraints.ties(), constraints.known
        return assign_labels(points.copy(), *given, n_clusters, rng).labels
    fine = label_means(points, leaves.of_row, len(leaves)) if are_few else None
    counted = _without_surplus_copies(points, separation.copies, n_clusters, rng)
    return assign(points, kmeans(counted, n_clusters, rng, fine=fine))


def _without_surplus_copies(
    points: np.ndarray, copies: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """A row that is repeated very often would take a center by its weight alone."""
    most = max(_COPIES / (1 / copies).mean(), 2 * n_clusters)
    return points if copies.max() <= most else points[rng.random(len(copies)) * copies < most]
