"""From the coordinates of rows that were not clustered to their embedding and labels."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import normalize_rows, squared_norms
from fastmvc._backend.rows import collect
from fastmvc._continual.assignment import Assignment
from fastmvc._continual.coordinates import Coordinates
from fastmvc._continual.samples import Samples
from fastmvc._model import label_rows
from fastmvc._solvers.landmarks import LandmarkRegressor


def scaled_directions(coordinates: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The predictor's inputs: the leading coordinates times `scale`, at unit length."""
    return normalize_rows(coordinates[:, : len(scale)] * scale)


@dataclass(frozen=True)
class Predictor:
    """The `regressor` maps `scaled_directions` to the embedding."""

    scale: np.ndarray
    regressor: LandmarkRegressor

    @classmethod
    def fit(
        cls, scale: np.ndarray, inputs: np.ndarray, assignment: Assignment, rng: np.random.Generator
    ) -> "Predictor":
        """On the rows that have a label. `inputs` are the fitted rows' `scaled_directions`."""
        labeled, embedding = assignment.labels >= 0, assignment.embedding
        if labeled.any() and not labeled.all():
            inputs, embedding = inputs[labeled], embedding[labeled]
        return cls(scale, LandmarkRegressor.fit(inputs, embedding, len(assignment.centers), rng))

    def __call__(self, *terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An `Embed` step, from blocks that sum to the coordinates."""
        inputs = scaled_directions(sum(terms[1:], terms[0]), self.scale)
        return self.regressor(inputs), squared_norms(inputs) > 0


def label_all(
    assignment: Assignment, predictor: Predictor, samples: Samples, coordinates: Coordinates
) -> np.ndarray:
    """Every sample's label: the known one, else the fitted one, else the predicted one."""
    if samples.is_sampled:
        labels = collect(label_rows(predictor, assignment.centers, coordinates.all_coordinates))
        labels[samples.fitted_rows] = assignment.labels
    else:
        labels = assignment.labels.copy()
    known = samples.constraints.known
    labels[known[:, 0]] = known[:, 1]
    return labels
