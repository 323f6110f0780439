"""Coordinates that take in one view after another, each by a linear map.

New samples, and the rows beyond the fitted ones, thus get theirs in a single pass over a view.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce

import numpy as np

from fastmvc._backend.arrays import pad, round_mantissa, squared_norms
from fastmvc._backend.blocks import Block, Derived, Rows, apply_in_blocks, in_memory, is_dask
from fastmvc._backend.rows import collect, derive, keep, pad_rows, scatter_rows, store
from fastmvc._continual.correction import Correction
from fastmvc._continual.samples import Samples
from fastmvc._input.intake import Name, View
from fastmvc._preprocessing.projected import directions
from fastmvc._preprocessing.projection import Projection
from fastmvc._solvers.landmarks import LandmarkRegressor

# A row of zeros counts only where no other view has the sample. So its term is made too small to
# show beside another, and is `restored` if it stays alone.
TINY = 2.0**-40


def has_view(terms: np.ndarray) -> np.ndarray:
    """The rows to which some view has given more than a row of zeros."""
    return squared_norms(terms) > (1e3 * TINY) ** 2


def restored(coordinates: np.ndarray) -> np.ndarray:
    """With the samples that have nothing but rows of zeros at their full size."""
    if (is_usual := has_view(coordinates)).all():
        return coordinates
    return coordinates * np.where(is_usual, 1, 1 / TINY).astype(np.float32)[:, None]


@dataclass(frozen=True)
class Encoder:
    """A view's term: (f(components) − mean) @ loadings, or 0 where the sample is absent.

    f takes the `directions` if `normalize`, and then applies the `regressor` if there is one.
    Without `mean` and `loadings`, the components are the term. `zero_term` is that of a row of
    zeros, if such a row may be a sample.
    """

    projection: Projection
    normalize: bool = False
    regressor: LandmarkRegressor | None = None
    mean: np.ndarray | None = None
    loadings: np.ndarray | None = None
    zero_term: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        projection: Projection,
        normalize: bool,
        mean: np.ndarray,
        loadings: np.ndarray,
        regressor: LandmarkRegressor | None = None,
    ) -> Encoder:
        """With a `zero_term`. A linear map is folded into the projection, to narrow it."""
        encoder = cls(projection, normalize, regressor, mean, loadings)
        if not normalize:
            encoder = cls(projection.followed_by(mean, loadings))
        if projection.kind != "Features":
            return encoder
        zero_term = encoder._term(encoder.projection.zero_scores(), np.ones(1, bool))[0]
        return replace(encoder, zero_term=zero_term)

    @property
    def width(self) -> int:
        return self.projection.width if self.loadings is None else self.loadings.shape[1]

    def followed_by(self, matrix: np.ndarray) -> Encoder:
        """The encoder whose term is this one's @ `matrix`, but nil for a row of zeros."""
        if self.loadings is not None:
            return replace(self, loadings=self.loadings @ matrix, zero_term=None)
        return Encoder(self.projection.followed_by(np.zeros(self.width), matrix))

    def _term(self, scores: np.ndarray, present: np.ndarray) -> np.ndarray:
        if self.normalize:
            scores = directions(self.projection, scores, present)
        if self.regressor is not None:
            scores = self.regressor(scores)
        if self.loadings is not None:
            scores = (scores - self.mean) @ self.loadings
            scores[~present] = 0
        return scores

    def with_zero_rows(self, terms: np.ndarray, is_zero: np.ndarray) -> np.ndarray:
        if self.zero_term is not None:
            terms[is_zero] = TINY * self.zero_term
        return terms

    def __call__(self, rows: Block) -> np.ndarray:
        return apply_in_blocks(self._encode, self.projection.block(rows), rows)

    def _encode(self, block: Block) -> np.ndarray:
        scores, present = self.projection(block)
        is_zero = self.projection.zero_rows(block, present)
        return self.with_zero_rows(self._term(scores, present), is_zero)

    def rows(self, data: Rows) -> Rows:
        return derive(self._encode, data, width=self.width, block=self.projection.block(data))


@dataclass(frozen=True)
class Merge:
    """The coordinates after a view: the old ones @ `carry` + its term @ `entry`.

    A sample that has only one of the two gets the other from it, if there are maps for that.
    """

    carry: np.ndarray
    entry: np.ndarray
    term_from_old: np.ndarray | None = None
    old_from_term: np.ndarray | None = None

    def __call__(self, old: np.ndarray, term: np.ndarray) -> np.ndarray:
        if not old.shape[1]:
            return term @ self.entry
        if self.term_from_old is not None and self.old_from_term is not None:
            has_old, has_term = has_view(old), has_view(term)
            if (has_old != has_term).any():
                old, term = old.copy(), term.copy()
                term[has_old > has_term] = old[has_old > has_term] @ self.term_from_old
                old[has_term > has_old] = term[has_term > has_old] @ self.old_from_term
        merged = term @ self.entry
        merged += old @ self.carry
        return merged


def merged(merges: Sequence[Merge], numbers: Sequence[int], *terms: np.ndarray) -> np.ndarray:
    """The coordinates of rows that have these `terms` from the views `numbers`, and no others."""
    given, coordinates = dict(zip(numbers, terms, strict=True)), terms[0][:, :0]
    for number, merge in enumerate(merges):
        absent = number not in given
        term = np.zeros((len(terms[0]), len(merge.entry)), np.float32) if absent else given[number]
        coordinates = merge(coordinates, term)
    return coordinates


def entry_of(merges: Sequence[Merge], number: int) -> np.ndarray:
    """The map from the term of view `number` to its part of the coordinates after all `merges`."""
    return reduce(np.matmul, (later.carry for later in merges[number + 1 :]), merges[number].entry)


@dataclass(frozen=True)
class _Pass:
    """From a block of each of some views, and then any of earlier coordinates, to the new ones.

    For a row that has them all the `merges` are linear. So each is multiplied out, into one of the
    `folded` encoders and into `carry`, which leaves one product for each block.
    """

    encoders: tuple[Encoder, ...]
    merges: tuple[Merge, ...]
    folded: tuple[Encoder, ...]
    carry: np.ndarray

    @classmethod
    def of(cls, encoders: tuple[Encoder, ...], merges: tuple[Merge, ...]) -> _Pass:
        # A product is quicker if its rows fill whole vectors.
        carry, folded = pad(np.eye(merges[-1].entry.shape[1], dtype=np.float32)), []
        for encoder, merge in zip(encoders[::-1], merges[::-1], strict=True):
            term = encoder.followed_by(merge.entry @ carry)
            folded.append(replace(term, projection=term.projection.in_fixed_point()))
            carry = merge.carry @ carry
        return cls(encoders, merges, tuple(folded[::-1]), carry)

    def __call__(self, *blocks: Block) -> np.ndarray:
        terms = (term(block) for term, block in zip(self.folded, blocks, strict=False))
        total = blocks[-1] @ self.carry if len(self.carry) else next(terms)
        is_complete = has_view(total)
        for term in terms:
            is_complete &= has_view(term)
            total += term
        total = total[:, : self.merges[-1].entry.shape[1]]
        if len(rows := np.flatnonzero(~is_complete)):
            total[rows] = self._view_by_view([block[rows] for block in blocks])
        return round_mantissa(total)

    def _view_by_view(self, blocks: list[Block]) -> np.ndarray:
        coordinates = blocks[-1] if len(self.carry) else np.empty((blocks[0].shape[0], 0))
        for encoder, merge, block in zip(self.encoders, self.merges, blocks, strict=False):
            coordinates = merge(coordinates, encoder(block))
        return coordinates


def _after_view(old: Rows, data: Rows, encoder: Encoder, merge: Merge) -> Rows:
    """Lazy coordinates, from a view that has every row. It joins any pass that `old` awaits."""
    if isinstance(old, Derived) and isinstance(earlier := old.step, _Pass) and not is_dask(data):
        step = _Pass.of((*earlier.encoders, encoder), (*earlier.merges, merge))
        n_views = len(earlier.encoders)
        sources = *old.sources[:n_views], data, *old.sources[n_views:]
    else:
        step, sources = _Pass.of((encoder,), (merge,)), (data, old) if old.shape[1] else (data,)
    return derive(step, *sources, width=merge.entry.shape[1])


@dataclass(frozen=True)
class Coordinates:
    """`fitted` covers the fitted rows, and `all_coordinates` every sample if some are not fitted.

    Both are rounded, since clustering needs few digits and the rest would give the data away.
    """

    encoders: tuple[Encoder, ...] = ()
    merges: tuple[Merge, ...] = ()
    fitted: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    all_coordinates: Rows | None = None

    @property
    def width(self) -> int:
        return self.fitted.shape[1]

    @property
    def view_names(self) -> list[Name]:
        return [encoder.projection.name for encoder in self.encoders]

    @property
    def every(self) -> Rows:
        """The coordinates of all samples."""
        return self.fitted if self.all_coordinates is None else self.all_coordinates

    def grown(self, samples: Samples) -> Coordinates:
        """With zeros for the new samples."""
        every = pad_rows(self.every, samples.n_samples) if samples.is_sampled else None
        return replace(self, fitted=pad_rows(self.fitted, samples.n_fitted), all_coordinates=every)

    def with_view(
        self, view: View, encoder: Encoder, merge: Merge, term: np.ndarray
    ) -> Coordinates:
        """After one more view. `term` is what `encoder` gives for the fitted rows."""

        def step(old: Rows, term: Rows) -> Rows:
            sources = (term, old) if old.shape[1] else (term,)
            return derive(partial(_rounded, merge), *sources, width=merge.entry.shape[1])

        every = None
        if (old := self.all_coordinates) is not None:
            has_all = isinstance(view.positions, slice) and view.n_rows == old.shape[0]
            # Raw rows that are here do not travel to Dask's workers.
            if has_all and (is_dask(view.data) or not is_dask(old)):
                every = _after_view(old, view.data, encoder, merge)
            else:
                terms = scatter_rows(encoder.rows(view.data), view.positions, old.shape[0])
                every = step(old, terms)
            # Views that are in memory together are read in one pass, with the last of them.
            if view.is_last or not (has_all and in_memory(view.data)):
                every = store(every)
        fitted = collect(step(self.fitted, term))
        return Coordinates((*self.encoders, encoder), (*self.merges, merge), fitted, every)

    def corrected(self, correction: Correction | None, samples: Samples) -> Coordinates:
        """Without the effects of the `samples`' batches. The rows that are not fitted stay lazy."""
        if correction is None or samples.batches is None:
            return self
        batches, every = samples.batches.numbers[:, None], self.all_coordinates
        fitted = derive(correction, self.fitted, batches[samples.fitted_rows], width=self.width)
        every = None if every is None else derive(correction, every, batches, width=self.width)
        return replace(self, fitted=collect(fitted), all_coordinates=every)

    def kept(self) -> Coordinates:
        """In a form that a model can hold once the call has ended."""
        if self.all_coordinates is None:
            return self
        return replace(self, all_coordinates=keep(self.all_coordinates))


def _rounded(merge: Merge, term: np.ndarray, old: np.ndarray | None = None) -> np.ndarray:
    return round_mantissa(merge(term[:, :0] if old is None else old, term))
