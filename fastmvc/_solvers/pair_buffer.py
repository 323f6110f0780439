"""The fixed-size memory of pairs, and the symmetric matrix W made from it."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.executor import INLINE, Executor
from fastmvc._backend.rows import block_rows, place, spans
from fastmvc._kernels.pairs import count_pairs, merge_pairs, mirror_pairs, scale_entries
from fastmvc._solvers.algebra import Sparse

_PARTS = 4


@dataclass(frozen=True)
class PairBuffer:
    """Each sample's partners, one column to a slot and −1 in an empty one.

    A column holds every sample's partner of one rank from one list: `sources` names the list (a
    view, or a sign), and `depths` says how far down it the column stands, from 0 to 1.
    """

    partners: np.ndarray
    sources: np.ndarray
    depths: np.ndarray

    @classmethod
    def empty(cls, n_samples: int, budget: int) -> "PairBuffer":
        partners = np.full((n_samples, budget), -1, np.int32)
        return cls(partners, np.full(budget, -1), np.full(budget, np.inf))

    def grown(self, n_samples: int) -> "PairBuffer":
        return PairBuffer(place(self.partners, None, n_samples, -1), self.sources, self.depths)

    def merged(
        self,
        partners: np.ndarray,
        source: int,
        worth: np.ndarray | None = None,
        executor: Executor = INLINE,
    ) -> "PairBuffer":
        """With one more list. Over the budget, every list gives up its last ranks first; a list
        whose source has a low `worth` gives up more."""
        budget, length = self.partners.shape[1], partners.shape[1]
        sources = np.append(self.sources, np.full(length, source))
        depths = np.append(self.depths, (np.arange(length) + 0.5) / max(length, 1))
        cost = depths if worth is None else depths / np.maximum(worth[sources], 1e-12)
        kept = np.sort(np.argsort(cost, kind="stable")[:budget])
        old, new = kept[kept < budget], kept[kept >= budget] - budget
        merged = np.empty_like(self.partners)

        def gather(span: slice) -> None:
            merged[span, : len(old)] = self.partners[span].take(old, 1)
            merged[span, len(old) :] = partners[span].take(new, 1)

        executor.map(gather, spans(len(merged), block_rows(budget)))
        return PairBuffer(merged, sources[kept], depths[kept])


def signed_matrix(
    partners: np.ndarray, groups: np.ndarray, weights: np.ndarray, executor: Executor
) -> Sparse:
    """Eq. 10: a pair weighs `weights[group]`, or nothing if it was listed with both signs."""
    return _symmetrise(partners, groups, weights, True, executor)


def neighbor_graph(
    partners: np.ndarray, groups: np.ndarray, weights: np.ndarray, executor: Executor
) -> Sparse:
    """N(Σ weights[g]·N(A_g + A_gᵀ)) over the groups g of columns, with N(A) = D^-½ A D^-½.

    Normalising each group alone lets a view with few pairs, such as citations, count in full.
    """
    return normalise(_symmetrise(partners, groups, weights, False, executor), executor)


def row_sums(matrix: Sparse) -> np.ndarray:
    sums = np.zeros(matrix.shape[0], np.float32)
    filled = np.flatnonzero(np.diff(matrix.offsets))
    sums[filled] = np.add.reduceat(matrix.weights, matrix.offsets[filled])
    return sums


def normalise(graph: Sparse, executor: Executor, slack: float = 0.0) -> Sparse:
    """Scale a symmetric graph in place to D^-½ A D^-½, with `slack` added to each degree."""
    factors = np.maximum(row_sums(graph) + np.float32(slack), np.float32(1e-20)) ** -0.5
    arrays = graph.offsets, graph.indices, graph.weights, factors
    executor.map(lambda span: scale_entries(*arrays, span.start, span.stop), graph.spans(1))
    return graph


def _symmetrise(
    partners: np.ndarray, groups: np.ndarray, weights: np.ndarray, signed: bool, executor: Executor
) -> Sparse:
    n_samples, n_groups = len(partners), len(weights)
    groups, partners = groups.astype(np.uint8), np.ascontiguousarray(partners)
    n_parts = int(np.clip(partners.size // 2**18, 1, _PARTS))
    parts = list(enumerate(spans(n_samples, -(-n_samples // n_parts))))

    # Transpose the lists by counting; each part writes to its own stretch of every row.
    incoming = np.zeros((len(parts), n_groups, n_samples), np.int32)
    outgoing = np.zeros((n_groups, n_samples), np.int32)

    def count(part: tuple[int, slice]) -> None:
        count_pairs(partners, groups, part[1].start, part[1].stop, incoming[part[0]], outgoing)

    executor.map(count, parts)
    listed = incoming.sum(1, np.int64)
    offsets = np.append(0, np.cumsum(listed.sum(0)))
    cursors = offsets[:-1] + np.cumsum(listed, 0) - listed
    mirrored = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.uint8)

    def mirror(part: tuple[int, slice]) -> None:
        mirror_pairs(partners, groups, part[1].start, part[1].stop, cursors[part[0]], *mirrored)

    executor.map(mirror, parts)
    if signed:
        factors = weights[None].astype(np.float32)
    else:
        degrees = np.maximum(incoming.sum(0) + outgoing, 1)
        factors = np.ascontiguousarray(np.sqrt(weights / degrees.T), np.float32)

    def merge(span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        size = offsets[span.stop] - offsets[span.start] + partners[span].size + 1
        ends = np.empty(span.stop - span.start, np.int64)
        indices, values = np.empty(size, np.int32), np.empty(size, np.float32)
        lists = partners, groups, offsets, *mirrored, factors, signed
        merge_pairs(*lists, span.start, span.stop, np.full(n_samples, -1), ends, indices, values)
        return np.diff(ends, prepend=0), indices[: ends[-1]], values[: ends[-1]]

    blocks = executor.map(merge, spans(n_samples, max(2048, n_samples // 64)))
    lengths, indices, values = executor.map(np.concatenate, list(zip(*blocks, strict=True)))
    return Sparse(np.append(0, np.cumsum(lengths)), indices, values, n_samples)
