"""k-means. All starts advance together, so that one matrix product serves them."""

from functools import partial

import numpy as np

from fastmvc._backend.executor import INLINE, Executor
from fastmvc._backend.rows import sample_rows, spans
from fastmvc._kernels.nearest import add_by_label, best_two

_SAMPLE = 4096
_WORK_PER_STEP = 3e8


def _block(n_centres: int) -> int:
    return int(np.clip(2**18 // n_centres, 256, 8192))


def _bias(centres: np.ndarray) -> np.ndarray:
    """The nearest centre has the highest ⟨x, c⟩ − ‖c‖²/2."""
    return np.einsum("...d,...d->...", centres, centres) * np.float32(-0.5)


def _best_two(products: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_samples = products.shape[1]
    labels = np.empty(n_samples, np.int32)
    best, second = np.empty(n_samples, np.float32), np.empty(n_samples, np.float32)
    best_two(products, bias, labels, best, second)
    return labels, best, second


def nearest(points: np.ndarray, centres: np.ndarray, executor: Executor = INLINE) -> np.ndarray:
    """The number of each point's nearest centre."""
    bias = _bias(centres)
    parts = executor.map(
        lambda span: _best_two(centres @ points[span].T, bias)[0],
        spans(len(points), _block(len(centres))),
    )
    return np.concatenate(parts)


def margins(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """1 − (distance to the nearest centre) / (distance to the next), from 0 to 1."""
    _, best, second = _best_two(centres @ points.T, _bias(centres))
    square = -2 * _bias(points)
    near, far = np.maximum(square - 2 * best, 0), np.maximum(square - 2 * second, 1e-12)
    return 1 - np.sqrt(np.minimum(near / far, 1))


def label_means(points: np.ndarray, labels: np.ndarray, n_labels: int) -> np.ndarray:
    """The mean of each label's points; zero for a label that has none."""
    sums, counts = np.zeros((n_labels, points.shape[1]), np.float32), np.zeros(n_labels, np.int64)
    add_by_label(np.ascontiguousarray(points), labels.astype(np.int32), sums, counts)
    return sums / np.maximum(counts, 1)[:, None].astype(np.float32)


def _lloyd_step(
    centres: np.ndarray, bias: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_starts, n_clusters, width = centres.shape
    products = (centres.reshape(n_starts * n_clusters, width) @ points.T).reshape(
        n_starts, n_clusters, -1
    )
    sums, counts = np.zeros_like(centres), np.zeros((n_starts, n_clusters), np.int64)
    labels = np.empty(len(points), np.int32)
    best, second = np.empty((n_starts, len(points)), np.float32), np.empty(len(points), np.float32)
    for start in range(n_starts):
        best_two(products[start], bias[start], labels, best[start], second)
        add_by_label(points, labels, sums[start], counts[start])
    return sums, counts, best.sum(1, np.float64)


def lloyd(
    points: np.ndarray, starts: np.ndarray, max_iter: int, executor: Executor, tol: float = 1e-4
) -> np.ndarray:
    """Improve each of the s × k × d `starts`, and return the best one's centres."""
    centres = starts.astype(np.float32)
    energy = -2 * _bias(points).sum(dtype=np.float64)
    inertia, moving = np.full(len(centres), np.inf), np.arange(len(centres))
    for _ in range(max_iter):
        current = centres[moving]
        step = partial(_lloyd_step, current, _bias(current))
        block = max(_block(current.shape[0] * current.shape[1]), 2048 * (len(current) > 1))
        sums, counts, fit = executor.sum_blocks(step, points, block)
        counts = counts[..., None]
        centres[moving] = np.where(counts > 0, sums / np.maximum(counts, 1), current)
        now = energy - 2 * fit
        gain, inertia[moving] = inertia[moving] - now, now
        moving = moving[gain > tol * np.abs(now)]
        if not len(moving):
            break
    return centres[inertia.argmin()]


def spread_starts(
    points: np.ndarray, given: np.ndarray, n_clusters: int, n_starts: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++ starts that begin with the `given` centres, if there are any."""
    n_points, width = points.shape
    n_trials = 2 + int(np.log(n_clusters))
    # With two more columns, one product gives squared distances.
    square, ones = -2 * _bias(points)[:, None], np.ones((n_points, 1), np.float32)
    left, right = np.hstack([-2 * points, square, ones]), np.hstack([points, ones, square]).T.copy()
    starts = np.empty((n_starts, n_clusters, width), np.float32)
    if len(given):
        starts[:, : len(given)] = given
        closest = square[:, 0] - 2 * _best_two(given @ points.T, _bias(given))[1]
        closest = np.tile(closest, (n_starts, 1))
    else:
        drawn = rng.integers(n_points, size=n_starts)
        starts[:, 0], closest = points[drawn], left[drawn] @ right
    # Of many centres several are drawn at once, or each product would be bound by memory.
    batch, first = 1 + n_clusters // 128, max(len(given), 1)
    for span in spans(n_clusters - first, batch):
        size = span.stop - span.start
        mass = np.cumsum(np.maximum(closest, 0), 1)
        draws = rng.random((n_starts, size * n_trials), np.float32) * mass[:, -1:]
        trials = np.array([*map(np.searchsorted, mass, draws)]).ravel()
        distances = (left[trials] @ right).reshape(n_starts, -1, n_points)
        np.minimum(distances, closest[:, None], out=distances)
        potential = (distances @ ones[:, 0]).reshape(-1, n_trials)
        best = (potential.argmin(1) + n_trials * np.arange(len(potential))).reshape(n_starts, size)
        starts[:, first + span.start : first + span.stop] = points[trials[best]]
        closest = distances.reshape(-1, n_points)[best].min(1)
    return starts


def _merged(centres: np.ndarray, counts: np.ndarray, n_clusters: int) -> np.ndarray:
    """Ward's merging of weighted centres down to `n_clusters`, the cheapest mutual pairs first."""
    centres, counts = centres.copy(), counts.astype(np.float32) + np.float32(1e-3)
    while (surplus := len(centres) - n_clusters) > 0:
        bias, every = _bias(centres), np.arange(len(centres))
        cost = np.maximum(-(bias[:, None] + bias) - centres @ centres.T, 0)
        cost = np.maximum(cost, cost.T) / (1 / counts[:, None] + 1 / counts)
        cost[every, every] = np.inf
        partner = cost.argmin(1)
        kept = np.flatnonzero((partner[partner] == every) & (every < partner))
        order = np.argsort(cost[kept, partner[kept]], kind="stable")
        # A pair waits while cheaper merges, which may not be mutual yet, could use up the surplus.
        ceiling = np.partition(cost[every, partner], surplus)[surplus]
        kept = kept[order[: max(1, min(surplus, (cost[kept, partner[kept]] < ceiling).sum()))]]
        gone = partner[kept]
        counts[kept] += counts[gone]
        centres[kept] += (centres[gone] - centres[kept]) * (counts[gone] / counts[kept])[:, None]
        centres, counts = np.delete(centres, gone, 0), np.delete(counts, gone)
    return centres


def _merged_start(
    points: np.ndarray, n_clusters: int, rng: np.random.Generator, executor: Executor
) -> np.ndarray:
    """Too many centres, merged. Unlike k-means++, this rarely leaves two clusters to one centre."""
    fine = lloyd(points, spread_starts(points, points[:0], 2 * n_clusters, 1, rng), 8, executor)
    return _merged(
        fine, np.bincount(nearest(points, fine, executor), minlength=len(fine)), n_clusters
    )


def kmeans(
    points: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
    executor: Executor,
    n_starts: int = 8,
    given: np.ndarray | None = None,
) -> np.ndarray:
    """Centres of float32 `points`: the best of several starts on a sample, polished on all."""
    sample = points[sample_rows(len(points), max(_SAMPLE, 24 * n_clusters), rng)]
    n_starts = int(np.clip(_WORK_PER_STEP // max(sample.size * n_clusters, 1), 1, n_starts))
    given = points[:0] if given is None else given
    starts = []
    if not len(given) and len(sample) >= 2 * n_clusters:
        starts.append(_merged_start(sample, n_clusters, rng, executor))
    if n_starts > len(starts):
        starts.extend(spread_starts(sample, given, n_clusters, n_starts - len(starts), rng))
    centres = lloyd(sample, np.array(starts), 100, executor)
    return centres if len(sample) == len(points) else lloyd(points, centres[None], 10, executor)


def quantise(
    points: np.ndarray, n_cells: int, rng: np.random.Generator, executor: Executor
) -> np.ndarray:
    """Rough centres that divide the points into cells of similar size."""
    sample = points[sample_rows(len(points), 24 * n_cells, rng)]
    return lloyd(sample, sample[sample_rows(len(sample), n_cells, rng)][None], 4, executor)
