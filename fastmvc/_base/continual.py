"""`fit` and `add_view` for the estimators that take views one at a time."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastmvc._backend.executor import running
from fastmvc._backend.resources import require_memory
from fastmvc._base import parameters
from fastmvc._base.clusterer import MultiViewClusterer
from fastmvc._base.progress import stages
from fastmvc._continual.constraints import Priors
from fastmvc._continual.coordinates import Method, Stream, add_view
from fastmvc._continual.model import ContinualModel, conclude
from fastmvc._input.intake import Name, View, as_name, as_view, by_name, entries
from fastmvc._input.sample_index import Roster

_CORE_SAMPLES = 100_000
_CORE_PER_CLUSTER = 200


class ContinualClusterer(MultiViewClusterer):
    max_samples: int | str | None

    @abstractmethod
    def _method(
        self, n_clusters: int | None, views: list[View], seed: int, before: ContinualModel | None
    ) -> Method:
        """The method with checked settings. `n_clusters` is None if it is to be chosen."""

    def fit(
        self,
        views: Any,
        y: Any = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        known_labels: Any = None,
    ) -> Self:
        """Cluster the samples, forgetting any earlier fit.

        Parameters
        ----------
        views : list, tuple, dict, MuData or iterator
            The views, with samples in rows. An iterator is held one view at a time.
        y : ignored
        must_link, cannot_link : array-like of shape (n_pairs, 2), optional
            Pairs of samples: by ID, or by position in `labels_` unless the IDs are integers too.
            Samples in `must_link` always share a cluster; `cannot_link` pushes them apart without
            a guarantee. With an iterator, prior knowledge must name samples of its first view.
        known_labels : array-like of shape (n_samples,), optional
            Cluster numbers for some samples, and −1 for the others.
        """
        knowledge = must_link, cannot_link, known_labels
        if isinstance(views, Iterator):
            model = self._extend(None, map(_batch, entries(views)), None, knowledge)
        else:
            checked = self._checked_views(views)
            model = self._extend(None, iter([checked]), len(checked), knowledge)
        self._adopt(model)
        return self

    def add_view(
        self,
        view: Any,
        name: Name | None = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        known_labels: Any = None,
    ) -> Self:
        """Take in one more view; the earlier ones are not needed. An unfitted model is started.

        A cluster that persists keeps its number. If the call fails, the model is as it was.

        Parameters
        ----------
        view : matrix, data frame, AnnData, Kernel, Graph or Partition
            With sample IDs it may lack some samples and bring new ones. A dict adds several views.
        name : str, optional
            Its key for `predict`; by default its position.
        must_link, cannot_link, known_labels : optional
            As in `fit`. They add to what was given before.
        """
        before = self._model if self.__sklearn_is_fitted__() else None
        taken = self.view_names_ if before else []
        given = [(len(taken) if name is None else as_name(name), view)]
        if by_name(view) is not None:
            given = list(entries(view))
        views = [as_view(*entry) for entry in given]
        if repeated := [view.name for view in views if view.name in taken]:
            raise ValueError(f"the model already has a view named {repeated[0]!r}")
        if not views:
            raise ValueError("no views were given: add_view needs one")
        knowledge = must_link, cannot_link, known_labels
        self._adopt(self._extend(before, iter([views]), len(views), knowledge))  # type: ignore[arg-type]
        return self

    @property
    def label_history_(self) -> dict[int, np.ndarray]:
        """After each call of `fit` or `add_view`, keyed by the number of views then: the labels of
        the same uniform sample of at most 2,000 samples."""
        history = self._fitted.history
        return dict(zip(history.n_views.tolist(), history.labels.copy(), strict=True))

    def _core_size(self, n_samples: int, n_clusters: int, priors: Priors) -> int:
        if parameters.is_auto(self.max_samples):
            return n_samples if priors else max(_CORE_SAMPLES, _CORE_PER_CLUSTER * n_clusters)
        return (
            parameters.optional_integer("max_samples", self.max_samples, max(n_clusters, 2))
            or n_samples
        )

    def _extend(
        self,
        before: ContinualModel | None,
        batches: Iterator[list[View]],
        n_views: int | None,
        knowledge: tuple[Any, Any, Any],
    ) -> ContinualModel:
        """Add batches of views. A batch is checked as a whole before any work is spent on it."""
        stream, method = before.stream if before else None, None
        seed = before.stream.seed if before else parameters.draw_seed(self.random_state)
        with (
            running(self.n_jobs) as executor,
            stages(self.verbose, n_views and n_views + 1, executor) as begin,
        ):
            for views in batches:
                roster, rows = (stream.roster if stream else Roster()).admit(views)
                priors = stream.priors if stream else Priors()
                if method is None:
                    priors = priors.joined(roster, *knowledge)
                    method = self._method(
                        self._checked_clusters(roster.n_samples), views, seed, before
                    )
                n_core = self._core_size(roster.n_samples, method.n_clusters, priors)
                stream = stream or Stream.start(seed, roster, priors, n_core)
                stream = replace(stream.enrolled(roster), priors=priors)
                n_core = len(stream.seen)
                request = f"finding {method.n_clusters:,} clusters in {n_core:,} samples"
                n_bytes = n_core * method.bytes_per_sample(n_core) + 100 * method.n_clusters**2
                require_memory(n_bytes, request)
                while views:  # Popped, so that nothing here holds a view when the next is made.
                    begin(f"view {views[0].name}")
                    scaling = parameters.scaling_for(
                        self.scaling, len(stream.encoders), views[0].name
                    )
                    stream = add_view(stream, views.pop(0), rows.pop(0), method, scaling, executor)
            if n_views is None:
                encoders = stream.encoders if stream else ()
                self._check_view_settings([encoder.projection.name for encoder in encoders])
            assert stream is not None and method is not None
            begin("clustering")
            return conclude(stream, method.fuse(stream, executor), before, executor)


def _batch(entry: tuple[Name, Any]) -> list[View]:
    return [as_view(*entry)]
