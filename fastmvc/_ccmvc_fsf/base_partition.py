"""A view's base partition H_t, which the paper takes as given."""

import numpy as np

from fastmvc._backend.arrays import gram, multiply
from fastmvc._backend.graphs import neighbor_graph
from fastmvc._input.intake import View
from fastmvc._preprocessing.projected import ProjectedView, project_view
from fastmvc._solvers.algebra import principal_axes
from fastmvc._solvers.landmarks import LandmarkRegressor
from fastmvc._solvers.neighbors import find_neighbors
from fastmvc._solvers.spectral import graph_embedding

_SPARE_COMPONENTS, _PASSES = 12, 6
_GRAPH_COMPONENTS, _GRAPH_NEIGHBORS = 50, 10
# A weaker direction is only the bend that scaling the rows gives a narrow view.
_FAINT = 0.05


def view_components(
    view: View, rows: np.ndarray, scaling: str, n_clusters: int, nonlinear: bool, seed: int
) -> ProjectedView:
    """What `base_partition` needs of some `rows` of a `prepare`d view."""
    n_components = max(n_clusters + _SPARE_COMPONENTS, _GRAPH_COMPONENTS * nonlinear)
    n_neighbors = _GRAPH_NEIGHBORS * nonlinear
    return project_view(view, rows, scaling, n_clusters, n_components, _PASSES, n_neighbors, seed)


def base_partition(
    view: ProjectedView, n_clusters: int, nonlinear: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, LandmarkRegressor | None]:
    """H_t, with columns of zeros if the view's rank is below k, and how to get it for new rows.

    That is a matrix to multiply their components by; if `nonlinear`, after the regressor.
    """
    scores, present, regressor = view.scores, view.present, None
    if nonlinear and view.projection.kind == "Features" and present.any():
        points, partners = view.directions(), view.partners
        if partners is None:
            partners = find_neighbors(points, present, _GRAPH_NEIGHBORS, rng)[0]
        graph = neighbor_graph(partners, np.zeros(partners.shape[1]), np.ones(1))
        scores = graph_embedding(graph, n_clusters, rng) * present[:, None]
        regressor = LandmarkRegressor.fit(points[present], scores[present], n_clusters, rng)
    values, axes = principal_axes(gram(scores), n_clusters, _FAINT)
    to_partition = np.pad(axes / values, ((0, 0), (0, n_clusters - len(values))))
    return multiply(scores, to_partition), to_partition, regressor
