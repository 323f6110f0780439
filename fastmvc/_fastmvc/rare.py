"""Clusters too rare for the fitted sample. Their rows are far from the common landmarks, and
near each other. They take the place of other fitted rows, and the clustering is repeated."""

from dataclasses import replace

import numpy as np

from fastmvc._backend.rows import take_rows
from fastmvc._continual.model import ContinualModel
from fastmvc._fastmvc.algorithm import State, cluster
from fastmvc._fastmvc.rows import staying_rows
from fastmvc._solvers.neighbors import find_neighbors
from fastmvc._solvers.seeds import stage_rng

# The farthest rows are as many as this many fitted ones stand for, and at most this share of those.
_FARTHEST, _MOST = 200, 0.2
_NEIGHBORS = 10


def cluster_with_rare(
    state: State, n_clusters: int | None, previous_labels: np.ndarray | None
) -> ContinualModel[State]:
    """As `cluster`, but the state's sample may change."""
    (model, distances), samples = cluster(state, n_clusters, previous_labels), state.samples
    n_farthest = int(
        min(_FARTHEST * samples.n_samples / samples.n_fitted, _MOST * samples.n_fitted)
    )
    if not (samples.is_sampled and distances.any()) or n_farthest <= 2 * _NEIGHBORS:
        return model
    rows = np.sort(np.argpartition(-distances, n_farthest)[:n_farthest])
    points, rng = model.predictor.inputs(take_rows(model.inputs, rows)), stage_rng(state.seed, 12)
    neighbors = find_neighbors(points, np.ones(n_farthest, bool), _NEIGHBORS, rng)[0]
    # The tail of a fitted cluster leads to the nearer half.
    is_rare = closed_subset(neighbors, distances[rows] > np.median(distances[rows]))
    labels = model.clustering.labels + 1
    found, counts = np.unique(labels[rows[is_rare]], return_counts=True)
    if (2 * counts > np.bincount(labels)[found]).all():  # They have clusters of their own.
        return model
    # Two steps, so that a cluster's edges are as varied as several views would make them.
    reached = rows[neighbors[neighbors[is_rare]]].reshape(is_rare.sum(), -1)
    state = _with_fitted(state, rows[is_rare], reached, rng)
    return cluster(state, n_clusters, previous_labels).model


def closed_subset(neighbors: np.ndarray, is_member: np.ndarray) -> np.ndarray:
    """The members from which no path of `neighbors` leads out. An empty slot leads out."""
    while True:
        staying = is_member & np.append(is_member, False)[neighbors].all(1)
        if (staying == is_member).all():
            return staying
        is_member = staying


def _with_fitted(
    state: State, rows: np.ndarray, neighbors: np.ndarray, rng: np.random.Generator
) -> State:
    """With these samples fitted. Their views are gone, so some of these `neighbors` serve."""
    old, buffer = state.samples, state.neighbors
    kept = staying_rows(state, old.n_fitted - len(rows), old.n_fitted, rng)
    fitted_rows = np.union1d(old.fitted_rows[kept], rows)
    # Entry i is the new position of the fitted row i, and the last that of an empty slot.
    position = np.full(old.n_fitted + 1, -1, np.int32)
    position[kept] = fitted_rows.searchsorted(old.fitted_rows[kept])
    joining = fitted_rows.searchsorted(rows)

    def merged(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        values = np.empty((len(fitted_rows), *earlier.shape[1:]), earlier.dtype)
        values[position[kept]], values[joining] = earlier[kept], later
        return values

    drawn = rng.choice(neighbors, len(buffer.sources), axis=1)
    lists = np.where(
        (buffer.sources >= 0) & (drawn != rows[:, None]), fitted_rows.searchsorted(drawn), -1
    )
    sketch = merged(state.coordinates.fitted, take_rows(state.coordinates.every, rows))
    return replace(
        state,
        samples=replace(old, fitted_rows=fitted_rows),
        coordinates=replace(state.coordinates, fitted=sketch),
        neighbors=replace(buffer, partners=merged(position[buffer.partners], lists)),
        agreement=state.agreement.moved(position),
        coverage=merged(state.coverage, state.coverage.mean()),
    )
