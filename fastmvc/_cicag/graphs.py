"""The graphs that follow from the anchors, by Theorems 2 and 3 of the CICAG paper.

None is stored: a row of each depends only on the same row of the samples' components.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fastmvc._backend.blocks import Block, Rows
from fastmvc._backend.rows import derive, sum_blocks
from fastmvc._backend.simplex import project_on_simplex, score_block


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
    def scorer(self) -> Scorer:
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
        return self.common_anchors @ block.T

    def common_graph(self, block: np.ndarray) -> np.ndarray:
        """Z (line 5, Theorem 3)."""
        graph = self.common_scores(block)
        project_on_simplex(graph, self.model.shift)
        return graph

    def own_graph(self, number: int, block: np.ndarray) -> np.ndarray:
        """Z_i (line 4, Theorem 2)."""
        graph = self.own_anchors[number] @ block[:, self.model.views[number]].T
        project_on_simplex(graph)
        return graph

    def _graphs(self, block: np.ndarray) -> tuple[np.ndarray, float]:
        """αZ_i + (1 − α)Z for every view, v × m × b, and the block's share of the objective."""
        model, n_views = self.model, len(self.own_anchors)
        graphs = np.empty((n_views, len(model.shift), len(block)), np.float32)
        for graph, anchors, view in zip(graphs, self.own_anchors, model.views, strict=True):
            np.matmul(anchors, block[:, view].T, out=graph)
        common = graphs.sum(0)
        common *= model.beta / (n_views * model.gamma)
        shared = project_on_simplex(common, model.shift)[0] + len(block) * model.shift.mean()
        own = sum(project_on_simplex(graph)[0] for graph in graphs)
        common *= 1 - model.alpha
        graphs *= model.alpha
        graphs += common
        shared *= (1 - model.alpha) * model.gamma * n_views
        return graphs, 2 * (model.alpha * model.beta * own + shared)

    def fused_graph(self, block: np.ndarray) -> np.ndarray:
        """Z* (line 7, Eq. 36)."""
        return self._graphs(block)[0].mean(0)

    def sweep(self, block: np.ndarray) -> tuple[float, np.ndarray]:
        """One block's share of the objective, and of X_iᵀ(αZ_i + (1 − α)Z) for every view."""
        graphs, objective = self._graphs(block)
        moments = np.empty(self.model.anchors.shape, np.float32)
        for graph, view in zip(graphs, self.model.views, strict=True):
            np.matmul(block[:, view].T, graph.T, out=moments[view])
        return objective, moments


def update_graphs(model: AnchorModel, components: Rows) -> tuple[float, np.ndarray]:
    """One pass that forms every Z_i and Z. Returns the objective, and X_iᵀ(αZ_i + (1 − α)Z)."""
    n_cells = len(model.shift) * (len(model.views) + 1) // 2
    return sum_blocks(model.scorer.sweep, components, score_block(n_cells))


def graph_rows(of_block: Callable[[Block], np.ndarray], components: Rows, n_anchors: int) -> Rows:
    """An n × m graph, from the step of a `Scorer` that gives an m × b block of it."""
    step = partial(_transposed, of_block)
    return derive(step, components, width=n_anchors, block=score_block(n_anchors))


def _transposed(of_block: Callable[[Block], np.ndarray], block: Block) -> np.ndarray:
    return of_block(block).T
