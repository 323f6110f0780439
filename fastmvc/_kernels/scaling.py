"""Column statistics, and the scaling of one block of raw rows."""

import numpy as np

from fastmvc._kernels.jit import kernel

LIMIT = 1e15
"""Scaled values are clipped here at the latest, so that their squares can be summed in float32."""


@kernel
def column_moments(block: np.ndarray, low: np.ndarray, gain: np.ndarray, sums: np.ndarray) -> None:
    """Add each column's Σ1, Σ√u, Σu, Σu², Σu³, Σu⁴ of u = clip((x − low)·gain, 0, 1) but NaN."""
    count, roots, first = sums[0], sums[1], sums[2]
    second, third, fourth = sums[3], sums[4], sums[5]
    for i in range(block.shape[0]):
        row = block[i]
        for j in range(len(row)):
            u = (row[j] - low[j]) * gain[j]
            count[j] += 1.0 if u == u else 0.0
            u = u if u > 0 else 0.0
            u = u if u < 1 else 1.0
            roots[j] += np.sqrt(np.float32(u))
            first[j] += u
            second[j] += u * u
            third[j] += u * u * u
            fourth[j] += u * u * u * u


@kernel
def scale_dense(
    block: np.ndarray,
    origin: np.ndarray,
    gain: np.ndarray,
    shift: np.ndarray,
    bounds: np.ndarray,
    out: np.ndarray,
    present: np.ndarray,
) -> bool:
    """Write z = (x − origin)·gain, or √z − shift if there is a `shift`; 0 for NaN.

    `bounds` holds limit, tail, lift and max_norm. Beyond ±limit, |z| becomes
    limit + tail·(1 − limit/|z|). `out` has one more column. If lift is positive it goes there, and
    each row is divided by its length, or by max_norm if that is less.
    A row of NaN stays zero and is not `present`. Returns whether any cell is infinite.
    """
    limit, tail, lift, max_norm = bounds[0], bounds[1], bounds[2], bounds[3]
    width, zero, largest = block.shape[1], np.float32(0), np.float32(LIMIT)
    is_rooted, infinite = len(shift) > 0, np.int32(0)
    for i in range(block.shape[0]):
        row, scaled = block[i], out[i]
        known, unusual = np.int32(1), np.int32(0)
        for j in range(width):
            z = np.float32((np.float64(row[j]) - origin[j]) * gain[j])
            if is_rooted:
                unusual = np.int32(unusual | np.int32(z < -largest))
                z = np.sqrt(zero if z < zero else z) - shift[j]
            unusual = np.int32(unusual | np.int32(not abs(z) <= limit))
            scaled[j] = z
        if unusual:
            known = np.int32(0)
            for j in range(width):
                z = scaled[j]
                infinite = np.int32(infinite | np.int32(abs(np.float64(row[j])) == np.inf))
                known = np.int32(known | np.int32(z == z))
                size = min(abs(z), largest) if z == z else zero
                size = limit + tail * (np.float32(1) - limit / size) if size > limit else size
                scaled[j] = -size if z < zero else size
        present[i], scaled[width] = known != 0, lift if known else zero
    for i in range(block.shape[0] if lift > 0 else 0):
        scaled, square = out[i], lift * lift
        for j in range(width):
            square += scaled[j] * scaled[j]
        factor = np.float32(1) / min(np.sqrt(square), max_norm)
        for j in range(width):
            scaled[j] *= factor
        scaled[width] *= factor
    return infinite != 0


@kernel
def scale_sparse(
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    gain: np.ndarray,
    root: bool,
    unit: bool,
    out: np.ndarray,
    present: np.ndarray,
) -> None:
    """Write x·gain for each entry of a CSR block, or its signed root; NaN becomes 0.

    Rows get unit length if `unit`. A row is `present` if anything of it is left.
    """
    for i in range(len(offsets) - 1):
        columns = indices[offsets[i] : offsets[i + 1]]
        row, scaled = values[offsets[i] : offsets[i + 1]], out[offsets[i] : offsets[i + 1]]
        square = 0.0
        for e in range(len(row)):
            z = row[e] * gain[np.uint32(columns[e])]
            size = abs(z) if z == z else 0.0
            size = np.sqrt(size) if root else size
            size = size if size < LIMIT else LIMIT
            scaled[e] = -size if z < 0 else size
            square += size * size
        present[i] = square > 0
        if unit and square > 0:
            factor = 1 / np.sqrt(square)
            for e in range(len(row)):
                scaled[e] *= factor


@kernel
def unit_rows(points: np.ndarray, out: np.ndarray) -> None:
    """Scale each row to unit length; a zero row stays zero.

    If `out` has one more column, the values that it holds there join the rows.
    """
    for i in range(points.shape[0]):
        row, scaled, square = points[i], out[i], np.float32(0)
        for j in range(len(row)):
            square += row[j] * row[j]
        is_lifted = len(scaled) > len(row)
        lift = scaled[len(row)] if is_lifted else np.float32(0)
        factor = np.float32(1) / np.sqrt(square + lift * lift) if square > 0 else np.float32(0)
        for j in range(len(row)):
            scaled[j] = row[j] * factor
        if is_lifted:
            scaled[len(row)] = lift * factor
