"""Distances and projections between chosen rows."""

import numpy as np

from fastmvc._kernels.jit import kernel
from fastmvc._kernels.simd import AHEAD, prefetch_row


@kernel
def edge_distances(
    offsets: np.ndarray, indices: np.ndarray, points: np.ndarray, first: int, out: np.ndarray
) -> None:
    """out[e] = the squared length of each edge e of the CSR rows from `first` on."""
    for i in range(len(offsets) - 1):
        point = points[first + i]
        for e in range(offsets[i], offsets[i + 1]):
            prefetch_row(points, indices[min(e + AHEAD, len(indices) - 1)])
            other, square = points[np.uint32(indices[e])], np.float32(0)
            for c in range(len(point)):
                square += (point[c] - other[c]) * (point[c] - other[c])
            out[e] = square


@kernel
def line_histogram(
    points: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    lines: np.ndarray,
    directions: np.ndarray,
    shifts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each row's weight to bin ⌊⟨point, direction⟩ + shift⌋ of its line, if there is one."""
    for r in range(len(rows)):
        prefetch_row(points, rows[min(r + AHEAD, len(rows) - 1)])
        point, direction, position = points[rows[r]], directions[lines[r]], shifts[lines[r]]
        for c in range(len(point)):
            position += point[c] * direction[c]
        if 0 <= position < out.shape[1]:
            out[lines[r], int(position)] += weights[r]


@kernel
def find_repeats(
    points: np.ndarray, stored: np.ndarray, keys: np.ndarray, tolerance: np.float32, out: np.ndarray
) -> None:
    """out[i] = a row of `stored` that is within `tolerance` of point i in every column, or −1.

    `keys` is the first column of `stored`, and increases.
    """
    for i in range(points.shape[0]):
        point, low, high = points[i], 0, len(keys)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if keys[middle] < point[0] - tolerance else (low, middle)
        out[i] = -1
        while low < len(keys) and keys[low] <= point[0] + tolerance and out[i] < 0:
            c = 1
            while c < len(point) and abs(stored[low, c] - point[c]) <= tolerance:
                c += 1
            out[i] = low if c == len(point) else -1
            low += 1
