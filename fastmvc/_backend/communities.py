"""Operations on groups of a graph's nodes."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import Sparse
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.graphs import row_sums
from fastmvc._backend.resources import require_memory
from fastmvc._backend.threads import parallel_sum
from fastmvc._kernels import communities
from fastmvc._kernels.distances import line_histogram


def consecutive(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 without gaps."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def intersect(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The groups that share both labels."""
    pairs = first.astype(np.int64) * (second.max() + 1) + second
    return np.unique(pairs, return_inverse=True)[1].astype(np.int32)


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`counts[i]` numbers from each `starts[i]` on, one range after another."""
    return np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts)


def members_of(labels: np.ndarray, n_labels: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order of label, and where each label's begin, with the end last."""
    keys = labels.astype(np.min_scalar_type(labels.max(initial=0)))  # Short keys get a radix sort.
    return np.argsort(keys, kind="stable"), np.append(
        0, np.cumsum(np.bincount(labels, None, n_labels))
    )


def contract(graph: Sparse, labels: np.ndarray) -> Sparse:
    """HᵀWH, for the indicator matrix H of the labels."""
    members, starts = members_of(labels)
    n_labels = len(starts) - 1
    size, ends = min(len(graph.indices), n_labels**2), np.empty(n_labels, np.int64)
    indices, weights = np.empty(size, np.int32), np.empty(size, np.float32)
    groups = labels.astype(np.int32, copy=False), members, starts, np.full(n_labels, -1)
    communities.contract_rows(*graph.arrays, *groups, ends, indices, weights)
    return Sparse(np.append(0, ends), indices[: ends[-1]], weights[: ends[-1]], n_labels)


def move_nodes(
    graph: Sparse, labels: np.ndarray, within: np.ndarray, resolution: float, n_passes: int
) -> np.ndarray:
    """Raise the modularity by moving single nodes, none of which leaves its group `within`."""
    volumes, labels, n_nodes = row_sums(graph), labels.astype(np.int32), len(labels)
    given = *graph.arrays, volumes, within.astype(np.int32), resolution / (volumes.sum() or 1)
    totals = np.bincount(labels, volumes, n_nodes)
    scratch = np.zeros(n_nodes, np.float32), np.empty(n_nodes + 1, np.int32)
    for _ in range(n_passes):
        if not communities.move_nodes(*given, labels, totals, *scratch):
            break
    return consecutive(labels)


def strongest_links(graph: Sparse, within: np.ndarray) -> np.ndarray:
    """Rows (node, the other of its group `within` with the highest w_ab/√(vol_a·vol_b)), the
    strongest first."""
    scales = (row_sums(graph) + np.float32(1e-30)) ** -0.5
    partners, strengths = np.empty(len(scales), np.int32), np.zeros(len(scales), np.float32)
    communities.strongest_links(*graph.arrays, scales, within.astype(np.int32), partners, strengths)
    nodes = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
    return np.column_stack([nodes, partners[nodes]])


def links_to_label(
    graph: Sparse, labels: np.ndarray, rows: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The share of each row's edges that lead to its `wanted` label, and its closest such."""
    shares, closest = np.empty(len(rows), np.float32), np.empty(len(rows), np.int64)
    given = labels.astype(np.int32), rows, wanted.astype(np.int32)
    communities.links_to_label(*graph.arrays, *given, shares, closest)
    return shares, closest


@dataclass(frozen=True)
class Linkage:
    """Merging a and b costs (1 − cos) · h^size_power / (e + least_link)^link_power.

    cos is that of their centers, h = n_a·n_b/(n_a + n_b), and e = w_ab/√(vol_a·vol_b).
    """

    size_power: float
    link_power: float
    least_link: float


def agglomerate(
    graph: Sparse,
    sums: np.ndarray,
    sizes: np.ndarray,
    linkage: Linkage,
    discounts: list[tuple[np.ndarray, float]],
) -> np.ndarray:
    """The merges (kept, gone) of clusters with these `sums` of points and `sizes`, in order.

    For each of the `discounts`, the log cost is that much lower where two have the same label.
    """
    n_nodes = len(sizes)
    require_memory(12 * n_nodes**2, f"a tree over {n_nodes:,} clusters")
    groups = np.array([labels for labels, _ in discounts], np.int32).reshape(-1, n_nodes).T.copy()
    merges = np.empty((n_nodes - 1, 2), np.int64)
    communities.agglomerate(
        graph.to_scipy().toarray(),
        sums @ sums.T,
        sizes.astype(np.float32),
        row_sums(graph) + np.float32(1e-9),
        groups,
        np.array([discount for _, discount in discounts], np.float32),
        linkage.size_power,
        linkage.link_power,
        linkage.least_link,
        np.empty((n_nodes, n_nodes), np.float32),
        np.empty(n_nodes, np.int64),
        merges,
    )
    return merges


def line_histograms(
    points: np.ndarray,
    entries: tuple[np.ndarray, np.ndarray, np.ndarray],
    directions: np.ndarray,
    shifts: np.ndarray,
    n_bins: int,
) -> np.ndarray:
    """For each line, the histogram of ⟨point, direction⟩ + shift in bins of width 1.

    The `entries` are rows of `points`, their weights and their lines.
    """
    rows, weights, lines = entries
    rows, weights = rows.astype(np.int64, copy=False), weights.astype(np.float32, copy=False)

    def step(span: slice) -> np.ndarray:
        out = np.zeros((len(shifts), n_bins), np.float32)
        line_histogram(points, rows[span], weights[span], lines[span], directions, shifts, out)
        return out

    return parallel_sum(step, row_blocks(len(rows), 2**16))
