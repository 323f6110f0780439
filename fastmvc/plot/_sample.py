"""The rows of a model that the pictures show."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    pass

_MAP_SAMPLES = 4000


@dataclass(frozen=True)
class Sample:
    """Some `rows` of `embedding_`, drawn uniformly. Reading it can take a pass over all rows."""

    rows: np.ndarray
    points: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, model: Any) -> "Sample":
        """In random order, so that no cluster is drawn on top, and without rows of zeros."""
        labels = model.labels_
        rows = uniform_rows(len(labels), _MAP_SAMPLES)
        points = np.asarray(model.embedding_[rows], float)
        is_known = points.any(1)
        return cls(rows[is_known], points[is_known], labels[rows[is_known]])


def uniform_rows(n_samples: int, size: int) -> np.ndarray:
    return np.random.default_rng(0).choice(n_samples, min(size, n_samples), replace=False)
