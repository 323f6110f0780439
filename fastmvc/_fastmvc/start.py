"""The partition that a given number of clusters starts from."""

from dataclasses import replace

import numpy as np

from fastmvc._backend.arrays import normalize_rows
from fastmvc._backend.assign import assign, label_means
from fastmvc._backend.graphs import normalize
from fastmvc._continual.assignment import assign_labels
from fastmvc._continual.constraints import Constraints
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._solvers.kmeans import kmeans
from fastmvc._solvers.spectral import graph_embedding

# At this roughness, the graph's spectrum counts as much as the points.
_SPECTRAL = 0.15
# With a smaller eigengap there are more components than clusters, and any k of them would do.
_NO_GAP = 1e-3


def kmeans_start(
    communities: Leaves,
    roughness: float,
    constraints: Constraints,
    n_clusters: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """k-means on the points and, beside them, the spectral embedding of their `communities`.

    That follows curved clusters, but is noisy in rough data or with few communities to a cluster.
    """
    points, spare = communities.points, 1 - 2 * n_clusters / len(communities)
    if spare > 0:
        links = normalize(replace(communities.links, weights=communities.links.weights.copy()))
        spectrum, gap = graph_embedding(links, n_clusters, rng)
        spectrum = normalize_rows(spectrum)
        angle = np.float32(np.arctan2(spare * _SPECTRAL**2, roughness**2) * gap / (gap + _NO_GAP))
        points = np.hstack([np.cos(angle) * points, (np.sin(angle) * spectrum)[communities.of_row]])
    if constraints:
        everyone, ties = np.ones(len(points), bool), constraints.ties()
        return assign_labels(
            points.copy(), everyone, ties, constraints.known, n_clusters, rng
        ).labels
    fine = label_means(points, communities.of_row, len(communities))
    return assign(points, kmeans(points, n_clusters, rng, fine=fine))
