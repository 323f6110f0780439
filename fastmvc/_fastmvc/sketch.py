"""FastMVC's memory of the views' directions: the sketch."""

from dataclasses import dataclass, field

import numpy as np

from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.rows import ROW_BLOCK
from fastmvc._backend.threads import parallel_sum
from fastmvc._solvers.algebra import principal_axes
from fastmvc._solvers.neighbors import EXACT_SAMPLES
from fastmvc._solvers.spectral import SPARE_DIRECTIONS

_WIDTH, _SAMPLED_WIDTH, _MAX_WIDTH = 128, 32, 512
# The sketch's directions that the fusion uses, for few samples and for many.
_USED, _USED_OF_MANY = 32, 48


@dataclass(frozen=True)
class Sketch:
    """The state's coordinates U are orthonormal; times `singular_values` they are the sketch S.

    `view_loadings[v]` is view v's embedding in those coordinates, which lets its weight be revised.
    """

    singular_values: np.ndarray = field(default_factory=lambda: np.empty(0))
    view_loadings: tuple[np.ndarray, ...] = ()

    def scale(self, n_samples: int, n_clusters: int) -> np.ndarray:
        """The factors of the leading coordinates, which are those that clustering uses."""
        needed, many = needed_width(n_clusters), n_samples > EXACT_SAMPLES
        scale = self.singular_values[: max(_USED_OF_MANY if many else _USED, needed)]
        # With many samples noise shows as a flat tail, whose level can be taken off.
        if many and len(scale) >= max(_SAMPLED_WIDTH, needed + 8):
            scale = np.sqrt(scale**2 - 0.8 * self.singular_values[: len(scale) + 1][-1] ** 2)
        return scale.astype(np.float32)


def needed_width(n_clusters: int) -> int:
    """The fewest directions of the sketch that can hold the clusters."""
    return min(n_clusters + SPARE_DIRECTIONS, _MAX_WIDTH)


def sketch_width(n_clusters: int, is_sampled: bool) -> int:
    """Spare directions make the result independent of the order; many rows do so anyway."""
    needed = needed_width(n_clusters)
    return max(_SAMPLED_WIDTH, needed) if is_sampled else max(_WIDTH, needed + 32)


def whiten(
    points: np.ndarray, present: np.ndarray, n_clusters: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Center `points` in place. Returns their mean, the map to the embedding E, and diag(EᵀE).

    A singular value s becomes s/√(s² + s_k²), so that no view or direction dominates.
    """
    n_present = max(int(present.sum()), 1)
    blocks = row_blocks(len(points), 2 * ROW_BLOCK)
    total = parallel_sum(lambda span: present[span].astype(np.float32) @ points[span], blocks)
    mean = (total / n_present).astype(np.float32)

    def center(span: slice) -> np.ndarray:
        block = points[span]
        block -= mean
        block[~present[span]] = 0
        return block.T @ block

    values, axes = principal_axes(parallel_sum(center, blocks))
    kept = values > 1e-5 * np.sqrt(n_present)
    values, axes = values[kept], axes[:, kept]
    gain = np.sqrt(n_present / (values**2 + values[:n_clusters].min(initial=np.inf) ** 2))
    return mean, (axes * gain).astype(np.float32), (values * gain) ** 2


def update_sketch(
    sketch: Sketch, overlap: np.ndarray, own: np.ndarray, weights: np.ndarray, width: int
) -> tuple[Sketch, np.ndarray, np.ndarray]:
    """The leading principal components of [S, E], with the old views reweighted inside S.

    `overlap` is UᵀE, U being the old coordinates, and `own` is diag(EᵀE). Also returns the maps
    from U and from E to the new coordinates.
    """
    n_old = len(overlap)
    old = np.zeros((n_old, n_old))
    for loadings, weight in zip(sketch.view_loadings, weights, strict=False):
        old += weight * (loadings @ loadings.T)
    sizes, axes = principal_axes(old)
    old_part, new_part = axes * sizes, np.sqrt(weights[-1])
    between = old_part.T @ overlap * new_part
    joint = np.block([[np.diag(sizes**2), between], [between.T, np.diag(own * weights[-1])]])
    singular_values, mixing = principal_axes(joint, width, cutoff=3e-3)
    carry = old_part @ mixing[: len(sizes)] / singular_values
    entry = new_part * mixing[len(sizes) :] / singular_values
    turn = (carry + overlap @ entry).T.astype(np.float32)
    newest = (carry.T @ overlap + entry.T * own).astype(np.float32)
    turned = (turn @ loadings for loadings in sketch.view_loadings)
    return Sketch(singular_values, (*turned, newest)), carry, entry
