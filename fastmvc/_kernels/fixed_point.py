"""Neighbor search and products with rows that are rounded to 16-bit integers.

A row's `pairs` are its integers, two to an int32, and its `bias` is −1 − half its squared length.
So ⟨a, b⟩ + both biases is −2 − half the squared distance, with no further rounding.
"""

import numpy as np

from fastmvc._kernels.jit import kernel
from fastmvc._kernels.simd import (
    AHEAD,
    LANES,
    add,
    add_pair_products,
    any_lane,
    broadcast,
    greater,
    in_order,
    load,
    prefetch_row,
    sort_keys,
    store,
)

UNIT = 2**14
FULL = 2**15 - 2
"""The length to which the factors of a product are scaled."""
_BATCH = 4092
_PLACE = 4095
"""The bits of a key that hold a candidate's place in its batch. The distance keeps 14."""


@kernel
def round_rows(points: np.ndarray, out: np.ndarray, bias: np.ndarray) -> None:
    """Write UNIT·points as int16, and each row's bias. A zero row is at right angles to all."""
    for i in range(len(points)):
        point, rounded, square = points[i], out[i], np.int32(0)
        for j in range(len(point)):
            value = np.int32(np.rint(point[j] * np.float32(UNIT)))
            rounded[j], square = value, np.int32(square + value * value)
        bias[i, 0] = -1 - (square + 1 if square else UNIT**2) // 2


@kernel
def rounded_product(
    rows: np.ndarray,
    pairs: np.ndarray,
    steps: np.ndarray,
    offset: np.ndarray,
    rounded: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = rows @ M − offset, with each row rounded to integers of length FULL.

    Row j of `pairs` has the integers of rows 2j and 2j + 1 of M, in whole vectors, and a column's
    integers count its `steps`. `rounded` (len(pairs) wide) and `sums` are scratch of 7 rows.
    """
    lengths, zeros = sums[6].view(np.float32), broadcast(np.int32(0), LANES)
    for first in range(0, len(rows), 6):
        n_rows = min(6, len(rows) - first)
        for i in range(n_rows):
            row, integers, square = rows[first + i], rounded[i].view(np.int16), np.float32(1e-30)
            for j in range(len(row)):
                square += row[j] * row[j]
            lengths[i] = np.sqrt(square) / np.float32(FULL)
            factor = np.float32(1) / lengths[i]
            for j in range(len(row)):
                integers[j] = np.int32(np.rint(row[j] * factor))
        for c in range(0, pairs.shape[1], LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = zeros
            for j in range(len(pairs)):
                column = load(pairs, j, c, LANES)
                s0 = add_pair_products(s0, rounded[0, j], column)
                s1 = add_pair_products(s1, rounded[1, j], column)
                s2 = add_pair_products(s2, rounded[2, j], column)
                s3 = add_pair_products(s3, rounded[3, j], column)
                s4 = add_pair_products(s4, rounded[4, j], column)
                s5 = add_pair_products(s5, rounded[5, j], column)
            store(sums, 0, c, s0)
            store(sums, 1, c, s1)
            store(sums, 2, c, s2)
            store(sums, 3, c, s3)
            store(sums, 4, c, s4)
            store(sums, 5, c, s5)
        for i in range(n_rows):
            result, products, length = out[first + i], sums[i], lengths[i]
            for c in range(len(result)):
                result[c] = np.float32(products[c]) * steps[c] * length - offset[c]


@kernel
def _keep_closest(
    columns: np.ndarray,
    pairs: np.ndarray,
    bias: np.ndarray,
    candidates: np.ndarray,
    start: int,
    stop: int,
    is_cold: bool,
    best: np.ndarray,
) -> None:
    """Merge the keys of candidates[start:stop] into each lane's `best`, which stay sorted.

    Each lane of `columns` is one query: its pairs, its bias, and the place of the first candidate.
    Since a key holds the place, minima and maxima alone keep the lists.
    """
    width, far = pairs.shape[1], len(pairs) - 1
    for c in range(start, stop, 6):
        if is_cold:
            for ahead in range(c + AHEAD, min(c + AHEAD + 6, len(candidates))):
                prefetch_row(pairs, candidates[ahead])
                prefetch_row(bias, candidates[ahead])
        c0 = np.uint64(candidates[c])
        c1 = np.uint64(candidates[c + 1] if c + 1 < stop else far)
        c2 = np.uint64(candidates[c + 2] if c + 2 < stop else far)
        c3 = np.uint64(candidates[c + 3] if c + 3 < stop else far)
        c4 = np.uint64(candidates[c + 4] if c + 4 < stop else far)
        c5 = np.uint64(candidates[c + 5] if c + 5 < stop else far)
        own = load(columns, width, 0, LANES)
        s0, s1, s2 = add(own, bias[c0, 0]), add(own, bias[c1, 0]), add(own, bias[c2, 0])
        s3, s4, s5 = add(own, bias[c3, 0]), add(own, bias[c4, 0]), add(own, bias[c5, 0])
        for j in range(width):
            column = load(columns, j, 0, LANES)
            s0 = add_pair_products(s0, pairs[c0, j], column)
            s1 = add_pair_products(s1, pairs[c1, j], column)
            s2 = add_pair_products(s2, pairs[c2, j], column)
            s3 = add_pair_products(s3, pairs[c3, j], column)
            s4 = add_pair_products(s4, pairs[c4, j], column)
            s5 = add_pair_products(s5, pairs[c5, j], column)
        place = add(load(columns, width + 1, 0, LANES), c - start)
        s0 = sort_keys(s0, place, _PLACE)
        s0, s1 = in_order(s0, sort_keys(s1, add(place, 1), _PLACE))
        s0, s2 = in_order(s0, sort_keys(s2, add(place, 2), _PLACE))
        s0, s3 = in_order(s0, sort_keys(s3, add(place, 3), _PLACE))
        s0, s4 = in_order(s0, sort_keys(s4, add(place, 4), _PLACE))
        s0, s5 = in_order(s0, sort_keys(s5, add(place, 5), _PLACE))
        if any_lane(greater(load(best, len(best) - 1, 0, LANES), s0)):
            for rank in range(len(best)):
                held, s0 = in_order(load(best, rank, 0, LANES), s0)
                store(best, rank, 0, held)
                s0, s1 = in_order(s0, s1)
                s0, s2 = in_order(s0, s2)
                s0, s3 = in_order(s0, s3)
                s0, s4 = in_order(s0, s4)
                s0, s5 = in_order(s0, s5)


@kernel
def closest_rows(
    query_pairs: np.ndarray,
    query_bias: np.ndarray,
    queries: np.ndarray,
    pairs: np.ndarray,
    bias: np.ndarray,
    candidates: np.ndarray,
    groups: np.ndarray,
    others_only: bool,
    limit: int,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each row (a, b, c, d) of `groups` and each i in a:b, out[i] = the candidates[c:d] that
    are closest to row queries[i], within half the squared distance `limit`: closest first, padded
    with −1. With `others_only`, a query passes over the candidate of its own number.

    The last row of `pairs` is beyond any limit. `scratch` is LANES wide, with four rows, two more
    for each column of `out`, and one for each pair.
    """
    n_out, width = out.shape[1], pairs.shape[1]
    columns, best = scratch, scratch[width + 3 : width + 3 + n_out + others_only]
    keys = scratch[width + 4 + n_out :]
    farthest = sort_keys(broadcast(np.int32(limit), LANES), load(keys, 0, 0, LANES), _PLACE)
    store(columns, width + 2, 0, farthest)
    for g in range(len(groups)):
        begin, end = groups[g, 0], groups[g, 1]
        for first in range(begin, end, LANES):
            n_lanes = min(LANES, end - first)
            for lane in range(n_lanes):
                row, ahead = np.uint64(queries[first + lane]), first + lane + LANES
                prefetch_row(query_pairs, queries[min(ahead, len(queries) - 1)])
                prefetch_row(query_bias, queries[min(ahead, len(queries) - 1)])
                for j in range(width):
                    columns[j, lane] = query_pairs[row, j]
                columns[width, lane] = query_bias[row, 0]
                # Else the copies of a sample would all pick the same few of their number.
                turn = (first + lane) * 2654435761 % (end - begin) if others_only else 0
                columns[width + 1, lane] = -turn
                for slot in range(n_out):
                    out[first + lane, slot], keys[slot, lane] = -1, columns[width + 2, 0]

            for start in range(groups[g, 2], groups[g, 3], _BATCH):
                for rank in range(len(best)):
                    store(best, rank, 0, farthest)
                stop = min(start + _BATCH, groups[g, 3])
                _keep_closest(columns, pairs, bias, candidates, start, stop, first == begin, best)
                for lane in range(n_lanes):
                    i, filled = first + lane, 0
                    for rank in range(len(best)):
                        key, slot = best[rank, lane], n_out - 1
                        if key >= keys[slot, lane]:
                            break
                        found = candidates[start + ((key - columns[width + 1, lane]) & _PLACE)]
                        if others_only and found == queries[i]:
                            continue
                        if start == groups[g, 2]:
                            slot, filled = filled, filled + 1
                        while slot > 0 and keys[slot - 1, lane] > key:
                            keys[slot, lane], out[i, slot] = keys[slot - 1, lane], out[i, slot - 1]
                            slot -= 1
                        keys[slot, lane], out[i, slot] = key, found
