"""A fitted model of CICAG."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastmvc._backend.blocks import Rows
from fastmvc._backend.rows import collect
from fastmvc._cicag.components import component_rows, join
from fastmvc._cicag.embedding import embed_components
from fastmvc._cicag.graphs import AnchorModel, Scorer
from fastmvc._input.sample_index import SampleIndex
from fastmvc._model import Clustering, Embed, embedding_rows
from fastmvc._preprocessing.projection import Projection


@dataclass(frozen=True)
class CICAGModel:
    """`components` holds every sample's X_i side by side; the graphs follow from it.

    `spectral_map` takes a row of the fused graph to the leading left singular vectors.
    """

    clustering: Clustering
    index: SampleIndex
    projections: tuple[Projection, ...]
    components: Rows
    anchor_model: AnchorModel
    spectral_map: np.ndarray

    def encode(self, number: int, data: Rows) -> Rows:
        return component_rows(self.projections[number], data)

    def embedder(self, numbers: Sequence[int]) -> Embed:
        return partial(_embed_views, self.anchor_model.scorer, self.spectral_map, numbers)

    def embedding(self) -> np.ndarray:
        embed = partial(embed_components, self.anchor_model.scorer, self.spectral_map)
        return collect(embedding_rows(embed, self.clustering.centers, self.components))


def _embed_views(
    scorer: Scorer, spectral_map: np.ndarray, numbers: Sequence[int], *blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return embed_components(scorer, spectral_map, join(scorer.model.bounds, numbers, *blocks))
