"""The three estimators: their results, their constraints and their parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from fastmvc import CCMVCFSF, CICAG, FastMVC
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


@pytest.mark.parametrize(
    ("estimator", "reference"), [(CCMVCFSF, plain.ccmvc_fsf), (CICAG, plain.cicag)]
)
def test_agreement_with_the_plain_version(estimator, reference):
    views, truth = blobs(900, 5, widths=(20, 30, 40), noise=2)
    labels, expected = estimator(5, random_state=0).fit_predict(views), reference(views, 5, 0)
    assert accuracy(expected, labels) > 0.93
    assert accuracy(truth, labels) > accuracy(truth, expected) - 0.03 > 0.85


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
        make(n_clusters=12, random_state=source(s)).fit_predict(views) for s in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


def test_fit_forgets_an_earlier_fit(make):
    views = blobs()[0]
    assert_array_equal(make().fit(mixed(100)[0]).fit_transform(views), make().fit_transform(views))


@pytest.mark.parametrize("kernel", ["linear", "neighbors"])
def test_ccmvc_fsf_ascends_and_keeps_its_constraints(kernel):
    model = CCMVCFSF(K, kernel=kernel, random_state=0).fit(blobs(widths=(8, 9, 10), noise=1.5)[0])
    assert_allclose(model.consensus_.T @ model.consensus_, np.eye(K), atol=1e-4)
    assert len(model.objectives_) == 3
    for objective in model.objectives_:
        assert (np.diff(objective) >= 0).all()
        assert objective[-1] > objective[0]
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
    assert accuracy(truth, CCMVCFSF(2, random_state=0).fit_predict(views)) < 0.8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_anchors", [K, K + 1, 3 * K, 31, 300])
def test_cicag_descends_and_keeps_its_constraints(n_anchors):
    views, truth = mixed(400)
    model = CICAG(K, n_anchors=n_anchors, alpha=0.3, random_state=0).fit(views)
    assert accuracy(truth, model.labels_) > 0.98
    assert (np.diff(model.objective_) <= 1e-5 * abs(model.objective_[1:])).all()
    common, own = model.common_graph_, model.view_graphs_
    for graph in (common, *own):
        assert graph.shape == (400, n_anchors)
        assert graph.min() >= 0
        assert_allclose(graph.sum(1), 1, 1e-4)
    assert_allclose(common.sum(0), 400 / n_anchors, 1e-3)
    assert_allclose(model.fused_graph_, 0.7 * common + 0.3 * np.mean(own, 0), atol=1e-5)
    for view, anchors in zip(views, model.anchors_, strict=True):
        assert anchors.shape == (view.shape[1], n_anchors)
        values = np.linalg.svd(anchors, compute_uv=False)
        assert_allclose(values[: K - 1], 1, atol=0.01)
        assert_allclose(values[K:], 0, atol=1e-4)


def test_larger_beta_and_gamma_spread_the_graphs():
    views = blobs()[0]
    base, beta, gamma = (
        CICAG(K, random_state=0, **s).fit(views) for s in ({}, {"beta": 9}, {"gamma": 9})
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
