"""Coordinates that are a sum of one term for each view.

New samples, and the rows beyond the fitted ones, thus get theirs in a single pass over a view.
"""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from fastmvc._backend.arrays import add_product
from fastmvc._backend.blocks import Block, Rows
from fastmvc._backend.rows import derive, keep, pad_rows, scatter_rows, store
from fastmvc._continual.samples import Samples
from fastmvc._input.intake import Name, View
from fastmvc._preprocessing.projected import directions
from fastmvc._preprocessing.projection import Projection
from fastmvc._solvers.landmarks import LandmarkRegressor


@dataclass(frozen=True)
class Encoder:
    """A view's term of the coordinates: (f(components) − mean) @ loadings, or 0 if absent.

    f takes the `directions` if `normalize`, and then applies the `regressor` if there is one.
    """

    projection: Projection
    normalize: bool
    regressor: LandmarkRegressor | None
    mean: np.ndarray
    loadings: np.ndarray

    def __call__(self, block: Block) -> np.ndarray:
        scores, present = self.projection(block)
        if self.normalize:
            scores = directions(self.projection, scores, present)
        if self.regressor is not None:
            scores = self.regressor(scores)
        scores -= self.mean
        term = scores @ self.loadings
        term[~present] = 0
        return term

    def rows(self, data: Rows) -> Rows:
        return derive(self, data, width=self.loadings.shape[1], block=self.projection.block(data))


@dataclass(frozen=True)
class Coordinates:
    """`fitted` covers the fitted rows, and `observed` says which of those any view has had.

    `all_coordinates` covers every sample. It is kept only where some are not fitted.
    """

    encoders: tuple[Encoder, ...] = ()
    fitted: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    observed: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    all_coordinates: Rows | None = None

    @property
    def width(self) -> int:
        return self.fitted.shape[1]

    @property
    def view_names(self) -> list[Name]:
        return [encoder.projection.name for encoder in self.encoders]

    def grown(self, samples: Samples) -> "Coordinates":
        """With zeros for the new samples."""
        every = None
        if samples.is_sampled:
            every = pad_rows(
                self.all_coordinates if self.encoders else self.fitted, samples.n_samples
            )
        fitted, observed = (
            pad_rows(part, samples.n_fitted) for part in (self.fitted, self.observed)
        )
        return Coordinates(self.encoders, fitted, observed, every)

    def with_view(
        self, view: View, encoder: Encoder, term: np.ndarray, present: np.ndarray, carry: np.ndarray
    ) -> "Coordinates":
        """The old coordinates @ `carry`, plus the view's term.

        `term` is what `encoder` gives for the fitted rows. The array is taken over.
        """
        carry, every = carry.astype(np.float32), None
        add_product(term, self.fitted, carry)
        if (old := self.all_coordinates) is not None:
            every = scatter_rows(encoder.rows(view.data), view.positions, old.shape[0])
            if self.encoders:
                every = derive(partial(_carried, carry), every, old, width=carry.shape[1])
            every = store(every)
        encoders = [replace(other, loadings=other.loadings @ carry) for other in self.encoders]
        return Coordinates((*encoders, encoder), term, self.observed | present, every)

    def kept(self) -> "Coordinates":
        """In a form that a model can hold once the call has ended."""
        if self.all_coordinates is None:
            return self
        return replace(self, all_coordinates=keep(self.all_coordinates))


def _carried(carry: np.ndarray, term: np.ndarray, old: np.ndarray) -> np.ndarray:
    return term + old @ carry
