"""CCMVC-FSF. `add_view` is one round of the loop in lines 2 to 10 of its Algorithm 2.

The inner loop, lines 4 to 9, and Algorithm 1 within it are `fuse`, in `_solvers/fusion.py`.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastmvc._backend.arrays import (
    Sparse,
    gram,
    multiply,
    normalize_rows,
    round_mantissa,
    squared_norms,
)
from fastmvc._backend.rows import collect, derive, pad_rows
from fastmvc._ccmvc_fsf.base_partition import base_partition, view_components
from fastmvc._ccmvc_fsf.pair_mining import mine_pairs, pair_counts, pair_matrix
from fastmvc._continual.assignment import assign_labels, duplicate_pairs
from fastmvc._continual.coordinates import Coordinates, Merge, has_view, restored
from fastmvc._continual.model import ContinualModel
from fastmvc._continual.numbering import cluster_numbers
from fastmvc._continual.predictor import Predictor
from fastmvc._continual.samples import Samples
from fastmvc._input.intake import View
from fastmvc._input.markers import Features
from fastmvc._model import Clustering
from fastmvc._preprocessing.reduction import prepare
from fastmvc._solvers.algebra import principal_axes, regress
from fastmvc._solvers.fusion import fuse
from fastmvc._solvers.landmarks import LandmarkRegressor
from fastmvc._solvers.pair_buffer import PairBuffer
from fastmvc._solvers.seeds import stage_rng
from fastmvc._solvers.spectral import MAX_DIRECTIONS

_BUFFERED_VIEWS = 4
# The default multiplier λ/k, times the mean positive degree of W, is √n/16 within these bounds.
_CONTRAST = 5.0, 10.0


@dataclass(frozen=True)
class Settings:
    """The checked parameters of `CCMVCFSF`. `counts` are r, m_p and m_n; None is the default."""

    n_clusters: int
    kernel: str
    lam: float | None
    counts: tuple[int | None, int | None, int | None]
    buffer_size: int | None
    tol: float
    max_iter: int

    def budget(self, n_samples: int) -> int:
        """The pairs that a sample keeps."""
        per_view = sum(pair_counts(n_samples, self.n_clusters, *self.counts)[1:])
        return self.buffer_size or max(_BUFFERED_VIEWS * per_view, 1)

    def bytes_per_sample(self, n_samples: int) -> int:
        """About the most memory that a fit holds for each fitted row."""
        return 45 * self.budget(n_samples) + 64 * (self.n_clusters + 16)


@dataclass(frozen=True)
class State:
    """H* and the pairs of W over the fitted rows, and the objective of every view's fusion.

    The `coordinates` approximate H* by a linear function of the views' base partitions, which
    other rows can be given too.
    """

    seed: int
    samples: Samples
    coordinates: Coordinates
    consensus: np.ndarray
    pairs: PairBuffer
    objectives: tuple[np.ndarray, ...]
    converged: bool

    @classmethod
    def empty(cls, samples: Samples, settings: Settings, seed: int) -> State:
        """Line 1: W_0 = 0."""
        coordinates, n_fitted = Coordinates().grown(samples), samples.n_fitted
        pairs = PairBuffer.empty(n_fitted, settings.budget(n_fitted))
        return cls(seed, samples, coordinates, np.zeros((n_fitted, 0), np.float32), pairs, (), True)

    def grown(self, samples: Samples) -> State:
        """With room for new samples, of which no view has told anything yet."""
        return replace(
            self,
            samples=samples,
            coordinates=self.coordinates.grown(samples),
            consensus=pad_rows(self.consensus, samples.n_fitted),
            pairs=self.pairs.grown(samples.n_fitted),
        )


def add_view(state: State, view: View, scaling: str, settings: Settings) -> State:
    """The state after view t."""
    view, n_fitted, n_clusters = prepare(view), state.samples.n_fitted, settings.n_clusters
    rng, n_old = stage_rng(state.seed, 2, len(state.objectives)), state.coordinates.width

    # The input: H_t.
    rows, positions = state.samples.fitted_part(view)
    kernel = settings.kernel
    projected = view_components(view, rows, scaling, n_clusters, kernel, state.seed)
    projected = projected.scattered(positions, n_fitted)
    # Directions beyond every view's rank are arbitrary, and with many they would be the cost.
    width = max(n_old, 1) if n_clusters > MAX_DIRECTIONS else n_clusters
    constraints = state.samples.fitted_constraints()
    current, encoder = base_partition(projected, n_clusters, kernel, width, rng, bool(constraints))
    term = encoder.with_zero_rows(current.copy(), projected.is_zero)
    del projected

    # Line 1: H*_0 = H_1.
    previous = state.consensus if state.objectives else current
    previous = np.pad(previous, ((0, 0), (0, current.shape[1] - previous.shape[1])))

    # Line 3: W_t (Eq. 10), with any prior knowledge (section 4.1).
    counts = pair_counts(n_fitted, n_clusters, *settings.counts)
    mined = current
    if kernel == "smoothed" and view.kind is Features:  # Copies would pair only with each other.
        mined = current.copy()
        mined[duplicate_pairs(current * np.float32(n_fitted**0.5))[:, 0]] = 0
    positives, negatives = mine_pairs(mined, n_clusters, counts, rng)
    pairs = state.pairs.merged(positives, 0).merged(negatives, 1)
    matrix = pair_matrix(pairs)
    degree = float(np.maximum(matrix.weights, 0).sum()) / n_fitted or 1.0
    if constraints:
        matrix = Sparse.of(matrix.to_scipy() + degree * constraints.matrix(n_fitted, rng))

    # Lines 4 to 9: H*_t (Eq. 13).
    contrast = float(np.clip(np.sqrt(n_fitted) / 16, *_CONTRAST))
    weight = contrast / degree if settings.lam is None else settings.lam / n_clusters
    fusion = fuse(previous, current, matrix, weight, settings.tol, settings.max_iter)
    del matrix  # The pass over all rows needs the memory.

    # Beyond the paper: H*_t for other rows, by regression on the base partitions.
    linear = regress(np.hstack([state.coordinates.fitted, term]), fusion.consensus)
    merge = Merge(linear[:n_old], linear[n_old:])
    return replace(
        state,
        coordinates=state.coordinates.with_view(view, encoder, merge, term),
        consensus=round_mantissa(fusion.consensus),
        pairs=pairs,
        objectives=(*state.objectives, fusion.objective),
        converged=state.converged and fusion.converged,
    )


def cluster(
    state: State, settings: Settings, previous_labels: np.ndarray | None = None
) -> ContinualModel[State]:
    """k-means on the unit rows of H*, with the clusters numbered after `previous_labels`.

    With the smoothed kernel the linear estimate stands for H*. It has none of the scatter that
    each sample's own draw of pairs gives to its row.
    """
    samples, coordinates, n_clusters = state.samples, state.coordinates, settings.n_clusters
    samples.constraints.check_labels_below(n_clusters)
    rng, constraints = stage_rng(state.seed, 3), samples.fitted_constraints()
    inputs = normalize_rows(restored(coordinates.fitted))
    included = squared_norms(inputs) > 0
    ties = np.vstack([duplicate_pairs(inputs), constraints.ties()])
    embedding = inputs.copy() if settings.kernel == "smoothed" else _unit_consensus(state, inputs)
    found = assign_labels(embedding, included, ties, constraints.known, n_clusters, rng)
    numbers = cluster_numbers(found.labels, n_clusters, samples, previous_labels)
    centers, labels = found.centers[np.argsort(numbers)], np.append(numbers, -1)[found.labels]

    rows = included if included.any() else ~included
    regressor = LandmarkRegressor.fit(inputs[rows], found.embedding[rows], n_clusters, rng)
    predictor = Predictor(np.ones(coordinates.width, np.float32), regressor)
    if samples.is_sampled:  # One rule labels all rows, so that equal rows share a label.
        step = partial(predictor.label, centers)
        labels = collect(derive(step, coordinates.every, width=None, dtype=np.int64))
    embedding = found.embedding
    if samples.is_sampled or constraints:  # Constraints have moved their samples' rows of H*.
        embedding = collect(derive(predictor.embed, coordinates.fitted, width=coordinates.width))
    labels = samples.constraints.enforced(labels)
    clustering = Clustering(labels, centers, state.objectives[-1], state.converged)
    return ContinualModel(state, clustering, round_mantissa(embedding), predictor)


def _unit_consensus(state: State, estimate: np.ndarray) -> np.ndarray:
    """The unit rows of H*, or their `estimate` for a sample with nothing but rows of zeros."""
    fitted = state.coordinates.fitted
    # Where the views together have fewer than k directions, the others are arbitrary.
    axes = principal_axes(gram(fitted), cutoff=0.03)[1]
    consensus = multiply(state.consensus, axes @ axes.T)
    return normalize_rows(np.where(has_view(fitted)[:, None], consensus, estimate))
