"""Carrying an embedding of the fitted samples over to new ones."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._backend.rows import sample_rows
from fastmvc._solvers.algebra import multiply, regress
from fastmvc._solvers.kmeans import label_means, nearest, quantise

_SAMPLE = 16384
_LANDMARKS = 384


@dataclass(frozen=True)
class Extension:
    """A linear map, plus the mean of what it misses around the nearest landmark."""

    linear: np.ndarray
    landmarks: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(
        cls,
        inputs: np.ndarray,
        targets: np.ndarray,
        n_clusters: int,
        rng: np.random.Generator,
        executor: Executor,
    ) -> "Extension":
        n_landmarks = max(min(len(inputs) // 6, max(_LANDMARKS, 4 * n_clusters)), n_clusters)
        rows = sample_rows(len(inputs), max(_SAMPLE, 8 * n_landmarks), rng)
        inputs, targets = inputs[rows], targets[rows]
        linear = regress(inputs, targets, executor)
        landmarks = quantise(inputs, n_landmarks, rng, executor)
        missed = targets - multiply(inputs, linear, executor)
        cells = nearest(inputs, landmarks, executor)
        used = np.unique(cells)
        return cls(linear, landmarks[used], label_means(missed, cells, len(landmarks))[used])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        result = inputs @ self.linear
        result += self.offsets.take(nearest(inputs, self.landmarks), 0)
        return result
