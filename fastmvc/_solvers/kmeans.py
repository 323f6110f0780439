"""k-means. All starts advance together, so that one pass over the points serves them."""

import numpy as np

from fastmvc._backend.arrays import squared_norms
from fastmvc._backend.assign import assign_and_sum, center_bias, nearest_distances
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.rows import sample_rows
from fastmvc._backend.threads import parallel_map

_SAMPLE = 4096
_WORK_PER_STEP = 3e8
# The relative gain at which steps end. Beyond this many centers it grows as their cost does.
_TOL, _MANY = 1e-4, 100


def _step(points: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `assign_and_sum`, with means for the sums. A center without points stays."""
    sums, counts, fit = assign_and_sum(points, centers)
    sizes = counts[..., None]
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), centers), counts, fit


def lloyd(points: np.ndarray, starts: np.ndarray, max_iter: int) -> np.ndarray:
    """Improve each of the s × k × d `starts`, and return the best one's centers."""
    centers, tol = starts.astype(np.float32), _TOL * max(starts.shape[1] / _MANY, 1)
    energy = -2 * center_bias(points).sum(dtype=np.float64)
    inertia, moving = np.full(len(centers), np.inf), np.arange(len(centers))
    for _ in range(max_iter):
        centers[moving], _, fit = _step(points, centers[moving])
        now = energy - 2 * fit
        gain, inertia[moving] = inertia[moving] - now, now
        moving = moving[gain > tol * np.abs(now)]
        if not len(moving):
            break
    # Starts that end alike differ by rounding, which must not choose the clusters' numbers.
    return centers[(inertia <= inertia.min() + 1e-6 * energy).argmax()]


def _distance_factors(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices whose product has the squared distances between the points."""
    square, ones = squared_norms(points)[:, None], np.ones((len(points), 1), np.float32)
    return np.hstack([-2 * points, square, ones]), np.hstack([points, ones, square]).T.copy()


def spread_starts(
    points: np.ndarray, given: np.ndarray, n_clusters: int, n_starts: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++ starts that begin with the `given` centers, if there are any."""
    n_points, width = points.shape
    n_trials = 2 + int(np.log(n_clusters))
    (left, right), ones = _distance_factors(points), np.ones(n_points, np.float32)
    starts = np.empty((n_starts, n_clusters, width), np.float32)
    if len(given):
        starts[:, : len(given)] = given
        closest = np.tile(nearest_distances(points, given), (n_starts, 1))
    else:
        drawn = rng.integers(n_points, size=n_starts)
        starts[:, 0], closest = points[drawn], left[drawn] @ right
    # Of many centers several are drawn at once, or each product would be bound by memory.
    batch, first = 1 + n_clusters // 128, max(len(given), 1)
    for span in row_blocks(n_clusters - first, batch):
        size = span.stop - span.start
        mass = np.cumsum(np.maximum(closest, 0), 1)
        draws = rng.random((n_starts, size * n_trials), np.float32) * mass[:, -1:]
        trials = np.array([*map(np.searchsorted, mass, draws, strict=True)]).ravel()
        distances = (left[trials] @ right).reshape(n_starts, -1, n_points)
        np.minimum(distances, closest[:, None], out=distances)
        potential = (distances @ ones).reshape(-1, n_trials)
        best = (potential.argmin(1) + n_trials * np.arange(len(potential))).reshape(n_starts, size)
        starts[:, first + span.start : first + span.stop] = points[trials[best]]
        closest = distances.reshape(-1, n_points)[best].min(1)
    return starts


def _merged(points: np.ndarray, centers: np.ndarray, n_clusters: int) -> np.ndarray:
    """A step of k-means, then Ward's merging down to `n_clusters`, the cheapest pairs first."""
    centers, sizes, _ = (part[0] for part in _step(points, centers[None]))
    centers, counts = centers.astype(np.float32), sizes.astype(np.float32) + np.float32(1e-3)
    partner, stale = np.empty(len(centers), np.int64), np.arange(len(centers))
    while (surplus := len(centers) - n_clusters) > 0:
        partner[stale], every = _cheapest_partners(centers, counts, stale), np.arange(len(centers))
        cost = squared_norms(centers - centers[partner]) / (1 / counts + 1 / counts[partner])
        kept = np.flatnonzero((partner[partner] == every) & (every < partner))
        # A pair waits while cheaper merges, which may not be mutual yet, could use up the surplus.
        kept = kept[cost[kept] < np.partition(cost, surplus)[surplus]]
        kept = kept if len(kept) else cost.argmin(keepdims=True)
        gone = partner[kept]
        counts[kept] += counts[gone]
        centers[kept] += (centers[gone] - centers[kept]) * (counts[gone] / counts[kept])[:, None]
        # A merge makes no other cheaper, so only the partners of its two centers need new ones.
        is_left = ~np.isin(every, gone)
        stale = np.flatnonzero(np.isin(partner, [kept, gone])[is_left])
        partner = (np.cumsum(is_left) - 1)[partner[is_left]]
        centers, counts = centers[is_left], counts[is_left]
    return centers


def _cheapest_partners(centers: np.ndarray, counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For some `rows`, the other center with the least Ward's cost."""
    (left, right), inverse = _distance_factors(centers), 1 / counts

    def step(span: slice) -> np.ndarray:
        own = rows[span]
        costs = left[own] @ right
        costs /= inverse[own, None] + inverse
        costs[np.arange(len(own)), own] = np.inf
        return costs.argmin(1)

    return np.concatenate(parallel_map(step, row_blocks(len(rows), 128)))


def _merged_start(
    points: np.ndarray, fine: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Too many centers, merged. Unlike k-means++, this rarely leaves two clusters to one center."""
    if len(fine) < n_clusters:
        fine = lloyd(points, spread_starts(points, fine, 2 * n_clusters, 1, rng), 7)
    return _merged(points, fine, n_clusters)


def _sample_size(points: np.ndarray, n_clusters: int) -> int:
    return min(len(points), max(_SAMPLE, 24 * n_clusters))


def kmeans(
    points: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
    n_starts: int = 8,
    given: np.ndarray | None = None,
    fine: np.ndarray | None = None,
) -> np.ndarray:
    """Centers of float32 `points`: the best of several starts on a sample, polished on all.

    Every start begins with the `given` centers. Without those, one merges any `fine` centers.
    """
    sample = points[sample_rows(len(points), _sample_size(points, n_clusters), rng)]
    n_starts = int(np.clip(_WORK_PER_STEP // max(sample.size * n_clusters, 1), 1, n_starts))
    given = points[:0] if given is None else given
    starts = []
    if not len(given) and len(sample) >= 2 * n_clusters:
        starts.append(_merged_start(sample, points[:0] if fine is None else fine, n_clusters, rng))
    if n_starts > len(starts):
        starts.extend(spread_starts(sample, given, n_clusters, n_starts - len(starts), rng))
    centers = lloyd(sample, np.array(starts), 100)
    return centers if len(sample) == len(points) else lloyd(points, centers[None], 10)


def kmeans_from(
    points: np.ndarray, given: np.ndarray, n_clusters: int, n_spare: int, rng: np.random.Generator
) -> np.ndarray:
    """Centers that start from the `given` ones. Spare ones join them, and the surplus is merged."""
    n_centers = min(n_clusters + n_spare, len(points))
    if n_centers > len(given):
        sample = points[sample_rows(len(points), _sample_size(points, n_clusters), rng)]
        given = lloyd(points, spread_starts(sample, given, n_centers, 1, rng), 3)
    return lloyd(points, _merged(points, given, n_clusters)[None], 4)


def quantize(points: np.ndarray, n_cells: int, rng: np.random.Generator) -> np.ndarray:
    """Rough centers that divide the points into cells of similar size."""
    sample = points[sample_rows(len(points), 16 * n_cells, rng)]
    return lloyd(sample, sample[sample_rows(len(sample), n_cells, rng)][None], 3)
