"""The labels of a few samples over the life of a model."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.rows import sample_rows

_TRACKED_SAMPLES = 2000


@dataclass(frozen=True)
class LabelHistory:
    """After each `fit` or `add_view`: the number of views, and the labels of a few samples."""

    samples: np.ndarray
    n_views: np.ndarray
    labels: np.ndarray

    @classmethod
    def empty(cls, n_samples: int, rng: np.random.Generator) -> LabelHistory:
        samples = sample_rows(n_samples, _TRACKED_SAMPLES, rng)
        return cls(samples, np.empty(0, np.int64), np.empty((0, len(samples)), np.int32))

    def with_step(self, n_views: int, labels: np.ndarray) -> LabelHistory:
        """A step with as many views as the last takes its place."""
        earlier = self.n_views < n_views
        tracked = np.vstack([self.labels[earlier], labels[self.samples].astype(np.int32)])
        return LabelHistory(self.samples, np.append(self.n_views[earlier], n_views), tracked)
