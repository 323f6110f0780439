"""The estimator for the CICAG paper."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from fastmvc._backend.resources import require_memory
from fastmvc._backend.rows import deliver
from fastmvc._backend.threads import running
from fastmvc._base import parameters
from fastmvc._base.clusterer import MultiViewClusterer
from fastmvc._base.progress import stages
from fastmvc._cicag import algorithm
from fastmvc._cicag.components import fit_components
from fastmvc._cicag.graphs import graph_rows
from fastmvc._cicag.layout import LAYOUT
from fastmvc._fastmvc.choice import choose_count
from fastmvc._input.sample_index import SampleIndex
from fastmvc._preprocessing.reduction import prepare


class CICAG(MultiViewClusterer):
    """Capturing Individuality and Commonality between Anchor Graphs.

    Each view has its own anchors and its own graph from samples to anchors; all share one
    balanced common graph. The equations are rebuilt from the paper's prose. Cost is linear in
    samples, features and anchors.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        c. "auto" takes the number that `FastMVC` chooses.
    n_anchors : int, optional
        m, at least c. By default c.
    alpha : float, default=0.1
        α, the share of the views' own graphs, from 0 to 1.
    beta, gamma : float, default=1.5
        β and γ. The larger they are, the more evenly a sample spreads over the anchors in its
        view's own graph and in the common graph.
    tol : float, default=1e-4
        Stop when the objective falls by less than this for each sample and view. Beyond 8,192
        samples it is met on a sample first, and the passes over all rows stop at ten times this.
    max_iter : int, default=300
        The most iterations.
    view_widths, scaling, random_state, n_jobs, verbose
        As for `FastMVC`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each sample's cluster, or −1 if it is absent from every view.
    n_clusters_ : int
        The number of clusters, given or found.
    anchors_ : list of ndarray of shape (n_features, n_anchors)
        Each view's anchors A_i.
    common_graph_ : ndarray of shape (n_samples, n_anchors)
        The common graph Z from samples to anchors.
    view_graphs_ : list of ndarray of shape (n_samples, n_anchors)
        Each view's own graph Z_i.
    fused_graph_ : ndarray of shape (n_samples, n_anchors)
        Their weighted mean Z*, from which the labels come.
    sample_ids_, view_names_, scaling_, embedding_, cluster_centers_, confidence_
        As for `FastMVC`.
    k_scores_, objective_, n_iter_, n_features_in_, feature_names_in_
        As for `FastMVC`.

    References
    ----------
    Lu et al., "Capturing Individuality and Commonality Between Anchor Graphs for Multi-View
    Clustering", Proceedings of the Thirty-Fourth International Joint Conference on Artificial
    Intelligence, 2025. https://doi.org/10.24963/ijcai.2025/652

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import CICAG, metrics
    >>> X, y = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> model = CICAG(3, n_anchors=9, random_state=0).fit([X[:, :10], X[:, 10:]])
    >>> model.common_graph_.shape
    (300, 9)
    >>> metrics.accuracy(y, model.labels_)
    1.0
    """

    _layout = LAYOUT

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        n_anchors: int | None = None,
        alpha: float = 0.1,
        beta: float = 1.5,
        gamma: float = 1.5,
        tol: float = 1e-4,
        max_iter: int = 300,
        view_widths: Any = None,
        scaling: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_anchors = n_anchors
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.tol = tol
        self.max_iter = max_iter
        self.view_widths = view_widths
        self.scaling = scaling
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _settings(self, n_clusters: int) -> algorithm.Settings:
        n_anchors = parameters.optional_integer("n_anchors", self.n_anchors, n_clusters)
        weights = (
            parameters.number("alpha", self.alpha, high=1),
            parameters.number("beta", self.beta, 1e-6, 1e6),
            parameters.number("gamma", self.gamma, 1e-6, 1e6),
        )
        limits = parameters.number("tol", self.tol), parameters.integer("max_iter", self.max_iter)
        return algorithm.Settings(n_clusters, n_anchors or n_clusters, weights, *limits)

    def fit(self, views: Any, y: Any = None) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        views : list, tuple, dict or MuData
            The views, with samples in rows.
        y : ignored

        Returns
        -------
        self : object
            The fitted estimator.
        """
        checked, seed = self._checked_views(views), parameters.draw_seed(self.random_state)
        index, checked = SampleIndex().align(checked)
        n_samples, scalings = index.n_samples, self._scalings(checked)
        n_clusters, k_scores = parameters.cluster_count(self.n_clusters, n_samples), None
        with running(self.n_jobs), stages(self.verbose, len(checked) + 1) as begin:
            if n_clusters is None:
                n_clusters, k_scores = choose_count(index, checked, scalings, seed)
            settings = self._settings(n_clusters)
            request = f"CICAG with {settings.n_anchors:,} anchors on {n_samples:,} samples"
            require_memory(
                settings.n_bytes(n_samples, [view.data.shape[1] for view in checked]), request
            )
            prepared, fits = [], []
            for view, scaling in zip(checked, scalings, strict=True):
                begin(f"view {view.name}")
                prepared.append(prepare(view))
                fits.append(
                    fit_components(prepared[-1], scaling, n_clusters, n_samples, len(checked), seed)
                )
            begin("anchor graphs")
            projections, credits = zip(*fits, strict=True)
            weights = np.array(credits, np.float32) / np.float32(np.mean(credits) or 1)
            model = algorithm.fit(index, prepared, projections, weights, settings, seed)
        self._adopt(replace(model, clustering=replace(model.clustering, k_scores=k_scores)))
        return self

    def _graph(self, step: Callable[..., Any]) -> np.ndarray:
        model = self._whole
        with running(self.n_jobs):
            return deliver(graph_rows(step, model.components, len(model.anchor_model.shift)))

    @property
    def anchors_(self) -> list[np.ndarray]:
        """A_i for each view: d_i × m, of rank at most c, as a map from the scaled features."""
        model = self._fitted
        parts = zip(model.projections, model.anchor_model.views, strict=True)
        return [view.to_features(model.anchor_model.anchors[part]) for view, part in parts]

    @property
    def common_graph_(self) -> np.ndarray:
        """Z, n × m: rows sum to 1 and columns to n/m. Graphs are computed when they are read."""
        return self._graph(self._fitted.anchor_model.scorer.common_graph)

    @property
    def view_graphs_(self) -> list[np.ndarray]:
        """Z_i for each view, n × m: rows sum to 1."""
        own_graph = self._fitted.anchor_model.scorer.own_graph
        return [self._graph(partial(own_graph, number)) for number in range(len(self.view_names_))]

    @property
    def fused_graph_(self) -> np.ndarray:
        """Z* = (1 − α)Z + α·mean(Z_i), from which the labels come."""
        return self._graph(self._fitted.anchor_model.scorer.fused_graph)
