"""Assigning points to their nearest centers."""

from functools import partial

import numpy as np

from fastmvc._backend.arrays import padded
from fastmvc._backend.blocks import row_blocks, sum_over
from fastmvc._backend.threads import parallel_map
from fastmvc._kernels import distances
from fastmvc._kernels.nearest import add_by_label, best_two
from fastmvc._kernels.search import TILE, highest_products
from fastmvc._kernels.simd import LANES

_SEARCH_WORK = 2**26


def _block(n_centers: int) -> int:
    return int(np.clip(2**18 // n_centers, 256, 8192))


def center_bias(centers: np.ndarray) -> np.ndarray:
    """The nearest center has the highest ⟨x, c⟩ − ‖c‖²/2."""
    return np.einsum("...d,...d->...", centers, centers) * np.float32(-0.5)


def _best_two(products: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_samples = products.shape[1]
    labels = np.empty(n_samples, np.int32)
    best, second = np.empty(n_samples, np.float32), np.empty(n_samples, np.float32)
    best_two(products, bias, labels, best, second)
    return labels, best, second


def assign(points: np.ndarray, centers: np.ndarray, prior: np.ndarray | None = None) -> np.ndarray:
    """The number of each point's nearest center, by half the squared distance less any `prior`."""
    bias = (
        center_bias(centers) if prior is None else center_bias(centers) + prior.astype(np.float32)
    )
    return np.maximum(most_similar(points, centers, 1, bias=bias)[:, 0], 0)


def most_similar(
    queries: np.ndarray,
    candidates: np.ndarray,
    n_best: int,
    floor: float = -np.inf,
    bias: np.ndarray | None = None,
    own: int | None = None,
    n_likely: int = 0,
) -> np.ndarray:
    """For each query, the candidates with the highest inner product plus `bias`, if that is above
    `floor`: best first, and padded with −1.

    If the queries are the candidates from `own` on, none finds itself. The search is quickest if
    the best are among the first `n_likely`, and ties among those fall at random.
    """
    found, width = np.empty((len(queries), n_best), np.int32), queries.shape[1]
    bias = np.zeros(len(candidates)) if bias is None else bias
    given = [np.require(array, np.float32, "CW") for array in (candidates, bias)]

    def step(span: slice) -> None:
        block = np.require(queries[span], np.float32, "CW")
        limits = np.float32(floor), -1 if own is None else own + span.start, n_likely
        scratch = padded(width + TILE + 2 * n_best, LANES)
        highest_products(block, *given, *limits, scratch, found[span])

    size = np.clip(_SEARCH_WORK // (len(candidates) * (width + 32) * LANES), 1, 512) * LANES
    parallel_map(step, row_blocks(len(queries), int(size)))
    return found


def margins(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """1 − (distance to the nearest center) / (distance to the next), from 0 to 1."""
    _, best, second = _best_two(centers @ points.T, center_bias(centers))
    square = -2 * center_bias(points)
    near, far = np.maximum(square - 2 * best, 0), np.maximum(square - 2 * second, 1e-12)
    return 1 - np.sqrt(np.minimum(near / far, 1))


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


def _lloyd_step(
    centers: np.ndarray, bias: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_starts, n_clusters, width = centers.shape
    products = (centers.reshape(n_starts * n_clusters, width) @ points.T).reshape(
        n_starts, n_clusters, -1
    )
    sums, counts = np.zeros_like(centers), np.zeros((n_starts, n_clusters), np.int64)
    labels = np.empty(len(points), np.int32)
    best, second = np.empty((n_starts, len(points)), np.float32), np.empty(len(points), np.float32)
    for start in range(n_starts):
        best_two(products[start], bias[start], labels, best[start], second)
        add_by_label(points, labels, sums[start], counts[start])
    return sums, counts, best.sum(1, np.float64)


def assign_and_sum(
    points: np.ndarray, centers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One pass for s × k × d `centers`. For each of the s sets: every center's sum and count of
    points, and the total of ⟨x, c⟩ − ‖c‖²/2 over the points and their nearest centers."""
    n_sets, n_clusters = centers.shape[:2]
    block = max(_block(n_sets * n_clusters), 2048 * (n_sets > 1))
    return sum_over(partial(_lloyd_step, centers, center_bias(centers)), points, block)


def nearest_distances(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Each point's squared distance to its nearest center."""
    return -2 * center_bias(points) - 2 * _best_two(centers @ points.T, center_bias(centers))[1]
