"""CICAG: from the views to anchor graphs, and from the fused graph to labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._backend.rows import Block, Rows, derive, sample_rows
from fastmvc._cicag.algorithm import (
    AnchorModel,
    Progress,
    Scorer,
    first_moments,
    rebalanced,
    solve,
)
from fastmvc._cicag.balance import score_block
from fastmvc._input.intake import View
from fastmvc._input.sample_index import Roster
from fastmvc._model import (
    ROW_BLOCK,
    Embed,
    Model,
    Outcome,
    aligned,
    embedding_rows,
    flagged,
    label_rows,
    stage_rng,
)
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.reduction import Plan, fit_where_stored, prepare
from fastmvc._solvers.algebra import multiply, unit
from fastmvc._solvers.components import leading_axes
from fastmvc._solvers.kmeans import kmeans

_COARSE_SAMPLES = 8192
_PASSES = 3
_BALANCE_TOL = 5e-5
# Components beyond c for each view; fewer where all the samples' would pass _COMPONENT_BYTES.
_SPARE, _FEW_SPARE, _COMPONENT_BYTES = 24, 8, 2**31


@dataclass(frozen=True)
class AnchoredModel(Model):
    """`samples` holds every view's components side by side, flagged; the graphs follow from it.

    `spectral` maps a row of the fused graph to the leading left singular vectors.
    """

    known_samples: Roster
    views: tuple[Projection, ...]
    samples: Rows
    anchor_model: AnchorModel
    spectral: np.ndarray
    outcome: Outcome

    @property
    def roster(self) -> Roster:
        return self.known_samples

    @property
    def projections(self) -> Sequence[Projection]:
        return self.views

    def encode(self, number: int, data: Rows) -> Rows:
        return _encode(self.views[number], data)

    def embedder(self, numbers: Sequence[int]) -> Embed:
        join = partial(_join, self.anchor_model.bounds, numbers)
        return partial(_embed_views, join, self.anchor_model.scorer, self.spectral)

    def fitted_embedding(self, executor: Executor) -> np.ndarray:
        embed = partial(_embed, self.anchor_model.scorer, self.spectral)
        return executor.collect(embedding_rows(embed, self.outcome.centres, self.samples))

    def graph(self, of_block: Callable[[Block], np.ndarray]) -> Rows:
        """An n × m graph, from the step that gives an m × b block of it."""
        return _graph_rows(of_block, self.samples, len(self.anchor_model.shift))


def _graph_rows(of_block: Callable[[Block], np.ndarray], samples: Rows, n_anchors: int) -> Rows:
    return derive(
        partial(_transposed, of_block), samples, width=n_anchors, block=score_block(n_anchors)
    )


def _transposed(of_block: Callable[[Block], np.ndarray], block: Block) -> np.ndarray:
    return of_block(block).T


def _components(projection: Projection, block: Block) -> np.ndarray:
    scores, present = projection(block)
    return flagged(scores if projection.scaler.name == "none" else unit(scores), present)


def _encode(projection: Projection, data: Rows) -> Rows:
    step = partial(_components, projection)
    return derive(step, data, width=projection.width + 1, block=projection.block(data))


def _join(bounds: np.ndarray, numbers: Sequence[int], *blocks: np.ndarray) -> np.ndarray:
    """The views side by side. Those that a sample has stand in for those that it lacks."""
    joined = np.zeros((len(blocks[0]), bounds[-1] + 1), np.float32)
    for number, block in zip(numbers, blocks, strict=True):
        joined[:, bounds[number] : bounds[number + 1]] = block[:, :-1]
    count, n_views = sum(block[:, -1] for block in blocks), np.count_nonzero(np.diff(bounds))
    if np.min(count) < n_views:
        joined *= (np.float32(n_views) / np.maximum(count, 1))[:, None]
    joined[:, -1] = count
    return joined


def _embed(
    scorer: Scorer, spectral: np.ndarray, block: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return unit(scorer.fused_graph(block).T @ spectral), block[:, -1] > 0


def _embed_views(
    join: Callable[..., np.ndarray], scorer: Scorer, spectral: np.ndarray, *blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return _embed(scorer, spectral, join(*blocks))


def _spectral_map(
    graph: np.ndarray, n_clusters: int, rng: np.random.Generator, executor: Executor
) -> np.ndarray:
    """From b rows of the fused graph, the map to the c leading left singular vectors of Z*·D^-½.

    The first is constant. The others keep their relative singular values.
    """
    n_rows, n_anchors = graph.shape
    mean = graph.mean(0, np.float64)
    scale = np.maximum(mean * n_rows, 1e-12) ** -0.5
    # About its mean, so that the constant vector does not drown the others in rounding.
    centred = (graph - mean.astype(np.float32)) * scale.astype(np.float32)
    values, axes = leading_axes(
        centred, np.zeros(n_anchors, np.float32), n_clusters - 1, 6, rng, executor
    )
    values = values[values > 1e-6]
    axes = axes[:, : len(values)] * scale[:, None] * np.sqrt(len(values) / (values @ values or 1))
    # A row of the graph sums to 1, so a constant in the map is a constant in the result.
    spectral = np.hstack([np.full((n_anchors, 1), n_rows**-0.5), axes - mean @ axes])
    return np.pad(spectral, ((0, 0), (0, n_clusters - spectral.shape[1]))).astype(np.float32)


@dataclass(frozen=True)
class Anchoring:
    """The settings are those of `CICAG`."""

    n_clusters: int
    n_anchors: int
    weights: tuple[float, float, float]
    tol: float
    max_iter: int
    seed: int

    def n_components(self, n_samples: int, n_views: int) -> int:
        ample = 4 * n_samples * n_views * (self.n_clusters + _SPARE) <= _COMPONENT_BYTES
        return self.n_clusters + (_SPARE if ample else _FEW_SPARE)

    def n_bytes(self, n_samples: int, widths: Sequence[int]) -> int:
        """About the most memory that a fit holds; many rows' components go to a temporary file."""
        n_components = sum(min(width + 1, self.n_clusters + _SPARE) for width in widths)
        n_coarse = min(n_samples, max(_COARSE_SAMPLES, 4 * self.n_anchors))
        return self.n_anchors * (16 * n_coarse + 64 * n_components + 8192) + 24 * n_samples

    def project(
        self, view: View, n_components: int, scaling: str, executor: Executor
    ) -> tuple[Projection, Rows]:
        view = prepare(view, executor)
        plan = Plan(self.n_clusters, n_components, _PASSES, scaling, self.seed)
        projection = fit_where_stored(view, plan, executor)
        return projection, _encode(projection, view.data)

    def fit(
        self,
        roster: Roster,
        views: Sequence[tuple[Projection, Rows]],
        rows: Sequence[np.ndarray | None],
        executor: Executor,
    ) -> AnchoredModel:
        n_samples, n_clusters, rng = roster.n_samples, self.n_clusters, stage_rng(self.seed, 2)
        bounds = np.cumsum([0, *(projection.width for projection, _ in views)])
        parts = [
            aligned(part, at, n_samples, executor)
            for (_, part), at in zip(views, rows, strict=True)
        ]
        join = partial(_join, bounds, range(len(views)))
        samples = executor.store(derive(join, *parts, width=bounds[-1] + 1, block=ROW_BLOCK))

        size = max(_COARSE_SAMPLES, 4 * self.n_anchors)
        coarse = executor.take(samples, sample_rows(n_samples, size, rng))
        informed = coarse[coarse[:, -1] > 0] if coarse[:, -1].any() else coarse
        points = np.ascontiguousarray(informed[:, :-1])
        moments = first_moments(points, n_clusters, self.n_anchors, rng, executor)
        model = AnchorModel(
            0 * moments, np.zeros(self.n_anchors), bounds, n_clusters, *self.weights
        )
        progress = Progress(model, moments)
        if len(coarse) < n_samples:
            # Most of the way on samples; a few passes over all rows then settle it.
            progress = solve(progress, coarse, self.tol, self.max_iter, executor)
        if 16 * size < n_samples:
            finer = executor.take(samples, sample_rows(n_samples, 8 * size, rng))
            progress = solve(progress, finer, self.tol, self.max_iter, executor)
        tol = self.tol * (10 if len(coarse) < n_samples else 1)
        progress = solve(progress, samples, tol, self.max_iter, executor)
        model, balanced = rebalanced(progress.model, samples, _BALANCE_TOL, executor)

        scorer = model.scorer
        graph = executor.collect(_graph_rows(scorer.fused_graph, informed, self.n_anchors))
        spectral = _spectral_map(graph, n_clusters, rng, executor)
        centres = kmeans(unit(multiply(graph, spectral, executor)), n_clusters, rng, executor)
        labels = executor.collect(label_rows(partial(_embed, scorer, spectral), centres, samples))
        outcome = Outcome(
            labels, centres, np.array(progress.objective), progress.converged and balanced
        )
        projections = tuple(projection for projection, _ in views)
        return AnchoredModel(roster, projections, executor.keep(samples), model, spectral, outcome)
