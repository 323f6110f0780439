"""FastMVC. `add_view` keeps a view's signal in a sketch and its neighbors in a buffer, and
`cluster` smooths the one over the other and cuts the result. docs/methods.md has the formulas."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse, multiply, squared_norms
from fastmvc._backend.rows import pad_rows
from fastmvc._continual.coordinates import Coordinates, Encoder, has_view, restored
from fastmvc._continual.correction import Correction
from fastmvc._continual.model import ContinualModel
from fastmvc._continual.samples import Samples
from fastmvc._fastmvc.batches import find_correction, neighbors_across_batches
from fastmvc._fastmvc.completion import completed
from fastmvc._fastmvc.continuation import continued
from fastmvc._fastmvc.discovery import discovered
from fastmvc._fastmvc.graph import (
    FusedGraph,
    empty_buffer,
    fused_graph,
    neighbor_count,
    smooth,
    view_neighbors,
)
from fastmvc._fastmvc.hartigan import reassigned
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._fastmvc.partition import (
    Partition,
    corrected,
    fewer_leaves,
    find_leaves,
    partition_from,
)
from fastmvc._fastmvc.result import Clustered, empty_model, fitted_model
from fastmvc._fastmvc.separation import Separation
from fastmvc._fastmvc.signal import find_signal
from fastmvc._fastmvc.sketch import sketch_width, update_sketch
from fastmvc._fastmvc.start import kmeans_start
from fastmvc._fastmvc.view_weights import ViewAgreement, credit_for
from fastmvc._input.intake import View
from fastmvc._preprocessing.lattice import longest
from fastmvc._preprocessing.projected import project_view
from fastmvc._preprocessing.reduction import prepare
from fastmvc._preprocessing.scalers import SparseScaler
from fastmvc._solvers.pair_buffer import PairBuffer
from fastmvc._solvers.seeds import stage_rng

_COMPONENTS, _MAX_COMPONENTS, _PASSES = 100, 256, 3
# A sample whose views weigh less than this share of the usual takes no part in the graph.
_LOW_WEIGHT = 0.1
# The clusters of fewer earlier rows are too uncertain to be continued.
_SETTLED = 200
# Room is made for this many clusters when their number is yet to be found.
UNKNOWN_CLUSTERS = 16


@dataclass(frozen=True)
class State:
    """All that is kept of the views so far. The `coordinates` are the sketch S.

    `coverage` has, for each fitted row, the weights of the views that it has. `steps` are those of
    the views' lattices, in the sketch.
    """

    seed: int
    samples: Samples
    coordinates: Coordinates
    neighbors: PairBuffer
    agreement: ViewAgreement
    view_weights: np.ndarray
    coverage: np.ndarray
    steps: np.ndarray

    @classmethod
    def empty(cls, samples: Samples, seed: int) -> State:
        n_fitted, coordinates = samples.n_fitted, Coordinates().grown(samples)
        agreement = ViewAgreement.empty(n_fitted, stage_rng(seed, 2))
        nothing = np.empty(0), np.zeros(n_fitted, np.float32), np.zeros((0, 0), np.float32)
        return cls(seed, samples, coordinates, empty_buffer(n_fitted), agreement, *nothing)

    def grown(self, samples: Samples) -> State:
        """With room for new samples, of which no view has told anything yet."""
        n_fitted = samples.n_fitted
        return replace(
            self,
            samples=samples,
            coordinates=self.coordinates.grown(samples),
            neighbors=self.neighbors.grown(n_fitted),
            agreement=self.agreement.grown(n_fitted, stage_rng(self.seed, 2, n_fitted)),
            coverage=pad_rows(self.coverage, n_fitted),
        )

    def fitted_only(self) -> State:
        """Without coordinates for the rows that are not fitted, so that no view's are read."""
        return replace(self, coordinates=replace(self.coordinates, all_coordinates=None))

    @property
    def weight_shares(self) -> np.ndarray:
        return self.view_weights / (self.view_weights.sum() or 1)


def bytes_per_sample(n_clusters: int) -> int:
    """About the most memory that a fit holds for each fitted row."""
    return 2500 + 64 * sketch_width(n_clusters)


def add_view(
    state: State, view: View, scaling: str, n_clusters: int, given_weights: np.ndarray | None = None
) -> State:
    """The state after one more view. `given_weights` has one for each view, this one included.

    `n_clusters` only tells how many directions may matter.
    """
    view, seed, width = prepare(view), state.seed, sketch_width(n_clusters)
    rows, positions = state.samples.fitted_part(view)
    n_components = int(np.clip(n_clusters // 2, _COMPONENTS, _MAX_COMPONENTS))
    projected = project_view(
        view,
        rows,
        scaling,
        n_clusters,
        n_components,
        _PASSES,
        neighbor_count(state.samples.n_fitted),
        seed,
    ).scattered(positions, state.samples.n_fitted)
    projection, present = projected.projection, projected.present

    # The view's signal, and its neighbors there.
    normalize = isinstance(projection.scaler, SparseScaler) and projection.scaler.unit
    points, edge = projected.scores, projection.noise.edge(present.sum())
    if normalize:
        edge *= present.sum() / (squared_norms(points).sum() or 1)
        points = projected.directions()
    signal = find_signal(points, present, projection, edge, stage_rng(seed, 6))
    partners = view_neighbors(projected, points, signal, width, stage_rng(seed, 4))

    # Its weight. The sketch takes it at what it adds to the total, so a copy adds nothing.
    probe = points[state.agreement.samples] @ signal.embedding
    agreement = state.agreement.joined(probe, credit_for(signal, projection.kind, n_clusters))
    weights = agreement.weights() if given_weights is None else _rescaled(given_weights, state)
    added = max(weights.sum() - state.view_weights.sum(), 0.01 * weights[-1])
    neighbors = state.neighbors.merged(partners, len(weights) - 1, np.sqrt(weights))

    # The sketch.
    loadings = (signal.embedding * np.sqrt(added)).astype(np.float32)
    encoder = Encoder.of(projection, normalize, signal.mean, loadings)
    embedding = encoder.with_zero_rows(multiply(points, loadings), projected.is_zero)
    coverage = state.coverage + np.float32(weights[-1]) * present
    steps = projected.steps @ loadings
    del points, projected  # The pass over all rows needs the memory.
    merge = update_sketch(state.coordinates.fitted, embedding, width)
    coordinates = state.coordinates.with_view(view, encoder, merge, embedding)
    steps = longest(np.vstack([state.steps @ merge.carry, steps @ merge.entry]))
    return State(seed, state.samples, coordinates, neighbors, agreement, weights, coverage, steps)


def _rescaled(weights: np.ndarray, state: State) -> np.ndarray:
    """The user's weights, in the unit of those that the sketch has."""
    if weights[:-1].any() and state.view_weights.any():
        return weights * (state.view_weights.sum() / weights[:-1].sum())
    return weights / (weights.max() or 1)


def _across_batches(state: State, correction: Correction | None) -> State:
    """The state as it would be without the batch effects."""
    if correction is None:
        return state
    coordinates, rng = (
        state.coordinates.corrected(correction, state.samples),
        stage_rng(state.seed, 10),
    )
    neighbors = neighbors_across_batches(state.samples, coordinates, state.neighbors, rng)
    return replace(state, coordinates=coordinates, neighbors=neighbors)


def build_graph(state: State) -> FusedGraph | None:
    """None if no view tells anything."""
    sketch, rng = restored(state.coordinates.fitted), stage_rng(state.seed, 5)
    included = squared_norms(sketch) > 0
    if not included.any():
        return None
    # A row of zeros in every view has no coverage, but it is a sample like any other.
    is_faint = state.coverage < _LOW_WEIGHT * state.coverage[included].mean()
    if len(unrelated := state.agreement.unrelated()):
        # Samples that only such views have would form clusters of their own, by what they lack.
        others = (state.neighbors.sources >= 0) & ~np.isin(state.neighbors.sources, unrelated)
        is_alone = (state.neighbors.partners[:, others] < 0).all(1)
        is_faint |= is_alone & (is_alone.mean() < 0.5)
    included &= ~(is_faint & has_view(state.coordinates.fitted))
    sketch = completed(sketch, state.coordinates.merges, state.neighbors, state.weight_shares)
    return fused_graph(state.neighbors, state.weight_shares, sketch, included, rng)


def cluster(
    state: State,
    n_clusters: int | None,
    previous_labels: np.ndarray | None = None,
    continues: bool = False,
) -> Clustered[State]:
    """Labels for every sample, numbered after `previous_labels`. `n_clusters` None is found.

    A partition that `continues` starts from those labels.
    """
    if n_clusters is not None:
        state.samples.constraints.check_labels_below(n_clusters)
    memory = state.samples, state.coordinates.fitted, state.neighbors
    correction = find_correction(*memory, stage_rng(state.seed, 9))
    corrected_state = _across_batches(state, correction)
    graph = build_graph(corrected_state)
    if graph is None:
        model = empty_model(state, n_clusters or max(state.samples.constraints.n_labels, 1))
        return Clustered(model, np.zeros(state.samples.n_samples, np.float32))
    embedding, objective = smooth(graph.matrix, graph.points)
    earlier = np.full(len(graph.rows), -1)
    if continues:
        padded = pad_rows(previous_labels, state.samples.n_samples, -1)
        earlier = padded[state.samples.fitted_rows[graph.rows]]
    partition = _best_partition(state, graph, embedding, n_clusters, earlier)
    n_clusters = n_clusters or max(partition.labels.max() + 1, state.samples.constraints.n_labels)
    found = graph, embedding, objective, partition, int(n_clusters)
    model, distances = fitted_model(corrected_state, *found, previous_labels)
    return Clustered(replace(model, state=state, correction=correction), distances)


def leaves_of(
    state: State, graph: FusedGraph, embedding: np.ndarray, n_clusters: int = 0
) -> tuple[Leaves, Separation]:
    """The leaves of the sharpened graph, and the test that tells their groups apart."""
    leaves = find_leaves(graph.sharpened(embedding), embedding, n_clusters)
    steps, rng = state.steps / (graph.lift or 1), stage_rng(state.seed, 11)
    separation = Separation.of(graph.points, leaves, steps, rng)
    return fewer_leaves(leaves, separation, n_clusters), separation


def _best_partition(
    state: State,
    graph: FusedGraph,
    embedding: np.ndarray,
    n_clusters: int | None,
    earlier: np.ndarray,
) -> Partition:
    matrix, rng = graph.matrix, stage_rng(state.seed, 3)
    constraints = state.samples.fitted_constraints().among(graph.rows, state.samples.n_fitted)
    if constraints:  # They guide a copy, so that `embedding_` is not made from labels.
        pairs = constraints.matrix(len(embedding), rng)
        embedding = smooth(Sparse.of(matrix.to_scipy() + pairs), graph.points)[0]
        matrix = Sparse.of(matrix.to_scipy() + pairs.maximum(0))
    leaves, separation = leaves_of(state, replace(graph, matrix=matrix), embedding, n_clusters or 0)
    n_known, n_named = state.samples.constraints.n_labels, len(np.unique(constraints.known[:, 1]))
    if np.count_nonzero(earlier >= 0) >= _SETTLED and n_named != n_clusters:
        return continued(leaves, earlier, separation, n_clusters, rng)
    if n_clusters is None:
        partition = discovered(leaves, separation)
        if partition.labels.max() + 1 >= n_known:
            return partition
    n_clusters = n_clusters or n_known
    start = kmeans_start(leaves, separation, constraints, n_clusters, rng)
    partition = partition_from(leaves, start, separation)
    if n_named == n_clusters:  # Every cluster has been named.
        return partition
    partition = corrected(partition)
    return partition if constraints else reassigned(partition, graph.points)


def sample_graph(model: ContinualModel[State]) -> sp.csr_array:
    """The sharpened W over all samples. Rows that took no part in it have no edges."""
    graph = build_graph(_across_batches(model.state, model.correction))
    samples = model.state.samples
    if graph is None:
        return sp.csr_array((samples.n_samples,) * 2, dtype=np.float32)
    edges = graph.sharpened(model.fitted_embedding[graph.rows]).tidy().tocoo()
    rows = samples.fitted_rows[graph.rows]
    matrix = sp.csr_array(
        (edges.data, (rows[edges.row], rows[edges.col])), (samples.n_samples,) * 2
    )
    return sp.csr_array(matrix.maximum(matrix.T))
