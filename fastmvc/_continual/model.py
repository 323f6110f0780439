"""A fitted model of a continual method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from fastmvc._backend.blocks import Rows
from fastmvc._backend.rows import collect, derive
from fastmvc._continual.coordinates import Coordinates, Merge, merged
from fastmvc._continual.correction import Correction
from fastmvc._continual.history import LabelHistory
from fastmvc._continual.levels import Levels
from fastmvc._continual.predictor import Predictor
from fastmvc._continual.samples import Samples
from fastmvc._input.sample_index import SampleIndex
from fastmvc._model import Clustering, Step
from fastmvc._preprocessing.projection import Projection


class ContinualState(Protocol):
    """What the states of both methods have."""

    @property
    def seed(self) -> int: ...

    @property
    def samples(self) -> Samples: ...

    @property
    def coordinates(self) -> Coordinates: ...


@dataclass(frozen=True)
class ContinualModel[AnyState: ContinualState]:
    """A state, and what the method's `cluster` made of it. The estimator adds the `history`.

    The predictor takes the coordinates after any `correction` of the batches.
    """

    state: AnyState
    clustering: Clustering
    fitted_embedding: np.ndarray
    predictor: Predictor
    levels: Levels | None = None
    history: LabelHistory | None = None
    correction: Correction | None = None

    @property
    def inputs(self) -> Rows:
        """The coordinates of all samples, as the predictor takes them."""
        return self.state.coordinates.corrected(self.correction, self.state.samples).every

    @property
    def index(self) -> SampleIndex:
        return self.state.samples.index

    @property
    def projections(self) -> Sequence[Projection]:
        return [encoder.projection for encoder in self.state.coordinates.encoders]

    def encode(self, number: int, data: Rows) -> Rows:
        return self.state.coordinates.encoders[number].rows(data)

    def from_terms(self, step: Step, numbers: Sequence[int]) -> Step:
        """A step on coordinates, as one on a block of each of the encoded views `numbers`.

        A column of the rows' batches may follow those blocks.
        """
        merges = self.state.coordinates.merges
        return partial(_after_merging, step, merges, self.correction, numbers)

    def embedder(self, numbers: Sequence[int]) -> Step:
        return self.from_terms(self.predictor.embed, numbers)

    def labeler(self, numbers: Sequence[int]) -> Step:
        # The step may travel to Dask's workers, so it holds nothing of the size of the samples.
        table = None if self.levels is None else self.levels.table[self.levels.chosen]
        step = partial(_labels, self.predictor, self.clustering.centers, table)
        return self.from_terms(step, numbers)

    def embedding(self) -> np.ndarray:
        samples = self.state.samples
        if not samples.is_sampled:
            return self.fitted_embedding.copy()
        embedding = collect(
            derive(self.predictor.embed, self.inputs, width=self.fitted_embedding.shape[1])
        )
        embedding[samples.fitted_rows] = self.fitted_embedding
        return embedding


def _after_merging(
    step: Step,
    merges: Sequence[Merge],
    correction: Correction | None,
    numbers: Sequence[int],
    *blocks: np.ndarray,
) -> np.ndarray:
    coordinates = merged(merges, numbers, *blocks[: len(numbers)])
    return step(correction(coordinates, *blocks[len(numbers) :]) if correction else coordinates)


def _labels(
    predictor: Predictor, centers: np.ndarray, table: np.ndarray | None, coordinates: np.ndarray
) -> np.ndarray:
    labels = predictor.label(centers, coordinates)
    return labels if table is None else np.where(labels < 0, -1, table[labels])
