"""The highest few scores of each row."""

import numpy as np

from fastmvc._kernels.jit import kernel


@kernel
def select_highest(
    scores: np.ndarray,
    floor: np.float32,
    peaks: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[i] = the columns of row i's highest scores above `floor`, best first, padded with −1.

    The columns are dealt into len(peaks) groups. The K-th highest group maximum is a threshold
    that little more than K scores pass, and only the groups that reach it are read again. Ranks
    come from counting, which vectorizes where a sort or a heap would branch.
    `peaks` (at least K long), `values` and `places` (one longer than a row) are scratch.
    """
    n_columns, n_groups, n_best = scores.shape[1], len(peaks), out.shape[1]
    for i in range(scores.shape[0]):
        row = scores[i]
        for g in range(n_groups):
            peaks[g] = floor
        for start in range(0, n_columns, n_groups):
            part = row[start : start + n_groups]
            for g in range(len(part)):
                peaks[g] = part[g] if part[g] > peaks[g] else peaks[g]

        threshold = np.float32(np.inf)
        for g in range(n_groups):
            peak, above = peaks[g], np.int32(0)
            for h in range(n_groups):
                above = np.int32(above + np.int32(peaks[h] > peak))
            bid = peak if above < n_best else threshold
            threshold = bid if bid < threshold else threshold

        count = np.uint64(0)
        for g in range(n_groups):
            if peaks[g] > threshold:
                for j in range(g, n_columns, n_groups):
                    values[count], places[count] = row[np.uint64(j)], j
                    count += np.uint64(row[np.uint64(j)] > threshold)
        found = np.int64(count)

        for e in range(n_best):
            out[i, e] = -1
        for e in range(found):
            value, rank = values[e], np.int32(0)
            for h in range(found):
                rank = np.int32(rank + np.int32(values[h] > value))
            while rank < n_best and out[i, rank] >= 0:
                rank = np.int32(rank + 1)
            if rank < n_best:
                out[i, rank] = places[e]

        # Ties at the threshold are taken from a different place in every row; otherwise all
        # copies of a sample would pick the same few of their number.
        if threshold > floor:
            first = (i * 2654435761) % n_columns
            for step in range(n_groups):
                g = first + step
                if found < n_best and peaks[g % n_groups] >= threshold:
                    depth = (n_columns - g % n_groups + n_groups - 1) // n_groups
                    level = (g // n_groups) % depth
                    for _ in range(depth):
                        j = level * n_groups + g % n_groups
                        if found < n_best and row[j] == threshold:
                            out[i, found] = j
                            found += 1
                        level = level + 1 if level + 1 < depth else 0
