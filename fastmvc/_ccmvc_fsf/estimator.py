"""The estimator for the CCMVC-FSF paper."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.threads import running
from fastmvc._base import parameters
from fastmvc._base.continual import ContinualClusterer
from fastmvc._base.incoming import IncomingViews
from fastmvc._ccmvc_fsf.algorithm import Settings, State, add_view, cluster
from fastmvc._ccmvc_fsf.layout import LAYOUT
from fastmvc._ccmvc_fsf.pair_mining import pair_matrix
from fastmvc._continual.model import ContinualModel
from fastmvc._fastmvc.choice import choose_count


class CCMVCFSF(ContinualClusterer):
    """Contrastive Continual Multi-view Clustering with Filtered Structural Fusion.

    Each view gives a base partition, and positive and negative pairs for a fixed buffer. The
    partition is fused with the consensus so far under the pairs' contrastive loss (Eq. 13).

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        k. "auto" takes the number that `FastMVC` chooses for the views of the first call.
    lam : float or "auto", default="auto"
        λ, the weight of the contrastive loss. "auto" scales it inversely with the buffer's degree.
    kernel : {"smoothed", "linear", "neighbors"}, default="smoothed"
        Base partitions of feature views: the directions of the view's signal that lead after
        smoothing over its nearest neighbors; the leading eigenvectors of its centered linear
        kernel; or those of a nearest-neighbor graph. None forms an n × n matrix. With "smoothed",
        k-means runs on the part of H* that is linear in the base partitions, and else on H*.
    n_candidates : int, optional
        r. A sample meets r candidates from its own cluster and 2r from the others. By default
        2⌈√n⌉, at most 256.
    n_positive, n_negative : int, optional
        m_p and m_n, the pairs that a sample takes from a view. By default 3k and 5k, with k
        capped at 16, and at down to 2 for large n.
    buffer_size : int, optional
        The pairs that a sample keeps over all views. By default four views' worth.
    tol : float, default=1e-4
        A fusion stops at this relative gain.
    max_iter : int, default=300
        The most iterations of one fusion.
    view_widths, scaling, max_samples, random_state, n_jobs, verbose
        As for `FastMVC`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each sample's cluster, or −1 if it is absent from every view.
    n_clusters_ : int
        The number of clusters, given or found.
    consensus_ : ndarray of shape (n_fitted, n_clusters)
        The consensus partition H*, on the fitted rows (see `max_samples`).
    pairs_ : sparse array of shape (n_fitted, n_fitted)
        The pair matrix W.
    objectives_ : list of ndarray
        For each view, the objective after each iteration of its fusion.
    cluster_names_, label_history_
        As for `FastMVC`.
    sample_ids_, view_names_, scaling_, embedding_, cluster_centers_, confidence_
        As for `FastMVC`.
    k_scores_, objective_, n_iter_, n_features_in_, feature_names_in_
        As for `FastMVC`.

    References
    ----------
    Xinhang Wan, Jiyuan Liu, Hao Yu, Qian Qu, Ao Li, Xinwang Liu, Ke Liang, Zhibin Dong and En Zhu,
    "Contrastive Continual Multiview Clustering With Filtered Structural Fusion", IEEE Transactions
    on Neural Networks and Learning Systems, 2024. https://doi.org/10.1109/TNNLS.2024.3502455

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import CCMVCFSF, metrics
    >>> X, y = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> model = CCMVCFSF(3, random_state=0).add_view(X[:, :10]).add_view(X[:, 10:])
    >>> model.consensus_.shape
    (300, 3)
    >>> metrics.accuracy(y, model.labels_)
    1.0
    """

    _layout = LAYOUT

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        lam: float | str = "auto",
        kernel: str = "smoothed",
        n_candidates: int | None = None,
        n_positive: int | None = None,
        n_negative: int | None = None,
        buffer_size: int | None = None,
        tol: float = 1e-4,
        max_iter: int = 300,
        view_widths: Any = None,
        scaling: Any = "auto",
        max_samples: int | str | None = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.lam = lam
        self.kernel = kernel
        self.n_candidates = n_candidates
        self.n_positive = n_positive
        self.n_negative = n_negative
        self.buffer_size = buffer_size
        self.tol = tol
        self.max_iter = max_iter
        self.view_widths = view_widths
        self.scaling = scaling
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _settings(self, n_clusters: int) -> Settings:
        return Settings(
            n_clusters,
            parameters.kernel_name(self.kernel),
            None if parameters.is_auto(self.lam) else parameters.number("lam", self.lam),
            parameters.pair_counts(self.n_candidates, self.n_positive, self.n_negative),
            parameters.optional_integer("buffer_size", self.buffer_size),
            parameters.number("tol", self.tol),
            parameters.integer("max_iter", self.max_iter),
        )

    def _update(
        self, before: ContinualModel[State] | None, incoming: IncomingViews
    ) -> ContinualModel[State]:
        n_clusters = parameters.cluster_count(self.n_clusters, incoming.index.n_samples)
        k_scores = None
        if before is not None:
            if n_clusters not in (None, self.n_clusters_):
                raise ValueError("n_clusters cannot change between views: fit the model again")
            n_clusters, k_scores = self.n_clusters_, before.clustering.k_scores
        elif n_clusters is None:
            scalings = self._scalings(incoming.pending)
            n_clusters, k_scores = choose_count(
                incoming.index, incoming.pending, scalings, incoming.seed
            )
        settings, state = self._settings(n_clusters), before.state if before else None
        for samples, view, scaling in incoming.one_by_one(n_clusters, settings.bytes_per_sample):
            state = state.grown(samples) if state else State.empty(samples, settings, incoming.seed)
            state = add_view(state, view, scaling, settings)
            del view  # Before an iterator makes the next.
        assert state is not None
        model = cluster(state, settings, before.clustering.labels if before else None)
        return replace(model, clustering=replace(model.clustering, k_scores=k_scores))

    @property
    def consensus_(self) -> np.ndarray:
        """H*, n × k with orthonormal columns; on the sampled rows if n exceeds `max_samples`.

        Beyond 160 clusters it is no wider than the largest rank of a view.
        """
        return self._whole.state.consensus.copy()

    @property
    def pairs_(self) -> sp.csr_array:
        """W over the rows of `consensus_`: 5 for a positive pair and −1 for a negative."""
        with running(self.n_jobs):
            return pair_matrix(self._whole.state.pairs).tidy()

    @property
    def objectives_(self) -> list[np.ndarray]:
        """For each view, the objective after each iteration of its fusion."""
        return [objective.copy() for objective in self._fitted.state.objectives]
