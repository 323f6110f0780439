"""A model that only predicts, and so needs nothing about any one fitted sample."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from fastmvc._continual.model import ContinualModel
from fastmvc._model_file.layout import Members, Record, to_members
from fastmvc._solvers.landmarks import FEWEST_ROWS

# The sizes of a layout that count samples, or pairs of them. A batch may be one donor.
_PER_SAMPLE = (
    *("samples", "fitted", "probed", "tracked", "exceptions", "must", "cannot", "known"),
    *("batches", "batch clusters"),
)
# Each coordinate of a center that no row is to get. Embeddings have about unit length.
_FAR = np.float32(1e3)


class NoSamplesError(ValueError, AttributeError):
    """Like `NotFittedError`, it is an `AttributeError` too, so that `hasattr` works."""


def members_without_samples(layout: Record, model: Any) -> Members:
    """The members of a model of no samples that labels new rows as `model` does."""
    for view in model.projections:
        if view.kind in ("Kernel", "Graph"):
            raise ValueError(
                f"view {view.name!r} is a {view.kind}, whose map has a row for each fitted sample, "
                "so it cannot be saved with samples=False: keep the samples, or fit without it"
            )
    if model.index.n_samples:
        model = _without_small_clusters(model)
    members = to_members(layout, model, emptied=_PER_SAMPLE)
    return {name: _compact(value) for name, value in members.items()}


def _compact(value: Any) -> Any:
    """A float32 array as float16, if that loses nothing."""
    if not isinstance(value, np.ndarray) or value.dtype != np.float32:
        return value
    with np.errstate(over="ignore"):
        half = value.astype(np.float16)
    return half if np.array_equal(half, value) else value


def _without_small_clusters(model: Any) -> Any:
    """The center or the landmark of a very few rows would all but be those rows."""
    clustering, is_continual = model.clustering, isinstance(model, ContinualModel)
    rows = model.state.samples.fitted_rows if is_continual else slice(None)
    sizes = _sizes(clustering.labels[rows], len(clustering.centers))
    is_kept, predictor = sizes >= FEWEST_ROWS, model.predictor if is_continual else None
    if predictor and predictor.prototypes and model.levels:
        levels, finest = model.levels, predictor.prototypes.labels
        kept = _sizes(levels.finest[rows], levels.table.shape[1])[finest] >= FEWEST_ROWS
        is_kept = _sizes(levels.labels_of(finest[kept]), len(sizes)) > 0
        model = replace(model, predictor=predictor.with_landmarks(kept))
    if not is_kept.any():
        raise ValueError(f"samples=False needs a cluster of at least {FEWEST_ROWS} fitted samples")
    if len(lost := np.flatnonzero(~is_kept & (sizes > 0))):
        warnings.warn(
            f"the saved model never predicts {len(lost)} cluster(s), such as {lost[0]}: they have "
            "so few samples that their centers would give those away",
            stacklevel=4,
        )
    centers = np.where(is_kept[:, None], clustering.centers, _FAR)
    return replace(model, clustering=replace(clustering, centers=centers))


def _sizes(labels: np.ndarray, n_labels: int) -> np.ndarray:
    return np.bincount(labels[labels >= 0], minlength=n_labels)
