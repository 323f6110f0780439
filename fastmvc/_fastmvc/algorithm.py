"""FastMVC: a sketch of all views' components and a buffer of their neighbours, fused by Eq. 13."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._backend.rows import sample_rows, spans
from fastmvc._continual.coordinates import (
    Encoder,
    Fused,
    Method,
    Reduced,
    Stream,
    Update,
    directions,
)
from fastmvc._fastmvc.cuts import Referee, best_count, score_counts
from fastmvc._fastmvc.sketch import Sketch, embed, remember
from fastmvc._fastmvc.view_weights import PROBE_SAMPLES, Jury
from fastmvc._input.intake import Name
from fastmvc._model import ROW_BLOCK, stage_rng
from fastmvc._preprocessing.reduction import Plan
from fastmvc._solvers.algebra import Sparse, cross, multiply, unit
from fastmvc._solvers.fusion import Fusion
from fastmvc._solvers.neighbors import EXACT_SAMPLES, find_neighbors
from fastmvc._solvers.pair_buffer import PairBuffer, neighbor_graph
from fastmvc._solvers.spectral import (
    MAX_DIRECTIONS,
    SPARE_DIRECTIONS,
    fading,
    first_gap,
    n_directions,
    smooth_directions,
)

_COMPONENTS, _MAX_COMPONENTS, _PASSES = 100, 256, 3
_NEIGHBOR_COMPONENTS = 64
_BYSTANDER_ENERGY = 0.06
_BUFFERED_VIEWS = 5
_SKETCH_WIDTH, _SAMPLED_SKETCH_WIDTH, _MAX_SKETCH_WIDTH = 128, 32, 512
# The sketch's directions that the fusion uses, for few samples and for many.
_USED, _USED_OF_MANY = 32, 48
_MULTIPLIER, _SAMPLES_PER_MULTIPLIER = 20.0, 700
# The cut at exactly k directions is the most brittle reading, so it has to win clearly.
_HANDICAPS = (1.0, 1.0, 1.05)
# Views are embedded as for this many clusters when the number is yet to be chosen.
_UNKNOWN_CLUSTERS, _MAX_CHOICE = 10, 40


@dataclass(frozen=True)
class Sketching(Method):
    """`given_weights` maps the views' names to the user's weights, or is None to judge them."""

    n_clusters: int = _UNKNOWN_CLUSTERS
    given_weights: Callable[[list[Name]], np.ndarray] | None = None
    choose: bool = False

    def plan(self, scaling: str, seed: int) -> Plan:
        n_components = min(max(_COMPONENTS, 2 * self.n_clusters), _MAX_COMPONENTS)
        return Plan(self.n_clusters, n_components, _PASSES, scaling, seed)

    def n_neighbors(self, n_samples: int) -> int:
        return int(np.clip(n_samples // (2 * self.n_clusters), 5, _most_neighbors(n_samples)))

    @property
    def _n_needed(self) -> int:
        """The fewest directions of the sketch that can hold the clusters."""
        return min(self.n_clusters + SPARE_DIRECTIONS, _MAX_SKETCH_WIDTH)

    def bytes_per_sample(self, n_samples: int) -> int:
        return 4000 + 48 * self._n_needed

    def absorb(self, stream: Stream, view: Reduced, executor: Executor) -> Update:
        n_samples = len(view.present)
        sketch: Sketch = stream.memory or _empty_sketch(n_samples, stream.seed)
        points = directions(view.projection, view.scores, view.present, executor)
        partners = view.partners
        if partners is None:
            rng, n_neighbors = stage_rng(stream.seed, 4), self.n_neighbors(n_samples)
            leading = unit(points[:, : max(_NEIGHBOR_COMPONENTS, 2 * self.n_clusters)], executor)
            partners = find_neighbors(leading, view.present, n_neighbors, rng, executor)[0]

        mean, whitening, own = embed(points, view.present, self.n_clusters, executor)
        jury = sketch.jury.grown(n_samples, stage_rng(stream.seed, 2, n_samples))
        probe = points[jury.samples] @ whitening[:, : np.clip(self.n_clusters, 10, 32)]
        jury = jury.joined(probe, view.projection.structure * bool(len(own)))
        names = [*(old.projection.name for old in stream.encoders), view.projection.name]
        weights = jury.weights() if self.given_weights is None else self.given_weights(names)
        weights = weights / (weights.sum() or 1)

        # Spare directions make the result independent of the order; many rows do so anyway.
        needed = self._n_needed
        width = (
            max(_SKETCH_WIDTH, needed + 32)
            if stream.core is None
            else max(_SAMPLED_SKETCH_WIDTH, needed)
        )
        overlap = cross(stream.coordinates, points, executor) @ whitening
        strengths, carry, entry, shares = remember(sketch.shares, overlap, own, weights, width)
        budget = _BUFFERED_VIEWS * _most_neighbors(n_samples)
        buffer = stream.buffer or PairBuffer.empty(n_samples, budget)
        buffer = buffer.merged(partners, len(names) - 1, np.sqrt(weights), executor)
        encoder = Encoder(view.projection, True, None, mean, (whitening @ entry).astype(np.float32))
        term = multiply(points, encoder.loadings, executor)
        return Update(Sketch(strengths, shares, weights, jury), buffer, carry, term, encoder)

    def fuse(self, stream: Stream, executor: Executor) -> Fused:
        n_clusters, k_scores = self.n_clusters, None
        scale, sketch = self._sketch(stream)
        graph, order = self._graph(stream, sketch, executor)
        if self.choose:
            k_scores = _score_counts(stream, graph, order, executor)
            n_clusters = best_count(k_scores)
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        smoothed = unit(multiply(graph, sketch.take(order, 0), executor), executor).take(
            position, 0
        )
        if n_clusters > MAX_DIRECTIONS:
            # So many clusters are too small for the graph to show; the sketch has to hold them.
            reading = unit(3 * unit(sketch, executor) + smoothed, executor)
            return Fused(
                [reading],
                scale,
                n_clusters,
                np.empty(0),
                True,
                None,
                Referee(graph, order, n_clusters, 1),
            )

        # Three readings of one solution: all directions faded, beside the smoothed sketch, for
        # noisy graphs; and the graph alone, cut at k + 1 and at k directions, for clear ones.
        fusion, smoothness = _solve(
            stream, graph, order, n_directions(n_clusters, len(order)), executor
        )
        smooth = fusion.consensus.take(position, 0)
        readings = [np.hstack([unit(smooth * fading(smoothness, n_clusters), executor), smoothed])]
        readings += [unit(smooth[:, : n_clusters + extra], executor) for extra in (1, 0)]
        referee = Referee(graph, order, n_clusters, first_gap(smoothness, n_clusters))
        solved = fusion.objective, fusion.converged
        return Fused(
            readings, scale, n_clusters, *solved, k_scores, referee, _HANDICAPS, _bystanders(sketch)
        )

    def score_counts(self, stream: Stream, executor: Executor) -> np.ndarray:
        graph, order = self._graph(stream, self._sketch(stream)[1], executor)
        return _score_counts(stream, graph, order, executor)

    def _sketch(self, stream: Stream) -> tuple[np.ndarray, np.ndarray]:
        """The strengths of the directions in use, and S."""
        strengths, n_samples = stream.memory.strengths, len(stream.seen)
        needed, many = self._n_needed, n_samples > EXACT_SAMPLES
        scale = strengths[: max(_USED_OF_MANY if many else _USED, needed)]
        # With many samples noise shows as a flat tail, whose level can be taken off.
        if many and len(scale) >= max(_SAMPLED_SKETCH_WIDTH, needed + 8):
            scale = np.sqrt(scale**2 - 0.8 * strengths[: len(scale) + 1][-1] ** 2)
        scale = scale.astype(np.float32)
        return scale, stream.coordinates[:, : len(scale)] * scale

    def _graph(
        self, stream: Stream, sketch: np.ndarray, executor: Executor
    ) -> tuple[Sparse, np.ndarray]:
        """W, half from the views' neighbours and half from the sketch's, with rows in `order`."""
        buffer, weights, rng = stream.buffer, stream.memory.weights, stage_rng(stream.seed, 5)
        assert buffer is not None
        points, outside = unit(sketch, executor), _bystanders(sketch)
        n_neighbors = self.n_neighbors(len(points))
        joint, order = find_neighbors(points, ~outside, n_neighbors, rng, executor, reach=8)
        columns = np.flatnonzero(
            (buffer.sources >= 0) & (weights[buffer.sources] > 0.01 * weights.max())
        )
        views, groups = np.unique(buffer.sources[columns], return_inverse=True)
        groups = np.append(groups, np.full(n_neighbors, len(views)))
        position = np.full(len(order) + 1, -1, np.int32)
        position[order] = np.where(outside[order], -1, np.arange(len(order)))
        partners = np.empty((len(order), len(groups)), np.int32)

        def renumber(span: slice) -> None:
            rows = order[span]
            lists = buffer.partners.take(rows, 0).take(columns, 1), joint.take(rows, 0)
            position.take(np.hstack(lists), out=partners[span], mode="wrap")

        executor.map(renumber, spans(len(order), ROW_BLOCK))
        partners[outside[order]] = -1
        graph = neighbor_graph(partners, groups, np.append(weights[views], 1), executor)
        if priors := stream.priors.within(stream.core):
            graph = Sparse.of(graph.to_scipy() + priors.matrix(len(order), rng)[order][:, order])
        return graph, order


def _bystanders(sketch: np.ndarray) -> np.ndarray:
    """Samples that only views of little weight have seen. At unit length they would form a world
    of their own in the graph, and take its leading directions."""
    energy = np.einsum("ij,ij->i", sketch, sketch)
    return energy <= _BYSTANDER_ENERGY * energy.mean()


def _most_neighbors(n_samples: int) -> int:
    return 20 if n_samples <= EXACT_SAMPLES else 10


def _empty_sketch(n_samples: int, seed: int) -> Sketch:
    jury = Jury.empty(sample_rows(n_samples, PROBE_SAMPLES, stage_rng(seed, 2)))
    return Sketch(np.empty(0), (), np.empty(0), jury)


def _solve(
    stream: Stream, graph: Sparse, order: np.ndarray, width: int, executor: Executor
) -> tuple[Fusion, np.ndarray]:
    """Eq. 13, guided by the sketch's leading directions.

    The graph outweighs the guide as far as it is clear (has a small gap) and has many samples.
    """
    guide = np.zeros((len(order), width), np.float32)
    guide[:, : stream.coordinates.shape[1]] = stream.coordinates[order, :width]
    weight, tol, most = _MULTIPLIER, 1e-4, len(order) / _SAMPLES_PER_MULTIPLIER
    if most > weight:
        rough = smooth_directions(graph, guide, weight, 2e-3, executor)[1]
        weight = min(weight / first_gap(rough, width - SPARE_DIRECTIONS), most)
        tol *= 0.5 * _MULTIPLIER / weight
    return smooth_directions(graph, guide, weight, tol, executor)


def _score_counts(
    stream: Stream, graph: Sparse, order: np.ndarray, executor: Executor
) -> np.ndarray:
    width = min(_MAX_CHOICE, len(order) // 3) + 1
    fusion, smoothness = _solve(stream, graph, order, width, executor)
    fewest = max(2, stream.priors.known[:, 1].max(initial=0) + 1)
    rng = stage_rng(stream.seed, 6)
    return score_counts(graph, fusion.consensus, smoothness, fewest, rng, executor)
