"""Assigning points to their nearest centers."""

from functools import partial

import numpy as np

from fastmvc._backend.arrays import padded, squared_norms
from fastmvc._backend.blocks import row_blocks, sum_over
from fastmvc._backend.fixed_point import FixedPointRows, Groups
from fastmvc._backend.threads import parallel_map
from fastmvc._kernels import distances
from fastmvc._kernels.hartigan import move_points
from fastmvc._kernels.nearest import TILE, add_by_label, highest_products
from fastmvc._kernels.simd import LANES

_SEARCH_WORK = 2**26
# Among this many centers a search in fixed point is worth its rounding and its compiling.
_MANY_CENTERS = 200


def center_bias(centers: np.ndarray) -> np.ndarray:
    """The nearest center has the highest ⟨x, c⟩ − ‖c‖²/2."""
    return np.einsum("...d,...d->...", centers, centers) * np.float32(-0.5)


def assign(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """The number of each point's nearest center."""
    return nearest_centers(points, centers, 1)[:, 0]


def nearest_centers(
    points: np.ndarray, centers: np.ndarray, n_best: int, prior: np.ndarray | None = None
) -> np.ndarray:
    """Each point's nearest centers, with any `prior` (within ±1/2) taken off half their squared
    distances. Unit rows meet many centers in fixed point, which is good to four digits."""
    prior = np.zeros(len(centers), np.float32) if prior is None else prior
    if len(centers) < _MANY_CENTERS or not _are_unit_rows(points, centers):
        found = most_similar(points, centers, n_best, bias=center_bias(centers) + prior)
        return np.maximum(found, 0)
    pairs = Groups.all_pairs(np.arange(len(points)), np.arange(len(centers)))
    among = FixedPointRows.of(centers).farther(prior.max() - prior)
    return FixedPointRows.of(points).closest(pairs, n_best, -2.5, among)


def _are_unit_rows(points: np.ndarray, centers: np.ndarray) -> bool:
    """Whether the points have unit length or none, and no center is longer."""
    squares = squared_norms(points)
    is_unit = (np.abs(squares - 1) < 0.01) | (squares == 0)
    return bool(len(points) and is_unit.all() and squared_norms(centers).max() < 1.01)


def most_similar(
    queries: np.ndarray,
    candidates: np.ndarray,
    n_best: int,
    floor: float = -np.inf,
    bias: np.ndarray | None = None,
    own: int | None = None,
) -> np.ndarray:
    """For each query, the candidates with the highest inner product plus `bias`, if that is above
    `floor`: best first, and padded with −1.

    If the queries are the candidates from `own` on, none finds itself. Ties then fall at random.
    """
    found, width = np.empty((len(queries), n_best), np.int32), queries.shape[1]
    bias = np.zeros(len(candidates), np.float32) if bias is None else bias
    given = np.ascontiguousarray(candidates, np.float32), np.ascontiguousarray(bias, np.float32)

    def step(span: slice) -> None:
        block = np.ascontiguousarray(queries[span], np.float32)
        limits = np.float32(floor), -1 if own is None else own + span.start
        scratch = padded(width + TILE + 2 * n_best, LANES)
        highest_products(block, *given, *limits, scratch, found[span])

    n_vectors = min(1 + _SEARCH_WORK // (len(candidates) * (width + 32) * LANES), 512)
    parallel_map(step, row_blocks(len(queries), n_vectors * LANES))
    return found


def margins(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """1 − (distance to the nearest center) / (distance to the next), from 0 to 1."""
    if len(centers) < 2:
        return np.ones(len(points), np.float32)
    two = most_similar(points, centers, 2, bias=center_bias(centers))
    near, far = (squared_norms(points - centers.take(column, 0)) for column in two.T)
    return 1 - np.sqrt(np.minimum(near / np.maximum(far, 1e-12), 1))


def find_repeats(points: np.ndarray, stored: np.ndarray, tolerance: float) -> np.ndarray:
    """For each point a row of `stored`, sorted by first column, that it repeats; or −1."""
    found = np.full(len(points), -1)
    if len(stored):
        distances.find_repeats(points, stored, stored[:, 0].copy(), np.float32(tolerance), found)
    return found


def label_means(points: np.ndarray, labels: np.ndarray, n_labels: int) -> np.ndarray:
    """The mean of each label's points; zero for a label that has none."""
    sums, counts = np.zeros((n_labels, points.shape[1]), np.float32), np.zeros(n_labels, np.int64)
    add_by_label(np.ascontiguousarray(points), labels.astype(np.int32), sums, counts)
    return sums / np.maximum(counts, 1)[:, None].astype(np.float32)


def _lloyd_step(centers: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums, counts = np.zeros_like(centers), np.zeros(centers.shape[:2], np.int64)
    for start in range(len(centers)):
        add_by_label(points, assign(points, centers[start]), sums[start], counts[start])
    return sums, counts


def assign_and_sum(
    points: np.ndarray, centers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One pass for s × k × d `centers`. For each of the s sets: every center's sum and count of
    points, and the total of ⟨x, c⟩ − ‖c‖²/2 over the points and their nearest centers."""
    sums, counts = sum_over(partial(_lloyd_step, centers), points, 2048)
    return (
        sums,
        counts,
        (np.einsum("skd,skd->sk", sums, centers) + counts * center_bias(centers)).sum(1),
    )


def hartigan_sweeps(
    points: np.ndarray,
    candidates: np.ndarray,
    labels: np.ndarray,
    centers: np.ndarray,
    sizes: np.ndarray,
    n_sweeps: int,
) -> np.ndarray:
    """The labels after each point in turn has taken its best move among its `candidates`.

    The clusters' `centers` and `sizes` are updated in place.
    """
    labels = labels.astype(np.int32)
    for _ in range(n_sweeps):
        if not move_points(points, candidates, labels, centers, sizes):
            break
    return labels


def nearest_distances(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Each point's squared distance to its nearest center."""
    return squared_norms(points - centers[assign(points, centers)])
