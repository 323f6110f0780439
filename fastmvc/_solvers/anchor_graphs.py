"""Algorithm 1 of the CICAG paper: anchors, each view's own graph, and the common graph."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastmvc._execution.executor import Executor
from fastmvc._execution.rows import Rows, block_rows
from fastmvc._solvers.algebra import procrustes
from fastmvc._solvers.balance import balance, project, score_block
from fastmvc._solvers.kmeans import kmeans, label_means, nearest

_BALANCE_TOL = 2e-4


def pull_together(matrix: np.ndarray, n_clusters: int) -> np.ndarray:
    """matrix·G, with G = (I + F(FᵀF)⁻¹Fᵀ)/2. Anchor a belongs to cluster a mod c."""
    n_rows, n_anchors = matrix.shape
    cluster = np.arange(n_anchors) % n_clusters
    whole = np.pad(matrix, ((0, 0), (0, -n_anchors % n_clusters)))
    means = whole.reshape(n_rows, whole.shape[1] // n_clusters, n_clusters).sum(1)
    return (matrix + (means / np.bincount(cluster))[:, cluster]) / 2


@dataclass(frozen=True)
class AnchorModel:
    """What determines every graph: the anchors A_i, stacked by view, and ν.

    Blocks of samples hold the views side by side, between `bounds`. Graphs come out m × b.
    """

    anchors: np.ndarray
    shift: np.ndarray
    bounds: np.ndarray
    n_clusters: int
    alpha: float
    beta: float
    gamma: float

    @property
    def views(self) -> list[slice]:
        return [slice(*self.bounds[i : i + 2]) for i in range(len(self.bounds) - 1)]

    @cached_property
    def scorer(self) -> "Scorer":
        pulled = pull_together(self.anchors, self.n_clusters).T
        common = np.ascontiguousarray(pulled / (len(self.views) * self.gamma), np.float32)
        own = [np.ascontiguousarray(pulled[:, view] / self.beta, np.float32) for view in self.views]
        return Scorer(self, common, own)


@dataclass(frozen=True)
class Scorer:
    """The block steps for one value of the anchors."""

    model: AnchorModel
    common_anchors: np.ndarray
    own_anchors: list[np.ndarray]

    def common_scores(self, block: np.ndarray) -> np.ndarray:
        """S = ΣE_i/(vγ)."""
        return self.common_anchors @ block[:, : self.model.bounds[-1]].T

    def _common(self, block: np.ndarray) -> tuple[np.ndarray, float]:
        """Z (Theorem 3), and its term of the objective."""
        graph, shift = self.common_scores(block), self.model.shift
        value = project(graph, shift)[0] + len(block) * shift.mean()
        return graph, 2 * self.model.gamma * len(self.own_anchors) * value

    def _own(self, number: int, block: np.ndarray) -> tuple[np.ndarray, float]:
        """Z_i (Theorem 2), and its term of the objective."""
        graph = self.own_anchors[number] @ block[:, self.model.views[number]].T
        return graph, 2 * self.model.beta * project(graph)[0]

    def common_graph(self, block: np.ndarray) -> np.ndarray:
        return self._common(block)[0]

    def own_graph(self, number: int, block: np.ndarray) -> np.ndarray:
        return self._own(number, block)[0]

    def fused_graph(self, block: np.ndarray) -> np.ndarray:
        """Z* (Eq. 36)."""
        alpha, n_views = self.model.alpha, len(self.own_anchors)
        own = self.own_graph(0, block)
        for number in range(1, n_views):
            own += self.own_graph(number, block)
        own *= alpha / n_views
        own += (1 - alpha) * self.common_graph(block)
        return own

    def sweep(self, block: np.ndarray) -> tuple[float, np.ndarray]:
        """One block's share of the objective, and of X_iᵀ(αZ_i + (1 − α)Z) for every view."""
        alpha = self.model.alpha
        common, value = self._common(block)
        moments = (1 - alpha) * (common @ block[:, : self.model.bounds[-1]])
        objective = (1 - alpha) * value
        for number, view in enumerate(self.model.views):
            own, value = self._own(number, block)
            moments[:, view] += alpha * (own @ block[:, view])
            objective += alpha * value
        return objective, moments.T


def update_anchors(model: AnchorModel, moments: np.ndarray) -> AnchorModel:
    """Theorem 1."""
    pulled = pull_together(moments, model.n_clusters)
    anchors = np.vstack([procrustes(pulled[view], model.n_clusters) for view in model.views])
    return replace(model, anchors=anchors)


def first_moments(
    points: np.ndarray,
    n_clusters: int,
    n_anchors: int,
    rng: np.random.Generator,
    executor: Executor,
) -> np.ndarray:
    """XᵀZ for the starting graph: k-means, and within a cluster the nearest of a few members."""
    labels = nearest(points, kmeans(points, n_clusters, rng, executor), executor)
    anchor = labels.copy()
    for cluster in np.unique(labels):
        members, own = np.flatnonzero(labels == cluster), np.arange(cluster, n_anchors, n_clusters)
        seeds = points[rng.permutation(members)[: len(own)]]
        anchor[members] = own[nearest(points[members], seeds)]
    counts = np.bincount(anchor, minlength=n_anchors)
    return (label_means(points, anchor, n_anchors) * counts[:, None]).T


def solve(
    model: AnchorModel,
    moments: np.ndarray,
    samples: Rows,
    tol: float,
    max_iter: int,
    executor: Executor,
) -> tuple[AnchorModel, np.ndarray, list[float], bool]:
    """Alternate from `moments` until the objective falls by less than `tol`, relatively.

    Returns the model, the next moments, the objective at each iteration, and whether it converged.
    No graph is stored: a row of each depends only on the same row of the samples.
    """
    block = min(score_block(len(model.shift)), 2 * block_rows(samples.shape[1]) + 256)
    history: list[float] = []
    for _ in range(max_iter):
        model = update_anchors(model, moments)
        scores_of = model.scorer.common_scores
        dual = balance(scores_of, samples, model.shift, _BALANCE_TOL, executor)
        model = replace(model, shift=dual.shift)
        objective, moments = executor.sum_blocks(model.scorer.sweep, samples, block)
        history.append(float(objective))
        if len(history) > 1 and history[-2] - history[-1] <= tol * abs(history[-1]):
            return model, moments, history, dual.converged
    return model, moments, history, False
