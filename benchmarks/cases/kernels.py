"""Each compiled kernel on one thread, with its NumPy formula and the least work that it must do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.cases.baseline import Twins, plain
from fastmvc._backend import assign
from fastmvc._backend.arrays import Sparse, pad, padded, top_k
from fastmvc._backend.fixed_point import FixedPointMatrix, FixedPointRows, Groups
from fastmvc._backend.graphs import signed_matrix
from fastmvc._backend.simplex import project_on_simplex, score_block
from fastmvc._kernels import (
    ascent,
    distances,
    fixed_point,
    nearest,
    pairs,
    scaling,
    selection,
    simplex,
    sparse_product,
)

_DEGREE = 40


@dataclass(frozen=True)
class KernelCase(Twins):
    """`n_bytes` counts each array once for reading and once for writing. `numba_kernel` is None
    for Cython. `comparable` brings a result of either version to a common form."""

    n_bytes: int
    flops: int
    numba_kernel: Any = None
    comparable: Callable[[Any], Any] = np.asarray

    def error(self) -> float:
        """The largest difference from the formula, relative to the formula's largest value."""
        found, wanted = self.comparable(self.fast()), self.comparable(self.plain())
        return float(abs(found - wanted).max() / abs(wanted).max())


def _normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def _partners(n: int) -> np.ndarray:
    """Distinct for each row, and never the row itself."""
    steps = np.random.default_rng(0).integers(1, (n - 1) // _DEGREE + 1, (n, _DEGREE)).cumsum(1)
    return ((np.arange(n)[:, None] + steps) % n).astype(np.int32)


def _graph(n: int) -> Sparse:
    offsets, weights = np.arange(n + 1) * _DEGREE, abs(_normal(n * _DEGREE))
    return Sparse(offsets, _partners(n).ravel(), weights, n)


def _labels(n: int) -> np.ndarray:
    return np.random.default_rng(0).integers(20, size=n, dtype=np.int32)


def _filling(out: Any, kernel: Callable[..., Any], *arguments: Any, reset: Any = None) -> Any:
    """A call of `kernel` that returns its output `out`, first set to `reset` if that is given."""

    def call() -> Any:
        if reset is not None:
            out[...] = reset
        kernel(*arguments)
        return out

    return call


def _sparse_product(n: int) -> KernelCase:
    graph, dense, out = _graph(n), pad(_normal(n, 32)), padded(n, 32)
    matrix, fast = graph.to_scipy(), _filling(out, graph.rows_times, np.arange(n), dense, out)
    work = 8 * matrix.nnz + 2 * out.nbytes, 64 * matrix.nnz
    return KernelCase(fast, lambda: matrix @ dense, *work, sparse_product.sparse_product)


def _select_highest(n: int) -> KernelCase:
    scores, columns = _normal(n // 16, 1024), np.arange(1024)
    twins = lambda: top_k(scores, columns, 10, -9), lambda: plain().highest(scores, 10)
    return KernelCase(*twins, scores.nbytes, scores.size, selection.select_highest)


def _project_columns(n: int) -> KernelCase:
    scores, block = _normal(n, 30), score_block(30)
    blocks = [scores[start : start + block].T.copy() for start in range(0, n, block)]

    def fast() -> list[np.ndarray]:
        graphs = [part.copy() for part in blocks]
        for graph in graphs:
            project_on_simplex(graph)
        return graphs

    twins = fast, lambda: [plain().project_simplex(scores).T]
    work = 2 * scores.nbytes, 20 * scores.size
    return KernelCase(*twins, *work, simplex.project_columns, np.hstack)


def _add_gradient(n: int) -> KernelCase:
    arrays, factors, out = _normal(4, 16 * n), _normal(4), np.empty(16 * n, np.float32)
    fast = _filling(out, ascent.add_gradient, *arrays, factors, out, reset=0)
    work = arrays.nbytes + 2 * out.nbytes, 2 * arrays.size
    return KernelCase(fast, lambda: sum(factors[:, None] * arrays), *work, ascent.add_gradient)


def _step_traces(n: int) -> KernelCase:
    new, product, old, old_product, previous = arrays = _normal(5, 16 * n)

    def formula() -> tuple[float, ...]:
        step = new - old
        return new @ previous, new @ product, step @ step, step @ (product - old_product)

    work = arrays.nbytes, 2 * arrays.size
    return KernelCase(lambda: ascent.step_traces(*arrays), formula, *work, ascent.step_traces)


def _highest_products(n: int) -> KernelCase:
    queries, candidates = _normal(n // 16, 64), _normal(1024, 64)

    def scores(found: np.ndarray) -> np.ndarray:
        return np.take_along_axis(queries @ candidates.T, found, 1)

    twins = (
        lambda: assign.most_similar(queries, candidates, 10),
        lambda: plain().highest(queries @ candidates.T, 10),
    )
    work = queries.nbytes + candidates.nbytes, 2 * len(queries) * candidates.size
    return KernelCase(*twins, *work, nearest.highest_products, scores)


def _closest_rows(n: int) -> KernelCase:
    """On multiples of 1/8, which fixed point holds exactly."""
    points, rows = np.sign(_normal(n // 16 + 1024, 64)) / 8, np.arange(n // 16 + 1024)
    rounded, groups = FixedPointRows.of(points), Groups.all_pairs(rows[1024:], rows[:1024])
    queries, candidates = points[1024:], points[:1024]

    def scores(found: np.ndarray) -> np.ndarray:
        return np.take_along_axis(queries @ candidates.T, found, 1)

    twins = lambda: rounded.closest(groups, 10), lambda: plain().highest(queries @ candidates.T, 10)
    work = rounded.pairs.nbytes, 2 * len(queries) * candidates.size
    return KernelCase(*twins, *work, fixed_point.closest_rows, scores)


def _rounded_product(n: int) -> KernelCase:
    rows, matrix, offset = _normal(n // 4, 256), _normal(256, 64), _normal(64)
    rounded = FixedPointMatrix.of(matrix)
    twins = lambda: rounded.product(rows, offset), lambda: rows @ matrix - offset
    work = rows.nbytes * 5 // 4, 2 * len(rows) * matrix.size
    return KernelCase(*twins, *work, fixed_point.rounded_product)


def _add_by_label(n: int) -> KernelCase:
    points, labels = _normal(n, 64), _labels(n)

    def formula() -> np.ndarray:
        members = sp.csr_array((np.ones(n, np.float32), (labels, np.arange(n))))
        return members @ points / np.bincount(labels)[:, None]

    twins = lambda: assign.label_means(points, labels, 20), formula
    return KernelCase(*twins, points.nbytes, points.size, nearest.add_by_label)


def _column_moments(n: int) -> KernelCase:
    block, sums = abs(_normal(n, 128)) % 1, np.empty((6, 128))
    fast = _filling(sums, scaling.column_moments, block, np.zeros(128), np.ones(128), sums, reset=0)
    twins = fast, lambda: [np.nansum(block**power, 0, float) for power in (0, 0.5, 1, 2, 3, 4)]
    return KernelCase(*twins, block.nbytes, 12 * block.size, scaling.column_moments)


def _scale_dense(n: int) -> KernelCase:
    block, (origin, gain) = _normal(n, 128), _normal(2, 128).astype(np.float64)
    out, settings = (
        np.empty((n, 129), np.float32),
        (np.empty(0, np.float32), np.float32([1e15, 0, 1, 1e15])),
    )
    fast = _filling(
        out, scaling.scale_dense, block, origin, gain, *settings, out, np.empty(n, bool)
    )

    def formula() -> np.ndarray:
        return plain().unit_rows(np.column_stack([(block - origin) * gain, np.ones(n)]))

    return KernelCase(fast, formula, 2 * out.nbytes, 5 * out.size, scaling.scale_dense)


def _scale_sparse(n: int) -> KernelCase:
    rows, gain, out = _graph(n), np.linspace(1, 2, n), np.empty(n * _DEGREE, np.float32)
    values = rows.weights.astype(np.float64)
    arguments = rows.offsets, rows.indices, values, gain, True, True, out, np.empty(n, bool)

    def formula() -> np.ndarray:
        return plain().unit_rows(np.sqrt(values * gain[rows.indices]).reshape(n, -1)).ravel()

    fast = _filling(out, scaling.scale_sparse, *arguments)
    return KernelCase(fast, formula, 16 * out.size, 5 * out.size, scaling.scale_sparse)


def _unit_rows(n: int) -> KernelCase:
    points, out = _normal(n, 64), np.empty((n, 64), np.float32)
    twins = _filling(out, scaling.unit_rows, points, out), lambda: plain().unit_rows(points)
    return KernelCase(*twins, 2 * out.nbytes, 3 * out.size, scaling.unit_rows)


def _merge_pairs(n: int) -> KernelCase:
    """`count_pairs`, `mirror_pairs` and `merge_pairs`, which only work together."""
    partners, signs = _partners(n), np.arange(_DEGREE) // (_DEGREE // 2)
    weights = np.array([plain().POSITIVE, plain().NEGATIVE])
    return KernelCase(
        lambda: signed_matrix(partners, signs, weights).to_scipy(),
        lambda: plain().merge_pairs([np.hsplit(partners, 2)]),
        5 * partners.nbytes,
        0,
        comparable=sp.csr_array,
    )


def _scale_entries(n: int) -> KernelCase:
    graph, factors = _graph(n), abs(_normal(n))
    out = np.empty_like(graph.weights)
    arguments = graph.offsets, graph.indices, out, factors, 0, n
    return KernelCase(
        _filling(out, pairs.scale_entries, *arguments, reset=graph.weights),
        lambda: graph.weights * factors.repeat(_DEGREE) * factors[graph.indices],
        3 * out.nbytes,
        2 * out.size,
    )


def _edge_distances(n: int) -> KernelCase:
    graph, points, out = _graph(n), _normal(n, 32), np.empty(n * _DEGREE, np.float32)

    def formula() -> np.ndarray:
        return np.square(points.repeat(_DEGREE, 0) - points[graph.indices]).sum(1)

    fast = _filling(out, distances.edge_distances, graph.offsets, graph.indices, points, 0, out)
    work = points.nbytes + 2 * out.nbytes, 96 * out.size
    return KernelCase(fast, formula, *work, distances.edge_distances)


KERNELS = {
    make.__name__[1:]: make
    for make in (
        *(_sparse_product, _select_highest, _project_columns, _add_gradient, _step_traces),
        *(
            _highest_products,
            _closest_rows,
            _rounded_product,
            _add_by_label,
            _column_moments,
            _scale_dense,
            _scale_sparse,
            _unit_rows,
        ),
        *(_merge_pairs, _scale_entries, _edge_distances),
    )
}
