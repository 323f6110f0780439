"""The views of one call of `fit` or `add_view`, on their way to a continual method."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from fastmvc._backend.resources import require_memory
from fastmvc._base import parameters
from fastmvc._continual.model import ContinualModel
from fastmvc._continual.samples import FITTED_ROWS, Samples
from fastmvc._input.intake import Name, View

# Fitted or not, a sample gets a label and a confidence in this process, and one copy is made.
_BYTES_PER_RESULT = 24
_FITTED_PER_CLUSTER = 200


def require_room(n_fitted: int, n_clusters: int, bytes_per_sample: int) -> None:
    n_bytes = n_fitted * bytes_per_sample + 100 * n_clusters**2
    require_memory(n_bytes, f"finding {n_clusters:,} clusters in {n_fitted:,} samples")


def max_fitted(max_samples: Any, n_clusters: int, n_samples: int, samples: Samples) -> int:
    """What the parameter `max_samples` comes to."""
    if not parameters.is_auto(max_samples):
        given = parameters.optional_integer("max_samples", max_samples, max(n_clusters, 2))
        return given or n_samples
    return n_samples if samples.constraints else max(FITTED_ROWS, _FITTED_PER_CLUSTER * n_clusters)


class IncomingViews:
    """Views come in `groups`: a list is one group, and an iterator gives a group for each view.

    A group is checked as a whole before any work is spent on it. `pending` holds the views of the
    current one, aligned to `index`. Prior `knowledge` and the samples' `batch` refer to the first
    group. `begin` is told of each stage, and `check_names`, if given, gets all names at the end.
    """

    def __init__(
        self,
        before: ContinualModel[Any] | None,
        groups: Iterator[list[View]],
        knowledge: tuple[Any, Any, Any],
        batch: Any,
        scaling: Any,
        max_samples: Any,
        seed: int,
        begin: Callable[[str], None],
        check_names: Callable[[list[Name]], None] | None,
    ) -> None:
        self._groups, self._scaling, self._max_samples = groups, scaling, max_samples
        self._begin, self._check_names = begin, check_names
        self._names = before.state.coordinates.view_names if before else []
        samples = before.state.samples if before else Samples()
        self.seed, self.index = seed, samples.index
        self.pending = self._next_group()
        if not self.pending:
            raise ValueError("no views were given: fit needs at least one")
        constraints = samples.constraints.joined(self.index, *knowledge)
        self._samples = replace(samples, constraints=constraints).with_batches(batch, self.index)

    def _next_group(self) -> list[View]:
        views = next(self._groups, [])
        if views:
            # In place, so that `one_by_one` empties the one list that holds the views.
            self.index, views[:] = self.index.align(views)
            n_samples = self.index.n_samples
            require_memory(_BYTES_PER_RESULT * n_samples, f"labeling {n_samples:,} samples")
        return views

    def one_by_one(
        self, n_clusters: int, bytes_per_sample: Callable[[int], int]
    ) -> Iterator[tuple[Samples, View, str]]:
        """The samples so far, a view and its scaling. A view is not held once it is handed out.

        `bytes_per_sample` is the method's need of memory, given the number of fitted rows.
        """
        while self.pending:
            samples = self._samples.with_batches(None, self.index)
            most = max_fitted(self._max_samples, n_clusters, self.index.n_samples, samples)
            self._samples = samples.grown(self.index, most, self.seed)
            n_fitted = self._samples.n_fitted
            require_room(n_fitted, n_clusters, bytes_per_sample(n_fitted))
            while self.pending:
                name = self.pending[0].name
                self._begin(f"view {name}")
                scaling = parameters.scaling_for(self._scaling, len(self._names), name)
                self._names.append(name)
                yield self._samples, replace(self.pending.pop(0), is_last=not self.pending), scaling
            self.pending = self._next_group()
        if self._check_names:
            self._check_names(self._names)
        self._begin("clustering")
