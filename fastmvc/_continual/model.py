"""A fitted model of a continual method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from fastmvc._backend.blocks import Rows
from fastmvc._backend.rows import collect
from fastmvc._continual.coordinates import Coordinates
from fastmvc._continual.history import LabelHistory
from fastmvc._continual.predictor import Predictor
from fastmvc._continual.samples import Samples
from fastmvc._input.sample_index import SampleIndex
from fastmvc._model import Clustering, Embed, embedding_rows
from fastmvc._preprocessing.projection import Projection


class ContinualState(Protocol):
    """What the states of both methods have."""

    @property
    def seed(self) -> int: ...

    @property
    def samples(self) -> Samples: ...

    @property
    def coordinates(self) -> Coordinates: ...


AnyState = TypeVar("AnyState", bound=ContinualState)


@dataclass(frozen=True)
class ContinualModel(Generic[AnyState]):
    """A state, and what the method's `cluster` made of it. The estimator adds the `history`."""

    state: AnyState
    clustering: Clustering
    fitted_embedding: np.ndarray
    predictor: Predictor
    history: LabelHistory | None = None

    @property
    def index(self) -> SampleIndex:
        return self.state.samples.index

    @property
    def projections(self) -> Sequence[Projection]:
        return [encoder.projection for encoder in self.state.coordinates.encoders]

    def encode(self, number: int, data: Rows) -> Rows:
        return self.state.coordinates.encoders[number].rows(data)

    def embedder(self, numbers: Sequence[int]) -> Embed:
        return self.predictor

    def embedding(self) -> np.ndarray:
        samples, rows = self.state.samples, self.state.coordinates.all_coordinates
        if not samples.is_sampled:
            return self.fitted_embedding.copy()
        embedding = collect(embedding_rows(self.predictor, self.clustering.centers, rows))
        embedding[samples.fitted_rows] = self.fitted_embedding
        return embedding
