"""Hartigan's rule for k-means, which moves one point at a time."""

import numpy as np

from fastmvc._kernels.jit import kernel


@kernel
def _squared_distance(first: np.ndarray, second: np.ndarray) -> np.float32:
    square = np.float32(0)
    for j in range(len(first)):
        square += (first[j] - second[j]) * (first[j] - second[j])
    return square


@kernel
def move_points(
    points: np.ndarray,
    candidates: np.ndarray,
    labels: np.ndarray,
    centers: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Each point in turn moves to the one of its `candidates` that most lowers the sum of squares,
    unless it is its cluster's last. The `centers` and `sizes` follow. Returns how many moved."""
    n_moved = 0
    for i in range(len(points)):
        point, own = points[i], labels[i]
        if sizes[own] < 2:
            continue
        best, least = own, _squared_distance(point, centers[own]) * sizes[own] / (sizes[own] - 1)
        for label in candidates[i]:
            cost = _squared_distance(point, centers[label]) * sizes[label] / (sizes[label] + 1)
            if cost < least and label != own:
                best, least = label, cost
        if best != own:
            for label, change in ((own, -1), (best, 1)):
                sizes[label] += change
                center, share = centers[label], np.float32(change / sizes[label])
                for j in range(len(point)):
                    center[j] += share * (point[j] - center[j])
            labels[i], n_moved = best, n_moved + 1
    return n_moved
