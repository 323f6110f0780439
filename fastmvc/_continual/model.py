"""From a continual method's embedding to labels that keep their numbers, and to a full model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from fastmvc._backend.executor import Executor
from fastmvc._backend.rows import Rows, place, sample_rows
from fastmvc._continual.constraints import Priors, connect
from fastmvc._continual.coordinates import Fused, Stream
from fastmvc._input.sample_index import Roster
from fastmvc._model import Embed, Model, Outcome, embedding_rows, label_rows, stage_rng
from fastmvc._preprocessing.projection import Projection
from fastmvc._solvers.algebra import unit
from fastmvc._solvers.kmeans import kmeans, label_means, nearest
from fastmvc._solvers.landmarks import Extension

_TRACKED_SAMPLES = 2000
# With this many known labels to a cluster, their means are better centres than k-means finds.
_LABELS_FOR_A_CENTRE = 3


@dataclass(frozen=True)
class History:
    """After each `fit` or `add_view`: the number of views, and the labels of a few samples."""

    samples: np.ndarray
    n_views: np.ndarray
    labels: np.ndarray

    @classmethod
    def empty(cls, n_samples: int, rng: np.random.Generator) -> "History":
        samples = sample_rows(n_samples, _TRACKED_SAMPLES, rng)
        return cls(samples, np.empty(0, np.int64), np.empty((0, len(samples)), np.int32))

    def with_step(self, n_views: int, labels: np.ndarray) -> "History":
        tracked = np.vstack([self.labels, labels[self.samples].astype(np.int32)])
        return History(self.samples, np.append(self.n_views, n_views), tracked)


@dataclass(frozen=True)
class ContinualModel(Model):
    stream: Stream
    embedding: np.ndarray
    scale: np.ndarray
    extension: Extension
    outcome: Outcome
    history: History

    @property
    def roster(self) -> Roster:
        return self.stream.roster

    @property
    def projections(self) -> Sequence[Projection]:
        return [encoder.projection for encoder in self.stream.encoders]

    def encode(self, number: int, data: Rows) -> Rows:
        return self.stream.encoders[number].rows(data)

    def embedder(self, numbers: Sequence[int]) -> Embed:
        return partial(_embed, self.scale, self.extension)

    def fitted_embedding(self, executor: Executor) -> np.ndarray:
        if self.stream.core is None:
            return self.embedding.copy()
        rows = embedding_rows(self.embedder(()), self.outcome.centres, self.stream.everyone)
        embedding = executor.collect(rows)
        embedding[self.stream.core] = self.embedding
        return embedding


def _embed(
    scale: np.ndarray, extension: Extension, *terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    total = sum(terms[1:], terms[0])
    inputs = unit(total[:, : len(scale)] * scale)
    return extension(inputs), (total[:, -1] > 0) & (np.einsum("ij,ij->i", inputs, inputs) > 0)


def _twins(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pairs that chain together rows which are equal up to rounding."""
    keys = points @ rng.standard_normal(points.shape[1], np.float32)
    order = np.argsort(keys)
    close = np.flatnonzero(np.diff(keys[order]) < 1e-5)
    pairs = np.column_stack([order[close], order[close + 1]])
    return pairs[np.abs(points[pairs[:, 0]] - points[pairs[:, 1]]).max(1, initial=0) < 1e-5]


def _tie(embedding: np.ndarray, pairs: np.ndarray) -> None:
    """Move samples that `pairs` join to their mean position, so that they get one label."""
    if len(pairs):
        samples, pairs = np.unique(pairs, return_inverse=True)
        groups = connect(pairs.reshape(-1, 2), len(samples))
        embedding[samples] = label_means(embedding[samples], groups, groups.max() + 1)[groups]


def _follow_votes(
    votes: np.ndarray, labels: np.ndarray, embedding: np.ndarray, centres: np.ndarray
) -> None:
    """Move outvoted samples to their neighbours' cluster, mirrored across the border.

    A cluster that would lose half of its samples keeps them all: it may be a rare one.
    """
    wanted, rows = votes.argmax(1), np.arange(len(labels))
    outvoted = votes[rows, wanted] > votes[rows, labels]
    sizes = np.bincount(labels, minlength=len(centres))
    safe = 2 * np.bincount(labels[outvoted], minlength=len(centres)) < sizes
    moved = np.flatnonzero(outvoted & safe[labels])
    old, new = centres[labels[moved]], centres[wanted[moved]]
    normal = unit(new - old)
    depth = np.einsum("ij,ij->i", (old + new) / 2 - embedding[moved], normal)
    embedding[moved] += 2 * depth[:, None] * normal
    labels[moved] = wanted[moved]


def _overlap(labels: np.ndarray, wanted: np.ndarray, n_clusters: int) -> np.ndarray:
    """How many samples of each `wanted` number lie in each cluster."""
    both = (labels >= 0) & (wanted >= 0) & (wanted < n_clusters)
    counts = np.bincount(wanted[both] * n_clusters + labels[both], minlength=n_clusters**2)
    return counts.reshape(n_clusters, n_clusters)


def _centres(
    embedding: np.ndarray,
    seen: np.ndarray,
    priors: Priors,
    n_clusters: int,
    rng: np.random.Generator,
    executor: Executor,
) -> np.ndarray:
    if not seen.any():
        return np.zeros((n_clusters, embedding.shape[1]), np.float32)
    known = priors.known[seen[priors.known[:, 0]]]
    given = embedding[known[np.unique(known[:, 1], return_index=True)[1], 0]]
    if len(given) == n_clusters and len(known) >= _LABELS_FOR_A_CENTRE * n_clusters:
        return given
    points = embedding if seen.all() else embedding[seen]
    return kmeans(points, n_clusters, rng, executor, given=given)


def conclude(
    stream: Stream, fused: Fused, before: ContinualModel | None, executor: Executor
) -> ContinualModel:
    """Cluster the core rows, and extend the result to every other row."""
    rng, n_clusters = stage_rng(stream.seed, 3), fused.n_clusters
    core = slice(None) if stream.core is None else stream.core
    if (highest := stream.priors.known[:, 1].max(initial=0)) >= n_clusters:
        raise ValueError(
            f"known_labels holds {highest}, but with n_clusters={n_clusters} the clusters are "
            f"numbered 0 to {n_clusters - 1}"
        )
    priors = stream.priors.within(stream.core)
    inputs = unit(stream.coordinates[:, : len(fused.scale)] * fused.scale, executor)
    informed = stream.seen & (np.einsum("ij,ij->i", inputs, inputs) > 0)
    seen, linked = informed.copy(), priors.ties()
    if fused.bystanders is not None:
        seen &= ~fused.bystanders
        seen[linked] = informed[linked]
    ties = np.vstack([_twins(inputs, rng), linked])
    seed = int(rng.integers(2**31))

    def cluster(embedding: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        embedding[~seen] = 0
        _tie(embedding, ties)
        centres = _centres(embedding, seen, priors, n_clusters, stage_rng(seed), executor)
        labels = nearest(embedding, centres, executor)
        score = fused.referee.retention(labels, executor) if fused.referee else 0.0
        return score, embedding, centres, labels

    results = executor.map(cluster, fused.readings)
    best = np.argmax(np.multiply([result[0] for result in results], fused.handicaps))
    _, embedding, centres, core_labels = results[best]
    if fused.referee and (votes := fused.referee.votes(core_labels, executor)) is not None:
        _tie(votes, ties)
        _follow_votes(votes * seen[:, None], core_labels, embedding, centres)
    core_labels = np.where(seen, core_labels, -1)

    # Known labels set the numbers; earlier labels set the rest.
    overlap = len(core_labels) * _overlap(
        core_labels[priors.known[:, 0]], priors.known[:, 1], n_clusters
    )
    if before is not None:
        earlier = place(before.outcome.labels, None, stream.roster.n_samples, -1)
        overlap += _overlap(core_labels, earlier[core], n_clusters)
    order = linear_sum_assignment(overlap, maximize=True)[1]
    centres, core_labels = centres[order], np.append(np.argsort(order), -1)[core_labels]

    fitted = slice(None) if seen.all() or not seen.any() else seen
    extension = Extension.fit(inputs[fitted], embedding[fitted], n_clusters, rng, executor)
    if (late := informed & ~seen).any():
        embedding[late] = extension(inputs[late])
        core_labels[late] = nearest(embedding[late], centres, executor)
    labels = core_labels
    if stream.core is not None:
        embed = partial(_embed, fused.scale, extension)
        labels = executor.collect(label_rows(embed, centres, stream.everyone))
        labels[core] = core_labels
        stream = replace(stream, everyone=executor.keep(stream.everyone))
    labels[stream.priors.known[:, 0]] = stream.priors.known[:, 1]

    history = History.empty(len(labels), rng) if before is None else before.history
    history = history.with_step(len(stream.encoders), labels)
    outcome = Outcome(labels, centres, fused.objective, fused.converged, fused.k_scores)
    return ContinualModel(stream, embedding, fused.scale, extension, outcome, history)
