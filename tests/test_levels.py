"""Clusters without k: the count, the levels, `recluster`, the graph and the outliers."""

from copy import deepcopy
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import fastmvc
from fastmvc import CCMVCFSF, CICAG, FastMVC
from fastmvc._fastmvc import algorithm
from fastmvc.metrics import accuracy
from tests import saved_models
from tests.data import blobs, classes, frame, rows_named

FINE = classes(720, 12)
COARSE = FINE // 4


def nested_views():
    """Three broad groups of four clusters each."""
    rng = np.random.default_rng(0)
    centers = rng.normal(0, 3, (2, 3, 20))[:, COARSE] + rng.normal(0, 1.5, (2, 12, 20))[:, FINE]
    return list(rng.normal(centers))


VIEWS = nested_views()


@pytest.fixture(scope="module")
def model():
    return FastMVC(12, random_state=0).fit(VIEWS)


def clear_blobs(k, width):
    """In two columns, on a grid with steps of 12 standard deviations."""
    truth, rng = classes(max(400, 20 * k), k), np.random.default_rng(0)
    grid = 12 * np.column_stack(np.divmod(np.arange(k), np.ceil(k**0.5)))
    return rng.normal((grid if width == 2 else rng.normal(0, 3, (k, width)))[truth]), truth


@pytest.mark.parametrize("width", [2, 200])
@pytest.mark.parametrize("k", [1, 2, 50, 200])
def test_the_default_finds_the_exact_count(k, width):
    view, truth = clear_blobs(k, width)
    model = FastMVC(random_state=0).fit([view])
    assert (model.n_clusters, model.n_clusters_) == ("auto", k)
    assert accuracy(truth, model.labels_) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", [CCMVCFSF, CICAG])
@pytest.mark.parametrize(("k", "width"), [(1, 2), (1, 200), (2, 2), (50, 200)])
def test_the_other_estimators_find_the_same_count(estimator, k, width):
    assert estimator("auto", random_state=0).fit([clear_blobs(k, width)[0]]).n_clusters_ == k


def assert_levels_hold(model):
    levels, labels = model.levels_, model.labels_
    assert 2 <= len(levels) <= 8
    assert any(np.array_equal(level, labels) for level in levels)
    assert ((levels < 0) == (labels < 0)).all()
    counts = [len(set(level)) for level in levels]
    assert counts == sorted(set(counts))
    for coarser, finer in pairwise(levels):
        assert len(set(zip(coarser, finer, strict=True))) == len(set(finer))


@pytest.mark.parametrize("max_samples", ["auto", 400])
@pytest.mark.parametrize("n_clusters", ["auto", 3, 12, 30])
def test_the_levels_nest_and_hold_the_labels(n_clusters, max_samples):
    assert_levels_hold(FastMVC(n_clusters, max_samples=max_samples, random_state=0).fit(VIEWS))


def test_the_levels_show_the_broad_groups_and_the_fine_ones(model):
    for truth in COARSE, FINE:
        assert max(accuracy(truth, level) for level in model.levels_) == 1


def test_an_absent_sample_has_no_label_at_any_level():
    views = [np.where(np.c_[:720] < 5, np.nan, view) for view in VIEWS]
    model = FastMVC(random_state=0).fit(views)
    assert_array_equal(np.flatnonzero(model.labels_ < 0), range(5))
    assert_levels_hold(model)


@pytest.mark.parametrize("n_clusters", ["auto", 3])
def test_the_levels_nest_around_labels_that_constraints_changed(n_clusters):
    (a, b, *_), (c, d, *_) = (np.flatnonzero(label == FINE) for label in (0, 11))
    known = np.where(np.arange(720) == d, 2, -1)
    model = FastMVC(n_clusters, random_state=0)
    model.fit(VIEWS, must_link=[(a, c)], cannot_link=[(a, b)], known_labels=known)
    assert model.labels_[a] == model.labels_[c]
    assert model.labels_[d] == 2
    assert_levels_hold(model)


@pytest.mark.parametrize("n_clusters", ["auto", 3, 7, 20])
def test_recluster_on_a_loaded_model_gives_what_a_fresh_fit_gives(model, n_clusters, tmp_path):
    model.save(tmp_path / "model")
    fresh = FastMVC(n_clusters, random_state=0).fit(VIEWS)
    for other in deepcopy(model), fastmvc.load(tmp_path / "model"):
        assert other.recluster(n_clusters) is other
        assert (other.n_clusters, other.n_clusters_) == (n_clusters, fresh.n_clusters_)
        assert accuracy(fresh.labels_, other.labels_) == 1
        assert_array_equal(other.predict(VIEWS), other.labels_)
        assert_levels_hold(other)


@pytest.mark.parametrize("name", ["FastMVC", "FastMVC-sampled", "FastMVC-markers"])
def test_recluster_on_a_model_of_format_1(name):
    model = fastmvc.load(saved_models.FOLDER / f"format1-{name}.fastmvc")
    truth, views = model.labels_, saved_models.views(model.view_names_, saved_models.FITTED)
    assert set(model.recluster(2).labels_) == {0, 1}
    assert len(set(zip(truth, model.labels_, strict=True))) == 3
    assert_array_equal(model.predict(views), model.labels_)
    assert accuracy(truth, model.recluster(3).labels_) == 1


@pytest.mark.parametrize("n_clusters", [0, 721, 2.5, "many", 5])
def test_a_failed_recluster_changes_nothing(model, n_clusters, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(algorithm, "fitted_model", interrupt)
    other = deepcopy(model)
    with pytest.raises(KeyboardInterrupt if n_clusters == 5 else (TypeError, ValueError)):
        other.recluster(n_clusters)
    assert other.get_params() == model.get_params()
    for name in "labels_", "levels_", "embedding_", "label_history_":
        assert_equal(getattr(other, name), getattr(model, name))


@pytest.mark.parametrize("max_samples", ["auto", 150])
def test_the_graph_is_symmetric_in_the_labels_order_and_survives_saving(max_samples, tmp_path):
    (first, second), truth = blobs()
    views = frame(first, slice(200, None, -1)), frame(second, slice(40, None))
    model = FastMVC(max_samples=max_samples, random_state=0).fit(views)
    graph, truth = model.graph_, truth[rows_named(model.sample_ids_)]
    assert graph.shape == (240, 240)
    assert (graph != graph.T).nnz == 0
    assert graph.data.min() > 0
    assert np.count_nonzero(graph.sum(1)) == (240 if max_samples == "auto" else 150)
    assert_array_equal(*truth[np.array(graph.nonzero())])
    model.save(tmp_path / "model")
    assert_array_equal(fastmvc.load(tmp_path / "model").graph_.toarray(), graph.toarray())


def out_of_range():
    return [np.where(np.c_[:720] < 3, 1000 * view, view) for view in VIEWS]


def test_new_rows_far_out_of_range_get_the_highest_outlier_scores(model):
    scores = model.outlier_score(out_of_range())
    assert scores[:3].min() > scores[3:].max()
    assert_allclose(scores[3:], model.outlier_scores_[3:], atol=5e-3)


@pytest.mark.parametrize("n_clusters", ["auto", 12])
def test_fitted_rows_far_out_of_range_get_the_highest_outlier_scores(n_clusters):
    scores = FastMVC(n_clusters, random_state=0).fit(out_of_range()).outlier_scores_
    assert scores[:3].min() > scores[3:].max()
