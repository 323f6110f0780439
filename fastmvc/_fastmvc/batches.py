"""Batch effects in FastMVC's memory: in the sketch, and in the views' lists of neighbors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastmvc._backend.arrays import squared_norms
from fastmvc._backend.blocks import Rows
from fastmvc._backend.rows import derive, take_rows
from fastmvc._continual.batches import Batches
from fastmvc._continual.coordinates import Coordinates, merged
from fastmvc._continual.correction import (
    Correction,
    fit_correction,
    offset_from,
    rows_by_batch,
)
from fastmvc._continual.model import ContinualModel
from fastmvc._continual.samples import Samples
from fastmvc._fastmvc.graph import sketch_neighbors
from fastmvc._fastmvc.signal import lift_of
from fastmvc._input.sample_index import SampleIndex
from fastmvc._solvers.pair_buffer import PairBuffer

# A batch keeps to itself if its rows' neighbors are its own beyond chance: by this share of the
# most that they could be, and by this many standard deviations.
_EXCESS, _SURE = 0.03, 6.0
# An overall offset whose square is this share of the sketch's variance is plainly a batch effect.
_PLAIN_OFFSET = 0.01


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
    """None, unless the batches show in some view, and differ by more than their classes."""
    if samples.batches is None or not affected_views(samples, buffer):
        return None
    batches, numbers = samples.batches.numbers, range(len(samples.batches.names))
    parts = [sketch[rows] for rows in rows_by_batch(batches[samples.fitted_rows], numbers, rng)]
    correction = fit_correction(parts, lift_of(sketch), rng)
    return None if _differ_only_in_mix(correction, sketch) else correction


def _differ_only_in_mix(correction: Correction, sketch: np.ndarray) -> bool:
    """Batches with different classes keep to themselves too, and have offsets in the clusters that
    span several classes. But those point every way, and hardly move a batch as a whole."""
    overall = correction.overall
    local = (correction.shares * np.square(correction.offsets - overall[:, None]).sum(2)).sum(1)
    plain = _PLAIN_OFFSET * squared_norms(sketch).mean()
    return bool((squared_norms(overall) <= np.minimum(local, plain)).all())


def neighbors_across_batches(
    samples: Samples, corrected: Coordinates, buffer: PairBuffer, rng: np.random.Generator
) -> PairBuffer:
    """With the affected views' farther neighbors found again, in the `corrected` sketch.

    The nearest stay. They are of one batch, but they hold what the sketch lacks.
    """
    partners = buffer.partners.copy()
    for number in affected_views(samples, buffer):
        columns = buffer.columns_of(number)
        present, columns = partners[:, columns[0]] >= 0, columns[len(columns) // 2 :]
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
    batches, lift = Batches(known.names).joined(batch, index), model.predictor.lift
    if not lift or model.predictor.prototypes is None:
        raise ValueError("this model cannot place a batch: call recluster, or fit it again")
    if (correction := model.correction) is None or not len(correction.centers):
        correction = Correction.none(lift, coordinates.width, len(known.names))
    if new := range(len(known.names), len(batches.names)):
        step = partial(merged, coordinates.merges, numbers)
        groups = rows_by_batch(batches.numbers, new, np.random.default_rng(0))
        rows = np.sort(np.concatenate(groups))
        sample = take_rows(derive(step, *terms, width=coordinates.width), rows)
        # A landmark is the mean direction of some rows and the lift.
        landmarks = model.predictor.regressor.landmarks
        reference = lift * landmarks[:, :-1] / landmarks[:, -1:]
        offsets = [offset_from(reference, sample[rows.searchsorted(own)], lift) for own in groups]
        correction = correction.extended(np.array(offsets))
    return replace(model, correction=correction), batches.numbers[:, None]
