"""FastMVC: `add_view` keeps a view's components in a sketch and its neighbors in a buffer, and
`cluster` fuses the two by Eq. 13 of the CCMVC-FSF paper."""

from dataclasses import dataclass, replace

import numpy as np

from fastmvc._backend.arrays import cross, multiply, normalize_rows, squared_norms
from fastmvc._backend.assign import assign
from fastmvc._continual.assignment import duplicate_pairs
from fastmvc._continual.coordinates import Coordinates, Encoder
from fastmvc._continual.model import ContinualModel
from fastmvc._continual.numbering import renumber
from fastmvc._continual.predictor import Predictor, label_all
from fastmvc._continual.samples import Samples
from fastmvc._fastmvc.cuts import best_assignment
from fastmvc._fastmvc.embeddings import candidate_embeddings
from fastmvc._fastmvc.graph import (
    FusedGraph,
    empty_buffer,
    fused_graph,
    neighbor_count,
    view_neighbors,
)
from fastmvc._fastmvc.n_clusters import best_count, score_counts
from fastmvc._fastmvc.sketch import Sketch, needed_width, sketch_width, update_sketch, whiten
from fastmvc._fastmvc.view_weights import ViewAgreement
from fastmvc._input.intake import View
from fastmvc._model import Clustering
from fastmvc._preprocessing.projected import project_view
from fastmvc._preprocessing.reduction import prepare
from fastmvc._solvers.pair_buffer import PairBuffer
from fastmvc._solvers.seeds import stage_rng

_COMPONENTS, _MAX_COMPONENTS, _PASSES = 100, 256, 3
# Views are embedded as for this many clusters when the number is yet to be chosen.
UNKNOWN_CLUSTERS = 10


@dataclass(frozen=True)
class State:
    """All that is kept of the views so far. The sketch and the neighbors cover the fitted rows."""

    seed: int
    samples: Samples
    coordinates: Coordinates
    sketch: Sketch
    neighbors: PairBuffer
    agreement: ViewAgreement
    view_weights: np.ndarray

    @classmethod
    def empty(cls, samples: Samples, seed: int) -> "State":
        coordinates, neighbors = Coordinates().grown(samples), empty_buffer(samples.n_fitted)
        agreement = ViewAgreement.empty(samples.n_fitted, stage_rng(seed, 2))
        return cls(seed, samples, coordinates, Sketch(), neighbors, agreement, np.empty(0))

    def grown(self, samples: Samples) -> "State":
        """With room for new samples, of which no view has told anything yet."""
        n_fitted = samples.n_fitted
        return replace(
            self,
            samples=samples,
            coordinates=self.coordinates.grown(samples),
            neighbors=self.neighbors.grown(n_fitted),
            agreement=self.agreement.grown(n_fitted, stage_rng(self.seed, 2, n_fitted)),
        )


def bytes_per_sample(n_clusters: int) -> int:
    """About the most memory that a fit holds for each fitted row."""
    return 4000 + 48 * needed_width(n_clusters)


def add_view(
    state: State, view: View, scaling: str, n_clusters: int, given_weights: np.ndarray | None = None
) -> State:
    """The state after one more view. `given_weights` has one for each view, this one included."""
    view, n_fitted, seed = prepare(view), state.samples.n_fitted, state.seed
    rows, positions = state.samples.fitted_part(view)
    n_components = min(max(_COMPONENTS, 2 * n_clusters), _MAX_COMPONENTS)
    n_neighbors = neighbor_count(n_fitted, n_clusters)
    projected = project_view(
        view, rows, scaling, n_clusters, n_components, _PASSES, n_neighbors, seed
    )
    projected = projected.scattered(positions, n_fitted)
    points = projected.directions()
    partners = view_neighbors(projected, points, n_clusters, seed)
    mean, whitening, own = whiten(points, projected.present, n_clusters)

    probe = points[state.agreement.samples] @ whitening[:, : np.clip(n_clusters, 10, 32)]
    agreement = state.agreement.joined(probe, projected.projection.signal_to_noise * bool(len(own)))
    weights = agreement.weights() if given_weights is None else given_weights
    weights = weights / (weights.sum() or 1)

    overlap = cross(state.coordinates.fitted, points) @ whitening
    width = sketch_width(n_clusters, state.samples.is_sampled)
    sketch, carry, entry = update_sketch(state.sketch, overlap, own, weights, width)
    neighbors = state.neighbors.merged(partners, len(weights) - 1, np.sqrt(weights))

    encoder = Encoder(
        projected.projection, True, None, mean, (whitening @ entry).astype(np.float32)
    )
    term, present = multiply(points, encoder.loadings), projected.present
    del points, projected  # The pass over all rows needs the memory.
    coordinates = state.coordinates.with_view(view, encoder, term, present, carry)
    return State(seed, state.samples, coordinates, sketch, neighbors, agreement, weights)


def sketch_and_graph(state: State, n_clusters: int) -> tuple[np.ndarray, np.ndarray, FusedGraph]:
    """The factors of the coordinates in use, the sketch S that they give, and W."""
    scale = state.sketch.scale(state.samples.n_fitted, n_clusters)
    sketch = state.coordinates.fitted[:, : len(scale)] * scale
    constraints = state.samples.fitted_constraints()
    graph = fused_graph(
        state.neighbors, state.view_weights, sketch, constraints, n_clusters, state.seed
    )
    return scale, sketch, graph


def cluster(
    state: State, n_clusters: int | None, previous_labels: np.ndarray | None = None
) -> ContinualModel[State]:
    """Labels for every sample, numbered after `previous_labels`. `n_clusters` None is chosen."""
    samples, coordinates, k_scores = state.samples, state.coordinates, None
    scale, sketch, graph = sketch_and_graph(state, n_clusters or UNKNOWN_CLUSTERS)
    if n_clusters is None:
        k_scores = score_counts(graph, coordinates.fitted, samples.constraints, state.seed)
        n_clusters = best_count(k_scores)
    samples.constraints.check_labels_below(n_clusters)
    candidates = candidate_embeddings(graph, sketch, coordinates.fitted, n_clusters)

    rng, constraints = stage_rng(state.seed, 3), samples.fitted_constraints()
    inputs, linked = normalize_rows(sketch), constraints.ties()
    del sketch
    informed = coordinates.observed & (squared_norms(inputs) > 0)
    included = informed & ~candidates.excluded
    included[linked] = informed[linked]
    ties = np.vstack([duplicate_pairs(inputs, rng), linked])
    assignment = best_assignment(
        graph, candidates, included, ties, constraints.known, n_clusters, int(rng.integers(2**31))
    )
    assignment = renumber(assignment, samples, previous_labels)

    predictor = Predictor.fit(scale, inputs, assignment, rng)
    embedding, centers = assignment.embedding, assignment.centers
    if (late := informed & ~included).any():  # These are labeled as new samples are.
        embedding[late] = predictor.regressor(inputs[late])
        assignment.labels[late] = assign(embedding[late], centers)
    labels = label_all(assignment, predictor, samples, coordinates)
    clustering = Clustering(labels, centers, candidates.objective, candidates.converged, k_scores)
    return ContinualModel(state, clustering, embedding, predictor)
