"""The solvers against their plain versions and against dense algebra."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.exceptions import ConvergenceWarning

from fastmvc import ops
from fastmvc._backend.arrays import Sparse, cross, gram
from fastmvc._backend.assign import assign, label_means
from fastmvc._cicag.algorithm import Progress, rebalanced, solve, update_anchors
from fastmvc._cicag.graphs import AnchorModel, pull_together, update_graphs
from fastmvc._solvers import kmeans
from fastmvc._solvers.algebra import inverse_root
from fastmvc._solvers.components import leading_axes, scatter_matrix
from fastmvc._solvers.spectral import graph_embedding
from fastmvc.metrics import accuracy
from tests import plain
from tests.data import (
    K,
    blobs,
    classes,
    dense_view,
    generators,
    orthonormal,
    signed_pairs,
    text_view,
)


@given(generators, st.integers(1, 20), st.sampled_from([0, 0.01, 1, 100]), st.sampled_from("fd"))
def test_fusion_keeps_its_constraints(rng, k, weight, dtype):
    previous, current = (orthonormal(60, k, rng).astype(dtype) for _ in range(2))
    pairs, tol = signed_pairs(60, rng), 1e-4 if dtype == "f" else 1e-9
    result = ops.fuse_partitions(previous, current, pairs, weight)
    assert result.converged
    assert_allclose(result.consensus.T @ result.consensus, np.eye(k), atol=tol)
    assert_allclose(result.rotation.T @ result.rotation, np.eye(k), atol=tol)
    problem = previous, current, pairs, weight
    value = plain.fusion_objective(result.consensus, result.rotation, *problem)
    assert result.objective[-1] == pytest.approx(value, tol)


@pytest.mark.parametrize("weight", [0.001, 0.02, 1])
def test_fusion_reaches_the_plain_optimum(weight):
    previous, current = (plain.base_partition(view, K, 0) for view in blobs(noise=1.5)[0])
    problem = previous, current, plain.mine_pairs(current, K, 0), weight
    consensus, _, objective = plain.fuse_partitions(*problem, tol=1e-12, max_iter=5000)
    result = ops.fuse_partitions(*problem, tol=1e-12, max_iter=5000)
    assert result.objective[-1] == pytest.approx(objective[-1], 1e-6)
    assert_allclose(result.consensus, consensus, atol=2e-3)
    assert ops.fuse_partitions(*problem).objective[-1] == pytest.approx(objective[-1], 5e-3)


@pytest.mark.parametrize("weight", [0.01, 1, 100])
def test_every_plain_update_of_the_fusion_ascends(weight):
    rng = np.random.default_rng(0)
    problem = orthonormal(60, 3, rng), orthonormal(60, 3, rng), signed_pairs(60, rng), weight
    objective = plain.fuse_partitions(*problem, tol=-np.inf, max_iter=30)[2]
    assert (np.diff(objective) >= -1e-12 * objective[-1]).all()
    assert objective[-1] > objective[0]


def test_every_update_of_the_anchors_and_graphs_descends():
    views = [plain.scale(view) for view in blobs(noise=2)[0]]
    samples, objective = np.hstack(views, dtype=np.float32), []
    moments = samples.T @ np.random.default_rng(0).dirichlet(np.ones(3 * K), len(samples))
    model = AnchorModel(0 * moments, np.zeros(3 * K), np.array([0, 12, 32]), K, 0.1, 1.0, 1.0)
    for _ in range(8):
        model = rebalanced(update_anchors(model, moments), samples, 1e-4)[0]
        value, moments = update_graphs(model, samples)
        objective.append(value)
    assert (np.diff(objective) < 0).all()


def test_fusion_does_not_oscillate_on_negative_pairs():
    rng = np.random.default_rng(0)
    problem = orthonormal(80, 3, rng), orthonormal(80, 3, rng), -abs(signed_pairs(80, rng, 0.5)), 1
    best = plain.fuse_partitions(*problem, tol=1e-9, max_iter=5000)[2][-1]
    result = ops.fuse_partitions(*problem, tol=1e-6, max_iter=5000)
    assert result.converged
    assert result.objective[-1] == pytest.approx(best, 0.01)


def test_fusion_without_pairs_undoes_a_rotation():
    rng = np.random.default_rng(0)
    previous, turn = orthonormal(50, 4, rng), orthonormal(4, 4, rng)
    result = ops.fuse_partitions(previous, previous @ turn, None, 1)
    assert_allclose(result.consensus, previous, atol=1e-10)
    assert_allclose(result.rotation, turn.T, atol=1e-10)


@pytest.mark.parametrize("rank", [0, 1, 3])
def test_fusion_of_rank_deficient_partitions_is_orthonormal(rank):
    rng = np.random.default_rng(0)
    partition = orthonormal(50, 4, rng) * (np.arange(4) < rank)
    consensus = ops.fuse_partitions(partition, partition, signed_pairs(50, rng), 0.1).consensus
    assert_allclose(consensus.T @ consensus, np.eye(4), atol=1e-8)


def test_fusion_takes_the_symmetric_part_of_the_pairs():
    rng = np.random.default_rng(0)
    partitions, pairs = (orthonormal(50, 3, rng), orthonormal(50, 3, rng)), signed_pairs(50, rng)
    whole, half = (ops.fuse_partitions(*partitions, w, 0.1) for w in (pairs, 2 * sp.triu(pairs)))
    assert_allclose(half.consensus, whole.consensus, atol=1e-8)


def test_fusion_warns_when_its_iterations_run_out():
    rng = np.random.default_rng(0)
    partition = orthonormal(50, 3, rng)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        result = ops.fuse_partitions(partition, partition, signed_pairs(50, rng), 1, max_iter=2)
    assert (result.converged, len(result.objective)) == (False, 2)


@given(generators, st.integers(1, 60), st.integers(1, 40))
def test_contrastive_loss_is_the_trace(rng, n_samples, k):
    partition, pairs = rng.standard_normal((n_samples, k)), signed_pairs(n_samples, rng)
    expected = np.trace(partition @ partition.T @ pairs.toarray()) / np.square(partition).sum()
    for loss in (ops.contrastive_loss, plain.contrastive_loss):
        assert loss(partition, pairs) == pytest.approx(expected)
        assert loss(partition, pairs.toarray()) == pytest.approx(expected)


@given(generators, st.integers(1, 6), st.integers(0, 13))
def test_pull_together_applies_g(rng, k, extra):
    matrix, indicator = rng.standard_normal((5, k + extra)), np.eye(k)[np.arange(k + extra) % k]
    pull = (np.eye(k + extra) + indicator @ np.linalg.pinv(indicator)) / 2
    assert_allclose(pull_together(matrix, k), matrix @ pull, atol=1e-12)


@pytest.mark.parametrize("n_anchors", [K + 1, 3 * K, 3 * K + 2])
@pytest.mark.parametrize("weights", [(0.1, 1.0, 1.0), (0.6, 0.5, 2.0)])
def test_anchor_iterations_follow_the_plain_ones(n_anchors, weights):
    views = [plain.scale(view) for view in blobs(noise=1.5)[0]]
    start, samples = plain.first_graph(views, K, n_anchors, 0), np.hstack(views, dtype=np.float32)
    anchors, own, common, objective = plain.anchor_graphs(views, start, K, *weights, 0, 2)
    moments, bounds = samples.T @ start, np.array([0, 12, 32])
    model = AnchorModel(0 * moments, np.zeros(n_anchors), bounds, K, *weights)
    # Momentum sets in with the third iteration.
    progress = solve(Progress(model, moments), samples, 0, 2)
    model, history = progress.model, progress.objective
    assert_allclose(history, objective, 1e-3, 0.05)
    assert_allclose(model.anchors, np.vstack(anchors), atol=5e-3)
    assert_allclose(model.scorer.common_graph(samples).T, common, atol=5e-3)
    assert_allclose(model.scorer.own_graph(1, samples).T, own[1], atol=5e-3)


def test_products_across_blocks():
    left, right = np.random.default_rng(0).standard_normal((2, 20_001, 5))
    assert_allclose(cross(left, right), left.T @ right)
    assert_allclose(left @ inverse_root(gram(left)), plain.polar(left), atol=1e-12)


@pytest.mark.parametrize("storage", ["narrow", "wide", "sparse"])
def test_leading_axes_match_the_svd(storage):
    truth = classes(400, 6)
    dense = dense_view(truth) if storage == "narrow" else text_view(truth).toarray()
    dense = dense.astype(np.float32)
    sample = Sparse.of(sp.csr_array(dense)) if storage == "sparse" else dense
    values, axes = leading_axes(sample, dense.mean(0), 5, 4, np.random.default_rng(0))
    _, expected, right = np.linalg.svd(dense - dense.mean(0), full_matrices=False)
    assert_allclose(values, expected[:5], 1e-3)
    assert_allclose(axes @ axes.T, right[:5].T @ right[:5], atol=2e-3)


def test_the_scatter_matrix_of_rows_far_from_the_origin():
    sample = np.random.default_rng(0).normal(1000, size=(5000, 7)).astype(np.float32)
    n_rows, mean, scatter = scatter_matrix(lambda block: block[block[:, 0] > 999], sample)
    kept = sample[sample[:, 0] > 999].astype(np.float64)
    assert n_rows == len(kept)
    assert_allclose(mean, kept.mean(0), atol=1e-5)
    assert_allclose(scatter / n_rows, np.cov(kept.T, bias=True), atol=1e-5)


def test_base_partition_spans_the_leading_eigenvectors_of_the_centered_kernel():
    view = dense_view(classes(200, 6)) + 3
    ours = ops.base_partition(view, 5, scaling="none", random_state=0)
    expected = plain.base_partition(view, 5, 0)
    assert_allclose(ours @ ours.T, expected @ expected.T, atol=1e-4)


@pytest.mark.parametrize("n_samples", [300, 9001])
def test_kmeans_finds_the_class_means(n_samples):
    truth = classes(n_samples, 9)
    points = dense_view(truth).astype(np.float32)
    centers = kmeans.kmeans(points, 9, np.random.default_rng(0))
    means = np.array([points[truth == label].mean(0) for label in range(9)])
    assert_allclose(centers[assign(points, centers)], means[truth], atol=1e-4)


@pytest.mark.parametrize("n_clusters", [1, 7, 150])
def test_surplus_centers_are_merged_as_by_ward(n_clusters):
    points = np.random.default_rng(0).standard_normal((300, 5), np.float32)
    labels = fcluster(ward(points), n_clusters, "maxclust") - 1
    centers, wanted = (
        kmeans._merged(points, points, n_clusters),
        label_means(points, labels, n_clusters),
    )
    assert_allclose(centers[assign(wanted, centers)], wanted, atol=1e-4)


def test_graph_embedding_separates_the_components():
    truth = classes()
    listed = plain.adjacency(plain.nearest_neighbors(dense_view(truth), 10))
    graph = Sparse.of(plain.normalized(listed + listed.T))
    embedding = graph_embedding(graph, K, np.random.default_rng(0))
    assert accuracy(truth, plain.kmeans(plain.unit_rows(embedding), K, 0)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_fusion_stops_when_only_rounding_is_left(seed):
    rng = np.random.default_rng(seed)
    guide = orthonormal(200, 7, rng).astype(np.float32)
    result = ops.fuse_partitions(guide, guide, signed_pairs(200, rng), 1e4, tol=0, max_iter=5000)
    assert result.converged
    assert_allclose(result.consensus.T @ result.consensus, np.eye(7), atol=1e-5)
