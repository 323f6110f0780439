"""Algorithm 1 of the CICAG paper: anchors, each view's own graph, and the common graph."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._backend.rows import Rows
from fastmvc._cicag.balance import NEWTON_ANCHORS, balance, project, score_block
from fastmvc._solvers.algebra import procrustes
from fastmvc._solvers.kmeans import kmeans, label_means, nearest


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

    def common_graph(self, block: np.ndarray) -> np.ndarray:
        """Z (Theorem 3)."""
        graph = self.common_scores(block)
        project(graph, self.model.shift)
        return graph

    def own_graph(self, number: int, block: np.ndarray) -> np.ndarray:
        """Z_i (Theorem 2)."""
        graph = self.own_anchors[number] @ block[:, self.model.views[number]].T
        project(graph)
        return graph

    def _graphs(self, block: np.ndarray) -> tuple[np.ndarray, float]:
        """αZ_i + (1 − α)Z for every view, v × m × b, and the block's share of the objective."""
        model, n_views = self.model, len(self.own_anchors)
        graphs = np.empty((n_views, len(model.shift), len(block)), np.float32)
        for graph, anchors, view in zip(graphs, self.own_anchors, model.views, strict=True):
            np.matmul(anchors, block[:, view].T, out=graph)
        common = graphs.sum(0)
        common *= model.beta / (n_views * model.gamma)
        shared = project(common, model.shift)[0] + len(block) * model.shift.mean()
        own = sum(project(graph)[0] for graph in graphs)
        common *= 1 - model.alpha
        graphs *= model.alpha
        graphs += common
        shared *= (1 - model.alpha) * model.gamma * n_views
        return graphs, 2 * (model.alpha * model.beta * own + shared)

    def fused_graph(self, block: np.ndarray) -> np.ndarray:
        """Z* (Eq. 36)."""
        return self._graphs(block)[0].mean(0)

    def sweep(self, block: np.ndarray) -> tuple[float, np.ndarray]:
        """One block's share of the objective, and of X_iᵀ(αZ_i + (1 − α)Z) for every view."""
        graphs, objective = self._graphs(block)
        moments = np.empty(self.model.anchors.shape, np.float32)
        for graph, view in zip(graphs, self.model.views, strict=True):
            np.matmul(block[:, view].T, graph.T, out=moments[view])
        return objective, moments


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


@dataclass(frozen=True)
class Progress:
    """A model, the moments of its graphs, and the objective at each iteration so far."""

    model: AnchorModel
    moments: np.ndarray
    objective: tuple[float, ...] = ()
    converged: bool = False


def rebalanced(
    model: AnchorModel, samples: Rows, tol: float, executor: Executor
) -> tuple[AnchorModel, bool]:
    dual = balance(model.scorer.common_scores, samples, model.shift, tol, executor)
    return replace(model, shift=dual.shift), dual.converged


def solve(
    start: Progress, samples: Rows, tol: float, max_iter: int, executor: Executor
) -> Progress:
    """Alternate until the objective falls by less than `tol`, relatively.

    No graph is stored: a row of each depends only on the same row of the samples. The moments and
    ν are run ahead along their last step, and a step that then fails to descend is taken back.
    """
    n_cells = len(start.model.shift) * (len(start.model.views) + 1) // 2
    # The objective's error is of second order in the error of the column sums.
    balance_tol = float(np.clip(0.3 * np.sqrt(tol), 1e-4, 1e-2))
    if len(start.model.shift) > NEWTON_ANCHORS:  # Each digit then costs many passes.
        balance_tol *= 10
    now = old = Progress(start.model, start.moments)
    run = 0
    for _ in range(max_iter):
        momentum = max(run - 1, 0) / (run + 2)
        model = update_anchors(now.model, now.moments + momentum * (now.moments - old.moments))
        model = replace(model, shift=model.shift + momentum * (model.shift - old.model.shift))
        model = rebalanced(model, samples, balance_tol, executor)[0]
        value, moments = executor.sum_blocks(model.scorer.sweep, samples, score_block(n_cells))
        gain = now.objective[-1] - value if now.objective else np.inf
        run = run + 1 if gain > 0 else 0
        if gain > 0:
            old, now = now, Progress(model, moments, (*now.objective, float(value)))
        if gain <= tol * abs(value) and (gain > 0 or not momentum):
            return replace(now, converged=True)
    return now
