"""The recommended estimator."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils.metadata_routing import UNUSED

from fastmvc._backend.blocks import Rows
from fastmvc._backend.rows import collect, derive
from fastmvc._backend.threads import running
from fastmvc._base import parameters
from fastmvc._base.continual import ContinualClusterer, with_history
from fastmvc._base.incoming import IncomingViews, max_fitted, require_room
from fastmvc._continual.model import ContinualModel
from fastmvc._fastmvc.algorithm import (
    UNKNOWN_CLUSTERS,
    State,
    add_view,
    bytes_per_sample,
    cluster,
    sample_graph,
)
from fastmvc._fastmvc.batches import with_new_batches
from fastmvc._fastmvc.layout import LAYOUT
from fastmvc._fastmvc.rare import cluster_with_rare
from fastmvc._fastmvc.relabeling import follow_on
from fastmvc._fastmvc.rows import add_rows
from fastmvc._input.intake import Name


class FastMVC(ContinualClusterer):
    """Multi-view clustering that needs no tuning, and takes views all at once or one at a time.

    Of each view the model keeps the nearest neighbors and a share in one joint set of principal
    components, so that the view itself is not needed again. The clusters are found in the fused
    neighbor graph. A view of noise gets little weight, and near copies share theirs.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        The number of clusters. "auto" finds it: one for noise, and as many as the data show.
    view_weights : list or dict of float, optional
        The views' weights, in place of the weights that the method would find. A view without an
        entry weighs 1.
    view_widths : list or dict of int, optional
        Cut one matrix into views of these numbers of columns, for tools that pass only one, such
        as a `Pipeline`. A dict also names the views. One width may be −1, for the rest.
    scaling : str, or list or dict of str, default="auto"
        "auto", "tfidf", "counts", "standard", "center" or "none", for all views or for each.
    max_samples : int, "auto" or None, default="auto"
        The graph is built on a sample of at most this many rows, and the others are labeled as
        new samples are. The sample is uniform, but takes in clear clusters that it had missed.
        "auto" is max(100,000, 200·k), or all rows if prior knowledge comes with the first views.
        None is all rows.
    random_state : int, Generator or RandomState, optional
        With an int, the labels are the same on every run and for every `n_jobs`.
    n_jobs : int, optional
        The number of threads. By default, every core that the process may use.
    verbose : bool, optional
        Whether to show a progress bar. By default long fits show one in a terminal or notebook.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each sample's cluster, or −1 if it is absent from every view.
    n_clusters_ : int
        The number of clusters, given or found.
    levels_ : ndarray of shape (n_levels, n_samples)
        Nested clusterings from coarse to fine. `labels_` is one of them.
    sample_ids_ : ndarray of shape (n_samples,) or None
        The samples' IDs in the order of `labels_`, if any view had IDs.
    view_names_ : list of str or int
        The views' keys, or their positions.
    view_weights_ : ndarray of shape (n_views,)
        The views' weights, which sum to 1.
    view_agreement_ : ndarray of shape (n_views, n_views)
        The kernel alignment of each pair of views: 0 by chance, 1 for a copy.
    scaling_ : dict
        The name of each view's scaling.
    embedding_ : ndarray of shape (n_samples, n_components)
        The samples' joint coordinates, computed without the labels.
    graph_ : sparse array of shape (n_samples, n_samples)
        The fused neighbor graph.
    cluster_centers_ : ndarray of shape (n_clusters, n_components)
        The clusters' centers in the space of `embedding_`.
    confidence_ : ndarray of shape (n_samples,)
        From 0 on a border between clusters to 1 at a center.
    outlier_scores_ : ndarray of shape (n_samples,)
        Higher for samples that lie far from every cluster.
    cluster_names_ : dict
        The names that `known_labels` gave, by cluster number.
    label_history_ : dict
        The labels of up to 2,000 samples after each `fit` and `add_view`.
    k_scores_ : dict or None
        With ``n_clusters="auto"``, the score of each candidate number of clusters.
    objective_ : ndarray of shape (n_iter,)
        The objective after each iteration of the last solve.
    n_iter_ : int
        The number of those iterations.
    n_features_in_ : int
        The number of columns of all views together.
    feature_names_in_ : ndarray of shape (n_features_in,)
        Their names, if every view has names.

    References
    ----------
    The buffer of neighbors that outlives each view follows the buffer of pairs in:

    Wan et al., "Contrastive Continual Multiview Clustering With Filtered Structural Fusion", 2024.
    https://doi.org/10.1109/TNNLS.2024.3502455

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, metrics
    >>> X, y = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> views = {"left": X[:, :10], "right": X[:, 10:]}
    >>> model = FastMVC(random_state=0).fit(views)
    >>> model.n_clusters_
    3
    >>> metrics.accuracy(y, model.labels_)
    1.0
    """

    __metadata_request__partial_fit: ClassVar = {"views": UNUSED}

    _layout = LAYOUT
    _with_new_batches = staticmethod(with_new_batches)

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        view_weights: Any = None,
        view_widths: Any = None,
        scaling: Any = "auto",
        max_samples: int | str | None = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.view_weights = view_weights
        self.view_widths = view_widths
        self.scaling = scaling
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_view_settings(self, names: Sequence[Name]) -> None:
        super()._check_view_settings(names)
        if (weights := self._given_weights(names)) is not None:
            parameters.check_covers("view_weights", self.view_weights, names)
            if not weights.any():
                raise ValueError("view_weights must hold a positive weight")

    def _update(
        self, before: ContinualModel[State] | None, incoming: IncomingViews
    ) -> ContinualModel[State]:
        n_clusters = parameters.cluster_count(self.n_clusters, incoming.index.n_samples)
        assumed, state = n_clusters or UNKNOWN_CLUSTERS, before.state if before else None
        for samples, view, scaling in incoming.one_by_one(
            assumed, lambda _: bytes_per_sample(assumed)
        ):
            state = state.grown(samples) if state else State.empty(samples, incoming.seed)
            weights = self._given_weights([*state.coordinates.view_names, view.name])
            state = add_view(state, view, scaling, assumed, weights)
            del view  # Before an iterator makes the next.
        assert state is not None
        return cluster_with_rare(state, n_clusters, before.clustering.labels if before else None)

    def _given_weights(self, names: Sequence[Name]) -> np.ndarray | None:
        return (
            None if self.view_weights is None else parameters.weights_for(self.view_weights, names)
        )

    def _warnings(self, model: Any) -> Iterator[str]:
        yield from super()._warnings(model)
        if model.state.agreement.no_agreement:
            yield (
                "found no agreement between the views: unless they describe unrelated things, "
                "check that their rows are the same samples, in one order or with shared IDs"
            )

    def partial_fit(self, views: Any, y: Any = None, *, batch: Any = None) -> Self:
        """Add new samples; the earlier rows are not needed. An unfitted model is fitted.

        `labels_` then covers the earlier samples, followed by the new. Clusters keep their
        numbers, and with ``n_clusters="auto"`` a new group gets a new one. If the call fails, the
        model is as it was.

        Parameters
        ----------
        views : list, tuple or dict
            Any of the fitted views, as for `predict`. If the model's samples have IDs, these need
            IDs too, and one that the model knows is refused.
        y : ignored
        batch : name, or array-like of shape (n_samples,), optional
            The new samples' batches, which a model with batches needs. In one without, the
            earlier samples become one batch.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from fastmvc import FastMVC
        >>> X, _ = make_blobs(300, n_features=20, centers=3, random_state=0)
        >>> model = FastMVC(random_state=0).fit([X[:200, :10], X[:200, 10:]])
        >>> model.partial_fit([X[200:, :10], X[200:, 10:]]).labels_.shape
        (300,)
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(views, batch=batch)
        self._check_batch(batch, views)
        before = self._whole
        if not (matched := self._matched(views)):
            return self
        n_new = max(view.n_rows for view in matched.values())
        n_clusters = parameters.cluster_count(self.n_clusters, before.index.n_samples + n_new)
        assumed = n_clusters or UNKNOWN_CLUSTERS
        most = partial(max_fitted, self.max_samples, assumed, samples=before.state.samples)
        with running(self.n_jobs):
            n_samples = before.index.n_samples + n_new
            require_room(min(most(n_samples), n_samples), assumed, bytes_per_sample(assumed))
            state = add_rows(before.state, matched, batch, most)
            model = follow_on(before, state, n_clusters)
        self._adopt(with_history(model, before))
        return self

    def recluster(self, n_clusters: int | str) -> Self:
        """Find another number of clusters from the fitted model alone, without the views.

        A cluster that persists keeps its number, if that is below the new count. If the call
        fails, the model is as it was.

        Parameters
        ----------
        n_clusters : int or "auto"
            It replaces the parameter of that name.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from fastmvc import FastMVC
        >>> X, _ = make_blobs(300, n_features=20, centers=3, random_state=0)
        >>> model = FastMVC(random_state=0).fit([X[:, :10], X[:, 10:]])
        >>> model.recluster(2).n_clusters_
        2
        """
        before = self._whole
        wanted = parameters.cluster_count(n_clusters, before.index.n_samples)
        with running(self.n_jobs):
            require_room(before.state.samples.n_fitted, wanted or 1, bytes_per_sample(wanted or 1))
            model = cluster(before.state, wanted, before.clustering.labels).model
        self._adopt(with_history(model, before))
        self.n_clusters = n_clusters
        return self

    @property
    def levels_(self) -> np.ndarray:
        """Nested clusterings, of shape (n_levels, n_samples), from coarse to fine.

        There are at most eight, and `labels_` is one of them. The last has the finest clusters
        between which the density dips.
        """
        if (levels := self._whole.levels) is None:
            return self.labels_[None]
        return np.array([levels.labels_of(levels.finest, i) for i in range(len(levels.table))])

    @property
    def graph_(self) -> sp.csr_array:
        """The fused neighbor graph: symmetric, n × n, in the order of `labels_`, made without them.

        Only the fitted samples have edges (see `max_samples`). It is computed when it is read.
        """
        with running(self.n_jobs):
            return sample_graph(self._whole)

    @property
    def outlier_scores_(self) -> np.ndarray:
        """`outlier_score` for the fitted samples."""
        model = self._whole
        with running(self.n_jobs):
            return collect(derive(model.predictor.outlier_score, model.inputs, width=None))

    def outlier_score(self, views: Any, *, batch: Any = None) -> np.ndarray:
        """How little each new sample belongs to any cluster.

        Higher is stranger. It is the distance from the nearest of a few hundred landmarks, from 0
        to 2, and more for a row that is out of range. It ranks samples and is not a probability.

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
        return self._apply(_outlier_rows, views, batch)[0]

    @property
    def view_weights_(self) -> np.ndarray:
        """The views' weights, in the order of `view_names_`. They sum to 1."""
        return self._fitted.state.weight_shares

    @property
    def view_agreement_(self) -> np.ndarray:
        """The kernel alignment of each pair of views: 0 by chance, 1 for a copy."""
        return self._fitted.state.agreement.alignment.copy()


def _outlier_rows(model: ContinualModel[State], numbers: Sequence[int], *sources: Rows) -> Rows:
    return derive(model.from_terms(model.predictor.outlier_score, numbers), *sources, width=None)
