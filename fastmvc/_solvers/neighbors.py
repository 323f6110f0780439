"""Each sample's most similar samples: exactly where that is cheap, else among nearby cells."""

from collections.abc import Callable
from math import isqrt

import numpy as np

from fastmvc._backend.arrays import Sparse, padded, top_k
from fastmvc._backend.assign import assign
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.threads import parallel_map
from fastmvc._solvers.kmeans import quantize

EXACT_SAMPLES = 5000
_TILE_CELLS = 2**18
_SPARSE_TILE = 64
# Zero similarity, give or take rounding, is no pair.
_NO_SIMILARITY = 1e-6

Similarity = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the row numbers of queries and of candidates to their matrix of scores."""


def _sparse_similarity(matrix: Sparse) -> Similarity:
    """Inner products of sparse rows: a few queries are spread out, and the candidates multiply."""
    rows = matrix.to_scipy()

    def similarity(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        scores = np.empty((len(queries), len(candidates)), np.float32)
        spread, out = padded(matrix.n_columns, _SPARSE_TILE), padded(len(candidates), _SPARSE_TILE)
        entries = rows[queries]
        for span in row_blocks(len(queries), _SPARSE_TILE):
            offsets = entries.indptr[span.start : span.stop + 1]
            stored = slice(offsets[0], offsets[-1])
            cells = (
                entries.indices[stored],
                np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)),
            )
            spread[cells] = entries.data[stored]
            matrix.rows_times(candidates, spread, out)
            scores[span] = out[:, : span.stop - span.start].T
            spread[cells] = 0
        return scores

    return similarity


def _cells(
    points: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """About √n groups of nearby rows, none very large, and their centers."""
    side = isqrt(len(rows))
    present = points if len(rows) == len(points) else points[rows]
    centers = quantize(present, side, rng)
    labels = assign(present, centers).astype(np.uint16)
    members = np.split(rows[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels)))
    # A large cell is dealt out in turn, so that sorted input gives no piece a character of its own.
    pieces = [-(-len(cell) // (3 * side)) for cell in members]
    cells = [
        cell[i::count] for cell, count in zip(members, pieces, strict=True) for i in range(count)
    ]
    return cells, centers[np.repeat(np.arange(len(pieces)), pieces)]


def find_neighbors(
    points: np.ndarray,
    present: np.ndarray,
    n_neighbors: int,
    rng: np.random.Generator,
    sparse_rows: Sparse | None = None,
    reach: int = 4,
) -> tuple[np.ndarray, np.ndarray]:
    """The n × K nearest by cosine, best first and padded with −1, and an order of the samples in
    which neighbors lie close together.

    `points` are unit rows. If `sparse_rows` is given, similarity is measured there and `points`
    serve only to form the cells. Beyond EXACT_SAMPLES a sample meets reach·√n candidates: its own
    cell and the cells nearest to it.
    """
    rows = np.flatnonzero(present)
    partners = np.full((len(points), n_neighbors), -1, np.int32)

    def dense_similarity(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        others = points if candidates is rows and present.all() else points.take(candidates, 0)
        return points.take(queries, 0) @ others.T

    similarity = dense_similarity if sparse_rows is None else _sparse_similarity(sparse_rows)

    def search(own: slice, candidates: np.ndarray) -> None:
        queries = candidates[own]
        scores = similarity(queries, candidates)
        np.fill_diagonal(scores[:, own], -1)
        partners[queries] = top_k(scores, candidates, n_neighbors, _NO_SIMILARITY)

    if len(rows) <= EXACT_SAMPLES:
        tile = max(4 * _SPARSE_TILE, _TILE_CELLS // max(len(rows), 1))
        parallel_map(lambda own: search(own, rows), row_blocks(len(rows), tile))
        return partners, np.arange(len(points))

    cells, centers = _cells(points, rows, rng)
    sizes = np.array([len(cell) for cell in cells])
    n_candidates = max(reach * isqrt(len(rows)), 1024, 4 * n_neighbors)
    closeness = centers @ centers.T - np.einsum("ij,ij->i", centers, centers) / 2
    np.fill_diagonal(closeness, np.inf)

    def search_cell(cell: int) -> None:
        nearby = np.argsort(-closeness[cell])
        enough = np.searchsorted(np.cumsum(sizes[nearby]), n_candidates) + 1
        candidates = np.concatenate([cells[other] for other in nearby[: max(enough, 3)]])
        search(slice(0, sizes[cell]), candidates)

    parallel_map(search_cell, range(len(cells)))
    return partners, np.concatenate([*cells, np.flatnonzero(~present)])
