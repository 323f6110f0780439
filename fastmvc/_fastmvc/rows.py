"""New rows of the views that a state has. Its encoders place them in the sketch, where they and
the earlier rows find each other as neighbors."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastmvc._backend.appended import Appended
from fastmvc._backend.arrays import round_mantissa
from fastmvc._backend.rows import collect, derive, pad_rows, sample_rows, scatter_rows
from fastmvc._continual.coordinates import has_view, merged
from fastmvc._continual.samples import Samples
from fastmvc._fastmvc.algorithm import UNKNOWN_CLUSTERS, State, add_view
from fastmvc._fastmvc.graph import neighbor_count, sketch_neighbors
from fastmvc._input.intake import View
from fastmvc._input.sample_index import SampleIndex
from fastmvc._solvers.pair_buffer import PairBuffer
from fastmvc._solvers.seeds import stage_rng

# A neighbor of rank r among a share s of the rows has about the rank r/s among all. It is of use
# while that is at most this many times the length of a list.
_REACH = 5
# Fewer new rows than this are not searched by themselves.
_FEWEST_ROWS = 50


def add_rows(
    state: State, views: Mapping[int, View], batch: Any, max_fitted: Callable[[int], int]
) -> State:
    """The state after the samples of these `views`, which are keyed by their number.

    `max_fitted` is the most rows that are fitted, given the number of samples.
    """
    new, aligned = SampleIndex().align(list(views.values()), linked=False)
    old, coordinates, n_old = state.samples, state.coordinates, state.samples.n_samples
    index, batches = old.index.followed_by(new), old.with_batches(batch, new, n_old).batches
    views, rng = dict(zip(views, aligned, strict=True)), stage_rng(state.seed, 8, n_old)
    terms = [
        collect(scatter_rows(coordinates.encoders[i].rows(v.data), v.positions, new.n_samples))
        for i, v in views.items()
    ]
    step = partial(merged, coordinates.merges, list(views))
    added = round_mantissa(collect(derive(step, *terms, width=coordinates.width)))

    kept, joining = _next_sample(state, new.n_samples, max_fitted(index.n_samples), rng)
    fitted_rows = np.append(old.fitted_rows[kept], n_old + joining)
    samples = replace(old, index=index, fitted_rows=fitted_rows, batches=batches)
    sketch = np.vstack([coordinates.fitted[kept], added[joining]])
    every = Appended.of(coordinates.every, added) if samples.is_sampled else None

    # Entry i is the new position of the fitted row i, and the last that of an empty slot.
    position = scatter_rows(np.arange(len(kept), dtype=np.int32), kept, old.n_fitted + 1, -1)
    has_views = np.zeros((len(state.view_weights), len(joining)), bool)
    has_views[list(views)] = [has_view(term[joining]) for term in terms]
    coverage = np.append(state.coverage[kept], state.view_weights @ has_views).astype(np.float32)

    earlier = state.neighbors
    buffer = PairBuffer.empty(len(sketch), earlier.partners.shape[1])
    for number in np.unique(earlier.sources[earlier.sources >= 0]).tolist():
        before = earlier.partners[np.ix_(kept, earlier.columns_of(number))]
        lists = pad_rows(position[before], len(sketch), -1)
        if number in views:
            present = np.append(before[:, 0] >= 0, has_views[number])
            n_slots = max(neighbor_count(len(sketch)), lists.shape[1])
            found = sketch_neighbors(coordinates.merges, number, sketch, present, n_slots, rng)
            own = np.empty((len(joining), 0), np.int32)
            depth = _depth(n_slots, len(joining) / len(sketch))
            if depth and has_views[number].sum() >= _FEWEST_ROWS:
                own = _own_neighbors(state, number, views[number], Samples(new, joining))
            lists = _updated(lists[: len(kept)], own[:, :depth], found)
        buffer = buffer.merged(lists, number, np.sqrt(state.view_weights))
    coordinates = replace(coordinates, fitted=sketch, all_coordinates=every)
    return replace(
        state,
        samples=samples,
        coordinates=coordinates,
        neighbors=buffer,
        agreement=state.agreement.moved(position),
        coverage=coverage,
    )


def _next_sample(
    state: State, n_new: int, max_fitted: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The fitted rows that stay and the new rows that join them: a uniform sample of all."""
    old = state.samples
    rate = min(max_fitted / (old.n_samples + n_new), old.n_fitted / old.n_samples)
    kept = staying_rows(state, round(rate * old.n_samples), max_fitted, rng)
    return kept, sample_rows(n_new, round(rate * n_new), rng)


def staying_rows(state: State, count: int, max_fitted: int, rng: np.random.Generator) -> np.ndarray:
    """So many of the fitted rows, at random.

    Rows with prior knowledge stay, and so do some of those on which the views are compared.
    """
    known, probed = state.samples.fitted_constraints(), state.agreement.samples[: max_fitted // 2]
    needed = probed, known.must_link, known.cannot_link, known.known[:, 0]
    keys = rng.random(state.samples.n_fitted)
    keys[np.concatenate(needed, axis=None)] = -1
    return np.sort(np.argsort(keys)[: max(count, np.count_nonzero(keys < 0))])


def _updated(earlier: np.ndarray, own: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The `earlier` rows' lists, then the new rows' lists of their `own` neighbors.

    Those came from the view itself, so the first half of a list stays. The neighbors `found` in the
    sketch fill any gaps, and link the earlier rows with the new: the one of rank r sends its own
    nearest to rank r of the second half. The sketch's neighbors themselves are in the graph anyway.
    """
    n_earlier, n_slots = len(earlier), found.shape[1]
    parts = earlier, np.where(own < 0, -1, own + n_earlier)
    lists = np.vstack([pad_rows(part.T, n_slots, -1).T for part in parts])
    lists = _filled(lists, found)
    rows, near = np.arange(len(lists))[:, None], found[:, : n_slots - n_slots // 2]
    sent = np.where(lists[near, 0] == rows, near, lists[near, 0])
    enters = (near >= 0) & ((near < n_earlier) != (rows < n_earlier))
    second = lists[:, n_slots // 2 :]
    second[:] = _filled(np.where(enters, sent, -1), second)
    return lists


def _filled(lists: np.ndarray, spare: np.ndarray) -> np.ndarray:
    """With the empty slots of each list taken by its first `spare` partners, in order."""
    is_empty = lists < 0
    return np.where(is_empty, np.take_along_axis(spare, is_empty.cumsum(1) - 1, 1), lists)


def _depth(n_slots: int, share: float) -> int:
    """How many of their own neighbors new rows list, if they are this `share` of all rows."""
    return round(n_slots * max(share, min(_REACH * share, 0.5)))


def _own_neighbors(state: State, number: int, view: View, samples: Samples) -> np.ndarray:
    """The neighbors that new rows have among themselves, as a fit of their view alone finds them.

    They hold what the sketch lacks: rare words, and whatever the first rows did not show.
    """
    projection = state.coordinates.encoders[number].projection
    if projection.kind != "Features":
        return np.empty((samples.n_fitted, 0), np.int32)
    alone = State.empty(samples, state.seed).fitted_only()
    buffer = add_view(alone, view, projection.scaler.name, UNKNOWN_CLUSTERS).neighbors
    return buffer.partners[:, buffer.columns_of(0)]
