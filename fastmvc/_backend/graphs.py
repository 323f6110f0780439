"""Symmetric sparse matrices from lists of partners, and sums over their edges."""

from collections.abc import Callable

import numpy as np

from fastmvc._backend.arrays import Sparse, pad, padded
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.rows import ROW_BLOCK
from fastmvc._backend.threads import for_each, parallel_map, parallel_sum
from fastmvc._kernels import distances
from fastmvc._kernels.pairs import (
    count_pairs,
    gather_two_hops,
    merge_pairs,
    mirror_pairs,
    scale_entries,
)
from fastmvc._kernels.scaling import unit_rows

_PARTS = 4
_Block = tuple[np.ndarray, np.ndarray, np.ndarray]


def signed_matrix(partners: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> Sparse:
    """Eq. 10: a pair weighs `weights[group]`, or nothing if it was listed with both signs."""
    return _symmetrize(partners, groups, weights, True)


def neighbor_graph(partners: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> Sparse:
    """N(Σ weights[g]·N(A_g + A_gᵀ)) over the groups g of columns, with N(A) = D^-½ A D^-½.

    Normalizing each group alone lets a view with few pairs, such as citations, count in full.
    """
    return normalize(_symmetrize(partners, groups, weights, False))


def row_sums(matrix: Sparse) -> np.ndarray:
    sums = np.zeros(matrix.shape[0], np.float32)
    filled = np.flatnonzero(np.diff(matrix.offsets))
    sums[filled] = np.add.reduceat(matrix.weights, matrix.offsets[filled])
    return sums


def retention(links: Sparse) -> np.ndarray:
    """For each node of a graph of clusters, the share of its edges that stay inside it."""
    return links.to_scipy().diagonal() / (row_sums(links) + np.float32(1e-30))


def scale_edges(graph: Sparse, factors: np.ndarray) -> Sparse:
    """Multiply each entry (i, j) by factors[i]·factors[j], in place."""
    arrays = *graph.arrays, factors
    parallel_map(lambda span: scale_entries(*arrays, span.start, span.stop), graph.row_blocks(1))
    return graph


def normalize(graph: Sparse, slack: float = 0.0) -> Sparse:
    """Scale a symmetric graph in place to D^-½ A D^-½, with `slack` added to each degree."""
    degrees = np.maximum(row_sums(graph) + np.float32(slack), np.float32(1e-20))
    return scale_edges(graph, degrees**-0.5)


def _symmetrize(
    partners: np.ndarray, groups: np.ndarray, weights: np.ndarray, signed: bool
) -> Sparse:
    n_samples, n_groups = len(partners), len(weights)
    groups, partners = groups.astype(np.uint8), np.ascontiguousarray(partners)
    n_parts = int(np.clip(partners.size // 2**18, 1, _PARTS))
    parts = list(enumerate(row_blocks(n_samples, -(-n_samples // n_parts))))

    # Transpose the lists by counting; each part writes to its own stretch of every row.
    incoming = np.zeros((len(parts), n_groups, n_samples), np.int32)
    outgoing = np.zeros((n_groups, n_samples), np.int32)

    def count(part: tuple[int, slice]) -> None:
        count_pairs(partners, groups, part[1].start, part[1].stop, incoming[part[0]], outgoing)

    parallel_map(count, parts)
    listed = incoming.sum(1, np.int64)
    offsets = np.append(0, np.cumsum(listed.sum(0)))
    cursors = offsets[:-1] + np.cumsum(listed, 0) - listed
    mirrored = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.uint8)

    def mirror(part: tuple[int, slice]) -> None:
        mirror_pairs(partners, groups, part[1].start, part[1].stop, cursors[part[0]], *mirrored)

    parallel_map(mirror, parts)
    if signed:
        factors = weights[None].astype(np.float32)
    else:
        degrees = np.maximum(incoming.sum(0) + outgoing, 1)
        factors = np.ascontiguousarray(np.sqrt(weights / degrees.T), np.float32)

    def merge(span: slice) -> _Block:
        size = offsets[span.stop] - offsets[span.start] + partners[span].size + 1
        ends = np.empty(span.stop - span.start, np.int64)
        indices, values = np.empty(size, np.int32), np.empty(size, np.float32)
        lists = partners, groups, offsets, *mirrored, factors, signed
        merge_pairs(*lists, span.start, span.stop, np.full(n_samples, -1), ends, indices, values)
        return ends, indices, values

    blocks = row_blocks(n_samples, max(2048, n_samples // 64))
    return stack_blocks(merge, blocks, 2 * offsets[-1])


def stack_blocks(step: Callable[[slice], _Block], blocks: list[slice], room: int) -> Sparse:
    """A square matrix of at most `room` entries. `step` gives a block's rows: where each ends,
    and their indices and weights."""
    # Room that is not needed stays untouched, and so takes no memory.
    indices, weights = np.empty(room, np.int32), np.empty(room, np.float32)
    ends = [np.zeros(1, np.int64)]

    def append(block: _Block) -> None:
        ends.append(ends[-1][-1] + block[0])
        entries = slice(ends[-2][-1], ends[-1][-1])
        indices[entries], weights[entries] = (part[: block[0][-1]] for part in block[1:])

    for_each(step, blocks, append)
    offsets = np.concatenate(ends)
    return Sparse(offsets, indices[: offsets[-1]], weights[: offsets[-1]], len(offsets) - 1)


def renumber_lists(lists: list[tuple[np.ndarray, np.ndarray]], rows: np.ndarray) -> np.ndarray:
    """Some columns of several lists of partners, side by side, for a graph of `rows` alone."""
    position = np.full(len(lists[0][0]) + 1, -1, np.int32)
    position[rows] = np.arange(len(rows))
    partners = np.empty((len(rows), sum(len(columns) for _, columns in lists)), np.int32)

    def step(span: slice) -> None:
        parts = [part.take(rows[span], 0).take(columns, 1) for part, columns in lists]
        position.take(np.hstack(parts), out=partners[span], mode="wrap")

    parallel_map(step, row_blocks(len(rows), ROW_BLOCK))
    return partners


def two_hops(
    graph: Sparse, partners: np.ndarray, rows: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each group rows[starts[g]:starts[g + 1]]: itself, its neighbors, and the `partners` of
    both. The lists follow each other, and come with where they begin, the end last."""
    n_near = len(rows) + (graph.offsets[rows + 1] - graph.offsets[rows]).sum()
    size = min(n_near * (1 + partners.shape[1]), (len(starts) - 1) * len(partners))
    offsets, listed = np.zeros(len(starts), np.int64), np.empty(size + 1, np.int32)
    given = graph.offsets, graph.indices, partners, rows.astype(np.int32), starts
    gather_two_hops(*given, np.full(len(partners), -1, np.int32), offsets[1:], listed)
    return listed[: offsets[-1]], offsets


def edge_distances(graph: Sparse, points: np.ndarray) -> np.ndarray:
    """The squared length of each edge, between the `points` of its ends."""
    out = np.empty_like(graph.weights)

    def step(span: slice) -> None:
        offsets = graph.offsets[span.start : span.stop + 1]
        distances.edge_distances(offsets, graph.indices, points, span.start, out)

    parallel_map(step, graph.row_blocks(points.shape[1]))
    return out


def propagate(
    graph: Sparse, start: np.ndarray, share: float, n_steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Z ← the unit rows of share·W·Z + (1 − share)·start, `n_steps` times from Z = start.

    Also returns share·⟨Z, W·Z⟩ + 2(1 − share)·⟨Z, start⟩ before each step.
    """
    old, new, objective = pad(start), padded(*start.shape), np.empty(n_steps)

    def step(span: slice) -> float:
        product, anchor = np.empty_like(new[span]), pad(start[span])
        anchor *= np.float32((1 - share) / share)
        graph.rows_times(span, old, product)
        product += anchor
        unit_rows(product, new[span])
        return share * float(np.vdot(old[span], product) + np.vdot(old[span], anchor))

    for number in range(n_steps):
        objective[number] = parallel_sum(step, graph.row_blocks(start.shape[1]))
        old, new = new, old
    new = old  # Frees the spare array before the copy.
    return np.ascontiguousarray(old[:, : start.shape[1]]), objective
