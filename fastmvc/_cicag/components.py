"""The X_i of CICAG: each view's principal components, side by side. An absent sample has zeros."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fastmvc._backend.arrays import normalize_rows, round_mantissa, squared_norms
from fastmvc._backend.blocks import Block, Rows, in_memory, size_in_bytes, take
from fastmvc._backend.rows import collect, derive, on_rows, sample_rows, scatter_rows, store
from fastmvc._continual.coordinates import TINY, has_view, restored
from fastmvc._fastmvc.signal import find_signal
from fastmvc._fastmvc.view_weights import credit_for
from fastmvc._input.intake import View
from fastmvc._input.markers import Features
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.reduction import fit_projection
from fastmvc._solvers.seeds import stage_rng

_PASSES = 8
# The rows that a view is fitted on, and those among them that tell its signal from its noise.
_SAMPLE, _SIGNAL_SAMPLE = 30_000, 8192
# Up to this size, a sample from disk is read once and serves both.
_SAMPLE_BYTES = 2**29
# Components beyond c for each view; fewer where all the samples' would pass _COMPONENT_BYTES.
SPARE_COMPONENTS, _FEW_SPARE, _COMPONENT_BYTES = 24, 8, 2**31
# A sample that lies exactly at the origin is moved by this much, so that it is not absent.
_OFF_ORIGIN = 1e-6


def fit_components(
    view: View, scaling: str, n_clusters: int, n_samples: int, n_views: int, seed: int
) -> tuple[Projection, float]:
    """The projection and the weight of one of `n_views` views, which has been `prepare`d."""
    ample = 4 * n_samples * n_views * (n_clusters + SPARE_COMPONENTS) <= _COMPONENT_BYTES
    n_components = n_clusters + (SPARE_COMPONENTS if ample else _FEW_SPARE)
    settings = scaling, n_clusters, n_components, _PASSES, seed
    if view.kind is not Features:
        projection = fit_projection(view, *settings)
        return projection, float(projection.width > 0)
    described, is_stored = view.without_rows(), not in_memory(view.data)

    def fit(data: Rows) -> tuple[Projection, float]:
        if is_stored and size_in_bytes(data) <= _SAMPLE_BYTES:
            data = take(data, np.arange(data.shape[0]))
        projection = fit_projection(replace(described, data=data), *settings)
        return _to_signal(projection, data, seed) if projection.width else (projection, 0.0)

    return on_rows(fit, view.data, sample_rows(view.n_rows, _SAMPLE, stage_rng(seed, 4)))


def _to_signal(projection: Projection, data: Rows, seed: int) -> tuple[Projection, float]:
    """Without the components that hold only noise, and would give the view's columns away."""
    sample = take(data, sample_rows(data.shape[0], _SIGNAL_SAMPLE, stage_rng(seed, 5)))
    step = partial(_scores, projection)
    points = collect(derive(step, sample, width=projection.width, block=projection.block(sample)))
    present = squared_norms(points) > 0
    edge = projection.noise.edge(int(present.sum()))
    signal = find_signal(points, present, projection, edge, stage_rng(seed, 6))
    weight = credit_for(signal, projection.kind, projection.width) ** 0.5
    return projection.followed_by(signal.mean, signal.embedding), weight


def _scores(projection: Projection, block: Block) -> np.ndarray:
    return projection(block)[0]


def _components(projection: Projection, block: Block) -> np.ndarray:
    """A row of zeros is made `TINY`, to count only where no other view has the sample."""
    scores, present = projection(block)
    is_zero = projection.zero_rows(block, present) & (projection.kind == "Features")
    if is_zero.any():
        scores[is_zero] = projection.zero_scores()
    scores = scores if projection.scaler.name == "none" else normalize_rows(scores)
    scores[(present | is_zero) & ~has_view(scores), :1] = _OFF_ORIGIN
    scores[is_zero] *= TINY
    return scores


def component_rows(projection: Projection, data: Rows) -> Rows:
    step = partial(_components, projection)
    return derive(step, data, width=projection.width, block=projection.block(data))


def view_bounds(projections: Sequence[Projection]) -> np.ndarray:
    return np.cumsum([0, *(projection.width for projection in projections)])


def join(
    bounds: np.ndarray, weights: np.ndarray, numbers: Sequence[int], *blocks: np.ndarray
) -> np.ndarray:
    """The views `numbers` side by side, times their `weights`, and rounded.

    Those that a sample has stand in for those it lacks.
    """
    joined = np.zeros((len(blocks[0]), bounds[-1]), np.float32)
    covered, total = np.zeros(len(joined), np.float32), weights[np.diff(bounds) > 0].sum()
    for number, block in zip(numbers, blocks, strict=True):
        np.multiply(block, weights[number], out=joined[:, bounds[number] : bounds[number + 1]])
        covered += weights[number] * has_view(block)
    if covered.min() < 0.999 * total:
        joined = restored(joined) * (total / np.where(covered > 0, covered, total))[:, None]
    return round_mantissa(joined)


def joined_components(
    views: Sequence[View], projections: Sequence[Projection], weights: np.ndarray, n_samples: int
) -> Rows:
    """Every sample's components, computed once."""
    parts = [
        scatter_rows(component_rows(projection, view.data), view.positions, n_samples)
        for view, projection in zip(views, projections, strict=True)
    ]
    bounds = view_bounds(projections)
    return store(
        derive(partial(join, bounds, weights, range(len(views))), *parts, width=bounds[-1])
    )
