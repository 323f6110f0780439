"""FastMVC: a sketch of all views' components and a buffer of their neighbours, fused by Eq. 13."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._execution.executor import Executor
from .._execution.rows import sample_rows, spans
from .._solvers.algebra import Sparse, cross, multiply, principal_axes, unit
from .._solvers.cuts import best_count, retention, score_counts
from .._solvers.fusion import Fusion
from .._solvers.neighbors import find_neighbors
from .._solvers.pair_buffer import PairBuffer, neighbor_graph
from .._solvers.spectral import fading, n_directions, smooth_directions
from .._views.intake import Name
from .._views.reduction import Plan
from .model import ROW_BLOCK, stage_rng
from .stream import Encoder, Fused, Method, Reduced, Stream, Update, directions
from .view_weights import PROBE_SAMPLES, Jury

# Views are embedded as for this many clusters when the number is yet to be chosen.
_UNKNOWN_CLUSTERS = 10
_MAX_CHOICE = 40

T = dict(
    budget=100, wh=1, Ks=20,
    width=128,
    used=48,div=100,tm=1,
mom=0,
    mult=20,
    tol=1e-4,
    mix=1,
    g=1,
    K=20,
    nd=100,
    passes=3,
    prior=1.0,
    t=1,
)
T.update(eval(os.environ.get("T", "{}")))


@dataclass(frozen=True)
class Sketch:
    """The stream's coordinates are orthonormal; times `strengths` they are the sketch S.

    `shares[v]` is view v's embedding in those coordinates, which lets its weight be revised.
    """

    strengths: np.ndarray
    shares: tuple[np.ndarray, ...]
    weights: np.ndarray
    jury: Jury


@dataclass(frozen=True)
class Sketching(Method):
    """`given_weights` maps the views' names to the user's weights, or is None to judge them."""

    n_clusters: int = _UNKNOWN_CLUSTERS
    given_weights: Callable[[list[Name]], np.ndarray] | None = None
    choose: bool = False

    def plan(self, scaling: str, seed: int) -> Plan:
        return Plan(
            self.n_clusters, min(max(100, 2 * self.n_clusters), 256), T["passes"], scaling, seed
        )

    def n_neighbors(self, n_samples: int) -> int:
        return int(np.clip(n_samples // (2 * self.n_clusters), 5, T["K"]))

    def _n_used(self, n_samples: int) -> int:
        return max(T["used"], n_directions(self.n_clusters, n_samples))

    def bytes_per_sample(self, n_samples: int) -> int:
        return 3500 + 48 * self._n_used(n_samples)

    def absorb(self, stream: Stream, view: Reduced, executor: Executor) -> Update:
        n_samples, rng = len(view.present), stage_rng(stream.seed, 2)
        sketch: Sketch = stream.memory or Sketch(
            np.empty(0), (), np.empty(0), Jury.empty(sample_rows(n_samples, PROBE_SAMPLES, rng))
        )
        points = directions(view.projection, view.scores, view.present, executor)
        partners = view.partners
        if partners is None:
            rng, n_neighbors = stage_rng(stream.seed, 4), self.n_neighbors(n_samples)
            near = points if points.shape[1] <= T["nd"] else unit(points[:, : T["nd"]], executor)
            partners = find_neighbors(near, view.present, n_neighbors, rng, executor)[0]

        mean, whitening, own = _embed(points, view.present, self.n_clusters, executor)
        probe = points[sketch.jury.samples] @ whitening[:, : np.clip(self.n_clusters, 10, 32)]
        jury = sketch.jury.joined(probe, view.projection.structure * bool(len(whitening.T)))
        names = [*(old.projection.name for old in stream.encoders), view.projection.name]
        weights = jury.weights() if self.given_weights is None else self.given_weights(names)
        weights = weights / (weights.sum() or 1)

        # Spare directions make the result independent of the order; many rows do so anyway.
        width = n_directions(self.n_clusters, n_samples)
        width = max(T["width"], width + 32) if stream.core is None else max(32, width)
        overlap = cross(stream.coordinates, points, executor) @ whitening
        strengths, carry, entry, shares = _remember(sketch.shares, overlap, own, weights, width)
        buffer = stream.buffer or PairBuffer.empty(n_samples, T["budget"])
        buffer = buffer.merged(partners, len(names) - 1, np.sqrt(weights))
        encoder = Encoder(view.projection, True, None, mean, (whitening @ entry).astype(np.float32))
        term = multiply(points, encoder.loadings, executor)
        return Update(Sketch(strengths, shares, weights, jury), buffer, carry, term, encoder)

    def fuse(self, stream: Stream, executor: Executor) -> Fused:
        n_samples, n_clusters, k_scores = len(stream.seen), self.n_clusters, None
        scale, sketch = self._sketch(stream)
        graph, order = self._graph(stream, unit(sketch, executor), executor)
        if self.choose:
            k_scores = _score_counts(stream, graph, order, executor)
            n_clusters = best_count(k_scores)
        fusion, smoothness = _solve(stream, graph, order, n_directions(n_clusters, n_samples), executor)

        # Three readings of one solution: the graph alone, cut at k and at k + 1 directions, for
        # clear graphs; and all directions faded, beside the smoothed sketch, for noisy ones.
        position = np.argsort(order)
        smooth = fusion.consensus.take(position, 0)
        faded = unit(smooth * fading(smoothness, n_clusters), executor)
        smoothed = unit(multiply(graph, sketch.take(order, 0), executor), executor).take(position, 0)
        readings = [np.hstack([faded, smoothed])]
        if n_clusters < smooth.shape[1]:
            readings += [unit(smooth[:, : n_clusters + extra], executor) for extra in (1, 0)]

        def judge(labels: np.ndarray) -> float:
            return retention(graph, labels[order], n_clusters, executor)

        return Fused(readings, scale, n_clusters, fusion.objective, fusion.converged, k_scores, judge)

    def score_counts(self, stream: Stream, executor: Executor) -> np.ndarray:
        graph, order = self._graph(stream, unit(self._sketch(stream)[1], executor), executor)
        return _score_counts(stream, graph, order, executor)

    def _sketch(self, stream: Stream) -> tuple[np.ndarray, np.ndarray]:
        """The strengths of the directions in use, and S."""
        scale = stream.memory.strengths[: self._n_used(len(stream.seen))].astype(np.float32)
        return scale, stream.coordinates[:, : len(scale)] * scale

    def _graph(self, stream: Stream, points: np.ndarray, executor: Executor) -> tuple[Sparse, np.ndarray]:
        """W, half from the views' neighbours and half from the sketch's, with rows in `order`."""
        n_neighbors, buffer, rng = self.n_neighbors(len(points)), stream.buffer, stage_rng(stream.seed, 5)
        assert buffer is not None
        joint, order = find_neighbors(points, stream.seen, (n_neighbors:=min(n_neighbors,T['Ks'])), rng, executor)
        filled = np.flatnonzero(buffer.sources >= 0)
        filled = filled[
            stream.memory.weights[buffer.sources[filled]] > 0.01 * stream.memory.weights.max()
        ]
        views, groups = np.unique(buffer.sources[filled], return_inverse=True)
        groups = np.append(groups, np.full(n_neighbors, len(views)))
        position = np.full(len(order) + 1, -1, np.int32)
        position[order] = np.arange(len(order))
        partners = np.empty((len(order), len(groups)), np.int32)

        def renumber(span: slice) -> None:
            lists = buffer.partners.take(order[span], 0).take(filled, 1), joint.take(order[span], 0)
            position.take(np.hstack(lists), out=partners[span], mode="wrap")

        executor.map(renumber, spans(len(order), ROW_BLOCK))
        graph = neighbor_graph(
            partners, groups, np.append(stream.memory.weights[views], T["g"]), executor
        )
        if priors := stream.priors.within(stream.core):
            known = priors.matrix(len(order), rng)[order][:, order]
            graph = Sparse.of(graph.to_scipy() + T["prior"] * known)
        return graph, order


def _solve(
    stream: Stream, graph: Sparse, order: np.ndarray, width: int, executor: Executor
) -> tuple[Fusion, np.ndarray]:
    """Eq. 13 guided by the sketch's leading directions. More samples make the graph more
    trustworthy, so its weight grows with them."""
    guide = np.zeros((len(order), width), np.float32)
    guide[:, : stream.coordinates.shape[1]] = stream.coordinates[order, :width]
    weight = max(T["mult"], len(order) / T["div"])
    return smooth_directions(graph, guide, weight, T["tm"] * 1e-4 * T["mult"] / weight, executor)


def _score_counts(stream: Stream, graph: Sparse, order: np.ndarray, executor: Executor) -> np.ndarray:
    width = min(_MAX_CHOICE, len(order) // 3) + 1
    fusion, smoothness = _solve(stream, graph, order, width, executor)
    return score_counts(graph, fusion.consensus, smoothness, stage_rng(stream.seed, 6), executor)


def _embed(
    points: np.ndarray, present: np.ndarray, n_clusters: int, executor: Executor
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre `points` in place. Returns their mean, the map to the embedding E, and diag(EᵀE).

    A singular value s becomes s/√(s² + s_k²), so that no view or direction dominates.
    """
    n_present = max(int(present.sum()), 1)
    blocks = spans(len(points), 2 * ROW_BLOCK)
    total = executor.total(lambda span: present[span].astype(np.float32) @ points[span], blocks)
    mean = (total / n_present).astype(np.float32)

    def centre(span: slice) -> np.ndarray:
        block = points[span]
        block -= mean
        block[~present[span]] = 0
        return block.T @ block

    values, axes = principal_axes(executor.total(centre, blocks))
    kept = values > 1e-5 * np.sqrt(n_present)
    values, axes = values[kept], axes[:, kept]
    gain = np.sqrt(n_present / (values**2 + T['wh'] * values[:n_clusters].min(initial=np.inf) ** 2))
    return mean, (axes * gain).astype(np.float32), (values * gain) ** 2


def _remember(
    shares: tuple[np.ndarray, ...],
    overlap: np.ndarray,
    own: np.ndarray,
    weights: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, tuple[np.ndarray, ...]]:
    """The leading principal components of [S, E], with the old views reweighted inside S.

    `overlap` is UᵀE, U being the old coordinates, and `own` is diag(EᵀE). Returns the new
    strengths, the maps from U and from E to the new coordinates, and every view's share in them.
    """
    n_old = len(overlap)
    old = np.zeros((n_old, n_old))
    for share, weight in zip(shares, weights, strict=False):
        old += weight * (share @ share.T)
    sizes, axes = principal_axes(old)
    old_part, new_part = axes * sizes, np.sqrt(weights[-1])
    between = old_part.T @ overlap * new_part
    joint = np.block([[np.diag(sizes**2), between], [between.T, np.diag(own * weights[-1])]])
    strengths, mixing = principal_axes(joint, width, cutoff=3e-3)
    carry = old_part @ mixing[: len(sizes)] / strengths
    entry = new_part * mixing[len(sizes) :] / strengths
    turn = (carry + overlap @ entry).T.astype(np.float32)
    newest = (carry.T @ overlap + entry.T * own).astype(np.float32)
    return strengths, carry, entry, (*(turn @ share for share in shares), newest)
