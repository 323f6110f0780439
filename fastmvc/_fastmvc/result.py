"""From a partition of the graph's nodes to the levels, the predictor and every sample's label."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastmvc._backend.arrays import lift_rows, round_mantissa, squared_norms
from fastmvc._backend.assign import label_means
from fastmvc._backend.communities import consecutive, intersect
from fastmvc._backend.rows import collect, derive, scatter_rows
from fastmvc._continual.constraints import Constraints
from fastmvc._continual.coordinates import restored
from fastmvc._continual.levels import Levels
from fastmvc._continual.model import ContinualModel, ContinualState
from fastmvc._continual.numbering import cluster_numbers
from fastmvc._continual.predictor import Predictor
from fastmvc._fastmvc.graph import FusedGraph
from fastmvc._fastmvc.partition import Partition
from fastmvc._fastmvc.tree import cut, level_counts, tree_above, tree_around
from fastmvc._model import Clustering
from fastmvc._solvers.landmarks import LandmarkRegressor, pooled

_LANDMARKS = 256
# A landmark of fewer fitted rows may be all that the sample has of a rare cluster.
_COMMON = 15
# The predictor's radius, over the mean length of the farthest landmark's rows.
_RANGE = 1.5


class Clustered[AnyState: ContinualState](NamedTuple):
    """A model, and each sample's squared distance from the nearest common landmark."""

    model: ContinualModel[AnyState]
    distances: np.ndarray


def fitted_model[AnyState: ContinualState](
    state: AnyState,
    graph: FusedGraph,
    embedding: np.ndarray,
    objective: np.ndarray,
    partition: Partition,
    n_clusters: int,
    previous_labels: np.ndarray | None,
) -> Clustered[AnyState]:
    """The `partition` and the `embedding` cover the `graph`'s nodes.

    Every label is the predictor's, so that equal rows share one, in the fit and after it.
    """
    samples, sketch, leaves = state.samples, state.coordinates.fitted, partition.leaves
    rows = graph.rows
    labels = _by_size(partition.labels, leaves.sizes)
    row_labels = scatter_rows(labels[leaves.of_row], rows, len(sketch), -1)
    labels = cluster_numbers(row_labels, n_clusters, samples, previous_labels)[labels]
    finest = intersect(labels, partition.modes)
    merges = tree_around(leaves, labels, finest)
    above = tree_above(graph.matrix, graph.points, labels[leaves.of_row])
    levels = _levels(above, merges, labels, finest, leaves.sizes, n_clusters)

    # Unlike the graph's points, these are what the predictor can compute from a row alone.
    points = lift_rows(restored(sketch).take(rows, 0), graph.lift)
    cells = cut(merges, max(_LANDMARKS, finest.max() + 1))
    cells = pooled(points, cells[leaves.of_row], finest[leaves.of_row])
    landmark_labels = finest[leaves.of_row[_first_of_each(cells)]].astype(np.int64)
    regressor = LandmarkRegressor.of_cells(points, embedding, cells)
    sizes = np.bincount(cells)
    lengths = np.bincount(cells, np.sqrt(squared_norms(restored(sketch)))[rows]) / sizes
    scale, radius = np.ones(sketch.shape[1], np.float32), _RANGE * float(lengths.max())
    wanted = scatter_rows(finest[leaves.of_row].astype(np.int64), rows, len(sketch), -1)
    wanted = constrained(wanted, levels, samples.fitted_constraints())
    predictor = Predictor(scale, regressor, graph.lift, None, radius)
    predictor = predictor.with_prototypes(landmark_labels, points, wanted[rows])
    del points

    centers = label_means(embedding, labels[leaves.of_row], n_clusters)
    step = partial(predictor.label_and_distance, sizes >= np.minimum(_COMMON, sizes.max()))
    found, distances = collect(derive(step, state.coordinates.every, width=2)).T
    levels = replace(
        levels, finest=constrained(found.astype(np.int64), levels, samples.constraints)
    )
    embedding = _rounded_rows(embedding, rows, len(sketch))
    if len(late := np.flatnonzero(row_labels < 0)):
        embedding[late] = round_mantissa(predictor.embed(sketch[late]))
    labels = levels.labels_of(levels.finest)
    clustering = Clustering(labels, centers, objective, True, partition.k_scores)
    return Clustered(ContinualModel(state, clustering, embedding, predictor, levels), distances)


def empty_model[AnyState: ContinualState](
    state: AnyState, n_clusters: int
) -> ContinualModel[AnyState]:
    """The model of views that tell nothing of any sample."""
    samples, width = state.samples, state.coordinates.width + 1
    origin = np.zeros((1, width), np.float32)
    regressor = LandmarkRegressor(np.zeros((width, width), np.float32), origin, origin)
    labels = samples.constraints.enforced(np.full(samples.n_samples, -1))
    clustering = Clustering(labels, np.repeat(origin, n_clusters, 0), np.empty(0), True)
    predictor = Predictor(np.ones(width - 1, np.float32), regressor, 0.0)
    return ContinualModel(state, clustering, np.repeat(origin, samples.n_fitted, 0), predictor)


def _rounded_rows(embedding: np.ndarray, rows: np.ndarray, n_rows: int) -> np.ndarray:
    """The nodes' `embedding`, rounded, at their `rows`. The other rows are left to be filled."""
    nodes = scatter_rows(np.arange(len(rows)), rows, n_rows)
    width = embedding.shape[1]
    return collect(derive(lambda part: round_mantissa(embedding.take(part, 0)), nodes, width=width))


def _first_of_each(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_index=True)[1]


def _by_size(labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The same clusters, numbered from the largest."""
    return np.argsort(np.argsort(-np.bincount(labels, sizes), kind="stable"))[labels]


def _levels(
    above: np.ndarray,
    below: np.ndarray,
    labels: np.ndarray,
    finest: np.ndarray,
    sizes: np.ndarray,
    n_clusters: int,
) -> Levels:
    """The table alone. A cluster without samples gets a column too, for known labels to use."""
    found, first = np.unique(labels), _first_of_each(finest)
    counts, empty = level_counts(len(found), len(first)), np.setdiff1d(range(n_clusters), found)

    def level(count: int) -> np.ndarray:
        if count == len(found):
            return np.append(labels[first], empty)
        groups = cut(above, count)[consecutive(labels)] if count < len(found) else cut(below, count)
        return np.append(_by_size(groups, sizes)[first], count + np.arange(len(empty)))

    table = np.array([*map(level, counts)], np.int64)
    return Levels(np.empty(0, np.int64), table, int(counts.searchsorted(len(found))))


def constrained(finest: np.ndarray, levels: Levels, constraints: Constraints) -> np.ndarray:
    if not constraints:
        return finest
    return levels.moved_to(finest, constraints.enforced(levels.labels_of(finest)))
