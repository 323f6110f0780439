"""The estimator for the CICAG paper."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from fastmvc._backend.executor import running
from fastmvc._backend.resources import require_memory
from fastmvc._backend.rows import is_dask
from fastmvc._base import parameters
from fastmvc._base.clusterer import MultiViewClusterer
from fastmvc._base.progress import stages
from fastmvc._cicag.model import Anchoring
from fastmvc._fastmvc.cuts import best_count
from fastmvc._input.sample_index import Roster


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
        m, at least c. By default 3c.
    alpha : float, default=0.1
        α, the share of the views' own graphs, from 0 to 1.
    beta, gamma : float, default=1.0
        β and γ. The larger they are, the more evenly a sample spreads over the anchors in its
        view's own graph and in the common graph.
    tol : float, default=1e-4
        Stop when the objective falls by less than this, relatively. Beyond 8,192 samples it is
        met on a sample first, and the passes over all rows stop at ten times this.
    max_iter : int, default=300
        The most iterations.
    scaling, random_state, n_jobs, verbose
        As for `FastMVC`.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        n_anchors: int | None = None,
        alpha: float = 0.1,
        beta: float = 1.0,
        gamma: float = 1.0,
        tol: float = 1e-4,
        max_iter: int = 300,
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
        self.scaling = scaling
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _method(self, n_clusters: int, seed: int) -> Anchoring:
        n_anchors = parameters.optional_integer("n_anchors", self.n_anchors, n_clusters)
        weights = (
            parameters.number("alpha", self.alpha, high=1),
            parameters.number("beta", self.beta, 1e-6, 1e6),
            parameters.number("gamma", self.gamma, 1e-6, 1e6),
        )
        limits = parameters.number("tol", self.tol), parameters.integer("max_iter", self.max_iter)
        return Anchoring(n_clusters, n_anchors or 3 * n_clusters, weights, *limits, seed)

    def fit(self, views: Any, y: Any = None) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        views : list, tuple, dict or MuData
            The views, with samples in rows.
        y : ignored
        """
        checked, seed = self._checked_views(views), parameters.draw_seed(self.random_state)
        roster, rows = Roster().admit(checked)
        n_clusters, k_scores = self._checked_clusters(roster.n_samples), None
        if n_clusters is None:
            k_scores = self._score_counts(checked, seed)
            n_clusters = best_count(k_scores)
        method = self._method(n_clusters, seed)
        request = f"CICAG with {method.n_anchors:,} anchors on {roster.n_samples:,} samples"
        require_memory(
            method.n_bytes(roster.n_samples, [v.data.shape[1] for v in checked]), request
        )
        with (
            running(self.n_jobs) as executor,
            stages(self.verbose, len(checked) + 1, executor) as begin,
        ):
            projected, n_components = [], method.n_components(roster.n_samples, len(checked))
            for position, view in enumerate(checked):
                begin(f"view {view.name}")
                scaling = parameters.scaling_for(self.scaling, position, view.name)
                projected.append(method.project(view, n_components, scaling, executor))
            begin("anchor graphs")
            model = method.fit(roster, projected, rows, executor)
        self._adopt(replace(model, outcome=replace(model.outcome, k_scores=k_scores)))
        return self

    def _graph(self, step: Callable[..., Any]) -> np.ndarray:
        rows = self._fitted.graph(step)
        with running(self.n_jobs) as executor:
            return rows if is_dask(rows) else executor.collect(rows)

    @property
    def anchors_(self) -> list[np.ndarray]:
        """A_i for each view: d_i × m, of rank at most c, in the space of the scaled features."""
        model = self._fitted
        parts = zip(model.views, model.anchor_model.views, strict=True)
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
