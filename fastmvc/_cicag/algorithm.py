"""CICAG. `fit` is its Algorithm 1, and `solve` the loop in lines 2 to 6."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastmvc._backend.arrays import normalize_rows, squared_norms
from fastmvc._backend.assign import assign, label_means
from fastmvc._backend.rows import Rows, collect, derive, keep, sample_rows, take_rows
from fastmvc._cicag.balance import NEWTON_ANCHORS, balance
from fastmvc._cicag.components import SPARE_COMPONENTS, joined_components, view_bounds
from fastmvc._cicag.embedding import embed_components, fit_spectral_map, label_components
from fastmvc._cicag.graphs import AnchorModel, graph_rows, pull_together, update_graphs
from fastmvc._cicag.model import CICAGModel
from fastmvc._input.intake import View
from fastmvc._input.sample_index import SampleIndex
from fastmvc._model import Clustering
from fastmvc._preprocessing.projection import Projection
from fastmvc._solvers.algebra import procrustes
from fastmvc._solvers.hartigan import hartigan
from fastmvc._solvers.kmeans import kmeans, kmeans_from, lloyd
from fastmvc._solvers.seeds import stage_rng

_COARSE_SAMPLES, _CLUSTER_SAMPLES = 8192, 24
_BALANCE_TOL = 5e-5


@dataclass(frozen=True)
class Settings:
    """The checked parameters of `CICAG`. `weights` are α, β and γ."""

    n_clusters: int
    n_anchors: int
    weights: tuple[float, float, float]
    tol: float
    max_iter: int

    @property
    def n_coarse(self) -> int:
        """The size of the sample on which the iterations begin."""
        return max(self.n_dense, _CLUSTER_SAMPLES * self.n_clusters)

    @property
    def n_dense(self) -> int:
        """How many of its rows serve the steps that hold a whole graph or cost as much."""
        return max(_COARSE_SAMPLES, 4 * self.n_anchors)

    def n_bytes(self, n_samples: int, widths: Sequence[int]) -> int:
        """About the most memory that a fit holds; many rows' components go to a temporary file."""
        n_components = sum(min(width + 1, self.n_clusters + SPARE_COMPONENTS) for width in widths)
        n_dense, n_coarse = min(n_samples, self.n_dense), min(n_samples, self.n_coarse)
        for_anchors = self.n_anchors * (16 * n_dense + 64 * n_components + 8192)
        return for_anchors + 16 * n_coarse * n_components + 24 * n_samples


@dataclass(frozen=True)
class Progress:
    """A model, the moments of its graphs, and the objective at each iteration so far."""

    model: AnchorModel
    moments: np.ndarray
    objective: tuple[float, ...] = ()
    converged: bool = False


def fit(
    index: SampleIndex,
    views: Sequence[View],
    projections: Sequence[Projection],
    weights: np.ndarray,
    settings: Settings,
    seed: int,
) -> CICAGModel:
    """Algorithm 1 on the views' components, and k-means on the singular vectors of Z*."""
    n_samples, n_clusters, n_anchors = index.n_samples, settings.n_clusters, settings.n_anchors
    tol, max_iter, rng = settings.tol, settings.max_iter, stage_rng(seed, 2)
    components = joined_components(views, projections, weights, n_samples)

    # Line 1, on a sample.
    coarse = take_rows(components, sample_rows(n_samples, settings.n_coarse, rng))
    observed = squared_norms(coarse) > 0
    points = coarse[observed] if observed.any() else coarse
    few, bounds = sample_rows(len(points), settings.n_dense, rng), view_bounds(projections)
    # A weight enters a score once, where k-means would square it.
    roots = np.repeat(np.sqrt(weights) + (weights == 0), np.diff(bounds)).astype(np.float32)
    labels = first_labels(points / roots, few, n_clusters, rng)
    moments = first_moments(points, labels, n_clusters, n_anchors, rng)
    start = 0 * moments, np.zeros(n_anchors), bounds
    progress = Progress(AnchorModel(*start, n_clusters, *settings.weights), moments)

    # Lines 2 to 6: most of the way on samples, so that a few passes over all rows settle it.
    if len(coarse) < n_samples:
        progress = solve(progress, coarse, tol, max_iter)
    if 16 * settings.n_coarse < n_samples:
        finer = take_rows(components, sample_rows(n_samples, 8 * settings.n_coarse, rng))
        progress = solve(progress, finer, 3 * tol, max_iter)
    progress = solve(progress, components, tol * (10 if len(coarse) < n_samples else 1), max_iter)
    model, balanced = rebalanced(progress.model, components, _BALANCE_TOL)

    # Line 7: Z* (Eq. 36), on the sample.
    graph = collect(graph_rows(model.scorer.fused_graph, points[few], n_anchors))
    spectral_map = fit_spectral_map(graph, n_clusters, rng)
    embed = partial(embed_components, model.scorer, spectral_map)
    embedding = collect(derive(embed, points, width=spectral_map.shape[1]))
    centers = final_centers(embedding, few, normalize_rows(spectral_map[:n_clusters]), rng)
    label = partial(label_components, model.scorer, spectral_map, centers)
    labels = collect(derive(label, components, width=None, dtype=np.int64))
    converged = progress.converged and balanced
    clustering = Clustering(labels, centers, np.array(progress.objective), converged)
    return CICAGModel(
        clustering, index, tuple(projections), weights, keep(components), model, spectral_map
    )


def solve(start: Progress, components: Rows, tol: float, max_iter: int) -> Progress:
    """Lines 2 to 6, until the objective falls by less than `tol` for each sample and view.

    The moments and ν are run ahead along their last step, and a step that then fails to descend
    is taken back.
    """
    # The objective's error is of second order in the error of the column sums.
    balance_tol = float(np.clip(0.3 * np.sqrt(tol), 1e-4, 1e-2))
    if len(start.model.shift) > NEWTON_ANCHORS:  # Each digit then costs many passes.
        balance_tol *= 10
    now = old = Progress(start.model, start.moments)
    # The objective passes through zero as γ grows, so its own size is no measure of a gain.
    run, n_terms = 0, components.shape[0] * len(start.model.views)
    for _ in range(max_iter):
        momentum = max(run - 1, 0) / (run + 2)
        # Line 3: A_i by Theorem 1.
        model = update_anchors(now.model, now.moments + momentum * (now.moments - old.moments))
        # Lines 4 and 5: Z_i by Theorem 2, and Z by Theorem 3, whose multipliers ν come first.
        model = replace(model, shift=model.shift + momentum * (model.shift - old.model.shift))
        model = rebalanced(model, components, balance_tol)[0]
        value, moments = update_graphs(model, components)
        gain = now.objective[-1] - value if now.objective else np.inf
        run = run + 1 if gain > 0 else 0
        if gain > 0:
            old, now = now, Progress(model, moments, (*now.objective, float(value)))
        if gain <= tol * n_terms and (gain > 0 or not momentum):
            return replace(now, converged=True)
    return now


def first_labels(
    points: np.ndarray, few: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """k-means on a `few` rows, then Hartigan's on all, which frees the rows of small clusters."""
    labels = assign(points, kmeans(points[few], n_clusters, rng))
    return hartigan(normalize_rows(points), labels, np.arange(len(points)), n_clusters)


def first_moments(
    points: np.ndarray,
    labels: np.ndarray,
    n_clusters: int,
    n_anchors: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """XᵀZ for the graph of line 1: within each cluster, the nearest of a few members."""
    anchor = labels.copy()
    for cluster in np.unique(labels):
        members, own = np.flatnonzero(labels == cluster), np.arange(cluster, n_anchors, n_clusters)
        seeds = points[rng.permutation(members)[: len(own)]]
        anchor[members] = own[assign(points[members], seeds)]
    counts = np.bincount(anchor, minlength=n_anchors)
    return (label_means(points, anchor, n_anchors) * counts[:, None]).T


def final_centers(
    embedding: np.ndarray, few: np.ndarray, anchors: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """k-means from its own start on a `few` rows, or from one of the embedded `anchors` for each
    cluster, which does better among many small clusters."""
    n_clusters, in_use = len(anchors), anchors[np.unique(assign(embedding, anchors))]
    own = kmeans(embedding[few], n_clusters, rng)
    return lloyd(embedding, np.array([own, kmeans_from(embedding, in_use, n_clusters, 0, rng)]), 10)


def update_anchors(model: AnchorModel, moments: np.ndarray) -> AnchorModel:
    """Theorem 1: A_i = U_c·V_cᵀ, from the SVD of X_iᵀ(αZ_i + (1 − α)Z)G."""
    pulled = pull_together(moments, model.n_clusters)
    anchors = np.vstack([procrustes(pulled[view], model.n_clusters) for view in model.views])
    return replace(model, anchors=anchors)


def rebalanced(model: AnchorModel, components: Rows, tol: float) -> tuple[AnchorModel, bool]:
    """Theorem 3: the model whose ν balances Z to `tol`, and whether that was reached."""
    dual = balance(model.scorer.common_scores, components, model.shift, tol)
    return replace(model, shift=dual.shift), dual.converged
