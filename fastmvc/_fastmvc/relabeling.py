"""Labels for all samples after new rows, at a cost that does not grow with the earlier ones."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.rows import collect, derive, pad_rows
from fastmvc._continual.levels import Levels
from fastmvc._continual.model import ContinualModel
from fastmvc._continual.samples import Samples
from fastmvc._fastmvc.algorithm import State, cluster
from fastmvc._fastmvc.result import constrained
from fastmvc._input.sample_index import SampleIndex

# Labeling this many rows for each fitted one takes less time than clustering those.
_RELABELED = 16
# If more than this share of a group's fitted rows part from the rest, the group was divided.
_DIVIDED = 0.25


def follow_on(
    before: ContinualModel[State], state: State, n_clusters: int | None
) -> ContinualModel[State]:
    """The model of a `state` that has further rows than the model `before`."""
    samples, previous = state.samples, before.clustering.labels
    if not samples.is_sampled or before.levels is None:
        return cluster(state, n_clusters, previous, continues=True).model
    previous = pad_rows(previous, samples.n_samples, -1)[samples.fitted_rows]
    model = cluster(_without_others(state), n_clusters, previous, continues=True).model
    assert model.levels is not None
    finest, rows = _carried(before.levels.finest, model.levels, samples)
    finest[rows] = _predicted(model, state, rows)
    levels = replace(model.levels, finest=constrained(finest, model.levels, samples.constraints))
    clustering = replace(model.clustering, labels=levels.labels_of(levels.finest))
    return replace(model, state=state, clustering=clustering, levels=levels)


def _without_others(state: State) -> State:
    """As if the fitted rows were all that there are."""
    samples, n_fitted = state.samples, state.samples.n_fitted
    batches = samples.batches
    fitted = replace(
        samples,
        index=SampleIndex(n_fitted),
        fitted_rows=np.arange(n_fitted),
        constraints=replace(samples.fitted_constraints(), names=samples.constraints.names),
        batches=batches and replace(batches, numbers=batches.numbers[samples.fitted_rows]),
    )
    return replace(state.fitted_only(), samples=fitted)


def _carried(
    earlier: np.ndarray, fitted: Levels, samples: Samples
) -> tuple[np.ndarray, np.ndarray]:
    """Every row's finest cluster, which is where most fitted rows of its `earlier` one went.

    Also the rows to label afresh: new or fitted ones, divided clusters, then the least certain.
    """
    old = earlier[samples.fitted_rows[samples.fitted_rows < len(earlier)]] + 1
    new, n_old = fitted.finest[: len(old)], earlier.max() + 2
    heirs = sp.csr_array((np.ones(len(old)), (old, new + 1)), (n_old, new.max() + 2)).argmax(1) - 1
    stayed = np.bincount(old, fitted.labels_of(heirs[old]) == fitted.labels_of(new), n_old)
    parted = 1 - stayed / np.maximum(np.bincount(old, minlength=n_old), 1)

    order, sizes = np.argsort(-parted, kind="stable"), np.bincount(earlier + 1)
    is_afresh = parted > _DIVIDED
    is_afresh[order[np.cumsum(sizes[order]) <= _RELABELED * samples.n_fitted]] = True
    afresh = pad_rows(is_afresh[earlier + 1], samples.n_samples, True)
    afresh[samples.fitted_rows] = True
    return pad_rows(heirs[earlier + 1], samples.n_samples), np.flatnonzero(afresh)


def _predicted(model: ContinualModel[State], state: State, rows: np.ndarray) -> np.ndarray:
    """The finest clusters of some `rows` of the `state`."""
    every, batches = state.coordinates.every, state.samples.batches

    def step(block: np.ndarray) -> np.ndarray:
        inputs = every[block]
        if model.correction and batches:
            inputs = model.correction(inputs, batches.numbers[block])
        return model.predictor.label(model.clustering.centers, inputs)

    return collect(derive(step, rows, width=None, dtype=np.int64))
