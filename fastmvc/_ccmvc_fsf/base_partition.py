"""A view's base partition H_t, which the paper takes as given."""

import numpy as np

from fastmvc._backend.arrays import Sparse, gram, lift_rows, multiply, squared_norms
from fastmvc._backend.graphs import neighbor_graph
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
_COMPONENTS = {"smoothed": (40, 6), "linear": (0, 6), "neighbors": (50, 6)}
# A weaker direction is only the bend that scaling the rows gives a narrow view.
_FAINT = 0.05
# In a `Signal`, a direction of noise has less variance than this share of the noise's edge.
_ABOVE_NOISE = 1 / 8


def view_components(
    view: View, rows: np.ndarray, scaling: str, n_clusters: int, kernel: str, seed: int
) -> ProjectedView:
    """What `base_partition` needs of some `rows` of a `prepare`d view."""
    least, n_passes = _COMPONENTS[kernel]
    n_components = max(n_clusters + _SPARE_COMPONENTS, least)
    n_neighbors = _NEIGHBORS * (kernel != "linear")
    return project_view(view, rows, scaling, n_clusters, n_components, n_passes, n_neighbors, seed)


def base_partition(
    view: ProjectedView, n_clusters: int, kernel: str, width: int, rng: np.random.Generator
) -> tuple[np.ndarray, Encoder, np.ndarray]:
    """H_t, the encoder that estimates it for any row, and its estimate for these rows.

    Columns of zeros fill H_t up to `width` if the view's rank is less.
    """
    projection, scores, present = view.projection, view.scores, view.present
    if kernel == "smoothed" and projection.kind in ("Features", "Kernel") and present.any():
        return _smoothed_partition(view, n_clusters, width, rng)
    regressor = None
    if kernel == "neighbors" and projection.kind == "Features" and present.any():
        points, partners = view.directions(), view.partners
        if partners is None:
            partners = find_neighbors(points, present, _NEIGHBORS, rng)[0]
        scores = graph_embedding(_graph(partners), n_clusters, rng) * present[:, None]
        regressor = LandmarkRegressor.fit(points[present], scores[present], n_clusters, rng)
    mean, loadings = np.zeros(scores.shape[1], np.float32), _whitening(scores, n_clusters, width)
    partition = multiply(scores, loadings)
    encoder = Encoder.of(projection, regressor is not None, mean, loadings, regressor)
    return partition, encoder, encoder.with_zero_rows(partition.copy(), view.is_zero)


def _whitening(scores: np.ndarray, rank: int, width: int) -> np.ndarray:
    """The map from `scores` to their leading left singular vectors, and zeros up to `width`."""
    values, axes = principal_axes(gram(scores), rank, _FAINT)
    return np.pad(axes / values, ((0, 0), (0, max(width - len(values), 0)))).astype(np.float32)


def _smoothed_partition(
    view: ProjectedView, n_clusters: int, width: int, rng: np.random.Generator
) -> tuple[np.ndarray, Encoder, np.ndarray]:
    """The estimate is by least squares on the components, with an intercept."""
    smoothed, rank = _smoothed(view, rng)
    partition = multiply(smoothed, _whitening(smoothed, min(rank, n_clusters), width))
    inputs = np.column_stack([view.scores, view.present.astype(np.float32)])
    sizes = np.sqrt(squared_norms(inputs.T)) + np.float32(1e-20)
    linear = regress(inputs / sizes, partition) / sizes[:, None]
    projection = view.projection.followed_by(np.zeros(view.projection.width), linear[:-1])
    encoder = Encoder.of(projection, False, -linear[-1], np.eye(linear.shape[1], dtype=np.float32))
    return partition, encoder, encoder.with_zero_rows(multiply(inputs, linear), view.is_zero)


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
    rank = (
        max(int(np.count_nonzero(signal.variances > _ABOVE_NOISE * edge)), 1) + 1
    )  # With the lift.
    return smooth(_graph(partners), points)[0] * present[:, None], rank
