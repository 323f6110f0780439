"""`fit` and `add_view` for the estimators that take views one at a time."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastmvc._backend.threads import running
from fastmvc._base import parameters
from fastmvc._base.clusterer import MultiViewClusterer
from fastmvc._base.incoming import IncomingViews
from fastmvc._base.progress import stages
from fastmvc._continual.batches import of_view
from fastmvc._continual.history import LabelHistory
from fastmvc._continual.model import ContinualModel
from fastmvc._input.intake import Name, View, as_name, as_view, by_name, entries
from fastmvc._solvers.seeds import stage_rng


class ContinualClusterer(MultiViewClusterer):
    max_samples: int | str | None

    @abstractmethod
    def _update(self, before: Any, incoming: IncomingViews) -> ContinualModel[Any]:
        """The model after the method's `add_view` on each incoming view, and its `cluster`."""

    def fit(
        self,
        views: Any,
        y: Any = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        known_labels: Any = None,
        batch: Any = None,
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
            Cluster numbers or names for some samples, and −1, None or NaN for the others.
            `cluster_names_` then says which cluster has which name.
        batch : array-like of shape (n_samples,), optional
            For `FastMVC`: each sample's donor, site or chemistry, which the clusters are not to
            follow. A Series is matched by ID.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._check_batch(batch, views)
        knowledge = must_link, cannot_link, known_labels
        if isinstance(views, Iterator) and self.view_widths is None:
            model = self._extend(None, map(_group_of_one, entries(views)), None, knowledge, batch)
        else:
            checked = self._checked_views(views)
            model = self._extend(None, iter([checked]), len(checked), knowledge, batch)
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
        batch: Any = None,
    ) -> Self:
        """Add one more view; the earlier ones are not needed. An unfitted model is fitted.

        A cluster that persists keeps its number. If the call fails, the model is as it was.

        Parameters
        ----------
        view : matrix, data frame, AnnData, Kernel, Graph or Partition
            With sample IDs it may lack some samples and bring new ones. A dict adds several views.
        name : str, optional
            Its key for `predict`; by default its position.
        must_link, cannot_link, known_labels : optional
            As in `fit`. They add to what was given before.
        batch : array-like, optional
            As in `fit`, for the view's rows or for all samples. The model remembers it, so only
            new samples need it again.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from fastmvc import FastMVC
        >>> X, _ = make_blobs(300, n_features=20, centers=3, random_state=0)
        >>> model = FastMVC(random_state=0).fit({"left": X[:, :10]})
        >>> model.add_view(X[:, 10:], "right").view_names_
        ['left', 'right']
        """
        self._check_batch(batch, view)
        before = self._whole if self.__sklearn_is_fitted__() else None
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
        batch = of_view(batch, views[0])
        self._adopt(self._extend(before, iter([views]), len(views), knowledge, batch))
        return self

    @property
    def cluster_names_(self) -> dict[int, str]:
        """The name of each cluster that has one from `known_labels`, by its number."""
        names = self._fitted.state.samples.constraints.names
        return {} if names is None else dict(enumerate(names.tolist()))

    @property
    def label_history_(self) -> dict[int, np.ndarray]:
        """After each call of `fit` or `add_view`, keyed by the number of views then: the labels of
        the same uniform sample of at most 2,000 samples."""
        history = self._whole.history
        return dict(zip(history.n_views.tolist(), history.labels.copy(), strict=True))

    def _extend(
        self,
        before: ContinualModel[Any] | None,
        groups: Iterator[list[View]],
        n_views: int | None,
        knowledge: tuple[Any, Any, Any],
        batch: Any,
    ) -> ContinualModel[Any]:
        """`n_views` is None for an iterator, whose names can be checked only at its end."""
        seed = before.state.seed if before else parameters.draw_seed(self.random_state)
        with running(self.n_jobs), stages(self.verbose, n_views and n_views + 1) as begin:
            check_names = self._check_view_settings if n_views is None else None
            settings = self.scaling, self.max_samples, seed, begin, check_names
            incoming = IncomingViews(before, groups, knowledge, batch, *settings)
            model = self._update(before, incoming)
            state = replace(model.state, coordinates=model.state.coordinates.kept())
        return with_history(replace(model, state=state), before)


def with_history(
    model: ContinualModel[Any], before: ContinualModel[Any] | None
) -> ContinualModel[Any]:
    labels, rng = model.clustering.labels, stage_rng(model.state.seed, 7)
    history = (before and before.history) or LabelHistory.empty(len(labels), rng)
    return replace(model, history=history.with_step(len(model.projections), labels))


def _group_of_one(entry: tuple[Name, Any]) -> list[View]:
    return [as_view(*entry)]
