"""CCMVC-FSF: one round of its Algorithm 2 for each view."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._ccmvc_fsf.pair_mining import NEGATIVE, POSITIVE, mine_pairs, pair_counts
from fastmvc._continual.coordinates import (
    Encoder,
    Fused,
    Method,
    Reduced,
    Stream,
    Update,
    directions,
)
from fastmvc._model import stage_rng
from fastmvc._preprocessing.reduction import Plan
from fastmvc._solvers.algebra import Sparse, gram, multiply, principal_axes, regress, unit
from fastmvc._solvers.fusion import fuse
from fastmvc._solvers.landmarks import Extension
from fastmvc._solvers.neighbors import find_neighbors
from fastmvc._solvers.pair_buffer import PairBuffer, neighbor_graph, signed_matrix
from fastmvc._solvers.spectral import MAX_DIRECTIONS, graph_embedding

_SPARE_COMPONENTS, _PASSES = 12, 6
_GRAPH_COMPONENTS, _GRAPH_NEIGHBORS = 50, 10
_BUFFERED_VIEWS = 4
# The default multiplier λ/k, times the mean positive degree of W.
_CONTRAST = 10.0


@dataclass(frozen=True)
class Consensus:
    """H*, and the objective of every view's fusion."""

    partition: np.ndarray
    objectives: tuple[np.ndarray, ...]
    converged: bool


def pair_matrix(buffer: PairBuffer, executor: Executor) -> Sparse:
    """W. The buffer's source 0 holds the positive pairs, and 1 the negative ones."""
    used = np.count_nonzero(buffer.sources >= 0)
    partners = (
        buffer.partners if used == len(buffer.sources) else buffer.partners[:, buffer.sources >= 0]
    )
    return signed_matrix(
        partners, buffer.sources[buffer.sources >= 0], np.array([POSITIVE, NEGATIVE]), executor
    )


@dataclass(frozen=True)
class Contrastive(Method):
    """The settings are those of `CCMVCFSF`."""

    n_clusters: int
    nonlinear: bool
    lam: float | None = None
    counts: tuple[int | None, int | None, int | None] = (None, None, None)
    buffer_size: int | None = None
    tol: float = 1e-4
    max_iter: int = 300
    k_scores: np.ndarray | None = None

    def plan(self, scaling: str, seed: int) -> Plan:
        n_components = self.n_clusters + _SPARE_COMPONENTS
        return Plan(
            self.n_clusters,
            max(n_components, _GRAPH_COMPONENTS * self.nonlinear),
            _PASSES,
            scaling,
            seed,
        )

    def n_neighbors(self, n_samples: int) -> int:
        return _GRAPH_NEIGHBORS * self.nonlinear

    def _budget(self, n_samples: int) -> int:
        per_view = sum(pair_counts(n_samples, self.n_clusters, *self.counts)[1:])
        return self.buffer_size or max(_BUFFERED_VIEWS * per_view, 1)

    def bytes_per_sample(self, n_samples: int) -> int:
        return 45 * self._budget(n_samples) + 64 * (self.n_clusters + 16)

    def absorb(self, stream: Stream, view: Reduced, executor: Executor) -> Update:
        n_samples, n_clusters = len(view.present), self.n_clusters
        rng = stage_rng(stream.seed, 2, len(stream.encoders))
        current, to_partition, extension = self.base_partition(view, rng, executor)
        n_old = stream.coordinates.shape[1]
        if n_clusters > MAX_DIRECTIONS:
            # Directions beyond every view's rank are arbitrary, and here they would be the cost.
            width = max(n_old, np.count_nonzero(to_partition.any(0)), 1)
            current, to_partition = (
                np.ascontiguousarray(current[:, :width]),
                to_partition[:, :width],
            )

        counts = pair_counts(n_samples, n_clusters, *self.counts)
        positives, negatives = mine_pairs(current, n_clusters, counts, rng, executor)
        buffer = stream.buffer or PairBuffer.empty(n_samples, self._budget(n_samples))
        buffer = buffer.merged(positives, 0, None, executor).merged(negatives, 1, None, executor)
        pairs = pair_matrix(buffer, executor)
        degree = float(np.maximum(pairs.weights, 0).sum()) / n_samples or 1.0
        if priors := stream.priors.within(stream.core):
            pairs = Sparse.of(pairs.to_scipy() + degree * priors.matrix(n_samples, rng))

        before: Consensus = stream.memory or Consensus(current, (), True)
        previous = np.pad(
            before.partition, np.subtract(current.shape, before.partition.shape)[:, None] * [0, 1]
        )
        weight = _CONTRAST / degree if self.lam is None else self.lam / n_clusters
        fusion = fuse(previous, current, pairs, weight, executor, self.tol, self.max_iter)
        objectives = (*before.objectives, fusion.objective)
        memory = Consensus(fusion.consensus, objectives, fusion.converged and before.converged)

        # For new samples: the consensus as a linear function of the views' base partitions.
        linear = regress(np.hstack([stream.coordinates, current]), fusion.consensus, executor)
        loadings = (to_partition @ linear[n_old:]).astype(np.float32)
        mean = np.zeros(len(loadings), np.float32)
        encoder = Encoder(view.projection, extension is not None, extension, mean, loadings)
        return Update(
            memory, buffer, linear[:n_old], multiply(current, linear[n_old:], executor), encoder
        )

    def base_partition(
        self, view: Reduced, rng: np.random.Generator, executor: Executor
    ) -> tuple[np.ndarray, np.ndarray, Extension | None]:
        """H_t, padded with zeros if the view's rank is below k, and how to get it for new rows."""
        scores, extension = view.scores, None
        if self.nonlinear and view.projection.kind == "Features" and view.present.any():
            points, partners = (
                directions(view.projection, scores, view.present, executor),
                view.partners,
            )
            if partners is None:
                partners = find_neighbors(points, view.present, _GRAPH_NEIGHBORS, rng, executor)[0]
            graph = neighbor_graph(partners, np.zeros(partners.shape[1]), np.ones(1), executor)
            scores = graph_embedding(graph, self.n_clusters, rng, executor) * view.present[:, None]
            fitted = points[view.present], scores[view.present]
            extension = Extension.fit(*fitted, self.n_clusters, rng, executor)
        values, axes = principal_axes(gram(scores, executor), self.n_clusters)
        to_partition = np.pad(axes / values, ((0, 0), (0, self.n_clusters - len(values))))
        return multiply(scores, to_partition, executor), to_partition, extension

    def fuse(self, stream: Stream, executor: Executor) -> Fused:
        memory: Consensus = stream.memory
        # Where the views together have fewer than k directions, the others are arbitrary.
        axes = principal_axes(gram(stream.coordinates, executor), cutoff=0.03)[1]
        partition = memory.partition
        if axes.shape[1] < len(axes):
            partition = multiply(partition, axes @ axes.T, executor)
        embedding, scale = unit(partition, executor), np.ones(len(axes), np.float32)
        return Fused(
            [embedding],
            scale,
            self.n_clusters,
            memory.objectives[-1],
            memory.converged,
            self.k_scores,
        )
