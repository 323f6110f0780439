"""What every fitted model has, and how it labels rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from fastmvc._backend.assign import assign, margins
from fastmvc._backend.blocks import Block, Rows
from fastmvc._backend.rows import derive
from fastmvc._input.sample_index import SampleIndex
from fastmvc._preprocessing.projection import Projection

Step = Callable[..., np.ndarray]
"""From a block of rows of each of some sources to a result for each row."""


@dataclass(frozen=True)
class Clustering:
    """The result. `k_scores` has a row (k, score) for each candidate, if k was chosen."""

    labels: np.ndarray
    centers: np.ndarray
    objective: np.ndarray
    converged: bool
    k_scores: np.ndarray | None = None


class Model(Protocol):
    """What the estimators read. It is never changed in place, so a failed call cannot damage it."""

    @property
    def clustering(self) -> Clustering: ...

    @property
    def index(self) -> SampleIndex: ...

    @property
    def projections(self) -> Sequence[Projection]: ...

    def encode(self, number: int, data: Rows) -> Rows:
        """What view `number` tells of each of its rows: zeros, where the sample is absent."""

    def embedder(self, numbers: Sequence[int]) -> Step:
        """From these encoded views to the embedding: zeros, where none tells anything."""

    def labeler(self, numbers: Sequence[int]) -> Step:
        """From these encoded views to the labels: −1, where none tells anything."""

    def embedding(self) -> np.ndarray:
        """The embedding of every sample that the model knows."""


def confidence_of(points: np.ndarray, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """The margin, where a row's own center is the nearest; else 0."""
    return margins(points, centers) * (assign(points, centers) == labels) * points.any(1)


def embedding_rows(model: Model, numbers: Sequence[int], *sources: Rows) -> Rows:
    return derive(model.embedder(numbers), *sources, width=model.clustering.centers.shape[1])


def label_rows(model: Model, numbers: Sequence[int], *sources: Rows) -> Rows:
    return derive(model.labeler(numbers), *sources, width=None, dtype=np.int64)


def _confidence(embed: Step, label: Step, centers: np.ndarray, *blocks: Block) -> np.ndarray:
    return confidence_of(embed(*blocks), label(*blocks), centers)


def confidence_rows(model: Model, numbers: Sequence[int], *sources: Rows) -> Rows:
    steps = model.embedder(numbers), model.labeler(numbers)
    return derive(partial(_confidence, *steps, model.clustering.centers), *sources, width=None)
