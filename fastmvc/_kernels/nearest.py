"""The two halves of a k-means step. The first also finds nearest neighbors."""

import numpy as np

from fastmvc._kernels.jit import kernel
from fastmvc._kernels.simd import (
    LANES,
    add_scaled,
    any_lane,
    broadcast,
    greater,
    load,
    maximum,
    store,
    where,
)

TILE = 6
"""Candidates at a time. Their sums take 12 of the 16 registers that AVX2 has."""


@kernel
def highest_products(
    queries: np.ndarray,
    candidates: np.ndarray,
    bias: np.ndarray,
    floor: np.float32,
    own: int,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[i] = the c with the highest ⟨query i, candidate c⟩ + bias[c] above `floor`, best first,
    padded with −1. If `own` is not negative, query i is candidate own + i, which is passed over.
    Each vector of queries then meets the candidates from a different place, so that the copies of a
    sample do not all pick the same few of their number.

    Each lane of a vector is one query. `scratch` is LANES wide, with TILE rows, two more for each
    column of `out`, and one for each feature.
    """
    n_best, last = out.shape[1], len(candidates) - 1
    sums, best, columns = scratch, scratch[TILE:], scratch[TILE + 2 * n_best :]
    places = scratch[TILE + n_best :].view(np.int32)
    n_tiles = last // TILE + 1
    for first in range(0, len(queries), LANES):
        n_lanes = min(LANES, len(queries) - first)
        for lane in range(n_lanes):
            for j in range(queries.shape[1]):
                columns[j, lane] = queries[first + lane, j]
        for rank in range(n_best):
            store(best, rank, 0, broadcast(floor, LANES))
            store(places, rank, 0, broadcast(np.int32(-1), LANES))

        start = (own + first) * 2654435761 % n_tiles if own >= 0 else 0
        for tile in range(start, start + n_tiles):
            c0 = TILE * (tile if tile < n_tiles else tile - n_tiles)
            c1, c2, c3 = min(c0 + 1, last), min(c0 + 2, last), min(c0 + 3, last)
            c4, c5 = min(c0 + 4, last), min(c0 + 5, last)
            s0, s1 = broadcast(bias[c0], LANES), broadcast(bias[c1], LANES)
            s2, s3 = broadcast(bias[c2], LANES), broadcast(bias[c3], LANES)
            s4, s5 = broadcast(bias[c4], LANES), broadcast(bias[c5], LANES)
            for j in range(queries.shape[1]):
                column = load(columns, j, 0, LANES)
                s0 = add_scaled(s0, candidates[c0, j], column)
                s1 = add_scaled(s1, candidates[c1, j], column)
                s2 = add_scaled(s2, candidates[c2, j], column)
                s3 = add_scaled(s3, candidates[c3, j], column)
                s4 = add_scaled(s4, candidates[c4, j], column)
                s5 = add_scaled(s5, candidates[c5, j], column)
            store(sums, 0, 0, s0)
            store(sums, 1, 0, s1)
            store(sums, 2, 0, s2)
            store(sums, 3, 0, s3)
            store(sums, 4, 0, s4)
            store(sums, 5, 0, s5)

            for c in range(c0, c5 + 1):
                if own >= 0 and 0 <= c - own - first < LANES:
                    sums[c - c0, c - own - first] = floor
                score = load(sums, c - c0, 0, LANES)
                if n_best == 1 or any_lane(greater(score, load(best, n_best - 1, 0, LANES))):
                    place = broadcast(np.int32(c), LANES)
                    for rank in range(n_best):
                        held, at = load(best, rank, 0, LANES), load(places, rank, 0, LANES)
                        wins = greater(score, held)
                        store(best, rank, 0, maximum(score, held))
                        store(places, rank, 0, where(wins, place, at))
                        score, place = where(wins, held, score), where(wins, at, place)

        for lane in range(n_lanes):
            for rank in range(n_best):
                out[first + lane, rank] = places[rank, lane]


@kernel
def add_by_label(
    points: np.ndarray, labels: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    """Add each point to its label's row of `sums`, and count it."""
    for i in range(points.shape[0]):
        total, point = sums[labels[i]], points[i]
        counts[labels[i]] += 1
        for j in range(len(point)):
            total[j] += point[j]
