"""New rows of the views that a state has. Its encoders place them in the sketch, where they and
the earlier rows find each other as neighbors."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastmvc._backend.arrays import round_mantissa
from fastmvc._backend.rows import collect, derive, pad_rows, sample_rows, scatter_rows
from fastmvc._continual.coordinates import has_view, merged
from fastmvc._fastmvc.algorithm import State
from fastmvc._fastmvc.graph import sketch_neighbors
from fastmvc._input.intake import View
from fastmvc._input.sample_index import SampleIndex
from fastmvc._solvers.pair_buffer import PairBuffer
from fastmvc._solvers.seeds import stage_rng


def add_rows(
    state: State, views: Mapping[int, View], batch: Any, max_fitted: Callable[[int], int]
) -> State:
    """The state after the samples of these `views`, which are keyed by their number.

    `max_fitted` is the most rows that are fitted, given the number of samples.
    """
    new, aligned = SampleIndex().align(list(views.values()), linked=False)
    old, coordinates, n_old = state.samples, state.coordinates, state.samples.n_samples
    index, batches = old.index.followed_by(new), old.with_batches(batch, new, n_old).batches
    n_new, rng = new.n_samples, stage_rng(state.seed, 8, n_old)
    terms = [
        collect(scatter_rows(coordinates.encoders[number].rows(view.data), view.positions, n_new))
        for number, view in zip(views, aligned, strict=True)
    ]
    step = partial(merged, coordinates.merges, list(views))
    added = round_mantissa(collect(derive(step, *terms, width=coordinates.width)))

    kept, joining = _next_sample(state, n_new, max_fitted(index.n_samples), rng)
    fitted_rows = np.append(old.fitted_rows[kept], n_old + joining)
    samples = replace(old, index=index, fitted_rows=fitted_rows, batches=batches)
    sketch = np.vstack([coordinates.fitted[kept], added[joining]])
    every = np.vstack([collect(coordinates.every), added]) if samples.is_sampled else None

    # Entry i is the new position of the fitted row i, and the last that of an empty slot.
    position = scatter_rows(np.arange(len(kept), dtype=np.int32), kept, old.n_fitted + 1, -1)
    has_views = np.zeros((len(state.view_weights), len(joining)), bool)
    has_views[list(views)] = [has_view(term[joining]) for term in terms]
    coverage = np.append(state.coverage[kept], state.view_weights @ has_views).astype(np.float32)
    probed = position[state.agreement.samples].astype(np.int64)
    probes = tuple(probe[probed >= 0] for probe in state.agreement.probes)
    agreement = replace(state.agreement, samples=probed[probed >= 0], probes=probes)

    buffer = state.neighbors
    partners = pad_rows(position[buffer.partners[kept]], len(sketch), -1)
    for number in np.intersect1d(buffer.sources, list(views)):
        columns = buffer.columns_of(number)
        present = np.append((buffer.partners[:, columns[0]] >= 0)[kept], has_views[number])
        found = sketch_neighbors(coordinates.merges, number, sketch, present, len(columns), rng)
        partners[:, columns] = _updated(partners[:, columns], found, len(kept))
    return replace(
        state,
        samples=samples,
        coordinates=replace(coordinates, fitted=sketch, all_coordinates=every),
        neighbors=PairBuffer(partners, buffer.sources, buffer.depths),
        agreement=agreement,
        coverage=coverage,
    )


def _next_sample(
    state: State, n_new: int, max_fitted: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The fitted rows that stay and the new rows that join them: a uniform sample of all.

    Rows with prior knowledge stay, and so do some of those on which the views are compared.
    """
    old = state.samples
    rate = min(max_fitted / (old.n_samples + n_new), old.n_fitted / old.n_samples)
    known = old.fitted_constraints()
    probed = state.agreement.samples[: max_fitted // 2]
    needed = probed, known.must_link, known.cannot_link, known.known[:, 0]
    keys = rng.random(old.n_fitted)
    keys[np.concatenate(needed, axis=None)] = -1
    n_kept = max(round(rate * old.n_samples), np.count_nonzero(keys < 0))
    return np.sort(np.argsort(keys)[:n_kept]), sample_rows(n_new, round(rate * n_new), rng)


def _updated(lists: np.ndarray, found: np.ndarray, n_earlier: int) -> np.ndarray:
    """The `lists`, with each new row that was `found` put in at its rank, and no gaps.

    The earlier entries came from the views themselves, which the sketch only approximates.
    """
    is_new = found >= n_earlier
    earlier = np.take_along_axis(lists, np.maximum(np.cumsum(~is_new, 1) - 1, 0), 1)
    return np.where(is_new | (earlier < 0), found, earlier)
