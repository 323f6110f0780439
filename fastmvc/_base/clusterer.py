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
from sklearn.utils.metadata_routing import UNUSED

from fastmvc._backend.blocks import Rows
from fastmvc._backend.rows import deliver, scatter_rows
from fastmvc._backend.threads import inline, running
from fastmvc._base import parameters
from fastmvc._base.output import OutputMixin
from fastmvc._base.serving import NoSamplesError, members_without_samples
from fastmvc._input.intake import Name, View, as_view, entries
from fastmvc._input.sample_index import SampleIndex
from fastmvc._input.widths import views_by_width
from fastmvc._model import Model, confidence_of, confidence_rows, embedding_rows, label_rows
from fastmvc._model_file.archive import Contents, write_file
from fastmvc._model_file.layout import Record, to_members
from fastmvc._preprocessing.matching import joined_columns, match_views

_FEW_ROWS = 32


class MultiViewClusterer(ClusterMixin, OutputMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Base of the estimators. Fitted attributes are copies from one immutable model."""

    # scikit-learn would take every argument but X and y for metadata.
    __metadata_request__fit: ClassVar = {"views": UNUSED}
    __metadata_request__predict: ClassVar = {"views": UNUSED}
    __metadata_request__transform: ClassVar = {"views": UNUSED}
    __metadata_request__score: ClassVar = {"views": UNUSED}

    _layout: ClassVar[Record]
    # For an estimator that corrects batches: the model for those of new rows, and their numbers.
    _with_new_batches: Callable[..., tuple[Any, np.ndarray]] | None = None
    n_clusters: int | str
    view_widths: Any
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

    @property
    def _whole(self) -> Any:
        """The fitted model, for whatever needs its samples."""
        if not self._fitted.index.n_samples:
            raise NoSamplesError(
                f"this needs the fitted samples, but the {type(self).__name__} was saved with "
                "samples=False and can only be applied to new ones: use a model saved in full"
            )
        return self._model

    def _adopt(self, model: Model) -> None:
        """The one place where a fit changes the estimator, after all that can fail."""
        for message in self._warnings(model):
            warnings.warn(f"{type(self).__name__} {message}", ConvergenceWarning, stacklevel=3)
        self._model = model

    def _warnings(self, model: Any) -> Iterator[str]:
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

    def _scalings(self, views: Sequence[View]) -> list[str]:
        return [parameters.scaling_for(self.scaling, i, view.name) for i, view in enumerate(views)]

    def _check_view_settings(self, names: Sequence[Name]) -> None:
        if not names:
            raise ValueError("no views were given: fit needs at least one")
        for position, name in enumerate(names):
            parameters.scaling_for(self.scaling, position, name)
        parameters.check_covers("scaling", self.scaling, names)

    def _checked_views(self, views: Any) -> list[View]:
        if self.view_widths is None:
            checked = [as_view(name, view) for name, view in entries(views)]
        else:
            checked = views_by_width(views, self.view_widths)
        self._check_view_settings([view.name for view in checked])
        return checked

    @property
    def labels_(self) -> np.ndarray:
        """Each sample's cluster; −1 for a sample that is absent from every view."""
        return self._whole.clustering.labels.copy()

    @property
    def embedding_(self) -> np.ndarray:
        """The samples' joint coordinates, in which the clusters were found."""
        with running(self.n_jobs):
            return self._whole.embedding()

    @property
    def cluster_centers_(self) -> np.ndarray:
        """The clusters' centers in the space of `embedding_`."""
        return self._fitted.clustering.centers.copy()

    @property
    def confidence_(self) -> np.ndarray:
        """`confidence` for the fitted samples."""
        return confidence_of(self.embedding_, self.labels_, self.cluster_centers_)

    @property
    def sample_ids_(self) -> np.ndarray | None:
        """The IDs in the order of `labels_`, or None if no view had any."""
        return copy(self._whole.index.ids)

    @property
    def n_clusters_(self) -> int:
        """The number of clusters, given or chosen."""
        return len(self.cluster_centers_)

    @property
    def k_scores_(self) -> dict[int, float] | None:
        """With ``n_clusters="auto"``, the scores of the chosen k and of lower-scoring ones."""
        scores = self._fitted.clustering.k_scores
        return None if scores is None else {int(k): float(score) for k, score in scores}

    @property
    def view_names_(self) -> list[Name]:
        """The views' keys, or their positions, in the order in which they came."""
        return [projection.name for projection in self._fitted.projections]

    @property
    def n_features_in_(self) -> int:
        """The number of columns of all views together."""
        return sum(view.n_features for view in self._fitted.projections)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns. It exists only if every view has names."""
        if (names := joined_columns(self._fitted.projections)) is None:
            raise AttributeError("feature_names_in_ needs names for the columns of every view")
        return names.astype(object)

    @property
    def _n_features_out(self) -> int:
        return int(self._fitted.clustering.centers.shape[1])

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

    def _matched(self, views: Any) -> dict[int, View]:
        """The views that are present, by their number in the model; none for an empty batch."""
        has_widths = self.view_widths is not None
        matched = match_views(views, self._fitted.projections, type(self).__name__, has_widths)
        # A view with IDs may lack any of the samples, and so all of them.
        return {
            number: view
            for number, view in matched.items()
            if view.n_rows or (view.ids is None and any(v.n_rows for v in matched.values()))
        }

    def _check_batch(self, batch: Any, views: Any) -> None:
        if batch is not None and self._with_new_batches is None:
            raise ValueError(f"{type(self).__name__} does not correct for batch; FastMVC does")
        if isinstance(batch, str) and batch in getattr(views, "obs", ()):
            raise ValueError(
                f"batch={batch!r} would put all samples into one batch of that name: for the "
                f"column, pass obs[{batch!r}]"
            )

    def _apply(
        self, rows_of: Callable[..., Rows], views: Any, batch: Any = None
    ) -> tuple[Any, np.ndarray | None]:
        """A result for each sample, and the samples' IDs."""
        self._check_batch(batch, views)
        model: Model = self._fitted
        matched = self._matched(views)
        if not matched:
            rows = rows_of(model, [], np.empty((0, 1)))
            return np.empty(rows.shape, rows.dtype), None
        index, aligned = SampleIndex().align(list(matched.values()), linked=False)
        with inline() if index.n_samples <= _FEW_ROWS else running(self.n_jobs):
            parts = [
                scatter_rows(model.encode(number, view.data), view.positions, index.n_samples)
                for number, view in zip(matched, aligned, strict=True)
            ]
            if batch is not None and self._with_new_batches:
                model, batches = self._with_new_batches(model, batch, index, list(matched), parts)
                parts.append(batches)
            return deliver(rows_of(model, list(matched), *parts)), index.ids

    def predict(self, views: Any, *, batch: Any = None) -> np.ndarray:
        """The clusters of new samples.

        Parameters
        ----------
        views : list, tuple or dict
            Any of the fitted views: by position, with None for an absent one, or by name.
            With `view_widths`, also one matrix. Named columns are matched by name, and a warning
            counts the fitted ones that a view lacks. Rows are matched by sample ID and come out in
            first-seen order. A kernel or a graph has one column for each of its fitted rows.
        batch : name, or array-like of shape (n_samples,), optional
            For `FastMVC`. A batch that the model knows is corrected as in the fit. Another is
            moved onto the fitted clusters by what its rows here show, so pass them together.

        Returns
        -------
        ndarray of shape (n_samples,)
            A lazy Dask array if a view is one. −1 for a sample that is absent from every view.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from fastmvc import FastMVC, metrics
        >>> X, y = make_blobs(300, n_features=20, centers=3, random_state=0)
        >>> model = FastMVC(random_state=0).fit([X[:200, :10], X[:200, 10:]])
        >>> metrics.accuracy(y[200:], model.predict([X[200:, :10], None]))
        1.0
        """
        return self._apply(label_rows, views, batch)[0]

    def transform(self, views: Any, *, batch: Any = None) -> np.ndarray:
        """New samples in the space of `embedding_`.

        Parameters
        ----------
        views : list, tuple or dict
            Any of the fitted views, as for `predict`.
        batch : name, or array-like of shape (n_samples,), optional
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        return self._as_output(views, *self._apply(embedding_rows, views, batch))

    def confidence(self, views: Any, *, batch: Any = None) -> np.ndarray:
        """How clearly each new sample belongs to its cluster.

        It is 1 − (distance to the nearest center) / (distance to the next): 0 on a border, 1 at a
        center. It ranks samples and is not a probability.

        Parameters
        ----------
        views : list, tuple or dict
            Any of the fitted views, as for `predict`.
        batch : name, or array-like of shape (n_samples,), optional
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._apply(confidence_rows, views, batch)[0]

    def score(self, views: Any, y: Any = None, *, batch: Any = None) -> float:
        """The mean `confidence` of new samples.

        Parameters
        ----------
        views : list, tuple or dict
            Any of the fitted views, as for `predict`.
        y : ignored
        batch : name, or array-like of shape (n_samples,), optional
            As for `predict`.

        Returns
        -------
        float
        """
        return float(self.confidence(views, batch=batch).mean())

    def fit_transform(self, views: Any, y: Any = None, **knowledge: Any) -> np.ndarray:
        """Fit, and return `embedding_`.

        Parameters
        ----------
        views, y, **knowledge
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        self.fit(views, **knowledge)
        return self._as_output(views, self.embedding_, self.sample_ids_)

    def fit_predict(self, views: Any, y: Any = None, **knowledge: Any) -> np.ndarray:
        """Fit, and return `labels_`.

        Parameters
        ----------
        views, y, **knowledge
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.fit(views, **knowledge).labels_

    def save(self, path: str | os.PathLike[str], samples: bool = True) -> None:
        """Write the model to one file, atomically. `fastmvc.load` reads it.

        Parameters
        ----------
        path : str or path
        samples : bool, default=True
            False writes a small file that can be applied to new samples, and has no ID, label,
            coordinate or neighbor of a fitted one. Clusters of fewer than five samples are left
            out with a warning, and a model with a `Kernel` or a `Graph` is refused.
        """
        # A subclass is saved as the estimator that it extends.
        kind = next(kind for kind in type(self).__mro__ if "_layout" in vars(kind))
        given = {name: getattr(self, name) for name in kind().get_params()}
        members = (to_members if samples else members_without_samples)(self._layout, self._fitted)
        write_file(path, Contents(kind.__name__, given, members))
