"""FastMVC: a sketch of all views' components and a buffer of their neighbours, fused by Eq. 13."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._execution.executor import Executor
from .._execution.rows import sample_rows, spans
from .._solvers.algebra import Sparse, cross, multiply, principal_axes, unit
from .._solvers.neighbors import find_neighbors
from .._solvers.pair_buffer import PairBuffer, neighbor_graph
from .._solvers.spectral import fading, n_directions, smooth_directions
from .._views.intake import Name
from .._views.reduction import Plan
from .model import ROW_BLOCK, stage_rng
from .stream import Encoder, Fused, Method, Reduced, Stream, Update, directions
from .view_weights import PROBE_SAMPLES, Jury

T = dict(
    budget=64,
    width=96,
    used=32,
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

    n_clusters: int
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
        width = self._n_used(n_samples)
        width += (T["width"] - T["used"]) * (stream.core is None)
        overlap = cross(stream.coordinates, points, executor) @ whitening
        strengths, carry, entry, shares = _remember(sketch.shares, overlap, own, weights, width)
        buffer = stream.buffer or PairBuffer.empty(n_samples, T["budget"])
        buffer = buffer.merged(partners, len(names) - 1, np.sqrt(weights))
        encoder = Encoder(view.projection, True, None, mean, (whitening @ entry).astype(np.float32))
        term = multiply(points, encoder.loadings, executor)
        return Update(Sketch(strengths, shares, weights, jury), buffer, carry, term, encoder)

    def fuse(self, stream: Stream, executor: Executor) -> Fused:
        n_samples, n_clusters = len(stream.seen), self.n_clusters
        scale = stream.memory.strengths[: self._n_used(n_samples)].astype(np.float32)
        if not len(scale):
            return Fused(np.zeros((n_samples, 1), np.float32), scale, n_clusters, np.empty(0), True)
        rng = stage_rng(stream.seed, 5)
        sketch = stream.coordinates[:, : len(scale)] * scale
        graph, order = self._graph(stream, unit(sketch, executor), rng, executor)

        guide = np.zeros((n_samples, n_directions(n_clusters, n_samples)), np.float32)
        guide[:, : len(scale)] = stream.coordinates[order, : min(guide.shape[1], len(scale))]
        fusion, smoothness = smooth_directions(graph, guide, T["mult"], T["tol"], executor)
        spectral = unit(fusion.consensus * fading(smoothness, n_clusters) ** T["t"], executor)
        smoothed = unit(multiply(graph, sketch[order], executor), executor)
        embedding = np.empty((n_samples, spectral.shape[1] + smoothed.shape[1]), np.float32)
        embedding[order] = np.hstack([spectral, smoothed * np.float32(T["mix"])])
        T["last"] = graph, order, fusion, smoothness, smoothed
        return Fused(embedding, scale, n_clusters, fusion.objective, fusion.converged)

    def _graph(
        self, stream: Stream, points: np.ndarray, rng: np.random.Generator, executor: Executor
    ) -> tuple[Sparse, np.ndarray]:
        """W, half from the views' neighbours and half from the sketch's, with rows in `order`."""
        n_neighbors, buffer = self.n_neighbors(len(points)), stream.buffer
        assert buffer is not None
        joint, order = find_neighbors(points, stream.seen, n_neighbors, rng, executor)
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
    gain = np.sqrt(n_present / (values**2 + values[:n_clusters].min(initial=np.inf) ** 2))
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
