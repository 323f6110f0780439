"""Partitions that follow on from an earlier one, so that new rows move few of the old."""

from itertools import chain

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment
from scipy.special import bdtr

from fastmvc._backend.assign import assign, label_means
from fastmvc._backend.communities import consecutive, intersect
from fastmvc._fastmvc.discovery import discovered
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._fastmvc.modes import Separation
from fastmvc._fastmvc.partition import Partition, corrected, partition_from
from fastmvc._solvers.kmeans import kmeans_from

# Earlier rows may change their cluster for the sake of a better partition: up to this share of
# their number, or of the new rows' if that is more, and at most this many for each new row.
_MOVED, _MOVED_PER_ROW = 0.09, 2
# The shares of the centers that are offered another place, in the order in which they are tried.
_OFFERED = 0.2, 0.07, 0.0
# A group is new if it has less than this share of the earlier rows that its size would give it.
_FEW_EARLIER = 0.5
# It is plainly new if, even at that share, the chance of so few would be less than this.
_BY_CHANCE = 0.001
# A split is never undone, so it takes a deeper gap than in a fit.
_DEEP_GAP = 0.25


def continued(
    leaves: Leaves,
    earlier: np.ndarray,
    separation: Separation,
    n_clusters: int | None,
    rng: np.random.Generator,
) -> Partition:
    """`earlier` has the labels so far, and −1 for a new row. `n_clusters` None is found."""
    is_old, points = earlier >= 0, leaves.points
    before = consecutive(earlier[is_old])
    centers = label_means(points[is_old], before, before.max() + 1)
    extended = assign(points, centers)
    extended[is_old] = before
    if n_clusters is None:
        found = _with_new_topics(discovered(leaves, separation, _DEEP_GAP), is_old)
        labels = _adopted(extended, is_old, found)
        return partition_from(leaves, labels, separation)
    spares = dict.fromkeys(int(np.ceil(share * n_clusters)) for share in _OFFERED)
    starts = (assign(points, kmeans_from(points, centers, n_clusters, n, rng)) for n in spares)
    for start in chain(starts, [extended] * (len(centers) == n_clusters)):
        partition = corrected(partition_from(leaves, start, separation))
        table = _overlap(before, partition.labels[partition.leaves.of_row[is_old]])
        if table[linear_sum_assignment(-table)].sum() >= len(before) - _allowed_moves(is_old):
            break
    return partition


def _with_new_topics(found: Partition, is_old: np.ndarray) -> np.ndarray:
    """Each row's cluster. Where one has a plainly new mode, its new modes are set apart together.

    A new topic may lie too close to an earlier one for the clustering alone to divide them.
    """
    labels, few = found.labels[found.leaves.of_row], _FEW_EARLIER * is_old.mean()
    modes = intersect(found.labels, found.modes)[found.leaves.of_row]
    n_old, sizes = np.bincount(modes, is_old), np.bincount(modes)
    is_plain = (bdtr(n_old, sizes, few) < _BY_CHANCE)[modes]
    is_new = (n_old < few * sizes)[modes] & np.isin(labels, labels[is_plain])
    return intersect(labels, is_new.astype(np.int32))


def _allowed_moves(is_old: np.ndarray) -> float:
    n_old, n_new = is_old.sum(), (~is_old).sum()
    return float(min(_MOVED * max(n_old, n_new), _MOVED_PER_ROW * n_new))


def _overlap(first: np.ndarray, second: np.ndarray, width: int = 0) -> np.ndarray:
    shape = first.max() + 1, max(second.max() + 1, width)
    return sp.coo_array((np.ones(len(first)), (first, second)), shape).toarray()


def _adopted(labels: np.ndarray, is_old: np.ndarray, found: np.ndarray) -> np.ndarray:
    """`labels`, with as many of the `found` clusters put in as the allowed moves pay for.

    Those that move the fewest rows for their size come first. No number is given up.
    """
    table = _overlap(labels[is_old], found[is_old], found.max() + 1)
    # A cluster of mostly new rows continues an earlier one only if it has most of that one's rows.
    is_new = table.sum(0) < _FEW_EARLIER * is_old.mean() * np.bincount(found)
    table[is_new & (2 * table <= table.sum(1, keepdims=True))] = 0
    earlier, heirs = linear_sum_assignment(-table)
    is_match = table[earlier, heirs] > 0
    numbers = len(table) + np.arange(table.shape[1])
    numbers[heirs[is_match]] = earlier[is_match]
    may_move = ~is_old | np.isin(labels, numbers)
    moved = np.bincount(found, is_old & may_move & (numbers[found] != labels))
    is_taken, left = np.zeros(len(moved), bool), _allowed_moves(is_old)
    for cluster in np.argsort(moved / np.bincount(found), kind="stable"):
        if moved[cluster] <= left:
            is_taken[cluster], left = True, left - moved[cluster]
    return np.where(is_taken[found] & may_move, numbers[found], labels)
