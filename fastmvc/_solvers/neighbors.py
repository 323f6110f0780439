"""Each sample's most similar samples: exactly where that is cheap, else among nearby cells."""

from collections.abc import Callable
from math import isqrt
from queue import Empty, SimpleQueue

import numpy as np

from fastmvc._backend.arrays import Sparse, normalize_rows, padded, top_k
from fastmvc._backend.assign import assign, most_similar
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.communities import members_of, ranges
from fastmvc._backend.threads import parallel_map
from fastmvc._solvers.kmeans import quantize

EXACT_SAMPLES = 5000
_RECALL, _CANDIDATES, _TRIALS = 0.9, 600, 64
_SPARSE_TILE = 64
# Zero similarity, give or take rounding, is no pair.
_NO_SIMILARITY = 1e-6

Search = Callable[[np.ndarray, slice, int], np.ndarray]
"""The neighbors of some rows, a slice of the candidates, of which the first few are likeliest."""


def _dense_search(points: np.ndarray, n_neighbors: int) -> Search:
    def search(candidates: np.ndarray, own: slice, n_likely: int) -> np.ndarray:
        block = points.take(candidates, 0)
        found = most_similar(
            block[own], block, n_neighbors, _NO_SIMILARITY, None, own.start, n_likely
        )
        return np.append(candidates, -1).take(found)

    return search


def _sparse_search(matrix: Sparse, n_neighbors: int) -> Search:
    """A few queries at a time are spread out as dense columns, and the candidates multiply them."""
    lengths, spare = np.diff(matrix.offsets), SimpleQueue[np.ndarray]()

    def search(candidates: np.ndarray, own: slice, _n_likely: int) -> np.ndarray:
        def step(tile: slice) -> np.ndarray:
            queries, lanes = candidates[own][tile], np.arange(tile.stop - tile.start)
            entries = ranges(matrix.offsets[queries], lengths[queries])
            cells = matrix.indices[entries], np.repeat(lanes, lengths[queries])
            try:
                spread = spare.get_nowait()
            except Empty:
                spread = padded(matrix.n_columns, _SPARSE_TILE)
            spread[cells], scores = matrix.weights[entries], padded(len(candidates), _SPARSE_TILE)
            matrix.rows_times(candidates, spread, scores)
            spread[cells], scores[own.start + tile.start + lanes, lanes] = 0, -1
            spare.put(spread)
            scores = np.ascontiguousarray(scores[:, : len(lanes)].T)
            return top_k(scores, candidates, n_neighbors, _NO_SIMILARITY)

        return np.vstack(parallel_map(step, row_blocks(own.stop - own.start, _SPARSE_TILE)))

    return search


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
    rows = rng.permutation(np.flatnonzero(present))  # So that sorted input shapes nothing.
    partners = np.full((len(points), n_neighbors), -1, np.int32)
    if not len(rows):
        return partners, np.arange(len(points))
    if sparse_rows is None:
        search = _dense_search(points, n_neighbors)
    else:
        search = _sparse_search(sparse_rows, n_neighbors)
    if len(rows) <= EXACT_SAMPLES or recall == 1:
        partners[rows] = search(rows, slice(0, len(rows)), len(rows))
        return partners, np.arange(len(points))

    given = points.take(rows, 0)
    centers = _centers(given, min(isqrt(3 * len(rows)), len(rows) // (4 * n_neighbors) + 1), rng)
    # A few rows are searched exactly, to see in how many cells their neighbors must be candidates.
    trials = slice(0, _TRIALS * (1 if recall is None else 4))
    needed = _probes_needed(points, centers, rows[trials], search(rows, trials, 0))
    n_probes = int(np.quantile(needed, recall or _RECALL, method="higher")) if len(needed) else 1
    budget = _CANDIDATES * (1 if sparse_rows is None else 2)  # Cells fit sparse rows less well.
    affordable = len(centers) if recall else max(budget * len(centers) // len(rows), 3)
    cells = _cells(given, centers, min(max(n_probes, 2), affordable, len(centers)))

    def search_cell(cell: tuple[np.ndarray, np.ndarray]) -> None:
        candidates, own = rows[np.concatenate(cell)], slice(0, len(cell[0]))
        partners[candidates[own]] = search(candidates, own, own.stop)

    parallel_map(search_cell, cells)
    return partners, np.append(
        rows[np.concatenate([own for own, _ in cells])], np.flatnonzero(~present)
    )


def _centers(points: np.ndarray, n_cells: int, rng: np.random.Generator) -> np.ndarray:
    """Of the cells, in an order in which similar ones follow each other."""
    centers = normalize_rows(quantize(points, n_cells, rng))
    return centers[
        np.argsort(assign(centers, quantize(centers, isqrt(n_cells), rng)), kind="stable")
    ]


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
    nearest = most_similar(points, centers, n_probes)

    def listed(cells: np.ndarray) -> list[np.ndarray]:
        members, starts = members_of(cells.ravel(), len(centers))
        return np.split(members // max(cells.shape[1], 1), starts[1:-1])

    largest = 8 * len(points) // len(centers)
    return [
        (own[i::count], others[i::count])
        for own, others in zip(listed(nearest[:, :1]), listed(nearest[:, 1:]), strict=True)
        for count in [-(-len(own) // largest)]
        for i in range(count)
    ]
