"""What the three estimators share."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import TransformerTags

from fastmvc._backend.blocks import Rows
from fastmvc._backend.rows import deliver, scatter_rows
from fastmvc._backend.threads import inline, running
from fastmvc._base import parameters
from fastmvc._input.intake import Name, View, as_view, entries
from fastmvc._input.sample_index import SampleIndex
from fastmvc._model import Model, confidence_of, confidence_rows, embedding_rows, label_rows
from fastmvc._model_file.archive import Contents, write_file
from fastmvc._model_file.layout import Record, to_members
from fastmvc._preprocessing.matching import match_views

_FEW_ROWS = 32


class MultiViewClusterer(ClusterMixin, BaseEstimator):
    """Base of the estimators. Fitted attributes are copies from one immutable model."""

    _layout: ClassVar[Record]
    n_clusters: int | str
    scaling: Any
    random_state: Any
    n_jobs: int | None
    verbose: bool | None

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags

    @property
    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return self._model

    def _adopt(self, model: Model) -> None:
        """The one place where a fit changes the estimator, after all that can fail."""
        for doubt in self._doubts(model):
            warnings.warn(f"{type(self).__name__} {doubt}", ConvergenceWarning, stacklevel=3)
        self._model = model

    def _doubts(self, model: Any) -> Iterator[str]:
        clustering = model.clustering
        if not clustering.converged:
            yield "stopped before it converged: its iterations ran out (max_iter)"
        n_clusters = len(clustering.centers)
        found = np.count_nonzero(np.bincount(clustering.labels + 1)[1:])
        if found < n_clusters:
            yield (
                f"found {found} distinct clusters, fewer than n_clusters={n_clusters}: "
                "the views may hold too few distinct rows"
            )

    def _checked_clusters(self, n_samples: int) -> int | None:
        """k, or None if it is to be chosen."""
        if parameters.is_auto(self.n_clusters):
            return None
        n_clusters = parameters.integer("n_clusters", self.n_clusters)
        if n_clusters > n_samples:
            raise ValueError(
                f"n_clusters={n_clusters} is more than the number of samples, n_samples={n_samples}"
            )
        return n_clusters

    def _scalings(self, views: Sequence[View]) -> list[str]:
        return [parameters.scaling_for(self.scaling, i, view.name) for i, view in enumerate(views)]

    def _check_view_settings(self, names: Sequence[Name]) -> None:
        if not names:
            raise ValueError("no views were given: fit needs at least one")
        for position, name in enumerate(names):
            parameters.scaling_for(self.scaling, position, name)
        parameters.check_covers("scaling", self.scaling, names)

    def _checked_views(self, views: Any) -> list[View]:
        checked = [as_view(name, view) for name, view in entries(views)]
        self._check_view_settings([view.name for view in checked])
        return checked

    @property
    def labels_(self) -> np.ndarray:
        """Each sample's cluster; −1 for a sample of which no view tells anything."""
        return self._fitted.clustering.labels.copy()

    @property
    def embedding_(self) -> np.ndarray:
        """The samples in the space where k-means found the clusters."""
        with running(self.n_jobs):
            return self._fitted.embedding()

    @property
    def cluster_centers_(self) -> np.ndarray:
        """The clusters' centers in the space of `embedding_`."""
        return self._fitted.clustering.centers.copy()

    @property
    def confidence_(self) -> np.ndarray:
        """`confidence` for the fitted samples."""
        return confidence_of(self.embedding_, self.cluster_centers_)

    @property
    def sample_ids_(self) -> np.ndarray | None:
        """The IDs in the order of `labels_`, or None if no view had any."""
        return copy(self._fitted.index.ids)

    @property
    def n_clusters_(self) -> int:
        """The number of clusters, given or chosen."""
        return len(self.cluster_centers_)

    @property
    def k_scores_(self) -> dict[int, float] | None:
        """With ``n_clusters="auto"``, each candidate's score; the highest wins."""
        scores = self._fitted.clustering.k_scores
        return None if scores is None else {int(k): float(score) for k, score in scores}

    @property
    def view_names_(self) -> list[Name]:
        """The views' keys, or their positions, in the order in which they came."""
        return [projection.name for projection in self._fitted.projections]

    @property
    def scaling_(self) -> dict[Name, str]:
        """The scaling used for each view."""
        return {view.name: view.scaler.name for view in self._fitted.projections}

    @property
    def objective_(self) -> np.ndarray:
        """The objective after each iteration of the last solve."""
        return self._fitted.clustering.objective.copy()

    @property
    def n_iter_(self) -> int:
        """The number of iterations of the last solve."""
        return len(self.objective_)

    def _apply(self, rows_of: Callable[..., Rows], views: Any) -> Any:
        model: Model = self._fitted
        matched = match_views(views, model.projections)
        index, aligned = SampleIndex().align(list(matched.values()), linked=False)
        with inline() if index.n_samples <= _FEW_ROWS else running(self.n_jobs):
            parts = [
                scatter_rows(model.encode(number, view.data), view.positions, index.n_samples)
                for number, view in zip(matched, aligned, strict=True)
            ]
            return deliver(rows_of(model.embedder(list(matched)), model.clustering.centers, *parts))

    def predict(self, views: Any) -> np.ndarray:
        """The clusters of new samples.

        Parameters
        ----------
        views : list, tuple or dict
            Any of the fitted views: by position, with None for an absent one, or by name.
            Data-frame columns are matched by name. Rows are matched by sample ID and come out in
            first-seen order. A kernel or a graph has one column for each of its fitted rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            A lazy Dask array if a view is one. −1 where no view tells anything.
        """
        return self._apply(label_rows, views)

    def transform(self, views: Any) -> np.ndarray:
        """New samples in the space of `embedding_`. Takes what `predict` takes."""
        return self._apply(embedding_rows, views)

    def confidence(self, views: Any) -> np.ndarray:
        """How clearly each new sample belongs to its cluster. Takes what `predict` takes.

        It is 1 − (distance to the nearest center) / (distance to the next): 0 on a border, 1 at a
        center. It ranks samples and is not a probability.
        """
        return self._apply(confidence_rows, views)

    def score(self, views: Any, y: Any = None) -> float:
        """The mean `confidence` of new samples; `y` is ignored."""
        return float(self.confidence(views).mean())

    def fit_transform(self, views: Any, y: Any = None, **knowledge: Any) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(views, **knowledge).embedding_

    def fit_predict(self, views: Any, y: Any = None, **knowledge: Any) -> np.ndarray:
        """Fit, and return `labels_`."""
        return self.fit(views, **knowledge).labels_

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically. `fastmvc.load` reads it."""
        # A subclass is saved as the estimator that it extends.
        kind = next(kind for kind in type(self).__mro__ if "_layout" in vars(kind))
        given = {name: getattr(self, name) for name in kind().get_params()}
        write_file(path, Contents(kind.__name__, given, to_members(self._layout, self._fitted)))
