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

Embed = Callable[..., tuple[np.ndarray, np.ndarray]]
"""From blocks of rows to their embedding, and to whether any view tells something of each."""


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

    def embedder(self, numbers: Sequence[int]) -> Embed:
        """The step that takes one block of each of these encoded views."""

    def embedding(self) -> np.ndarray:
        """The embedding of every sample that the model knows."""


def _embedding(embed: Embed, *blocks: Block) -> np.ndarray:
    points, informed = embed(*blocks)
    points[~informed] = 0
    return points


def _labels(embed: Embed, centers: np.ndarray, *blocks: Block) -> np.ndarray:
    points, informed = embed(*blocks)
    return np.where(informed, assign(points, centers), -1).astype(np.int64)


def confidence_of(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return margins(points, centers) * points.any(1)


def embedding_rows(embed: Embed, centers: np.ndarray, *sources: Rows) -> Rows:
    return derive(partial(_embedding, embed), *sources, width=centers.shape[1])


def label_rows(embed: Embed, centers: np.ndarray, *sources: Rows) -> Rows:
    step = partial(_labels, embed, centers)
    return derive(step, *sources, width=None, dtype=np.int64)


def confidence_rows(embed: Embed, centers: np.ndarray, *sources: Rows) -> Rows:
    points = embedding_rows(embed, centers, *sources)
    return derive(partial(confidence_of, centers=centers), points, width=None)
