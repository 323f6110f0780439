"""A fitted model of CICAG."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastmvc._backend.blocks import Rows
from fastmvc._backend.rows import collect, derive
from fastmvc._cicag.components import component_rows, join
from fastmvc._cicag.embedding import embed_components, label_components
from fastmvc._cicag.graphs import AnchorModel
from fastmvc._input.sample_index import SampleIndex
from fastmvc._model import Clustering, Step
from fastmvc._preprocessing.projection import Projection


@dataclass(frozen=True)
class CICAGModel:
    """`components` holds every sample's X_i side by side; the graphs follow from it.

    `spectral_map` takes a row of the fused graph to the leading left singular vectors.
    """

    clustering: Clustering
    index: SampleIndex
    projections: tuple[Projection, ...]
    view_weights: np.ndarray
    components: Rows
    anchor_model: AnchorModel
    spectral_map: np.ndarray

    def encode(self, number: int, data: Rows) -> Rows:
        return component_rows(self.projections[number], data)

    def embedder(self, numbers: Sequence[int]) -> Step:
        embed = partial(embed_components, self.anchor_model.scorer, self.spectral_map)
        return partial(_after_joining, embed, self.anchor_model.bounds, self.view_weights, numbers)

    def labeler(self, numbers: Sequence[int]) -> Step:
        model, centers = self.anchor_model, self.clustering.centers
        label = partial(label_components, model.scorer, self.spectral_map, centers)
        return partial(_after_joining, label, model.bounds, self.view_weights, numbers)

    def embedding(self) -> np.ndarray:
        embed = partial(embed_components, self.anchor_model.scorer, self.spectral_map)
        return collect(derive(embed, self.components, width=self.spectral_map.shape[1]))


def _after_joining(
    step: Step, bounds: np.ndarray, weights: np.ndarray, numbers: Sequence[int], *blocks: np.ndarray
) -> np.ndarray:
    return step(join(bounds, weights, numbers, *blocks))
