"""Each sample's most similar samples: exactly where that is cheap, else among nearby cells."""

from collections.abc import Callable
from math import isqrt

import numpy as np

from fastmvc._backend.arrays import Sparse, normalize_rows, padded, top_k
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.communities import members_of
from fastmvc._backend.threads import parallel_map
from fastmvc._solvers.kmeans import quantize

EXACT_SAMPLES = 5000
_RECALL, _CANDIDATES, _TRIALS = 0.9, 1100, 64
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


def find_neighbors(
    points: np.ndarray,
    present: np.ndarray,
    n_neighbors: int,
    rng: np.random.Generator,
    sparse_rows: Sparse | None = None,
    recall: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The n × K nearest by cosine, best first and padded with −1, and an order of the samples in
    which neighbors lie close together.

    `points` are unit rows. If `sparse_rows` is given, similarity is measured there and `points`
    serve only to form the cells. Beyond EXACT_SAMPLES, a sample belongs to the nearest of √(3n)
    cells, and is a candidate in the few nearest: as many as it takes to find a share `recall` of
    the true neighbors. By default that is _RECALL, as far as _CANDIDATES for each sample allow.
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

    if len(rows) <= EXACT_SAMPLES or recall == 1:
        tile = int(np.clip(2**24 // max(len(rows), 1), 16, 4 * _SPARSE_TILE))
        parallel_map(lambda own: search(own, rows), row_blocks(len(rows), tile))
        return partners, np.arange(len(points))

    given = points if present.all() else points[rows]
    n_cells = min(isqrt(3 * len(rows)), len(rows) // (4 * n_neighbors) + 1)
    centers = normalize_rows(quantize(given, n_cells, rng))
    # A few rows are searched exactly, to see in how many cells their neighbors must be candidates.
    step = len(rows) // (_TRIALS * (1 if recall is None else 4))
    trials = rows[::step]

    def search_trials(span: slice) -> np.ndarray:
        scores = similarity(trials[span], rows)
        np.fill_diagonal(scores[:, span.start * step :: step], -1)
        return top_k(scores, rows, n_neighbors, _NO_SIMILARITY)

    exact = np.vstack(parallel_map(search_trials, row_blocks(len(trials), 36)))
    needed = _probes_needed(points, centers, trials, exact)
    n_probes = int(np.quantile(needed, recall or _RECALL, method="higher")) if len(needed) else 1
    affordable = n_cells if recall else max(_CANDIDATES * n_cells // len(rows), 3)
    cells = _cells(given, centers, min(max(n_probes, 2), affordable, len(centers)))

    def search_cell(cell: tuple[np.ndarray, np.ndarray]) -> None:
        search(slice(0, len(cell[0])), rows[np.concatenate(cell)])

    parallel_map(search_cell, cells)
    return partners, np.append(
        rows[np.concatenate([own for own, _ in cells])], np.flatnonzero(~present)
    )


def _probes_needed(
    points: np.ndarray, centers: np.ndarray, queries: np.ndarray, neighbors: np.ndarray
) -> np.ndarray:
    """For each pair, the rank of the query's cell among the neighbor's nearest, from 1."""
    numbers, slots = np.nonzero(neighbors >= 0)
    cells = (points[queries] @ centers.T).argmax(1)[numbers]
    closeness = points[neighbors[numbers, slots]] @ centers.T
    return 1 + (closeness > closeness[np.arange(len(cells)), cells][:, None]).sum(1)


def _cells(
    points: np.ndarray, centers: np.ndarray, n_probes: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each cell's own rows, and the other rows that have it among their `n_probes` nearest."""
    numbers = np.arange(len(centers))
    nearest = np.vstack(
        parallel_map(
            lambda span: top_k(points[span] @ centers.T, numbers, n_probes, -2),
            row_blocks(len(points), max(_TILE_CELLS // len(centers), 256)),
        )
    )

    def listed(cells: np.ndarray) -> list[np.ndarray]:
        members, starts = members_of(cells.ravel(), len(centers))
        return np.split(members // max(cells.shape[1], 1), starts[1:-1])

    # A large cell is dealt out in turn, so that sorted input gives no piece a character of its own.
    largest = 8 * len(points) // len(centers)
    return [
        (own[i::count], others[i::count])
        for own, others in zip(listed(nearest[:, :1]), listed(nearest[:, 1:]), strict=True)
        for count in [-(-len(own) // largest)]
        for i in range(count)
    ]
