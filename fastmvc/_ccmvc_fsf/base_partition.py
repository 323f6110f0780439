"""A view's base partition H_t, which the paper takes as given."""

from dataclasses import replace

import numpy as np

from fastmvc._backend.arrays import Sparse, gram, lift_rows, multiply, squared_norms
from fastmvc._backend.graphs import neighbor_graph
from fastmvc._backend.rows import sample_rows
from fastmvc._continual.coordinates import Encoder
from fastmvc._fastmvc.graph import smooth, view_neighbors
from fastmvc._fastmvc.signal import find_signal, lift_for
from fastmvc._input.intake import View
from fastmvc._preprocessing.projected import ProjectedView, project_view
from fastmvc._solvers.algebra import principal_axes, regress
from fastmvc._solvers.landmarks import LandmarkRegressor
from fastmvc._solvers.neighbors import find_neighbors
from fastmvc._solvers.spectral import graph_embedding

_SPARE_COMPONENTS, _NEIGHBORS = 12, 10
# For each kernel, the least number of components, and the passes that find them.
_COMPONENTS = {"smoothed": (0, 12), "linear": (0, 6), "neighbors": (50, 6)}
# A weaker direction is only the bend that scaling the rows gives a narrow view.
_FAINT = 0.05
# In a `Signal`, a direction of noise has less variance than this share of the noise's edge.
_ABOVE_NOISE = 1 / 8
# The directions of the smoothed kernel are chosen on at most so many rows, or 40 for a cluster.
_SMOOTHED_ROWS = 10_000


def view_components(
    view: View, rows: np.ndarray, scaling: str, n_clusters: int, kernel: str, seed: int
) -> ProjectedView:
    """What `base_partition` needs of some `rows` of a `prepare`d view."""
    least, n_passes = _COMPONENTS[kernel]
    n_components = max(n_clusters + _SPARE_COMPONENTS, least)
    n_neighbors = _NEIGHBORS * (kernel != "linear")
    return project_view(view, rows, scaling, n_clusters, n_components, n_passes, n_neighbors, seed)


def base_partition(
    view: ProjectedView,
    n_clusters: int,
    kernel: str,
    width: int,
    rng: np.random.Generator,
    has_priors: bool = False,
) -> tuple[np.ndarray, Encoder]:
    """H_t, and the encoder that gives it for any row, or estimates it if the kernel is a graph.

    Columns of zeros fill H_t up to `width` if the view's rank is less.
    """
    projection, scores, present, regressor = view.projection, view.scores, view.present, None
    mean = np.zeros(scores.shape[1], np.float32)
    if kernel == "smoothed" and projection.kind in ("Features", "Kernel") and present.any():
        linear = _smoothing_map(view, n_clusters, has_priors, rng)
        projection, mean = projection.followed_by(mean, linear[:-1]), -linear[-1]
        scores = (multiply(scores, linear[:-1]) - mean) * present[:, None]
    elif kernel == "neighbors" and projection.kind == "Features" and present.any():
        points, partners = view.directions(), view.partners
        if partners is None:
            partners = find_neighbors(points, present, _NEIGHBORS, rng)[0]
        scores = graph_embedding(_graph(partners), n_clusters, rng) * present[:, None]
        regressor = LandmarkRegressor.fit(points[present], scores[present], n_clusters, rng)
        mean = np.zeros(scores.shape[1], np.float32)
    loadings = _whitening(scores, n_clusters, width)
    encoder = Encoder.of(projection, regressor is not None, mean, loadings, regressor)
    return multiply(scores, loadings), encoder


def _whitening(scores: np.ndarray, rank: int, width: int) -> np.ndarray:
    """The map from `scores` to their leading left singular vectors, and zeros up to `width`."""
    values, axes = principal_axes(gram(scores), rank, _FAINT)
    return np.pad(axes / values, ((0, 0), (0, max(width - len(values), 0)))).astype(np.float32)


def _smoothing_map(
    view: ProjectedView, n_clusters: int, has_priors: bool, rng: np.random.Generator
) -> np.ndarray:
    """Least squares from the components and an intercept to the leading smoothed directions."""
    if view.partners is None:  # Else the search, which is the cost, has been made.
        rows = np.flatnonzero(view.present)
        rows = rows[sample_rows(len(rows), max(_SMOOTHED_ROWS, 40 * n_clusters), rng)]
        view = replace(
            view, scores=view.scores[rows], present=view.present[rows], is_zero=view.is_zero[rows]
        )
    smoothed, rank = _smoothed(view, rng)
    if has_priors and rank > n_clusters:
        # The mean would take the place of a direction that the prior knowledge may ask for.
        smoothed[view.present] -= smoothed[view.present].mean(0)
    targets = multiply(smoothed, _whitening(smoothed, min(rank, n_clusters), 0))
    inputs = np.column_stack([view.scores, view.present.astype(np.float32)])
    sizes = np.sqrt(squared_norms(inputs.T)) + np.float32(1e-20)
    return regress(inputs / sizes, targets) / sizes[:, None]


def _graph(partners: np.ndarray) -> Sparse:
    return neighbor_graph(partners, np.zeros(partners.shape[1]), np.ones(1))


def _smoothed(view: ProjectedView, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The view's signal as unit rows, smoothed over its own neighbors, and the rank of the signal.

    H_t gives each direction the same weight, so one of noise would count as much as a cluster.
    """
    points, present = view.scores.copy(), view.present
    edge = view.projection.noise.edge(present.sum())
    signal = find_signal(points, present, view.projection, edge, rng)
    partners = view_neighbors(view, points, signal, points.shape[1], rng)
    points = multiply(points, signal.embedding)
    points = lift_rows(points, lift_for(squared_norms(points.T) / present.sum()))
    # The lift adds one direction.
    rank = max(int(np.count_nonzero(signal.variances > _ABOVE_NOISE * edge)), 1) + 1
    return smooth(_graph(partners), points)[0] * present[:, None], rank
