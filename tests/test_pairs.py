"""Finding neighbors and pairs, the buffer that keeps them, and the Cython kernels behind W."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmvc import ops
from fastmvc._backend.arrays import Sparse, normalize_rows
from fastmvc._backend.graphs import neighbor_graph
from fastmvc._backend.threads import running
from fastmvc._solvers.neighbors import EXACT_SAMPLES, find_neighbors
from fastmvc._solvers.pair_buffer import PairBuffer
from tests import plain
from tests.data import K, classes, dense_view, generators, text_view


def lists(n_samples, width, rng):
    """Partners with repeats, empty slots and empty rows."""
    partners = rng.integers(n_samples, size=(n_samples, width), dtype=np.int32)
    partners[rng.random(partners.shape) < rng.choice([0, 0.5, 1], (n_samples, 1))] = -1
    return partners


@given(generators, st.integers(1, 40), st.lists(st.tuples(*[st.integers(0, 6)] * 2), min_size=1))
def test_merge_matches_the_formula(rng, n_samples, widths):
    partners = [[lists(n_samples, width, rng) for width in view] for view in widths]
    assert_array_equal(ops.merge_pairs(partners).toarray(), plain.merge_pairs(partners).toarray())


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_merge_across_several_blocks(n_jobs):
    rng = np.random.default_rng(0)
    partners = [(lists(20_011, 15, rng), lists(20_011, 25, rng))]
    assert (ops.merge_pairs(partners, n_jobs=n_jobs) != plain.merge_pairs(partners)).nnz == 0


def test_a_pair_of_both_signs_stays_unrelated():
    first = [[1], [-1], [-1]], [[2], [-1], [-1]]
    second = [[-1], [2], [-1]], [[-1], [0], [-1]]
    pairs = ops.merge_pairs([first, second, first])
    assert_array_equal(pairs.toarray(), [[0, 0, -1], [0, 0, 5], [-1, 5, 0]])
    assert pairs.nnz == 4


def test_the_budget_keeps_the_first_ranks_of_every_list():
    rng = np.random.default_rng(0)
    partners = [(lists(200, 4, rng), lists(200, 8, rng)) for _ in range(2)]
    halves = [(positives[:, :2], negatives[:, :4]) for positives, negatives in partners]
    assert (ops.merge_pairs(partners, budget=12) != plain.merge_pairs(halves)).nnz == 0


def test_the_buffer_has_a_fixed_size_and_favors_worthy_lists():
    rng, buffer = np.random.default_rng(0), PairBuffer.empty(30, 12)
    added = [lists(30, 10, rng) for _ in range(3)]
    for source, partners in enumerate(added):
        buffer = buffer.merged(partners, source, np.array([1, 0.5, 0]))
        assert buffer.partners.shape == (30, 12)
    assert_array_equal(buffer.partners, np.hstack([added[0][:, :8], added[1][:, :4]]))
    assert_array_equal(buffer.grown(32).partners, np.vstack([buffer.partners, [[-1] * 12] * 2]))


@given(generators, st.integers(1, 40), st.lists(st.integers(1, 6), min_size=1, max_size=4))
def test_neighbor_graph_matches_the_formula(rng, n_samples, widths):
    parts, weights = [lists(n_samples, w, rng) for w in widths], 0.1 + rng.random(len(widths))
    groups = np.repeat(np.arange(len(widths)), widths)
    graphs = [plain.normalized(listed + listed.T) for listed in map(plain.adjacency, parts)]
    expected = plain.normalized(sum(w * graph for w, graph in zip(weights, graphs, strict=True)))
    graph = neighbor_graph(np.hstack(parts), groups, weights)
    assert_allclose(graph.to_scipy().toarray(), expected.toarray(), atol=1e-5)


def cosines(points, partners):
    points = plain.unit_rows(points)
    return np.einsum("id,ikd->ik", points, points[partners])


def test_with_every_candidate_partners_are_the_nearest_and_the_farthest():
    points = dense_view(classes(200), K)
    counts = {"n_candidates": 200, "n_positive": 6, "n_negative": 9}
    found = ops.sample_partners(points, random_state=0, **counts)
    for ours, expected in zip(found, plain.sample_partners(points, K, 0, **counts), strict=True):
        assert_allclose(cosines(points, ours), cosines(points, expected), atol=1e-5)


def test_sampled_partners_respect_the_clusters_and_are_as_good_as_own_draws():
    truth = classes(3000)
    points, counts = dense_view(truth, K), {"n_candidates": 60, "n_positive": 6, "n_negative": 9}
    positives, negatives = found = ops.sample_partners(points, random_state=0, **counts)
    assert (truth[positives] == truth[:, None]).all()
    assert (truth[negatives] != truth[:, None]).all()
    assert (positives != np.arange(3000)[:, None]).all()
    for ours, expected in zip(found, plain.sample_partners(points, K, 0, **counts), strict=True):
        assert plain.adjacency(ours).max() == 1
        mean = cosines(points, expected).mean()
        assert cosines(points, ours).mean() == pytest.approx(mean, abs=0.01)


def test_mined_pairs_are_symmetric_and_leave_zero_rows_out():
    points = dense_view(classes(), K)
    points[:10] = 0
    pairs = ops.mine_pairs(points, random_state=0)
    assert (pairs != pairs.T).nnz == 0
    assert set(pairs.data) == {5, -1}
    assert not pairs.diagonal().any()
    assert_array_equal(np.diff(pairs.indptr) > 0, points.any(1))


@given(generators, st.integers(2, 700), st.integers(1, 12), st.booleans())
def test_exact_neighbors_with_ties_and_zero_rows(rng, n_samples, n_neighbors, sparse):
    rows = plain.scale(text_view(np.arange(n_samples) % 2, 20, rng.integers(99), length=2))
    rows = rows.multiply(rng.random((n_samples, 1)) < 0.9).tocsr()
    points, n_neighbors = rows.toarray(), min(n_neighbors, n_samples - 1)
    given_rows = Sparse.of(rows) if sparse else None
    found = find_neighbors(normalize_rows(points), points.any(1), n_neighbors, rng, given_rows)[0]
    expected = cosines(points, plain.nearest_neighbors(points, n_neighbors))
    assert_array_equal(found >= 0, expected > 0)
    assert_allclose(cosines(points, found) * (found >= 0), expected, atol=1e-5)
    assert (found != np.arange(n_samples)[:, None]).all()


def recall(found, points):
    scores = plain.unit_rows(points[:300]) @ plain.unit_rows(points).T
    np.fill_diagonal(scores, -1)
    threshold = np.sort(scores, 1)[:, [-found.shape[1]]] - 1e-6
    return np.mean((np.take_along_axis(scores, found[:300], 1) >= threshold) & (found[:300] >= 0))


def test_recall_of_approximate_dense_neighbors():
    points = dense_view(classes(EXACT_SAMPLES + 3001), 8, noise=1)
    # A sample meets about a tenth of the others.
    assert recall(ops.nearest_neighbors(points, 10, random_state=0), points) > 0.7


def test_recall_of_approximate_sparse_neighbors():
    rows = plain.scale(text_view(classes(EXACT_SAMPLES + 1001, 20), 20))
    points = normalize_rows(np.multiply(*plain.components(rows, 30, 0)))
    present, rng = np.arange(len(points)) < len(points) - 50, np.random.default_rng(0)
    with running(2):
        found, order = find_neighbors(points, present, 10, rng, Sparse.of(rows))
    assert recall(found, rows[present].toarray()) > 0.9
    assert_array_equal(found[~present], -1)
    assert_array_equal(np.sort(order), np.arange(len(points)))
