"""A view's components on the rows that a continual method fits."""

from dataclasses import dataclass, replace

import numpy as np

from fastmvc._backend.arrays import Sparse, normalize_rows
from fastmvc._backend.blocks import Rows, as_block, grain, row_blocks
from fastmvc._backend.rows import Positions, on_rows, scatter_rows
from fastmvc._backend.threads import parallel_map
from fastmvc._input.intake import View
from fastmvc._input.markers import Graph, Kernel
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.reduction import fit_projection, view_rng
from fastmvc._preprocessing.scaling import SparseScaler
from fastmvc._solvers.neighbors import find_neighbors

# In longer sparse rows than this, the components find better neighbors, and sooner.
_LONG_ROW = 400


@dataclass(frozen=True)
class ProjectedView:
    """`scores` are the components. `partners` are neighbors, if they were found in sparse form."""

    projection: Projection
    scores: np.ndarray
    present: np.ndarray
    partners: np.ndarray | None

    def scattered(self, positions: Positions, n_rows: int) -> "ProjectedView":
        """With its rows at `positions` among `n_rows`, of which the others are absent."""
        partners = self.partners
        if partners is not None:
            renumbered = np.append(np.arange(n_rows)[positions], -1).astype(np.int32)[partners]
            partners = scatter_rows(renumbered, positions, n_rows, -1)
        scores, present = (
            scatter_rows(part, positions, n_rows) for part in (self.scores, self.present)
        )
        return ProjectedView(self.projection, scores, present, partners)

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
        return _project(projection, data, n_neighbors, seed)

    return on_rows(task, view.data, rows)


def _project(projection: Projection, data: Rows, n_neighbors: int, seed: int) -> ProjectedView:
    scores = np.empty((data.shape[0], projection.width), np.float32)
    present = np.empty(data.shape[0], bool)
    scaler, block = projection.scaler, projection.block(data)
    keep_rows = n_neighbors > 0 and isinstance(scaler, SparseScaler) and scaler.unit

    def step(span: slice) -> list[Sparse]:
        slab, kept = as_block(data[span]), []
        for part in row_blocks(slab.shape[0], block):
            scaled, here = projection.scale(slab if slab.shape[0] <= block else slab[part])
            scores[span][part] = projection.reduce(scaled, here)
            present[span][part] = here & (projection.width > 0)
            kept += [scaled] if keep_rows and isinstance(scaled, Sparse) else []
        return kept

    slabs = parallel_map(step, row_blocks(data.shape[0], max(block, grain(data))))
    parts, partners = [part for slab in slabs for part in slab], None
    if keep_rows and sum(len(part.indices) for part in parts) <= _LONG_ROW * present.sum():
        points, rows = normalize_rows(scores), Sparse.stacked(parts)
        partners = find_neighbors(points, present, n_neighbors, view_rng(seed), rows)[0]
    return ProjectedView(projection, scores, present, partners)
