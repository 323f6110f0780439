"""Carrying an embedding of the fitted samples over to new ones."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import half_precision
from fastmvc._backend.assign import assign, center_bias, label_means
from fastmvc._backend.communities import consecutive
from fastmvc._backend.rows import sample_rows
from fastmvc._solvers.algebra import regress
from fastmvc._solvers.kmeans import quantize

_SAMPLE = 16384
_LANDMARKS = 384
FEWEST_ROWS = 5
"""A mean of fewer rows would tell too much about each, and would make outliers look usual."""


def pooled(inputs: np.ndarray, cells: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's cell, once every small one has joined the nearest large one of its group.

    `groups` has an entry for each row. A group without a large cell becomes one cell.
    """
    _, first, cells, sizes = np.unique(cells, True, True, True)
    means, groups = label_means(inputs, cells, len(sizes)), groups[first]
    small, joined = np.flatnonzero(sizes < FEWEST_ROWS), np.arange(len(sizes))
    closeness = np.where(sizes < FEWEST_ROWS, -1e30, means[small] @ means.T + center_bias(means))
    joined[small] = np.where(groups[small, None] == groups, closeness, -np.inf).argmax(1)
    return consecutive(joined)[cells]


@dataclass(frozen=True)
class LandmarkRegressor:
    """A linear map, plus the mean of what it misses around the nearest landmark."""

    linear: np.ndarray
    landmarks: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(
        cls, inputs: np.ndarray, targets: np.ndarray, n_clusters: int, rng: np.random.Generator
    ) -> LandmarkRegressor:
        n_landmarks = max(min(len(inputs) // 6, max(_LANDMARKS, 4 * n_clusters)), n_clusters)
        rows = sample_rows(len(inputs), max(_SAMPLE, 8 * n_landmarks), rng)
        inputs, targets = inputs[rows], targets[rows]
        cells = assign(inputs, quantize(inputs, n_landmarks, rng))
        return cls.of_cells(inputs, targets, pooled(inputs, cells, np.zeros_like(cells)))

    @classmethod
    def of_cells(
        cls, inputs: np.ndarray, targets: np.ndarray, cells: np.ndarray
    ) -> LandmarkRegressor:
        """With the mean of each cell's inputs as its landmark."""
        rows, n_cells = slice(None, None, 1 + len(inputs) // _SAMPLE), cells.max() + 1
        linear, landmarks = (
            regress(inputs[rows], targets[rows]),
            label_means(inputs, cells, n_cells),
        )
        offsets = label_means(targets, cells, n_cells) - landmarks @ linear
        return cls(*map(half_precision, (linear, landmarks, offsets)))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        result = inputs @ self.linear
        result += self.offsets.take(assign(inputs, self.landmarks), 0)
        return result
