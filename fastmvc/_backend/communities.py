"""Operations on groups of a graph's nodes."""

import numpy as np

from fastmvc._backend.arrays import Sparse, multiply
from fastmvc._backend.blocks import row_blocks, weighted_blocks
from fastmvc._backend.graphs import row_sums, stack_blocks
from fastmvc._backend.resources import require_memory
from fastmvc._backend.threads import parallel_map, parallel_sum
from fastmvc._kernels import communities
from fastmvc._kernels.distances import line_histogram

_BLOCK_EDGES = 2**18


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
    starts = np.zeros(max(n_labels, int(labels.max(initial=-1)) + 1) + 2, np.int64)
    members = np.empty(len(labels), np.int64)
    communities.sort_by_label(np.ascontiguousarray(labels, np.int32), starts, members)
    return members, starts[:-1]


def _label_blocks(graph: Sparse, labels: np.ndarray) -> tuple[np.ndarray, list[slice]]:
    """Each label's number of edges, and runs of labels that make a task."""
    counts = np.bincount(labels, np.diff(graph.offsets)).astype(np.int64)
    return counts, weighted_blocks(counts, max(_BLOCK_EDGES, len(labels)))


def contract(graph: Sparse, labels: np.ndarray) -> Sparse:
    """HᵀWH, for the indicator matrix H of the labels."""
    if np.array_equal(labels, np.arange(len(labels))):
        return graph
    (members, starts), (counts, blocks) = members_of(labels), _label_blocks(graph, labels)
    given = *graph.arrays, np.ascontiguousarray(labels, np.int32), members
    room = np.minimum(counts, len(counts))

    def step(span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        size, ends = room[span].sum() + 1, np.empty(span.stop - span.start, np.int64)
        out = ends, np.empty(size, np.int32), np.empty(size, np.float32)
        communities.contract_rows(*given, starts[span.start :], np.full(len(counts), -1), *out)
        return out

    return stack_blocks(step, blocks, room.sum())


def move_nodes(
    graph: Sparse, labels: np.ndarray, within: np.ndarray, resolution: float, n_passes: int
) -> np.ndarray:
    """Raise the modularity by moving single nodes, none of which leaves its group `within`.

    No label may be in two groups. Then no group's moves bear on another's, and threads share them.
    """
    volumes, labels, n_nodes = row_sums(graph), labels.astype(np.int32), len(labels)
    within, groups = consecutive(within - within.min()), np.empty(n_nodes, np.int32)
    groups[labels], longest = within, np.diff(graph.offsets).max()
    given = *graph.arrays, volumes, groups, resolution / (volumes.sum() or 1), labels
    totals, (members, starts) = np.bincount(labels, volumes, n_nodes), members_of(within)

    def step(span: slice) -> None:
        nodes = members[starts[span.start] : starts[span.stop]]
        scratch = np.zeros(n_nodes, np.float32), np.empty(longest, np.int32)
        for _ in range(n_passes):
            if not communities.move_nodes(*given, totals, nodes, *scratch):
                break

    parallel_map(step, _label_blocks(graph, within)[1])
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


def agglomerate(
    graph: Sparse,
    sums: np.ndarray,
    sizes: np.ndarray,
    discounts: list[tuple[np.ndarray, float]],
) -> np.ndarray:
    """The merges (kept, gone) of clusters with these `sums` of points and `sizes`, in order.

    Merging a and b costs (1 − cos)·√(h/e), where cos is that of their centers, h is
    n_a·n_b/(n_a + n_b), and e is w_ab/√(vol_a·vol_b). For each of the `discounts`, the log
    cost is that much lower where two have the same label.
    """
    n_nodes = len(sizes)
    require_memory(8 * n_nodes**2, f"a tree over {n_nodes:,} clusters")
    groups = np.array([labels for labels, _ in discounts], np.int32).reshape(-1, n_nodes).T.copy()
    merges = np.empty((n_nodes - 1, 2), np.int64)
    communities.agglomerate(
        graph.to_scipy().toarray(),
        multiply(sums, sums.T),
        sizes.astype(np.float32),
        row_sums(graph) + np.float32(1e-9),
        groups,
        np.exp([-2.0 * discount for _, discount in discounts]),
        np.empty((n_nodes, 3), np.float32),
        np.empty(n_nodes),
        np.zeros((4, n_nodes), np.int64),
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

    return parallel_sum(step, row_blocks(len(rows), 2**14))
