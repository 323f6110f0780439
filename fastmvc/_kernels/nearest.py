"""The two halves of a k-means step."""

import numpy as np

from fastmvc._kernels.jit import kernel


@kernel
def best_two(
    products: np.ndarray, bias: np.ndarray, labels: np.ndarray, best: np.ndarray, second: np.ndarray
) -> None:
    """For each column j, the c with the highest products[c, j] + bias[c], and the two top values.

    Samples lie in columns so that the loop over them vectorizes however few centers there are.
    """
    n_samples = products.shape[1]
    for j in range(n_samples):
        labels[j], best[j], second[j] = 0, -np.inf, -np.inf
    for c in range(products.shape[0]):
        row, shift, label = products[c], bias[c], np.int32(c)
        for j in range(n_samples):
            value, top, runner_up = row[j] + shift, best[j], second[j]
            loser = top if value > top else value
            second[j] = loser if loser > runner_up else runner_up
            best[j] = value if value > top else top
            labels[j] = label if value > top else labels[j]


@kernel
def add_by_label(
    points: np.ndarray, labels: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    """Add each point to its label's row of `sums`, and count it."""
    for i in range(points.shape[0]):
        total, point = sums[labels[i]], points[i]
        counts[labels[i]] += 1
        for j in range(len(point)):
            total[j] += point[j]
