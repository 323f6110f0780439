"""Hartigan's k-means, for small clusters in many dimensions.

Unlike the nearest center, its rule allows for a row's pull on its own, which there keeps the row in
any small cluster.
"""

import numpy as np

from fastmvc._backend.arrays import squared_norms
from fastmvc._backend.assign import hartigan_sweeps, label_means, nearest_centers

# Each round finds this many clusters for a row to try, and sweeps over the rows this often.
_ROUNDS, _CANDIDATES, _SWEEPS = 5, 8, 5


def _cheapest_to_join(points: np.ndarray, centers: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each unit point, the clusters whose sum of squares it would raise the least."""
    joining = (sizes / (sizes + 1)).astype(np.float32)
    # joining·‖x − c‖²/2 = ‖x − joining·c‖²/2 − prior
    prior = (1 - joining) * (1 - joining * squared_norms(centers)) / 2
    return nearest_centers(points, joining[:, None] * centers, min(_CANDIDATES, len(sizes)), prior)


def hartigan(
    points: np.ndarray, labels: np.ndarray, rows: np.ndarray, n_clusters: int
) -> np.ndarray:
    """The labels of unit `points`, after some `rows` have moved. No cluster loses its last."""
    labels, moving = labels.copy(), points[rows]
    for _ in range(_ROUNDS):
        centers = label_means(points, labels, n_clusters)
        sizes = np.bincount(labels, minlength=n_clusters)
        candidates = _cheapest_to_join(moving, centers, sizes)
        moved = hartigan_sweeps(moving, candidates, labels[rows], centers, sizes, _SWEEPS)
        if (moved == labels[rows]).all():
            break
        labels[rows] = moved
    return labels
