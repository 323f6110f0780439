"""Carrying an embedding of the fitted samples over to new ones."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import multiply
from fastmvc._backend.assign import assign, label_means
from fastmvc._backend.rows import sample_rows
from fastmvc._solvers.algebra import regress
from fastmvc._solvers.kmeans import quantize

_SAMPLE = 16384
_LANDMARKS = 384


@dataclass(frozen=True)
class LandmarkRegressor:
    """A linear map, plus the mean of what it misses around the nearest landmark."""

    linear: np.ndarray
    landmarks: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(
        cls, inputs: np.ndarray, targets: np.ndarray, n_clusters: int, rng: np.random.Generator
    ) -> "LandmarkRegressor":
        n_landmarks = max(min(len(inputs) // 6, max(_LANDMARKS, 4 * n_clusters)), n_clusters)
        rows = sample_rows(len(inputs), max(_SAMPLE, 8 * n_landmarks), rng)
        inputs, targets = inputs[rows], targets[rows]
        linear = regress(inputs, targets)
        landmarks = quantize(inputs, n_landmarks, rng)
        missed = targets - multiply(inputs, linear)
        cells = assign(inputs, landmarks)
        used = np.unique(cells)
        return cls(linear, landmarks[used], label_means(missed, cells, len(landmarks))[used])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        result = inputs @ self.linear
        result += self.offsets.take(assign(inputs, self.landmarks), 0)
        return result
