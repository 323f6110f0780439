"""Merging clusters that are not distinct, each into the one that it has the strongest links to."""

import numpy as np

from fastmvc._backend.arrays import squared_norms
from fastmvc._backend.assign import center_bias, label_means, most_similar
from fastmvc._backend.communities import consecutive, contract, strongest_links
from fastmvc._continual.constraints import connect
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._fastmvc.separation import Separation

# The centers of a Gaussian's halves are 2.65 standard deviations apart, and a box's 3.46. This many
# rows of a cluster tell that.
_HALVES, _ROWS = 3.3, 400


def merge_unimodal(
    leaves: Leaves,
    labels: np.ndarray,
    separation: Separation,
    within: np.ndarray | None = None,
    at_least: int = 1,
) -> np.ndarray:
    """Merge a partition's clusters until all are distinct, or `at_least` are left.

    No merge joins two groups of `within`.
    """
    labels = consecutive(labels)
    links, separate = contract(leaves.links, labels), set[bytes]()
    groups = np.zeros(len(labels), np.int64) if within is None else within
    unsmoothed, leaves = map(leaves.with_points, (separation.unsmoothed, separation.points))
    while (surplus := labels.max() + 1 - at_least) > 0:
        (sizes, centers), first = leaves.clusters(labels), np.unique(labels, return_index=True)[1]
        pairs = strongest_links(links, groups[first])
        if separation.has_false_gaps:
            near = np.column_stack([range(len(sizes)), _nearest(centers)])
            pairs = np.vstack([pairs, near[groups[first] == groups[first][near[:, 1]]]])
        pairs = np.sort(pairs, 1)
        pairs = np.where(np.diff(sizes[pairs]) < 0, pairs[:, ::-1], pairs)  # The smaller first.
        # A cluster is known by its first leaf and its size, so that no test is made twice.
        keys = np.hstack([first[pairs], sizes[pairs]]).view("V32").ravel().tolist()
        chosen = _disjoint(pairs, [key not in separate for key in keys])[:surplus]
        if not chosen:
            break
        dips = separation.are_distinct(leaves, labels, links, pairs[chosen])
        dips[dips] = separation.exceed_chance(unsmoothed, labels, pairs[chosen][dips])
        separate.update(keys[number] for number, dip in zip(chosen, dips, strict=True) if dip)
        target, (smaller, larger) = np.arange(len(sizes)), pairs[chosen][~dips].T
        target[smaller] = larger
        target = consecutive(target)
        labels, links = target[labels], contract(links, target)
    return labels


def join_halves(leaves: Leaves, labels: np.ndarray) -> np.ndarray:
    """A partition's clusters, each joined to the nearest until all are _HALVES of their standard
    deviations away, along the line between the centers."""
    rows = slice(None, None, 1 + len(leaves.points) // (_ROWS * (labels.max() + 1)))
    while labels.any():
        centers, own = leaves.clusters(labels)[1], labels[leaves.of_row[rows]]
        nearest = _nearest(centers)
        lines = centers - centers[nearest]
        offsets = np.einsum("ij,ij->i", leaves.points[rows] - centers[own], lines[own])
        variances = label_means(np.square(offsets)[:, None], own, len(centers))[:, 0]
        halves = np.flatnonzero(squared_norms(lines) < _HALVES * np.sqrt(variances))
        if not len(halves):
            break
        labels = connect(np.column_stack([halves, nearest[halves]]), len(centers))[labels]
    return labels


def _nearest(centers: np.ndarray) -> np.ndarray:
    return most_similar(centers, centers, 1, bias=center_bias(centers), own=0)[:, 0]


def _disjoint(pairs: np.ndarray, is_open: list[bool]) -> list[int]:
    """Greedily, the open pairs that can merge at once: a cluster that moves receives no other."""
    moving, receiving, chosen = set(), set(), []
    for number, (smaller, larger) in enumerate(zip(*pairs.T.tolist(), strict=True)):
        if is_open[number] and not (smaller in moving or smaller in receiving or larger in moving):
            moving.add(smaller)
            receiving.add(larger)
            chosen.append(number)
    return chosen
