"""A view's components on the rows that a continual method fits."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse, normalize_rows
from fastmvc._backend.blocks import Block, Rows, as_block, grain, row_blocks
from fastmvc._backend.rows import Positions, on_rows, scatter_rows
from fastmvc._backend.threads import parallel_map
from fastmvc._input.intake import View
from fastmvc._input.markers import Graph, Kernel
from fastmvc._preprocessing.lattice import LATTICE_ROWS, lattice_steps
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.reduction import fit_projection, view_rng
from fastmvc._preprocessing.scalers import SparseScaler
from fastmvc._solvers.neighbors import find_neighbors

# In longer sparse rows than this, the components find better neighbors, and sooner.
_LONG_ROW = 400


@dataclass(frozen=True)
class ProjectedView:
    """`scores` are the components. `partners` are neighbors, if they were found in sparse form.

    A row that `is_zero` is not `present`. `steps` are the `lattice_steps`.
    """

    projection: Projection
    scores: np.ndarray
    present: np.ndarray
    is_zero: np.ndarray
    partners: np.ndarray | None
    steps: np.ndarray

    def scattered(self, positions: Positions, n_rows: int) -> ProjectedView:
        """With its rows at `positions` among `n_rows`, of which the others are absent."""
        partners = self.partners
        if partners is not None:
            renumbered = np.append(np.arange(n_rows)[positions], -1).astype(np.int32)[partners]
            partners = scatter_rows(renumbered, positions, n_rows, -1)
        parts = self.scores, self.present, self.is_zero
        scores, present, is_zero = (scatter_rows(part, positions, n_rows) for part in parts)
        return ProjectedView(self.projection, scores, present, is_zero, partners, self.steps)

    def directions(self) -> np.ndarray:
        return directions(self.projection, self.scores, self.present)


def keeps_length(projection: Projection) -> bool:
    """Whether `directions` adds a constant column, so that unscaled rows keep their length."""
    return projection.scaler.name == "none" and projection.kind in ("Features", "Kernel")


def directions(projection: Projection, scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Components at unit length."""
    if keeps_length(projection):
        scores = np.column_stack([scores, present * np.float32(0.5)])
    return normalize_rows(scores)


def project_view(
    view: View,
    rows: np.ndarray,
    scaling: str,
    n_clusters: int,
    n_components: int,
    n_passes: int,
    n_neighbors: int,
    seed: int,
) -> ProjectedView:
    """`fit_projection` on some `rows` of a `prepare`d view, and their components.

    All that needs the raw rows runs where they are. That includes the search for `n_neighbors`,
    if any are wanted, in a sparse view.
    """
    settings, described = (scaling, n_clusters, n_components, n_passes, seed), view.without_rows()
    # A kernel's or a graph's rows mean nothing without the others.
    whole = fit_projection(view, *settings) if view.kind in (Kernel, Graph) else None

    def task(data: Rows) -> ProjectedView:
        projection = whole or fit_projection(replace(described, data=data), *settings)
        return _project(projection, data, n_neighbors * (view.kind is not Graph), seed)

    projected = on_rows(task, view.data, rows)
    if view.kind is Graph and n_neighbors:
        return replace(projected, partners=_heaviest(view.data[rows][:, rows], n_neighbors, seed))
    return projected


def _heaviest(graph: sp.csr_array, n_neighbors: int, seed: int) -> np.ndarray:
    """The other ends of each node's heaviest edges, with ties in random order, padded with −1."""
    edges = sp.coo_array(graph - sp.diags_array(graph.diagonal()))
    order = np.lexsort((view_rng(seed).random(edges.nnz), -edges.data, edges.row))
    rows, columns = edges.row[order], edges.col[order]
    ranks = np.arange(edges.nnz) - np.searchsorted(rows, rows)
    partners, kept = np.full((graph.shape[0], n_neighbors), -1, np.int32), ranks < n_neighbors
    partners[rows[kept], ranks[kept]] = columns[kept]
    return partners


def _project(projection: Projection, data: Rows, n_neighbors: int, seed: int) -> ProjectedView:
    scores = np.empty((data.shape[0], projection.width), np.float32)
    present, is_zero = np.empty((2, data.shape[0]), bool)
    scaler, block = projection.scaler, projection.block(data)
    keep_rows = n_neighbors > 0 and isinstance(scaler, SparseScaler) and scaler.unit

    stride = 1 + data.shape[0] // LATTICE_ROWS

    def step(span: slice) -> tuple[list[Sparse], Block]:
        slab, kept = as_block(data[span]), []
        for part in row_blocks(slab.shape[0], block):
            raw = slab if slab.shape[0] <= block else slab[part]
            scaled, here = projection.scale(raw)
            is_zero[span][part] = projection.zero_rows(raw, here)
            scores[span][part] = projection.reduce(scaled, here)
            present[span][part] = here & (projection.width > 0)
            kept += [scaled] if keep_rows and isinstance(scaled, Sparse) else []
        return kept, slab[-span.start % stride :: stride].copy()

    slabs = parallel_map(step, row_blocks(data.shape[0], max(block, grain(data))))
    parts, partners = [part for kept, _ in slabs for part in kept], None
    if keep_rows and sum(len(part.indices) for part in parts) <= _LONG_ROW * present.sum():
        points, rows = normalize_rows(scores), Sparse.stacked(parts)
        partners = find_neighbors(points, present, n_neighbors, view_rng(seed), rows)[0]
    steps = lattice_steps(projection, [sample for _, sample in slabs])
    return ProjectedView(projection, scores, present, is_zero, partners, steps)
