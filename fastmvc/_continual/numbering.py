"""Cluster numbers that stay the same from one view to the next."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from fastmvc._backend.rows import pad_rows
from fastmvc._continual.samples import Samples


def _overlap(labels: np.ndarray, wanted: np.ndarray, n_clusters: int) -> np.ndarray:
    """How many samples of each `wanted` number lie in each cluster."""
    both = (labels >= 0) & (wanted >= 0) & (wanted < n_clusters)
    counts = np.bincount(wanted[both] * n_clusters + labels[both], minlength=n_clusters**2)
    return counts.reshape(n_clusters, n_clusters)


def cluster_numbers(
    labels: np.ndarray, n_clusters: int, samples: Samples, previous_labels: np.ndarray | None
) -> np.ndarray:
    """A new number for each cluster of the fitted rows' `labels`.

    Known labels set the numbers, and the labels of the model before set the rest.
    """
    known = samples.fitted_constraints().known
    if previous_labels is None and not len(known):
        return np.arange(n_clusters)
    overlap = len(labels) * _overlap(labels[known[:, 0]], known[:, 1], n_clusters)
    if previous_labels is not None:
        previous = pad_rows(previous_labels, samples.n_samples, -1)[samples.fitted_rows]
        overlap += _overlap(labels, previous, n_clusters)
    return np.argsort(linear_sum_assignment(overlap, maximize=True)[1])
