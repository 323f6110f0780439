"""From the coordinates of any row to its embedding, its label and how strange it is."""

from dataclasses import dataclass, replace

import numpy as np

from fastmvc._backend.arrays import distinct_rows, lift_rows, normalize_rows, squared_norms
from fastmvc._backend.assign import assign, find_repeats
from fastmvc._continual.coordinates import restored
from fastmvc._solvers.landmarks import LandmarkRegressor

# Inputs this close in every column are the same row, up to the rounding of stored coordinates.
_SAME_ROW = 1e-3


@dataclass(frozen=True)
class Prototypes:
    """A label for each landmark, and the fitted rows whose own is not their nearest landmark's.

    A row that repeats one of these `exceptions` gets its label. They are sorted by first column.
    """

    labels: np.ndarray
    exceptions: np.ndarray
    exception_labels: np.ndarray

    def label(self, inputs: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        """For rows with these `nearest` landmarks."""
        labels, repeated = self.labels[nearest], find_repeats(inputs, self.exceptions, _SAME_ROW)
        labels[repeated >= 0] = self.exception_labels[repeated[repeated >= 0]]
        return labels


@dataclass(frozen=True)
class Predictor:
    """The inputs are the leading coordinates times `scale`, with any `lift`, at unit length.

    The `regressor` maps them to the embedding. Without `prototypes`, the nearest center there gives
    the label. Coordinates longer than `radius` are beyond every cluster's range.
    """

    scale: np.ndarray
    regressor: LandmarkRegressor
    lift: float | None = None
    prototypes: Prototypes | None = None
    radius: float | None = None

    def _scaled(self, coordinates: np.ndarray) -> np.ndarray:
        leading = restored(coordinates)[:, : len(self.scale)]
        return leading if (self.scale == 1).all() else leading * self.scale

    def inputs(self, coordinates: np.ndarray) -> np.ndarray:
        return self._unit(self._scaled(coordinates))

    def _unit(self, scaled: np.ndarray) -> np.ndarray:
        return normalize_rows(scaled) if self.lift is None else lift_rows(scaled, self.lift)

    def embed(self, coordinates: np.ndarray) -> np.ndarray:
        """Zeros for a row of which no view tells anything."""
        inputs = self.inputs(coordinates)
        points = self.regressor(inputs)
        points[squared_norms(inputs) == 0] = 0
        return points

    def label(self, centers: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        """−1 for a row of which no view tells anything."""
        inputs = self.inputs(coordinates)
        if self.prototypes is None:
            labels = assign(self.regressor(inputs), centers).astype(np.int64)
        else:
            labels = self.prototypes.label(inputs, assign(inputs, self.regressor.landmarks))
        return np.where(squared_norms(inputs) > 0, labels, -1)

    def label_and_distance(self, common: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        """Two columns: the `label`, and the squared distance from the nearest of the landmarks
        that are `common`. It must have prototypes."""
        assert self.prototypes is not None
        inputs, landmarks = self.inputs(coordinates), self.regressor.landmarks
        nearest = assign(inputs, landmarks)
        labels = self.prototypes.label(inputs, nearest)
        if len(rows := np.flatnonzero(~common[nearest])):
            nearest[rows] = np.flatnonzero(common)[assign(inputs[rows], landmarks[common])]
        offsets = landmarks.take(nearest, 0)
        offsets -= inputs
        found = np.stack([labels, squared_norms(offsets)], 1, dtype=np.float32)
        found[squared_norms(inputs) == 0] = -1, 0
        return found

    def outlier_score(self, coordinates: np.ndarray) -> np.ndarray:
        """The distance from the nearest landmark, plus any length beyond `radius`, in radii."""
        scaled, landmarks = self._scaled(coordinates), self.regressor.landmarks
        inputs = self._unit(scaled)
        scores = np.sqrt(squared_norms(inputs - landmarks[assign(inputs, landmarks)]))
        if self.radius:
            scores += np.maximum(np.sqrt(squared_norms(scaled)) / self.radius - 1, 0)
        return np.where(squared_norms(inputs) > 0, scores, 2)

    def with_prototypes(
        self, landmark_labels: np.ndarray, inputs: np.ndarray, labels: np.ndarray
    ) -> Predictor:
        """One that gives these `labels` to the fitted rows' `inputs`."""
        nearest = landmark_labels[assign(inputs, self.regressor.landmarks)]
        differs, sets = labels != nearest, distinct_rows(inputs)[1]
        # An exception holds for all copies of its row, so most of them must ask for it.
        rows = np.flatnonzero(differs & (2 * np.bincount(sets, differs) > np.bincount(sets))[sets])
        rows = rows[np.argsort(inputs[rows, 0], kind="stable")]
        return replace(self, prototypes=Prototypes(landmark_labels, inputs[rows], labels[rows]))

    def with_landmarks(self, kept: np.ndarray) -> Predictor:
        """With only the landmarks that are `kept`. It must have prototypes."""
        assert self.prototypes is not None
        old, prototypes = self.regressor, self.prototypes
        return replace(
            self,
            regressor=replace(old, landmarks=old.landmarks[kept], offsets=old.offsets[kept]),
            prototypes=replace(prototypes, labels=prototypes.labels[kept]),
        )
