"""The samples of a continual model, and those among them on which it is fitted."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastmvc._backend.rows import Positions, sample_rows
from fastmvc._continual.batches import Batches
from fastmvc._continual.constraints import Constraints
from fastmvc._input.intake import View
from fastmvc._input.sample_index import SampleIndex
from fastmvc._solvers.seeds import stage_rng

FITTED_ROWS = 100_000
"""By default, the most samples that are fitted."""


@dataclass(frozen=True)
class Samples:
    """`fitted_rows` increase. They are a random sample if the input is large, else every row."""

    index: SampleIndex = field(default_factory=SampleIndex)
    fitted_rows: np.ndarray = field(default_factory=lambda: np.arange(0))
    constraints: Constraints = field(default_factory=Constraints)
    batches: Batches | None = None

    @property
    def n_samples(self) -> int:
        return self.index.n_samples

    @property
    def n_fitted(self) -> int:
        return len(self.fitted_rows)

    @property
    def is_sampled(self) -> bool:
        return self.n_fitted < self.n_samples

    def grown(self, index: SampleIndex, max_fitted: int, seed: int) -> Samples:
        """With the samples of a longer `index`.

        Of the first samples at most `max_fitted` are fitted, and later ones join at the same rate.
        """
        n_old, n_new = self.n_samples, index.n_samples - self.n_samples
        if n_old:
            size, rng = -(-n_new * self.n_fitted // n_old), stage_rng(seed, 1, n_old)
        else:
            size, rng = max_fitted, stage_rng(seed, 1)
        fitted_rows = np.append(self.fitted_rows, n_old + sample_rows(n_new, size, rng))
        return replace(self, index=index, fitted_rows=fitted_rows)

    def with_batches(self, given: Any, index: SampleIndex, start: int = 0) -> Samples:
        """As `Batches.joined`. If the `start` earlier samples had no batches, they are one."""
        if given is None and self.batches is None:
            return self
        unnamed = Batches(np.full(min(start, 1), ""), np.zeros(start, np.int64))
        batches = (self.batches or unnamed).joined(given, index, start)
        batches.check_sizes()
        return replace(self, batches=batches)

    def fitted_constraints(self) -> Constraints:
        return self.constraints.within(self.fitted_rows)

    def fitted_part(self, view: View) -> tuple[np.ndarray, Positions]:
        """Which of a view's rows are fitted, and their positions among the fitted rows."""
        if isinstance(view.positions, slice):
            return self.fitted_rows, view.positions
        rows = np.flatnonzero(np.isin(view.positions, self.fitted_rows))
        if self.is_sampled and len(rows) < 2:
            raise ValueError(
                f"view {view.name!r} covers too few of the fitted samples; "
                "fit with max_samples=None"
            )
        return rows, np.searchsorted(self.fitted_rows, view.positions[rows])
