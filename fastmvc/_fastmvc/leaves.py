"""The small groups of rows from which every cluster is built."""

from dataclasses import dataclass, replace

import numpy as np

from fastmvc._backend.arrays import Sparse
from fastmvc._backend.assign import label_means
from fastmvc._backend.communities import consecutive, contract, members_of, ranges

N_LEAVES = 512
"""More are needed only for many clusters, or where valleys divide them."""


@dataclass(frozen=True)
class Leaves:
    """Groups of the rows of a `graph` and its `points`. A partition has a label for each leaf.

    Leaf i has the rows members[starts[i]:starts[i + 1]]. `links` is the graph of the leaves.
    """

    graph: Sparse
    points: np.ndarray
    of_row: np.ndarray
    members: np.ndarray
    starts: np.ndarray
    sums: np.ndarray
    links: Sparse

    @classmethod
    def of(cls, graph: Sparse, points: np.ndarray, labels: np.ndarray) -> Leaves:
        labels = consecutive(labels)
        members, starts = members_of(labels)
        sums = _sums(points, labels, starts)
        return cls(graph, points, labels, members, starts, sums, contract(graph, labels))

    def with_points(self, points: np.ndarray) -> Leaves:
        return replace(self, points=points, sums=_sums(points, self.of_row, self.starts))

    def __len__(self) -> int:
        return len(self.sums)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def pick(self, row_labels: np.ndarray) -> np.ndarray:
        """Each leaf's label, from labels of the rows that are the same throughout a leaf."""
        return row_labels[self.members[self.starts[:-1]]]

    def sizes_of(self, labels: np.ndarray) -> np.ndarray:
        """The rows in each of a partition's clusters."""
        return np.bincount(labels, self.sizes)

    def clusters(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sizes and the centers of a partition's clusters."""
        sizes, counts = self.sizes_of(labels), np.bincount(labels)
        means = label_means(self.sums, labels, len(sizes))
        return sizes, means * (counts / np.maximum(sizes, 1)).astype(np.float32)[:, None]

    def spaced_rows(
        self, labels: np.ndarray, clusters: np.ndarray, most: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At `most` so many rows of each of some `clusters` of a partition, the number of rows
        that each stands for, and its cluster's place in the list."""
        in_order, sizes = np.argsort(labels, kind="stable"), self.sizes_of(labels).astype(np.int64)
        ends, starts = np.cumsum(self.sizes[in_order]), np.cumsum(sizes) - sizes
        counts = np.minimum(sizes[clusters], most)
        places = np.repeat(np.arange(len(clusters)), counts)
        steps = (sizes[clusters] / counts)[places]
        at = starts[clusters[places]] + (ranges(0 * counts, counts) * steps).astype(np.int64)
        leaf = np.searchsorted(ends, at, "right")
        return self.members[self.starts[in_order[leaf] + 1] - ends[leaf] + at], steps, places


def _sums(points: np.ndarray, labels: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sizes = np.diff(starts).astype(np.float32)
    return label_means(points, labels, len(sizes)) * sizes[:, None]
