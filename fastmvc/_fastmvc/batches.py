"""Batch effects in FastMVC's memory: in the sketch, and in the views' lists of neighbors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastmvc._backend.blocks import Rows
from fastmvc._backend.rows import derive, take_rows
from fastmvc._continual.batches import Batches
from fastmvc._continual.coordinates import Coordinates, merged
from fastmvc._continual.correction import Correction, fit_correction, rows_by_batch
from fastmvc._continual.model import ContinualModel
from fastmvc._continual.samples import Samples
from fastmvc._fastmvc.graph import sketch_neighbors
from fastmvc._fastmvc.signal import lift_of
from fastmvc._input.sample_index import SampleIndex
from fastmvc._solvers.pair_buffer import PairBuffer

# A batch keeps to itself if its rows' neighbors are its own beyond chance: by this share of the
# most that they could be, and by this many standard deviations.
_EXCESS, _SURE = 0.03, 6.0


def affected_views(samples: Samples, buffer: PairBuffer) -> list[int]:
    """The views in which some batch keeps to itself."""
    if samples.batches is None:
        return []
    batches, views = samples.batches.numbers[samples.fitted_rows], []
    for number in np.unique(buffer.sources[buffer.sources >= 0]).tolist():
        partners = buffer.partners[:, buffer.columns_of(number)]
        edges = np.bincount(batches, (partners >= 0).sum(1))
        own = np.bincount(
            batches, ((batches[partners] == batches[:, None]) & (partners >= 0)).sum(1)
        )
        chance = edges / (edges.sum() or 1)
        most, excess = edges * (1 - chance), own - edges * chance
        if (excess > np.maximum(_EXCESS * most, _SURE * np.sqrt(most * chance + 1))).any():
            views.append(number)
    return views


def find_correction(
    samples: Samples, sketch: np.ndarray, buffer: PairBuffer, rng: np.random.Generator
) -> Correction | None:
    """None, unless the batches show in some view."""
    if samples.batches is None or not affected_views(samples, buffer):
        return None
    batches, numbers = samples.batches.numbers, range(len(samples.batches.names))
    parts = [sketch[rows] for rows in rows_by_batch(batches[samples.fitted_rows], numbers, rng)]
    return fit_correction(parts, lift_of(sketch), rng)


def neighbors_across_batches(
    samples: Samples, corrected: Coordinates, buffer: PairBuffer, rng: np.random.Generator
) -> PairBuffer:
    """With the lists of the affected views found again, in the `corrected` sketch."""
    if len(corrected.merges) == 1:  # They would be the sketch's own, which the graph finds anyway.
        return replace(buffer, sources=np.full_like(buffer.sources, -1))
    partners = buffer.partners.copy()
    for number in affected_views(samples, buffer):
        columns = buffer.columns_of(number)
        present = partners[:, columns[0]] >= 0
        found = sketch_neighbors(
            corrected.merges, number, corrected.fitted, present, len(columns), rng
        )
        partners[:, columns] = found
    return replace(buffer, partners=partners)


def with_new_batches(
    model: ContinualModel[Any],
    batch: Any,
    index: SampleIndex,
    numbers: Sequence[int],
    terms: Sequence[Rows],
) -> tuple[ContinualModel[Any], np.ndarray]:
    """A model that also corrects the batches of new rows, and a column of those rows' batches.

    The rows have these `terms` from the views `numbers`.
    """
    coordinates, known = model.state.coordinates, model.state.samples.batches or Batches()
    batches, correction = Batches(known.names).joined(batch, index), model.correction
    if correction is None or not len(correction.centers):
        if not (lift := model.predictor.lift) or model.predictor.prototypes is None:
            raise ValueError("this model cannot place a batch: call recluster, or fit it again")
        # A landmark is the mean direction of some rows and the lift.
        landmarks = model.predictor.regressor.landmarks
        centers = lift * landmarks[:, :-1] / landmarks[:, -1:]
        correction = Correction.none(lift, centers, len(known.names))
    if new := range(len(known.names), len(batches.names)):
        step = partial(merged, coordinates.merges, numbers)
        groups = rows_by_batch(batches.numbers, new, np.random.default_rng(0))
        rows = np.sort(np.concatenate(groups))
        sample = take_rows(derive(step, *terms, width=coordinates.width), rows)
        correction = correction.extended([sample[rows.searchsorted(own)] for own in groups])
    return replace(model, correction=correction), batches.numbers[:, None]
