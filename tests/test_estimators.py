"""The three estimators: their results, their constraints and their parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from benchmarks.data import synthetic
from fastmvc import CCMVCFSF, CICAG, FastMVC, Partition, ops
from fastmvc.metrics import accuracy, purity
from tests import plain
from tests.data import K, blobs, classes, dense_view, mixed


@pytest.mark.filterwarnings("error")
def test_fitted_attributes(make):
    views, truth = mixed()
    model = make().fit(dict(zip("abc", views, strict=True)), y="ignored")
    assert accuracy(truth, model.labels_) == 1
    assert set(model.labels_) == set(range(K))
    assert (model.n_clusters_, model.view_names_) == (K, ["a", "b", "c"])
    assert model.sample_ids_ is None
    distances = np.linalg.norm(model.embedding_[:, None] - model.cluster_centers_, axis=2)
    assert_array_equal(distances.argmin(1), model.labels_)
    assert_array_equal(make().fit_predict(tuple(views)), model.labels_)
    assert_array_equal(make().fit_transform(views), model.embedding_)


@pytest.mark.parametrize("estimator", [FastMVC, CICAG])
def test_views_that_each_tell_half_are_combined(estimator):
    truth = classes(400)
    views = [dense_view(truth % 2, seed=0), dense_view(truth // 2, seed=1)]
    assert accuracy(truth, estimator(K, random_state=0).fit_predict(views)) > 0.95


def test_ccmvc_fsf_is_the_plain_model():
    """With every sample a candidate, the pairs do not depend on the draw."""
    noise = 0.15 * np.random.default_rng(0).standard_normal((3, 300, K))
    partitions = [plain.polar(np.eye(K)[classes(300)] + part) for part in noise]
    model = CCMVCFSF(K, n_candidates=300, tol=1e-7, random_state=0)
    model.fit([Partition(partition) for partition in partitions])
    consensus, objectives = plain.consensus_of(partitions, K, 0, tol=1e-7, n_candidates=300)
    assert_allclose([o[-1] for o in model.objectives_], [o[-1] for o in objectives], 1e-4)
    assert np.linalg.svd(consensus.T @ model.consensus_, compute_uv=False).min() > 0.9999


def test_the_smoothed_partition_has_no_direction_of_noise():
    truth = classes(600)
    partition = ops.base_partition(dense_view(truth, 30), K + 2, kernel="smoothed", random_state=0)
    assert_allclose(partition.T @ partition, np.diag(np.arange(K + 2) < K), atol=1e-4)
    assert np.linalg.svd(partition.T @ plain.polar(np.eye(K)[truth]))[1].min() > 0.95


def test_the_smoothed_partition_is_the_same_from_a_sample_of_the_rows(monkeypatch):
    view = dense_view(classes(3000), 30, noise=2)
    whole = ops.base_partition(view, K, kernel="smoothed", random_state=0)
    monkeypatch.setattr("fastmvc._ccmvc_fsf.base_partition._SMOOTHED_ROWS", 1000)
    sampled = ops.base_partition(view, K, kernel="smoothed", random_state=0)
    assert_allclose(sampled.T @ sampled, np.eye(K), atol=1e-4)
    assert 0.98 < np.linalg.svd(whole.T @ sampled, compute_uv=False).min() < 0.99999


def test_ccmvc_fsf_clusters_the_consensus_or_its_linear_estimate():
    view = dense_view(classes(300), noise=2)
    published = CCMVCFSF(K, kernel="linear", random_state=0).fit([view])
    assert_allclose(published.embedding_, plain.unit_rows(published.consensus_), atol=2e-3)
    model = CCMVCFSF(K, random_state=0).fit([Partition(view[:, :K])])
    partition = plain.polar(view[:, :K])
    estimate = partition @ partition.T @ model.consensus_
    assert_allclose(model.embedding_, plain.unit_rows(estimate), atol=2e-3)


def test_cicag_takes_a_limited_number_of_singular_vectors(monkeypatch):
    monkeypatch.setattr("fastmvc._cicag.embedding.MAX_DIRECTIONS", 6)
    truth = classes(800, 8)
    model = CICAG(8, random_state=0).fit([dense_view(truth, 30)])
    assert model.embedding_.shape == (800, 6)
    assert accuracy(truth, model.labels_) > 0.98


def test_cicag_finds_many_small_clusters_whose_signal_looks_like_noise():
    rng, truth = np.random.default_rng(0), np.arange(1500) % 100
    views = [
        rng.normal(rng.normal(0, 3.5 / width**0.5, (100, width))[truth]) for width in (32, 64, 128)
    ]
    assert accuracy(truth, CICAG(100, random_state=0).fit_predict(views)) > 0.82


def test_cicag_is_the_plain_model():
    """With one anchor for a cluster, the start does not depend on the draw."""
    model = CICAG(K, n_anchors=K, tol=1e-7, random_state=0).fit(blobs(300, noise=1)[0])
    fitted = model._fitted
    views = [fitted.components[:, part].astype(float) for part in fitted.anchor_model.views]
    _, own, common, objective = plain.anchor_graphs(
        views, plain.first_graph(views, K, K, 0), K, tol=1e-7
    )
    assert model.objective_[-1] == pytest.approx(objective[-1], 1e-3)
    fused = 0.9 * common + 0.1 * np.mean(own, 0)
    assert_allclose(model.fused_graph_ @ model.fused_graph_.T, fused @ fused.T, atol=0.01)


@pytest.mark.parametrize("fault", ["gaps", "noise"])
def test_cicag_withstands_gaps_and_a_narrow_view_of_noise(fault):
    views, truth = synthetic(3000, k=4, seed=3)
    if fault == "gaps":
        views[0][::3] = np.nan
    else:
        views.append(np.random.default_rng(0).standard_normal((3000, 2)))
    assert accuracy(truth, CICAG(4, random_state=0).fit_predict(views)) > 0.98


def test_the_order_of_the_rows_does_not_change_overlapping_clusters(make):
    rng, truth = np.random.default_rng(0), np.arange(600) % 6
    views = [rng.normal(size=(6, d))[truth] / 2 + rng.normal(size=(600, d)) for d in (30, 20)]
    order = rng.permutation(600)
    shuffled = make(n_clusters=6).fit_predict([view[order] for view in views])
    assert accuracy(make(n_clusters=6).fit_predict(views)[order], shuffled) > 0.97


def test_labels_do_not_depend_on_n_jobs(make):
    views, truth = mixed(9001)
    views[0] = dense_view(truth, noise=2)
    first, *others = (make(n_clusters=K + 1, n_jobs=n_jobs).fit(views) for n_jobs in (1, 2, 5))
    assert purity(truth, first.labels_) > 0.8
    for model in others:
        assert_array_equal(model.labels_, first.labels_)
        assert_array_equal(model.embedding_, first.embedding_)


@pytest.mark.parametrize("source", [int, np.random.default_rng, np.random.RandomState])
def test_the_seed_decides_the_result(make, source):
    views = [np.random.default_rng(0).random((200, 8))]
    first, again, other = (
        make(n_clusters=40, random_state=source(s)).fit_predict(views) for s in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


def test_fit_forgets_an_earlier_fit(make):
    views = blobs()[0]
    assert_array_equal(make().fit(mixed(100)[0]).fit_transform(views), make().fit_transform(views))


@pytest.mark.parametrize("kernel", ["smoothed", "linear", "neighbors"])
def test_ccmvc_fsf_keeps_its_constraints(kernel):
    model = CCMVCFSF(K, kernel=kernel, random_state=0).fit(blobs(widths=(8, 9, 10), noise=1.5)[0])
    assert_allclose(model.consensus_.T @ model.consensus_, np.eye(K), atol=2**-11)
    assert len(model.objectives_) == 3
    assert (model.pairs_ != model.pairs_.T).nnz == 0
    assert set(model.pairs_.data) == {5, -1}


def test_ccmvc_fsf_keeps_to_its_counts_and_its_budget():
    views, _ = blobs(widths=[10] * 6)
    assert set(CCMVCFSF(K, n_negative=0).fit(views).pairs_.data) == {5}
    assert set(CCMVCFSF(K, n_positive=0).fit(views).pairs_.data) == {-1}
    assert 5 * 240 < CCMVCFSF(K, buffer_size=5).fit(views).pairs_.nnz <= 2 * 5 * 240


def test_the_neighbors_kernel_separates_curved_clusters():
    truth, rng = classes(600, 2), np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 600)
    rings = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + 3 * truth[:, None])
    views = [rings + 0.05 * rng.standard_normal(rings.shape) for _ in range(2)]
    curved = CCMVCFSF(2, kernel="neighbors", random_state=0).fit(views)
    assert accuracy(truth, curved.labels_) > 0.95
    assert accuracy(truth, curved.predict(views)) > 0.95
    assert accuracy(truth, CCMVCFSF(2, kernel="linear", random_state=0).fit_predict(views)) < 0.8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_anchors", [K, K + 1, 3 * K, 31, 300])
def test_cicag_keeps_its_constraints(n_anchors):
    views, truth = mixed(400)
    model = CICAG(K, n_anchors=n_anchors, alpha=0.3, random_state=0).fit(views)
    assert accuracy(truth, model.labels_) > 0.98
    common, own = model.common_graph_, model.view_graphs_
    for graph in (common, *own):
        assert graph.shape == (400, n_anchors)
        assert graph.min() >= 0
        assert_allclose(graph.sum(1), 1, 1e-4)
    assert_allclose(common.sum(0), 400 / n_anchors, 1e-3)
    assert_allclose(model.fused_graph_, 0.7 * common + 0.3 * np.mean(own, 0), atol=1e-5)
    for view, anchors in zip(views, model.anchors_, strict=True):
        assert anchors.shape == (view.shape[1], n_anchors)
    for part in model._fitted.anchor_model.views:
        values = np.linalg.svd(model._fitted.anchor_model.anchors[part], compute_uv=False)
        assert_allclose(values[: K - 1], 1, atol=0.01)
        assert_allclose(values[K:], 0, atol=1e-4)


def test_larger_beta_and_gamma_spread_the_graphs():
    views = blobs()[0]
    base, beta, gamma = (
        CICAG(K, random_state=0, **s).fit(views)
        for s in ({"beta": 1, "gamma": 1}, {"beta": 9, "gamma": 1}, {"beta": 1, "gamma": 9})
    )
    assert (beta.view_graphs_[0] > 0).mean() > 1.5 * (base.view_graphs_[0] > 0).mean()
    assert (gamma.common_graph_ > 0).mean() > 1.5 * (base.common_graph_ > 0).mean()


@pytest.mark.parametrize("estimator", [CCMVCFSF, CICAG])
def test_a_fit_that_stops_early_warns(estimator):
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        model = estimator(K, max_iter=1, tol=0, random_state=0).fit(blobs(noise=2)[0])
    assert model.n_iter_ == 1
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("estimator", "parameter", "value"),
    [
        *((FastMVC, "n_clusters", value) for value in (0, 2.5, True, "many", None)),
        *((FastMVC, "scaling", value) for value in ("log", ["auto"], {"x": "none"}, 3)),
        *((FastMVC, "view_weights", v) for v in ([1], [0, 0], [1, -1], [1, np.nan], {"x": 1}, 2)),
        (FastMVC, "max_samples", K - 1),
        (FastMVC, "random_state", -1),
        (FastMVC, "n_jobs", 0),
        (CCMVCFSF, "lam", -1),
        (CCMVCFSF, "kernel", "rbf"),
        (CCMVCFSF, "n_candidates", 0),
        (CCMVCFSF, "buffer_size", 0),
        (CCMVCFSF, "tol", -1),
        (CICAG, "n_anchors", K - 1),
        (CICAG, "alpha", 1.5),
        (CICAG, "beta", 0),
        (CICAG, "gamma", np.inf),
        (CICAG, "max_iter", 0),
    ],
)
def test_a_bad_parameter_is_named(estimator, parameter, value):
    with pytest.raises(ValueError, match=parameter):
        estimator(K).set_params(**{parameter: value}).fit(blobs()[0])


def test_an_unfitted_model_says_so(make, tmp_path):
    assert not hasattr(make(), "labels_")
    with pytest.raises(NotFittedError):
        make().predict(blobs()[0])
    with pytest.raises(NotFittedError):
        make().save(tmp_path / "model")
