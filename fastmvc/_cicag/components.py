"""The X_i of CICAG: each view's principal components, side by side. An absent sample has zeros."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fastmvc._backend.arrays import normalize_rows, squared_norms
from fastmvc._backend.blocks import Block, Rows
from fastmvc._backend.rows import derive, scatter_rows, store
from fastmvc._input.intake import View
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.reduction import fit_where_stored

_PASSES = 3
# Components beyond c for each view; fewer where all the samples' would pass _COMPONENT_BYTES.
SPARE_COMPONENTS, _FEW_SPARE, _COMPONENT_BYTES = 24, 8, 2**31
# A sample that lies exactly at the origin is moved by this much, so that it is not absent.
_OFF_ORIGIN = 1e-15


def fit_components(
    view: View, scaling: str, n_clusters: int, n_samples: int, n_views: int, seed: int
) -> Projection:
    """The projection of one of `n_views` views, which has been `prepare`d."""
    ample = 4 * n_samples * n_views * (n_clusters + SPARE_COMPONENTS) <= _COMPONENT_BYTES
    n_components = n_clusters + (SPARE_COMPONENTS if ample else _FEW_SPARE)
    return fit_where_stored(view, scaling, n_clusters, n_components, _PASSES, seed)


def _components(projection: Projection, block: Block) -> np.ndarray:
    scores, present = projection(block)
    scores = scores if projection.scaler.name == "none" else normalize_rows(scores)
    scores[present & (squared_norms(scores) == 0), :1] = _OFF_ORIGIN
    return scores


def component_rows(projection: Projection, data: Rows) -> Rows:
    step = partial(_components, projection)
    return derive(step, data, width=projection.width, block=projection.block(data))


def view_bounds(projections: Sequence[Projection]) -> np.ndarray:
    return np.cumsum([0, *(projection.width for projection in projections)])


def join(bounds: np.ndarray, numbers: Sequence[int], *blocks: np.ndarray) -> np.ndarray:
    """The views `numbers` side by side. Those that a sample has stand in for those it lacks."""
    joined = np.zeros((len(blocks[0]), bounds[-1]), np.float32)
    count, n_views = np.zeros(len(joined), np.float32), np.count_nonzero(np.diff(bounds))
    for number, block in zip(numbers, blocks, strict=True):
        joined[:, bounds[number] : bounds[number + 1]] = block
        count += squared_norms(block) > 0
    if count.min() < n_views:
        joined *= (np.float32(n_views) / np.maximum(count, 1))[:, None]
    return joined


def joined_components(
    views: Sequence[View], projections: Sequence[Projection], n_samples: int
) -> Rows:
    """Every sample's components, computed once."""
    parts = [
        scatter_rows(component_rows(projection, view.data), view.positions, n_samples)
        for view, projection in zip(views, projections, strict=True)
    ]
    bounds = view_bounds(projections)
    return store(derive(partial(join, bounds, range(len(views))), *parts, width=bounds[-1]))
