"""FastMVC's memory of the views' neighbors, and the graph fused from it."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import Sparse, multiply, normalize_rows, squared_norms
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.graphs import neighbor_graph
from fastmvc._backend.rows import ROW_BLOCK
from fastmvc._backend.threads import parallel_map
from fastmvc._continual.constraints import Constraints
from fastmvc._preprocessing.projected import ProjectedView
from fastmvc._solvers.neighbors import EXACT_SAMPLES, find_neighbors
from fastmvc._solvers.pair_buffer import PairBuffer
from fastmvc._solvers.seeds import stage_rng

_NEIGHBOR_COMPONENTS = 64
_BUFFERED_VIEWS = 5
_LOW_ENERGY = 0.06


@dataclass(frozen=True)
class FusedGraph:
    """W. Its row i is sample order[i], so that neighbors lie close together in memory."""

    matrix: Sparse
    order: np.ndarray

    def in_sample_order(self, rows: np.ndarray) -> np.ndarray:
        position = np.empty_like(self.order)
        position[self.order] = np.arange(len(position))
        return rows.take(position, 0)

    def smooth(self, points: np.ndarray) -> np.ndarray:
        """W @ points, with both in the samples' order."""
        return self.in_sample_order(multiply(self.matrix, points.take(self.order, 0)))


def _most_neighbors(n_samples: int) -> int:
    return 20 if n_samples <= EXACT_SAMPLES else 10


def neighbor_count(n_samples: int, n_clusters: int) -> int:
    return int(np.clip(n_samples // (2 * n_clusters), 5, _most_neighbors(n_samples)))


def empty_buffer(n_samples: int) -> PairBuffer:
    return PairBuffer.empty(n_samples, _BUFFERED_VIEWS * _most_neighbors(n_samples))


def view_neighbors(
    view: ProjectedView, points: np.ndarray, n_clusters: int, seed: int
) -> np.ndarray:
    """Each sample's neighbors within a view, whose `directions` are `points`."""
    if view.partners is not None:
        return view.partners
    leading = normalize_rows(points[:, : max(_NEIGHBOR_COMPONENTS, 2 * n_clusters)])
    n_neighbors = neighbor_count(len(points), n_clusters)
    return find_neighbors(leading, view.present, n_neighbors, stage_rng(seed, 4))[0]


def low_weight_samples(sketch: np.ndarray) -> np.ndarray:
    """Samples that only views of little weight have seen. At unit length they would form a
    component of their own in the graph, and take its leading directions."""
    energy = squared_norms(sketch)
    return energy <= _LOW_ENERGY * energy.mean()


def fused_graph(
    buffer: PairBuffer,
    weights: np.ndarray,
    sketch: np.ndarray,
    constraints: Constraints,
    n_clusters: int,
    seed: int,
) -> FusedGraph:
    """Half from the views' neighbors, by their `weights`, and half from the sketch's."""
    rng, outside = stage_rng(seed, 5), low_weight_samples(sketch)
    n_neighbors = neighbor_count(len(sketch), n_clusters)
    joint, order = find_neighbors(normalize_rows(sketch), ~outside, n_neighbors, rng, reach=8)
    columns = np.flatnonzero(
        (buffer.sources >= 0) & (weights[buffer.sources] > 0.01 * weights.max())
    )
    views, groups = np.unique(buffer.sources[columns], return_inverse=True)
    groups = np.append(groups, np.full(n_neighbors, len(views)))
    position = np.full(len(order) + 1, -1, np.int32)
    position[order] = np.where(outside[order], -1, np.arange(len(order)))
    partners = np.empty((len(order), len(groups)), np.int32)

    def reorder(span: slice) -> None:
        rows = order[span]
        lists = buffer.partners.take(rows, 0).take(columns, 1), joint.take(rows, 0)
        position.take(np.hstack(lists), out=partners[span], mode="wrap")

    parallel_map(reorder, row_blocks(len(order), ROW_BLOCK))
    partners[outside[order]] = -1
    matrix = neighbor_graph(partners, groups, np.append(weights[views], 1))
    if constraints:
        matrix = Sparse.of(matrix.to_scipy() + constraints.matrix(len(order), rng)[order][:, order])
    return FusedGraph(matrix, order)
