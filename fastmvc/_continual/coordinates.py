"""What the two continual methods share: taking in a view, and then letting it go.

Both keep `coordinates` that are a sum of one term per view, so that new samples, and the rows
beyond the `core` on which a large input is fitted, get theirs in a single pass.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastmvc._backend.executor import INLINE, Executor
from fastmvc._backend.rows import Block, Rows, as_block, derive, grain, place, sample_rows, spans
from fastmvc._continual.constraints import Priors
from fastmvc._fastmvc.cuts import Referee
from fastmvc._input.intake import View
from fastmvc._input.markers import Graph, Kernel
from fastmvc._input.sample_index import Roster
from fastmvc._model import ROW_BLOCK, aligned, flagged, stage_rng
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.reduction import Plan, fit_projection, prepare
from fastmvc._preprocessing.scaling import SparseScaler
from fastmvc._solvers.algebra import Sparse, unit
from fastmvc._solvers.landmarks import Extension
from fastmvc._solvers.neighbors import find_neighbors
from fastmvc._solvers.pair_buffer import PairBuffer

# In longer sparse rows than this, the components find better neighbours, and sooner.
_LONG_ROW = 400


@dataclass(frozen=True)
class Reduced:
    """A view on the core rows. `partners` are its neighbours, if they were found in sparse form."""

    projection: Projection
    scores: np.ndarray
    present: np.ndarray
    partners: np.ndarray | None

    def placed(self, rows: np.ndarray | None, n_rows: int) -> "Reduced":
        partners = self.partners
        if partners is not None:
            renumbered = partners if rows is None else np.append(rows, -1)[partners]
            partners = place(renumbered.astype(np.int32), rows, n_rows, -1)
        scores, present = place(self.scores, rows, n_rows), place(self.present, rows, n_rows)
        return Reduced(self.projection, scores, present, partners)


def directions(
    projection: Projection, scores: np.ndarray, present: np.ndarray, executor: Executor
) -> np.ndarray:
    """Components at unit length. Unscaled features get a constant first, to keep their length."""
    if projection.scaler.name == "none" and projection.kind in ("Features", "Kernel"):
        scores = flagged(scores, present * np.float32(0.5))
    return unit(scores, executor)


@dataclass(frozen=True)
class Encoder:
    """A view's term of the coordinates: (f(components) − mean) @ loadings, or 0 if absent.

    f takes the `directions` if `unit`, and then applies the `extension` if there is one.
    """

    projection: Projection
    unit: bool
    extension: Extension | None
    mean: np.ndarray
    loadings: np.ndarray

    def __call__(self, block: Block) -> np.ndarray:
        scores, present = self.projection(block)
        if self.unit:
            scores = directions(self.projection, scores, present, INLINE)
        if self.extension is not None:
            scores = self.extension(scores)
        out = np.empty((len(scores), self.loadings.shape[1] + 1), np.float32)
        scores -= self.mean
        np.matmul(scores, self.loadings, out=out[:, :-1])
        out[:, -1] = 1
        out[~present] = 0
        return out

    def rows(self, data: Rows) -> Rows:
        return derive(
            self, data, width=self.loadings.shape[1] + 1, block=self.projection.block(data)
        )


@dataclass(frozen=True)
class Update:
    """The new coordinates are old @ carry + term, the term being what the encoder gives."""

    memory: Any
    buffer: PairBuffer
    carry: np.ndarray
    term: np.ndarray
    encoder: Encoder


@dataclass(frozen=True)
class Stream:
    """All that is kept of the views so far.

    `core` lists the fitted rows, or is None for all. `coordinates`, `seen`, `buffer` and the
    method's own `memory` cover those; `everyone` then holds every row's coordinates, flagged.
    """

    seed: int
    roster: Roster
    priors: Priors
    core: np.ndarray | None
    encoders: tuple[Encoder, ...]
    coordinates: np.ndarray
    seen: np.ndarray
    everyone: Rows
    buffer: PairBuffer | None
    memory: Any

    @classmethod
    def start(cls, seed: int, roster: Roster, priors: Priors, max_samples: int) -> "Stream":
        n_core = min(roster.n_samples, max_samples)
        core = None
        if n_core < roster.n_samples:
            core = sample_rows(roster.n_samples, n_core, stage_rng(seed, 1))
        empty = np.zeros((n_core, 0), np.float32), np.zeros(n_core, bool)
        return cls(seed, roster, priors, core, (), *empty, None, None, None)

    def enrolled(self, roster: Roster) -> "Stream":
        """With room for new samples, which join the core at the rate of the earlier ones."""
        n_old, core = self.roster.n_samples, self.core
        if roster.n_samples == n_old:
            return replace(self, roster=roster)
        if core is not None:
            n_new = roster.n_samples - n_old
            joining = sample_rows(
                n_new, -(-n_new * len(core) // n_old), stage_rng(self.seed, 1, n_old)
            )
            core = np.append(core, n_old + joining)
        n_core = roster.n_samples if core is None else len(core)
        return replace(
            self,
            roster=roster,
            core=core,
            coordinates=place(self.coordinates, None, n_core),
            seen=place(self.seen, None, n_core),
            buffer=self.buffer and self.buffer.grown(n_core),
        )


class Method(ABC):
    """A continual method, with its settings."""

    n_clusters: int

    @abstractmethod
    def plan(self, scaling: str, seed: int) -> Plan: ...

    @abstractmethod
    def n_neighbors(self, n_samples: int) -> int:
        """How many neighbours it needs of a sample within a view; 0 for none."""

    @abstractmethod
    def bytes_per_sample(self, n_samples: int) -> int: ...

    @abstractmethod
    def absorb(self, stream: Stream, view: Reduced, executor: Executor) -> Update: ...

    @abstractmethod
    def fuse(self, stream: Stream, executor: Executor) -> "Fused": ...


@dataclass(frozen=True)
class Fused:
    """Embeddings of the core rows; of several, the `referee` picks one.

    Its scores, which are negative, are first multiplied by the `handicaps`. `bystanders`
    have no place in the embeddings, and are labelled as new samples are.

    The coordinates times `scale`, at unit length, predict an embedding for other rows.
    """

    readings: list[np.ndarray]
    scale: np.ndarray
    n_clusters: int
    objective: np.ndarray
    converged: bool
    k_scores: np.ndarray | None = None
    referee: Referee | None = None
    handicaps: tuple[float, ...] = (1.0,)
    bystanders: np.ndarray | None = None


def _reduce(
    view: View,
    projection: Projection | None,
    plan: Plan,
    n_neighbors: int,
    data: Rows,
    executor: Executor,
) -> Reduced:
    """Everything that needs the raw core rows, so that it can run where they are."""
    projection = projection or fit_projection(replace(view, data=data), plan, executor)
    scores = np.empty((data.shape[0], projection.width), np.float32)
    present = np.empty(data.shape[0], bool)
    keep_rows = n_neighbors > 0 and isinstance(projection.scaler, SparseScaler)
    keep_rows = keep_rows and projection.scaler.unit  # type: ignore[union-attr]
    block = projection.block(data)

    def step(span: slice) -> list[Sparse]:
        slab, kept = as_block(data[span]), []
        for part in spans(slab.shape[0], block):
            scaled, here = projection.scale(slab if slab.shape[0] <= block else slab[part])
            scores[span][part] = projection.reduce(scaled, here)
            present[span][part] = here & (projection.width > 0)
            kept += [scaled] if keep_rows and isinstance(scaled, Sparse) else []
        return kept

    parts = sum(executor.map(step, spans(data.shape[0], max(block, grain(data)))), [])  # noqa: RUF017
    partners = None
    if keep_rows and sum(len(part.indices) for part in parts) <= _LONG_ROW * present.sum():
        points, rows = unit(scores, executor), Sparse.stacked(parts)
        partners = find_neighbors(points, present, n_neighbors, plan.rng(), executor, rows)[0]
    return Reduced(projection, scores, present, partners)


def reduce_view(
    view: View, rows: np.ndarray | None, plan: Plan, n_neighbors: int, executor: Executor
) -> Reduced:
    """Fit the projection of a `prepare`d view, and apply it to some rows (None for all)."""
    # A kernel's or a graph's rows mean nothing without the others.
    whole = fit_projection(view, plan, executor) if view.kind in (Kernel, Graph) else None
    task = partial(_reduce, replace(view, data=None, ids=None), whole, plan, n_neighbors)
    return executor.on_rows(task, view.data, rows)


def _core_rows(
    core: np.ndarray | None, rows: np.ndarray | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Which of a view's rows are in the core, and where they stand in it."""
    if core is None:
        return None, rows
    if rows is None:
        return core, None
    chosen = np.flatnonzero(np.isin(rows, core))
    return chosen, np.searchsorted(core, rows[chosen])


def _carried(carry: np.ndarray, term: np.ndarray, old: np.ndarray) -> np.ndarray:
    new = term.copy()
    new[:, :-1] += old[:, :-1] @ carry
    new[:, -1] += old[:, -1]
    return new


def fit_view(
    stream: Stream,
    view: View,
    rows: np.ndarray | None,
    method: Method,
    scaling: str,
    executor: Executor,
) -> tuple[Stream, np.ndarray]:
    """The core's part of `add_view`, for a `prepare`d view. Also returns the update's `carry`."""
    n_core = len(stream.seen)
    chosen, positions = _core_rows(stream.core, rows)
    if chosen is not None and len(chosen) < 2:
        raise ValueError(
            f"view {view.name!r} covers too few of the fitted samples; fit with max_samples=None"
        )
    plan = method.plan(scaling, stream.seed)
    reduced = reduce_view(view, chosen, plan, method.n_neighbors(n_core), executor)
    reduced = reduced.placed(positions, n_core)
    update = method.absorb(stream, reduced, executor)
    carry, coordinates = update.carry.astype(np.float32), update.term

    def move(span: slice) -> None:
        coordinates[span] += stream.coordinates[span] @ carry

    executor.map(move, spans(n_core, ROW_BLOCK))
    encoders = [replace(old, loadings=old.loadings @ carry) for old in stream.encoders]
    return replace(
        stream,
        encoders=(*encoders, update.encoder),
        coordinates=coordinates,
        seen=stream.seen | reduced.present,
        buffer=update.buffer,
        memory=update.memory,
    ), carry


def add_view(
    stream: Stream,
    view: View,
    rows: np.ndarray | None,
    method: Method,
    scaling: str,
    executor: Executor,
) -> Stream:
    """The stream after one more view, whose rows are the samples `rows` (None if in order)."""
    view, n_samples = prepare(view, executor), stream.roster.n_samples
    stream, carry = fit_view(stream, view, rows, method, scaling, executor)
    if stream.core is None:
        return stream
    everyone = aligned(stream.encoders[-1].rows(view.data), rows, n_samples, executor)
    if stream.everyone is not None:
        old = aligned(stream.everyone, None, n_samples, executor)
        step, width = partial(_carried, carry), everyone.shape[1]
        everyone = derive(step, everyone, old, width=width, block=ROW_BLOCK)
    return replace(stream, everyone=executor.store(everyone))
