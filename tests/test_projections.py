"""The simplex and the balanced projection, and their dual."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import LinearConstraint, linprog, minimize

from fastmvc import ops
from fastmvc._cicag import balance
from tests import plain
from tests.data import generators

pytestmark = pytest.mark.filterwarnings("error")
sizes = st.integers(1, 40)


def constraints(n_rows, width):
    """Row and column sums of the flattened matrix, without the one that the others imply."""
    rows = sp.kron(sp.eye(n_rows), np.ones((1, width)))
    columns = sp.kron(np.ones((1, n_rows)), sp.eye(width))
    totals = np.append(np.ones(n_rows), np.full(width, n_rows / width))
    return sp.vstack([rows, columns], "csr")[:-1], totals[:-1]


def solve_qp(scores):
    matrix, totals = constraints(*scores.shape)
    flat = scores.ravel()
    result = minimize(
        lambda z: (z @ (z / 2 - flat), z - flat),
        np.full(flat.size, 1 / scores.shape[1]),
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * flat.size,
        constraints=LinearConstraint(matrix.toarray(), totals, totals),
        options={"ftol": 1e-13, "maxiter": 500},
    )
    return result.x.reshape(scores.shape)


def assert_balanced(graph, tol):
    assert graph.min() >= 0
    assert_allclose(graph.sum(1, np.float64), 1, tol)
    assert_allclose(graph.sum(0, np.float64), len(graph) / graph.shape[1], tol)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_simplex_across_blocks(dtype):
    scores = np.random.default_rng(0).standard_normal((9001, 7), dtype)
    graph = ops.project_simplex(scores)
    assert graph.dtype == dtype
    assert_allclose(graph, plain.project_simplex(scores), atol=20 * np.finfo(dtype).eps)


def test_simplex_of_huge_scores():
    graph = ops.project_simplex([[1e30, 1e30, 0], [-1e30, -2e30, -3e30]])
    assert_allclose(graph, [[0.5, 0.5, 0], [1, 0, 0]])


@given(generators, sizes, sizes)
def test_dual_matches_the_formula_and_finite_differences(rng, n_rows, width):
    scores, shift = rng.standard_normal((n_rows, width)), rng.standard_normal(width)
    value, gradient = ops.balanced_dual(scores, shift)
    assert value == pytest.approx(plain.balanced_dual(scores, shift)[0])
    assert_allclose(gradient, plain.balanced_dual(scores, shift)[1], atol=1e-10)
    for step in 1e-6 * np.eye(width)[:8]:
        above, below = (ops.balanced_dual(scores, shift + s)[0] for s in (step, -step))
        assert (above - below) / 2e-6 == pytest.approx(gradient[step.argmax()], abs=1e-5)


@pytest.mark.parametrize("width", [6, 260])
def test_curvature_matches_finite_differences(width):
    scores = 0.3 * np.random.default_rng(0).standard_normal((50, width))
    curvature = balance.dual_step(np.transpose, np.zeros(width), width < 256, 1, scores.copy("F"))[
        2
    ]
    steps = 1e-7 * np.eye(width)
    slopes = [plain.balanced_dual(scores, -s)[1] - plain.balanced_dual(scores, s)[1] for s in steps]
    expected = np.array(slopes) / 2e-7
    assert_allclose(curvature, expected if curvature.ndim == 2 else expected.diagonal(), atol=1e-5)


@pytest.mark.parametrize("shape", [(12, 5), (7, 7), (3, 11), (1, 4)])
@pytest.mark.parametrize("size", [0.1, 3])
def test_balanced_matches_a_qp_solver(shape, size):
    scores = size * np.random.default_rng(0).standard_normal(shape)
    assert_allclose(ops.project_balanced(scores), solve_qp(scores), atol=1e-6)


def test_balanced_with_many_anchors_matches_a_qp_solver():
    scores = 0.01 * np.random.default_rng(0).standard_normal((2, 260))
    assert_allclose(ops.project_balanced(scores), solve_qp(scores), atol=1e-6)


@pytest.mark.parametrize("shape", [(300, 12), (40, 256), (40, 257), (90, 300)])
def test_no_feasible_direction_improves_the_balanced_projection(shape):
    scores = np.random.default_rng(0).standard_normal(shape)
    graph, (matrix, totals) = ops.project_balanced(scores), constraints(*shape)
    assert_balanced(graph, 2e-9)
    gradient = (graph - scores).ravel()
    best = linprog(gradient, A_eq=matrix, b_eq=totals).fun
    assert gradient @ graph.ravel() == pytest.approx(best, abs=1e-5)


@given(generators, sizes, sizes, st.sampled_from([0, 0.01, 1, 100]), st.booleans())
def test_balanced_constraints_with_ties_and_favored_columns(rng, n_rows, width, size, ties):
    scores = size * (rng.standard_normal((n_rows, width)) + 3 * rng.standard_normal(width))
    assert_balanced(ops.project_balanced(scores.round() if ties else scores), 2e-9)


@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 2e-5), (np.float64, 2e-9)])
def test_balanced_across_blocks(dtype, tol):
    scores = np.random.default_rng(0).standard_normal((9001, 9), dtype) + np.arange(9, dtype=dtype)
    graph = ops.project_balanced(scores)
    assert graph.dtype == dtype
    assert_balanced(graph, tol)
    assert_allclose(graph, plain.project_balanced(scores.astype(np.float64)), atol=1e-4)
