"""Each Numba kernel against its formula."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from fastmvc._backend.arrays import Sparse, multiply, normalize_rows, pad, padded, top_k
from fastmvc._backend.assign import assign, label_means, margins, most_similar, nearest_centers
from fastmvc._backend.fixed_point import FixedPointMatrix, FixedPointRows, Groups
from fastmvc._backend.simplex import project_on_simplex
from fastmvc._kernels.ascent import add_gradient, step_traces
from fastmvc._kernels.scaling import column_moments, scale_dense, scale_sparse
from fastmvc._kernels.simplex import project_columns
from tests import plain
from tests.data import generators

sizes = st.integers(1, 70)
floats = st.sampled_from([np.float32, np.float64])


def tolerance(dtype):
    return 1e-4 if dtype == np.float32 else 1e-10


def ragged(n_rows, width, rng):
    """A sparse matrix whose rows run from empty to full."""
    density = rng.choice([0, 0.05, 0.5, 1], (n_rows, 1))
    values = rng.standard_normal((n_rows, width))
    return sp.csr_array(values * (rng.random(values.shape) < density))


@given(generators, sizes, sizes, st.sampled_from([1, 15, 16, 17, 33, 48, 64, 65, 113]), floats)
def test_sparse_product(rng, n_rows, inner, width, dtype):
    left, right = ragged(n_rows, inner, rng), rng.standard_normal((inner, width))
    product = multiply(Sparse.of(left, dtype), right)
    assert product.dtype == dtype
    assert_allclose(product, left @ right, atol=tolerance(dtype))


@given(generators, sizes, sizes)
def test_sparse_product_of_chosen_rows_overwrites_its_output(rng, n_rows, n_chosen):
    left, right = ragged(n_rows, 9, rng), rng.standard_normal((9, 16), np.float32)
    rows, out = rng.integers(n_rows, size=n_chosen), padded(n_chosen, 16)
    out[:] = np.nan
    Sparse.of(left).rows_times(rows, pad(right), out)
    assert_allclose(out, left[rows] @ right, atol=1e-4)


@given(generators, sizes, floats)
def test_add_gradient(rng, length, dtype):
    arrays, factors = rng.standard_normal((4, length), dtype), rng.standard_normal(4, dtype)
    out = np.ones(length, dtype)
    add_gradient(*arrays, factors, out)
    assert_allclose(out, 1 + factors @ arrays, atol=tolerance(dtype))


@given(generators, sizes, floats)
def test_step_traces(rng, length, dtype):
    new, product, old, old_product, previous = arrays = rng.standard_normal((5, length), dtype)
    step = new - old
    expected = new @ previous, new @ product, step @ step, step @ (product - old_product)
    assert_allclose(step_traces(*arrays), expected, atol=tolerance(dtype))


@pytest.mark.parametrize("n_levels", [1, 2, 7, 10**6])
@given(generators, st.sampled_from([1, 2, 63, 64, 65, 200, 3500]), sizes, st.sampled_from([-1, 0]))
def test_highest_scores_with_ties_and_a_floor(n_levels, rng, n_columns, n_best, floor):
    scores = rng.integers(n_levels, size=(6, n_columns)).astype(np.float32)
    scores[0] = floor
    scores[1, rng.random(n_columns) < 0.95] = -np.inf
    found = top_k(scores, np.arange(n_columns) + 100, n_best, floor)
    for row, best, chosen in zip(scores, plain.highest(scores, n_best), found, strict=True):
        wanted = row[best][row[best] > floor]
        assert_array_equal(chosen[len(wanted) :], -1)
        assert_array_equal(row[chosen[: len(wanted)] - 100], wanted)
        assert len(set(chosen[: len(wanted)])) == len(wanted)


@pytest.mark.parametrize("own", [None, 0, 3])
@given(generators, st.integers(4, 70), sizes, st.integers(1, 20), st.sampled_from([-np.inf, 0]))
def test_highest_products_with_ties_a_bias_and_a_floor(own, rng, n_rows, width, n_best, floor):
    candidates, bias = rng.integers(-2, 3, (n_rows, width)), rng.integers(-2, 3, n_rows)
    queries = rng.integers(-2, 3, (21, width)) if own is None else candidates[own:]
    scores = (queries @ candidates.T + bias).astype(float)
    if own is not None:
        np.fill_diagonal(scores[:, own:], -np.inf)
    found = most_similar(queries, candidates, n_best, floor, bias, own)
    for row, chosen in zip(scores, found, strict=True):
        wanted = np.sort(row[row > floor])[::-1][:n_best]
        assert_array_equal(chosen[len(wanted) :], -1)
        assert_array_equal(row[chosen[: len(wanted)]], wanted)
        assert len(set(chosen[: len(wanted)])) == len(wanted)


def test_copies_do_not_all_choose_the_same_neighbors():
    copies = np.ones((1000, 3))
    found = most_similar(copies, copies, 10, own=0)
    assert np.bincount(found.ravel()).max() <= 80
    rows = np.arange(1000)
    everyone = Groups.of(rows, np.array([0, 1000]), rows, np.array([0, 1000]))
    found = FixedPointRows.of(plain.unit_rows(copies)).closest(everyone, 10)
    assert np.bincount(found.ravel()).max() <= 80


@pytest.mark.parametrize("n_candidates", [1, 7, 100, 9000])
@given(generators, sizes, st.integers(1, 20), st.sampled_from([-1.5, 0.3]), st.booleans())
def test_closest_rows_in_fixed_point(n_candidates, rng, width, n_best, floor, others_only):
    points = plain.unit_rows(rng.standard_normal((n_candidates + 40, width)))
    points[0] = 0
    rounded, candidates = FixedPointRows.of(points), rng.permutation(len(points))
    starts, offsets = np.array([0, 3, 3, 40]), np.array([0, 20, 40, len(points)])
    groups = Groups.of(rng.permutation(40), starts, candidates, offsets)
    found = rounded.closest(groups, n_best, floor, None if others_only else rounded)
    for begin, end, first, last in groups.bounds:
        for query, chosen in zip(groups.queries[begin:end], found[begin:end], strict=True):
            met = np.setdiff1d(candidates[first:last], [query] * others_only)
            wanted = np.sort(points[met] @ points[query])[::-1][:n_best]
            chosen = chosen[: np.count_nonzero(chosen >= 0)]
            assert (wanted > floor + 3e-4).sum() <= len(chosen) <= (wanted > floor - 3e-4).sum()
            assert_allclose(points[chosen] @ points[query], wanted[: len(chosen)], atol=3e-4)
            assert len(np.intersect1d(chosen, met)) == len(chosen)


def test_fixed_point_tells_apart_rows_that_are_very_close():
    angles = 2e-3 * np.arange(40) ** 1.2
    rounded, rows = FixedPointRows.of(np.c_[np.cos(angles), np.sin(angles)]), np.arange(40)
    assert_array_equal(rounded.closest(Groups.all_pairs(rows[:1], rows[::-1]), 39)[0], rows[1:])


@given(generators, sizes, st.sampled_from([1, 2, 33, 600]), sizes)
def test_product_in_fixed_point_whatever_the_lengths(rng, n_rows, inner, width):
    rows = rng.standard_normal((n_rows, inner)) * 10 ** rng.uniform(-6, 6, (n_rows, 1))
    matrix = rng.standard_normal((inner, width)) * 10 ** rng.uniform(-6, 6, width)
    rows[0], matrix[:, 0], rows[-1] = 0, 0, matrix[:, -1]
    rounded, rows = FixedPointMatrix.of(matrix), rows.astype(np.float32)
    product = rounded.product(rows, np.zeros(width, np.float32))
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(matrix, axis=0))
    assert (np.abs(product - rows @ matrix) <= 1e-4 * lengths).all()
    offset = rng.standard_normal(width, np.float32)
    assert_allclose(rounded.product(rows[-1:], offset)[0], product[-1] - offset, 1e-6, 1e-6)


@given(generators, sizes, st.sampled_from([3, 250]), st.sampled_from([1, 30]))
def test_nearest_centers_of_unit_rows_and_of_others(rng, width, n_centers, length):
    points, centers = (plain.unit_rows(rng.standard_normal((n, width))) for n in (40, n_centers))
    points, centers = length * points, length * centers * rng.uniform(0.2, 1, (n_centers, 1))
    prior = rng.uniform(-0.5, 0.5, n_centers)
    costs = cdist(points, centers, "sqeuclidean") / 2 - prior
    found = np.take_along_axis(costs, nearest_centers(points, centers, 2, prior), 1)
    assert_allclose(found, np.sort(costs)[:, :2], atol=1e-3)


def test_tied_rows_do_not_all_choose_the_same_columns():
    found = top_k(np.ones((500, 500), np.float32), np.arange(500), 10, 0)
    assert np.bincount(found.ravel()).max() <= 50


@given(generators, sizes, sizes, floats, st.sampled_from([0, 0.01, 1, 30]), st.booleans())
def test_simplex_projection_with_its_dual_and_sums(rng, n_samples, n_anchors, dtype, size, ties):
    scores = size * rng.standard_normal((n_samples, n_anchors), dtype)
    shift = rng.standard_normal(n_anchors, dtype)
    if ties:
        scores, shift = scores.round(), shift.round()
    graph, shifted = scores.T.copy(), scores.astype(np.float64) + shift
    value, sums = project_on_simplex(graph, shift)
    expected, tol = plain.project_simplex(shifted), tolerance(dtype)
    assert_allclose(graph.T, expected, atol=tol)
    assert_allclose(sums, expected.sum(0), atol=tol)
    assert_allclose(value, np.vdot(expected, expected / 2 - shifted), tol, tol)


@given(generators, sizes, st.integers(2, 20))
def test_nearest_centers_and_margins(rng, n_points, n_centers):
    # Small integers make ties, and keep the arithmetic exact.
    points, centers = (rng.integers(5, size=(n, 3)).astype("f") for n in (n_points, n_centers))
    distances = cdist(points, centers)
    assert_array_equal(assign(points, centers), distances.argmin(1))
    near, far = np.sort(distances, 1)[:, :2].T
    apart = far > 0
    assert_allclose(margins(points, centers)[apart], 1 - near[apart] / far[apart], atol=1e-5)


@given(generators, sizes, sizes)
def test_label_means_with_empty_labels(rng, n_points, width):
    points, labels = rng.random((n_points, width), np.float32), rng.integers(8, size=n_points)
    members = np.eye(9)[labels].T
    expected = members @ points / np.maximum(members.sum(1, keepdims=True), 1)
    assert_allclose(label_means(points, labels, 9), expected, atol=1e-5)


@given(generators, sizes, sizes)
def test_unit_rows(rng, n_rows, width):
    points = ragged(n_rows, width, rng).toarray()
    assert_allclose(normalize_rows(points), plain.unit_rows(points), atol=1e-6)


def with_gaps(n_rows, width, rng):
    block = rng.uniform(1, 5, (n_rows, width))
    block[rng.random(block.shape) < rng.choice([0, 0.3, 1], (n_rows, 1))] = np.nan
    return block


@given(generators, sizes, sizes)
def test_column_moments_skip_nan(rng, n_rows, width):
    block, low, gain = with_gaps(n_rows, width, rng), rng.random(width), rng.random(width)
    sums, cells = np.ones((6, width)), np.clip((block - low) * gain, 0, 1)
    column_moments(block, low, gain, sums)
    expected = [(cells == cells).sum(0), *(np.nansum(cells**p, 0) for p in (0.5, 1, 2, 3, 4))]
    assert_allclose(sums, 1 + np.array(expected), 1e-6)


@given(generators, sizes, sizes, st.booleans(), st.sampled_from([0, 1.5]), st.sampled_from([0, 2]))
def test_scale_dense(rng, n_rows, width, root, lift, tail):
    block, origin, gain = with_gaps(n_rows, width, rng), 2 * rng.random(width), rng.random(width)
    shift, limit, max_norm = rng.random(width * root, np.float32), 1.0, 4.0
    out, present = np.empty((n_rows, width + 1), np.float32), np.empty(n_rows, bool)
    bounds = np.float32([limit, tail, lift, max_norm])
    assert not scale_dense(block, origin, gain, shift, bounds, out, present)
    scaled, known = (block - origin) * gain, ~np.isnan(block).all(1)
    scaled = np.nan_to_num(np.sqrt(np.maximum(scaled, 0)) - shift if root else scaled)
    size = np.maximum(abs(scaled), limit)
    scaled = np.clip(scaled, -limit, limit) + np.sign(scaled) * tail * (1 - limit / size)
    expected = np.column_stack([scaled, lift * known])
    lengths = np.clip(np.linalg.norm(expected, axis=1, keepdims=True), 1e-30, max_norm)
    assert_allclose(out, expected / lengths if lift else expected, atol=1e-5)
    assert_array_equal(present, known)
    block[-1, -1] = -np.inf
    assert scale_dense(block, origin, gain, shift, bounds, out, present)


def packed(arrays, rng):
    """Copies that follow each other closely in memory, in a random order."""
    memory, copies, start = np.zeros(2**16, np.uint8), list(arrays), 0
    for i in rng.permutation(len(arrays)):
        room = memory[start : start + arrays[i].nbytes]
        copies[i] = room.view(arrays[i].dtype).reshape(arrays[i].shape)
        copies[i][...] = arrays[i]
        start += -(-len(room) // 16) * 16
    return copies


@pytest.mark.parametrize("width", [8, 12, 20, 30, 40])
def test_sums_do_not_depend_on_where_the_arrays_lie(width):
    rng = np.random.default_rng(width)
    block, bounds = rng.standard_normal((6, width), np.float32), np.float32([5, 1, 0.3, 99])
    scaling = rng.random(width), rng.random(width), bounds[:0], bounds
    results = np.empty((6, width + 1), np.float32), np.empty(6, bool)
    scaled, sums = set(), set()
    for _ in range(300):
        scale_dense(*(arrays := packed((block, *scaling, *results), rng)))
        scaled.add(arrays[5].tobytes())
        project_columns(*(arrays := packed((block, block[:, 0], block[:4], np.empty(6)), rng)))
        sums.add(arrays[3].tobytes())
    assert len(scaled) == len(sums) == 1


@given(generators, sizes, sizes, st.booleans(), st.booleans())
def test_scale_sparse(rng, n_rows, width, root, to_unit):
    block, gain = ragged(n_rows, width, rng), rng.random(width)
    block.data[::7] = np.nan
    rows = Sparse.of(block, np.float64)
    out, present = np.empty(block.nnz, np.float32), np.empty(n_rows, bool)
    scale_sparse(rows.offsets, rows.indices, rows.weights, gain, root, to_unit, out, present)
    expected = np.nan_to_num(block.toarray()) * gain
    expected = np.sign(expected) * np.sqrt(abs(expected)) if root else expected
    scaled = Sparse(rows.offsets, rows.indices, out, width).to_scipy().toarray()
    assert_allclose(scaled, plain.unit_rows(expected) if to_unit else expected, atol=1e-5)
    assert_array_equal(present, expected.any(1))
