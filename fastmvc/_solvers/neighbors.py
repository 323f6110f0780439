"""Each sample's most similar samples: exactly where that is cheap, else among nearby cells."""

from collections.abc import Callable
from math import isqrt

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._backend.rows import spans
from fastmvc._kernels.selection import select_highest
from fastmvc._solvers.algebra import Sparse, padded
from fastmvc._solvers.kmeans import nearest, quantise

EXACT_SAMPLES = 5000
_TILE_CELLS = 2**18
_SPARSE_TILE = 64
# Zero similarity, give or take rounding, is no pair.
_NO_SIMILARITY = 1e-6

Similarity = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the row numbers of queries and of candidates to their matrix of scores."""


def highest(scores: np.ndarray, candidates: np.ndarray, n_best: int, floor: float) -> np.ndarray:
    """The `candidates` with each row's highest scores above `floor`, best first, padded with −1."""
    n_rows, n_columns = scores.shape
    n_groups = 64 * -(-max(2 * n_best, n_columns // 48) // 64)
    columns = np.empty((n_rows, n_best), np.int32)
    scratch = np.empty(n_groups, np.float32), np.empty(n_columns + 1, np.float32)
    select_highest(scores, np.float32(floor), *scratch, np.empty(n_columns + 1, np.int32), columns)
    return np.append(candidates.astype(np.int32), np.int32(-1)).take(columns)


def _sparse_similarity(matrix: Sparse) -> Similarity:
    """Inner products of sparse rows: a few queries are spread out, and the candidates multiply."""
    rows = matrix.to_scipy()

    def similarity(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        scores = np.empty((len(queries), len(candidates)), np.float32)
        spread, out = padded(matrix.n_columns, _SPARSE_TILE), padded(len(candidates), _SPARSE_TILE)
        entries = rows[queries]
        for span in spans(len(queries), _SPARSE_TILE):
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
    points: np.ndarray, rows: np.ndarray, rng: np.random.Generator, executor: Executor
) -> tuple[list[np.ndarray], np.ndarray]:
    """About √n groups of nearby rows, none very large, and their centres."""
    side = isqrt(len(rows))
    present = points if len(rows) == len(points) else points[rows]
    centres = quantise(present, side, rng, executor)
    labels = nearest(present, centres, executor).astype(np.uint16)
    members = np.split(rows[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels)))
    # A large cell is dealt out in turn, so that sorted input gives no piece a character of its own.
    pieces = [-(-len(cell) // (3 * side)) for cell in members]
    cells = [
        cell[i::count] for cell, count in zip(members, pieces, strict=True) for i in range(count)
    ]
    return cells, centres[np.repeat(np.arange(len(pieces)), pieces)]


def find_neighbors(
    points: np.ndarray,
    present: np.ndarray,
    n_neighbors: int,
    rng: np.random.Generator,
    executor: Executor,
    sparse_rows: Sparse | None = None,
    reach: int = 4,
) -> tuple[np.ndarray, np.ndarray]:
    """The n × K nearest by cosine, best first and padded with −1, and an order of the samples in
    which neighbours lie close together.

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
        partners[queries] = highest(scores, candidates, n_neighbors, _NO_SIMILARITY)

    if len(rows) <= EXACT_SAMPLES:
        tile = max(4 * _SPARSE_TILE, _TILE_CELLS // max(len(rows), 1))
        executor.map(lambda own: search(own, rows), spans(len(rows), tile))
        return partners, np.arange(len(points))

    cells, centres = _cells(points, rows, rng, executor)
    sizes = np.array([len(cell) for cell in cells])
    n_candidates = max(reach * isqrt(len(rows)), 1024, 4 * n_neighbors)
    closeness = centres @ centres.T - np.einsum("ij,ij->i", centres, centres) / 2
    np.fill_diagonal(closeness, np.inf)

    def search_cell(cell: int) -> None:
        nearby = np.argsort(-closeness[cell])
        enough = np.searchsorted(np.cumsum(sizes[nearby]), n_candidates) + 1
        candidates = np.concatenate([cells[other] for other in nearby[: max(enough, 3)]])
        search(slice(0, sizes[cell]), candidates)

    executor.map(search_cell, range(len(cells)))
    return partners, np.concatenate([*cells, np.flatnonzero(~present)])
