"""Each sample's most similar samples: exactly where that is cheap, else among nearby cells."""

from collections.abc import Callable
from functools import partial
from math import isqrt
from queue import Empty, SimpleQueue

import numpy as np

from fastmvc._backend.arrays import Sparse, normalize_rows, padded, squared_norms, top_k
from fastmvc._backend.assign import assign, most_similar
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.communities import members_of, ranges
from fastmvc._backend.fixed_point import FixedPointRows, Groups
from fastmvc._backend.graphs import neighbor_graph, two_hops
from fastmvc._backend.rows import collect, derive
from fastmvc._backend.threads import parallel_map
from fastmvc._solvers.kmeans import quantize

EXACT_SAMPLES = 5000
_RECALL, _TRIALS, _PROBES = 0.9, 64, 3
# The recall of the trials is an estimate, so they may miss only this much of what is allowed.
_CAUTION = 0.85
# Cells fit sparse rows less well.
_CANDIDATES, _SPARSE_CANDIDATES = 600, 1200
# A round of refinement costs about as much as this many candidates for each sample.
_ROUND = 2000
_FOLLOWED, _GROUP = 10, 16
_SPARSE_TILE = 64
# A stray's squared distance from a neighbor is this many times the neighbor's own.
_STRAY, _MOST_STRAYS = 6, 1000
# Zero similarity, give or take the rounding of float32 or of fixed point, is no pair.
_NO_SIMILARITY, _NO_ROUNDED_SIMILARITY = 1e-6, 1e-3

Search = Callable[[Groups], np.ndarray]


def _exact_neighbors(points: np.ndarray, rows: np.ndarray, n_neighbors: int) -> np.ndarray:
    block = points.take(rows, 0)
    found = most_similar(block, block, n_neighbors, _NO_SIMILARITY, own=0)
    return np.append(rows, -1).take(found)


def _sparse_search(matrix: Sparse, n_neighbors: int, groups: Groups) -> np.ndarray:
    """A few queries at a time are spread out as dense columns, and the candidates multiply them.

    A group's queries follow each other among its candidates.
    """
    lengths, spare = np.diff(matrix.offsets), SimpleQueue[np.ndarray]()

    def step(tile: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        (queries, candidates), lanes = tile, np.arange(len(tile[0]))
        entries = ranges(matrix.offsets[queries], lengths[queries])
        cells = matrix.indices[entries], np.repeat(lanes, lengths[queries])
        try:
            spread = spare.get_nowait()
        except Empty:
            spread = padded(matrix.n_columns, _SPARSE_TILE)
        spread[cells], scores = matrix.weights[entries], padded(len(candidates), _SPARSE_TILE)
        matrix.rows_times(candidates, spread, scores)
        spread[cells] = 0
        spare.put(spread)
        scores = np.ascontiguousarray(scores[:, : len(lanes)].T)
        scores[lanes, (candidates == queries[0]).argmax() + lanes] = -1
        return top_k(scores, candidates, n_neighbors, _NO_SIMILARITY)

    tiles = [
        (groups.queries[begin:end][tile], groups.candidates[first:last])
        for begin, end, first, last in groups.bounds
        for tile in row_blocks(end - begin, _SPARSE_TILE)
    ]
    return np.vstack(parallel_map(step, tiles))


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
    Where a `recall` (for dense rows only) takes many cells, neighbors' neighbors are tried first.
    """
    rows = rng.permutation(np.flatnonzero(present))  # So that sorted input shapes nothing.
    partners = np.full((len(points), n_neighbors), -1, np.int32)
    if not len(rows):
        return partners, np.arange(len(points))
    if len(rows) <= EXACT_SAMPLES or recall == 1:
        if sparse_rows is None:
            partners[rows] = _exact_neighbors(points, rows, n_neighbors)
        else:
            partners[rows] = _sparse_search(sparse_rows, n_neighbors, Groups.all_pairs(rows, rows))
        return partners, np.arange(len(points))

    rounded = FixedPointRows.of(points)
    search: Search = partial(rounded.closest, n_best=n_neighbors, floor=_NO_ROUNDED_SIMILARITY)
    if sparse_rows is not None:
        search = partial(_sparse_search, sparse_rows, n_neighbors)
    n_cells = min(isqrt(3 * len(rows)), len(rows) // (4 * n_neighbors) + 1)
    centers = _centers(points.take(rows[-16 * n_cells :], 0), n_cells, rng)

    def probe(n_probes: int) -> np.ndarray:
        if 2 * n_probes > n_cells:  # The cells would cost more than they save.
            cells = Groups.all_pairs(rows, rows)
        else:
            cells = _cells(rounded, rows, centers, n_probes)
        partners[cells.queries] = search(cells)
        return cells.queries

    budget = _ROUND if recall else _CANDIDATES if sparse_rows is None else _SPARSE_CANDIDATES
    affordable, absent = max(budget * n_cells // len(rows), _PROBES), np.flatnonzero(~present)

    def finish(n_probes: int) -> tuple[np.ndarray, np.ndarray]:
        order = probe(n_probes)
        if sparse_rows is None:
            _search_strays(search, points, rows, partners)
        return partners, np.append(order, absent)

    if recall is None and affordable == _PROBES:
        return finish(_PROBES)

    # A few rows meet all others, to see in how many cells their neighbors must be candidates.
    trials = rows[: _TRIALS * (1 if recall is None else 4)]
    truth, wanted = search(Groups.all_pairs(trials, rows)), 1 - _CAUTION * (1 - (recall or _RECALL))
    n_probes = _probes_needed(points, centers, trials, truth, wanted)
    if recall is None:
        n_probes = min(n_probes, affordable)
    while n_probes > 2 * affordable:
        order = probe(affordable)
        if _refine(search, partners, order, trials, truth, wanted):
            return partners, np.append(order, absent)
        affordable *= 4
    return finish(n_probes)


def _search_strays(
    search: Search, points: np.ndarray, rows: np.ndarray, partners: np.ndarray
) -> None:
    """A few of the `rows` meet all others: those much farther from a neighbor than it is from its.

    Among more clusters than cells, a row may fall in a cell that its cluster does not probe.
    """
    near = partners[:, partners.shape[1] // 3]
    squares = derive(
        lambda own, other: squared_norms(own - points[other])[:, None], points, near, width=1
    )
    squares = collect(squares)[:, 0] * (near >= 0)
    ratios = squares / (squares[near] + _NO_SIMILARITY)
    if len(strays := np.flatnonzero(ratios > _STRAY)):
        strays = strays[np.argsort(-ratios[strays], kind="stable")[:_MOST_STRAYS]]
        partners[strays] = search(Groups.all_pairs(strays, rows))


def _centers(points: np.ndarray, n_cells: int, rng: np.random.Generator) -> np.ndarray:
    """Of the cells, in an order in which similar ones follow each other."""
    centers = normalize_rows(quantize(points, n_cells, rng))
    return centers[
        np.argsort(assign(centers, quantize(centers, isqrt(n_cells), rng)), kind="stable")
    ]


def _probes_needed(
    points: np.ndarray, centers: np.ndarray, queries: np.ndarray, truth: np.ndarray, recall: float
) -> int:
    """The rank of a query's cell among its neighbor's nearest that a share `recall` is within."""
    numbers, slots = np.nonzero(truth >= 0)
    cells = (points[queries] @ centers.T).argmax(1)[numbers]
    closeness = points[truth[numbers, slots]] @ centers.T
    ranks = 1 + (closeness > closeness[np.arange(len(cells)), cells][:, None]).sum(1)
    return max(int(np.quantile(ranks, recall, method="higher")) if len(ranks) else 0, 2)


def _cells(rounded: FixedPointRows, rows: np.ndarray, centers: np.ndarray, n_probes: int) -> Groups:
    """Each cell's own rows meet those that have it among their `n_probes` nearest."""
    pairs = Groups.all_pairs(rows, np.arange(len(centers)))
    cells = rounded.closest(pairs, n_probes, among=FixedPointRows.of(centers))
    # A crowded cell is dealt into several.
    sizes = np.bincount(cells[:, 0], minlength=len(centers))
    parts = np.maximum(-(-sizes // (8 * len(rows) // len(centers))), 1)
    if parts.max() > 1:
        cells = (np.cumsum(parts) - parts)[cells] + np.arange(len(rows))[:, None] % parts[cells]
    own, starts = members_of(cells[:, 0], parts.sum())
    # Column by column, so that the likeliest candidates come first.
    met, offsets = members_of(cells.T.ravel(), parts.sum())
    return Groups.of(rows[own], starts, rows.take(met, mode="wrap"), offsets)


def _refine(
    search: Search,
    partners: np.ndarray,
    order: np.ndarray,
    trials: np.ndarray,
    truth: np.ndarray,
    recall: float,
) -> bool:
    """Improve the `partners` until the `trials` have a share `recall` of their `truth`.

    Each round gains less, so this gives up, with False, once twice the last gain would not do.
    """

    def found() -> float:
        return (partners[trials][:, None] == truth[..., None]).any(2)[truth >= 0].mean()

    now, gain = found(), 1.0
    while now < recall <= now + 2 * gain:
        _search_two_hops(search, partners, order)
        now, gain = found(), found() - now
    return now >= recall


def _search_two_hops(search: Search, partners: np.ndarray, order: np.ndarray) -> None:
    """Rows that follow each other in `order` share as candidates their own partners and those of
    their neighbors, which include the rows that list them."""
    old, leading = partners.copy(), partners[:, :_FOLLOWED]
    graph = neighbor_graph(leading, np.zeros(leading.shape[1]), np.ones(1))

    def step(span: slice) -> None:
        rows = order[span]
        starts = np.append(np.arange(0, len(rows), _GROUP), len(rows))
        partners[rows] = search(Groups.of(rows, starts, *two_hops(graph, old, rows, starts)))

    parallel_map(step, row_blocks(len(order), 128 * _GROUP))
