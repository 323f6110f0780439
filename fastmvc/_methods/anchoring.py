"""CICAG: from the views to anchor graphs, and from the fused graph to labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._execution.executor import INLINE, Executor
from .._execution.rows import Block, Rows, derive, sample_rows
from .._solvers.algebra import principal_axes, unit
from .._solvers.anchor_graphs import AnchorModel, Scorer, first_moments, solve
from .._solvers.balance import score_block
from .._solvers.components import leading_axes
from .._solvers.kmeans import kmeans
from .._views.intake import View
from .._views.projection import Projection
from .._views.reduction import Plan, fit_where_stored, prepare
from .._views.roster import Roster
from .model import (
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

_COARSE_SAMPLES = 8192
import os

T = dict(extra=12, passes=3, wh=0, un=0)
T.update(eval(os.environ.get("T", "{}")))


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
        n_anchors = len(self.anchor_model.shift)
        step = partial(_transposed, of_block)
        return derive(step, self.samples, width=n_anchors, block=score_block(n_anchors))


def _transposed(of_block: Callable[[Block], np.ndarray], block: Block) -> np.ndarray:
    return of_block(block).T


def _components(projection: Projection, block: Block) -> np.ndarray:
    scores, present = projection(block)
    return flagged(unit(scores) if T["un"] else scores, present)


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


def _spectral_map(graph: np.ndarray, n_clusters: int) -> np.ndarray:
    """From the m × b fused graph, the map to the c leading left singular vectors of Z*·D^-½."""
    scale = np.maximum(graph.sum(1, np.float64), 1e-12) ** -0.5
    mean = graph.mean(1, np.float64)
    # About its mean, so that the constant leading vector does not drown the others in rounding.
    graph = (graph - mean[:, None].astype(np.float32)) * scale[:, None].astype(np.float32)
    if len(graph) <= 8 * n_clusters:
        values, axes = principal_axes((graph @ graph.T).astype(np.float64), n_clusters - 1, 1e-4)
    else:
        rng = np.random.default_rng(0)
        values, axes = leading_axes(
            graph.T, np.zeros(len(graph), np.float32), n_clusters - 1, 4, rng, INLINE
        )
    axes = axes[:, values > 1e-6] * scale[:, None] / values[values > 1e-6]
    # A row of the graph sums to 1, so a constant in the map is a constant in the result.
    constant = np.full((len(graph), 1), graph.shape[1] ** -0.5)
    spectral = np.hstack([constant, axes - mean @ axes])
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

    def n_bytes(self, n_samples: int, widths: Sequence[int]) -> int:
        """About the most memory that a fit holds; many rows' components go to a temporary file."""
        n_components = sum(min(width + 1, self.n_clusters + T["extra"]) for width in widths)
        n_coarse = min(n_samples, max(_COARSE_SAMPLES, 4 * self.n_anchors))
        return self.n_anchors * (16 * n_coarse + 64 * n_components + 8192) + 24 * n_samples

    def project(self, view: View, scaling: str, executor: Executor) -> tuple[Projection, Rows]:
        view = prepare(view, executor)
        plan = Plan(self.n_clusters, self.n_clusters + T["extra"], T["passes"], scaling, self.seed)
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
        if len(coarse) < n_samples:
            # Most of the way on a sample; a few passes over all rows then settle it.
            model, moments, _, _ = solve(model, moments, coarse, self.tol, self.max_iter, executor)
        model, _, objective, converged = solve(
            model, moments, samples, self.tol, self.max_iter, executor
        )

        scorer = model.scorer
        graph = np.hstack(
            executor.map(scorer.fused_graph, np.array_split(informed, -(-len(informed) // 1024)))
        )
        spectral = _spectral_map(graph, n_clusters)
        centres = kmeans(unit(graph.T @ spectral), n_clusters, rng, executor)
        labels = executor.collect(label_rows(partial(_embed, scorer, spectral), centres, samples))
        outcome = Outcome(labels, centres, np.array(objective), converged)
        projections = tuple(projection for projection, _ in views)
        return AnchoredModel(roster, projections, executor.keep(samples), model, spectral, outcome)
