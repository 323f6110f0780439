"""What every fitted model has, and how it labels new samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._backend.rows import Block, Rows, derive, place
from fastmvc._input.sample_index import Roster
from fastmvc._preprocessing.projection import Projection
from fastmvc._solvers.kmeans import margins, nearest

ROW_BLOCK = 2048

Embed = Callable[..., tuple[np.ndarray, np.ndarray]]
"""From blocks of rows to their embedding, and to whether any view tells something of each."""


def stage_rng(seed: int, *stage: int) -> np.random.Generator:
    """Each stage has its own stream, so that a resumed model draws what an unbroken one would."""
    return np.random.default_rng([seed, *stage])


def flagged(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """`values` with a last column that is 1 where the sample is present."""
    return np.concatenate([values, present[:, None]], 1, dtype=np.float32)


def aligned(encoded: Rows, rows: np.ndarray | None, n_samples: int, executor: Executor) -> Rows:
    """A view's encoded rows in the samples' order, with zeros for the samples that it lacks."""
    if rows is None and encoded.shape[0] == n_samples:
        return encoded
    return place(executor.collect(encoded), rows, n_samples)


@dataclass(frozen=True)
class Outcome:
    """The clustering. `k_scores` has a row (k, score) for each candidate, if k was chosen."""

    labels: np.ndarray
    centres: np.ndarray
    objective: np.ndarray
    converged: bool
    k_scores: np.ndarray | None = None


class Model(ABC):
    """A fitted state. It is never changed in place, so a failed call cannot damage it."""

    outcome: Outcome

    @property
    @abstractmethod
    def roster(self) -> Roster: ...

    @property
    @abstractmethod
    def projections(self) -> Sequence[Projection]: ...

    @abstractmethod
    def encode(self, number: int, data: Rows) -> Rows:
        """What view `number` tells of each of its rows, `flagged`."""

    @abstractmethod
    def embedder(self, numbers: Sequence[int]) -> Embed:
        """The step that takes one block of each of these encoded views."""

    @abstractmethod
    def fitted_embedding(self, executor: Executor) -> np.ndarray: ...


def _embedding(embed: Embed, *blocks: Block) -> np.ndarray:
    points, informed = embed(*blocks)
    points[~informed] = 0
    return points


def _labels(embed: Embed, centres: np.ndarray, *blocks: Block) -> np.ndarray:
    points, informed = embed(*blocks)
    return np.where(informed, nearest(points, centres), -1).astype(np.int64)


def confidence_of(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return margins(points, centres) * points.any(1)


def embedding_rows(embed: Embed, centres: np.ndarray, *sources: Rows) -> Rows:
    return derive(partial(_embedding, embed), *sources, width=centres.shape[1], block=ROW_BLOCK)


def label_rows(embed: Embed, centres: np.ndarray, *sources: Rows) -> Rows:
    step = partial(_labels, embed, centres)
    return derive(step, *sources, width=None, block=ROW_BLOCK, dtype=np.int64)


def confidence_rows(embed: Embed, centres: np.ndarray, *sources: Rows) -> Rows:
    points = embedding_rows(embed, centres, *sources)
    return derive(partial(confidence_of, centres=centres), points, width=None, block=ROW_BLOCK)
