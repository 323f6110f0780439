"""FastMVC's memory of the views' neighbors, the graph fused from it, and smoothing on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastmvc._backend.arrays import (
    Sparse,
    distinct_rows,
    lift_rows,
    multiply,
    squared_norms,
)
from fastmvc._backend.communities import members_of
from fastmvc._backend.graphs import (
    edge_distances,
    neighbor_graph,
    normalize,
    propagate,
    renumber_lists,
    row_sums,
    scale_edges,
)
from fastmvc._backend.rows import collect, derive
from fastmvc._backend.threads import parallel_map
from fastmvc._continual.coordinates import Merge, entry_of
from fastmvc._fastmvc.signal import Signal, lift_for, lift_of
from fastmvc._fastmvc.sketch import n_directions
from fastmvc._preprocessing.projected import ProjectedView
from fastmvc._solvers.neighbors import find_neighbors
from fastmvc._solvers.pair_buffer import PairBuffer

# K falls from the one to the other between 10⁵ and 10⁶ samples.
_NEIGHBORS, _FEWER, _MANY_DIGITS = 10, 5, (5, 6)
_BUFFERED_VIEWS = 6
# The weight of the sketch's own neighbors, against 1 for all the views'.
_JOINT = 1 / 3
# Edges this many times the usual squared length lead out of a cluster smaller than K.
_FAR = 40.0
_SAME_POINT = 1e-9
# Under this roughness, sharpening reaches farther.
_SMOOTH_DATA = 0.02
_SMOOTHING, _STEPS = 0.8, 6
MEASURED_ROWS = 4096


@dataclass(frozen=True)
class FusedGraph:
    """W. Its node i is the fitted row `rows[i]`, so that neighbors lie close together in memory.

    The nodes' `points` are U, the unit rows of [S, lift].
    """

    matrix: Sparse
    rows: np.ndarray
    points: np.ndarray
    lift: float

    def sharpened(self, embedding: np.ndarray) -> Sparse:
        """By its `embedding`; more gently in smooth data, where a thin cluster would break."""
        reach = _SMOOTH_DATA / (roughness_of(self.points, embedding) + _SAME_POINT)
        return sharpen(self.matrix, embedding, float(np.clip(reach, 1, _FAR)))


def neighbor_count(n_samples: int) -> int:
    """K. Among few samples a cluster may be small, and would have to link to another. Among very
    many, even a rare one is large, and holds together with fewer edges."""
    most = round(np.interp(np.log10(max(n_samples, 1)), _MANY_DIGITS, (_NEIGHBORS, _FEWER)))
    return int(np.clip(0.6 * n_samples**0.5, 2, most))


def empty_buffer(n_samples: int) -> PairBuffer:
    """With room for the K of any later number of samples."""
    n_neighbors = neighbor_count(max(n_samples, 10 ** _MANY_DIGITS[0]))
    return PairBuffer.empty(n_samples, _BUFFERED_VIEWS * n_neighbors)


def view_neighbors(
    view: ProjectedView, points: np.ndarray, signal: Signal, width: int, rng: np.random.Generator
) -> np.ndarray:
    """Each sample's neighbors within a view, by the leading directions of its signal."""
    if view.partners is not None:
        return view.partners
    denoising = signal.denoising[:, : n_directions(signal.variances, width)]
    denoising, lift = denoising.astype(np.float32), lift_for(signal.variances)
    directions = collect(
        derive(lambda rows: lift_rows(rows @ denoising, lift), points, width=denoising.shape[1] + 1)
    )
    if view.projection.kind == "Partition":
        return find_neighbors(directions, view.present, neighbor_count(len(points)), rng)[0]
    return _distinct_neighbors(directions, view.present, rng)[0]


def sketch_neighbors(
    merges: Sequence[Merge],
    number: int,
    sketch: np.ndarray,
    present: np.ndarray,
    n_slots: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Neighbors within view `number`, once it is gone: by what the `sketch` holds of its term."""
    term = multiply(sketch, np.ascontiguousarray(entry_of(merges, number).T))
    directions = lift_rows(term, lift_of(term))
    found = _distinct_neighbors(directions, present, rng)[0][:, :n_slots]
    return np.pad(found, ((0, 0), (0, n_slots - found.shape[1])), constant_values=-1)


def fused_graph(
    buffer: PairBuffer,
    weights: np.ndarray,
    sketch: np.ndarray,
    included: np.ndarray,
    rng: np.random.Generator,
) -> FusedGraph:
    """Over the `included` rows: the views' neighbors by their `weights`, and the `sketch`'s."""
    lift = lift_of(sketch)
    points = lift_rows(sketch, lift)
    joint, order = _distinct_neighbors(points, included, rng)
    rows = order[included[order]]
    points = points[rows]
    columns = np.flatnonzero(
        (buffer.sources >= 0) & (weights[buffer.sources] > 0.05 * weights.max())
    )
    views, groups = np.unique(buffer.sources[columns], return_inverse=True)
    groups = np.append(groups, np.full(joint.shape[1], len(views)))
    partners = renumber_lists(
        [(buffer.partners, columns), (joint, np.arange(joint.shape[1]))], rows
    )
    _thin_copies(partners, distinct_rows(points)[1], rng)
    graph = neighbor_graph(partners, groups, np.append(weights[views], _JOINT))
    del partners
    return FusedGraph(sharpen(graph, points, _FAR), rows, points, lift)


def _thin_copies(partners: np.ndarray, sets: np.ndarray, rng: np.random.Generator) -> None:
    """Of a row's copies, only about K keep each neighbor, and the others list another copy.

    Else they would draw those neighbors into a cluster of their own.
    """
    (members, starts), n_neighbors = members_of(sets), neighbor_count(len(sets))
    copies = np.diff(starts)[sets]
    rows = np.flatnonzero(copies > n_neighbors)
    lists, own = partners[rows], sets[rows, None]
    is_kept = rng.random(lists.shape) * copies[rows, None] < n_neighbors * copies[lists]
    drawn = members[rng.integers(starts[own], starts[own + 1], lists.shape)]
    partners[rows] = np.where(is_kept | (lists < 0), lists, drawn)


def _distinct_neighbors(
    points: np.ndarray, included: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`find_neighbors`, with a row's copies counted as one, and as the nearest.

    Else they would be each other's only neighbors, and so a cluster. Where the rows take few
    values, that is what they are, so the neighbors come from at most a tenth of the values.
    """
    (first, sets), n_neighbors = distinct_rows(points), neighbor_count(len(points))
    is_first = included & (first[sets] == np.arange(len(points)))
    partners, order = find_neighbors(points, is_first, n_neighbors, rng)
    if (is_first == included).all():
        return partners, order
    partners, (members, starts) = partners[first[sets]], members_of(sets)
    slots = np.arange(n_neighbors) % max(is_first.sum() // 10, 1)
    with_own = np.column_stack([first[sets], partners])
    has_copies = np.diff(starts)[sets] > 1
    partners = np.where(has_copies[:, None], with_own[:, slots], partners[:, slots])
    drawn = members[rng.integers(starts[sets[partners]], starts[sets[partners] + 1])]
    return np.where((partners < 0) | ~included[:, None], -1, drawn).astype(np.int32), order


def smooth(graph: Sparse, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Z ← the unit rows of α·W·Z + (1 − α)·U, from Z = U = `points`.

    Also returns the mean of α⟨z_i, (W·Z)_i⟩ + 2(1 − α)⟨z_i, u_i⟩ before each step.
    """
    smoothed, objective = propagate(graph, points, _SMOOTHING, _STEPS)
    return smoothed, objective / len(points)


def roughness_of(points: np.ndarray, smoothed: np.ndarray) -> float:
    """The share of the variance that smoothing removed."""
    rows = slice(None, None, 1 + len(points) // MEASURED_ROWS)
    removed = squared_norms(points[rows] - smoothed[rows]).mean()
    return float(removed / (points[rows].var(0).sum() or 1))


def sharpen(graph: Sparse, points: np.ndarray, reach: float = 1.0) -> Sparse:
    """W with each edge divided by (1 + d²/(reach·s_i·s_j))², and normalized again.

    d is its length in `points`, and s_i the geometric mean of those at node i. An edge that only
    one view supports, between samples that another tells apart, thus loses its weight.
    """
    result, blocks = replace(graph, weights=edge_distances(graph, points)), graph.row_blocks(64)

    def inverse_scales(span: slice) -> np.ndarray:
        part, squares = graph.part(span), result.part(span).weights
        apart = part.weights * (squares > _SAME_POINT)
        logs = row_sums(replace(part, weights=apart * np.log(squares + np.float32(1e-30))))
        return np.exp(-logs / (2 * row_sums(replace(part, weights=apart)) + np.float32(1e-30)))

    def weigh(span: slice) -> None:
        ratios = result.part(span).weights
        np.divide(graph.part(span).weights, np.square(1 + ratios), out=ratios)

    scale_edges(
        result, np.concatenate(parallel_map(inverse_scales, blocks)) * np.float32(reach**-0.5)
    )
    parallel_map(weigh, blocks)
    return normalize(result)
