"""Tables, outliers and IDs that can mislead the defaults without any error."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from fastmvc import FastMVC, Graph, Kernel, Partition, ops
from fastmvc.metrics import accuracy
from tests.data import K, blobs, classes, frame


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def fast(n_clusters=K, **parameters):
    return FastMVC(n_clusters, random_state=0, **parameters)


def test_columns_from_large_units_to_small_are_standardized(rng):
    truth = classes(600, 2)
    table = np.c_[rng.normal(5e4, 1e4, 600), rng.normal(40, 10, 600), rng.normal(6 * truth)]
    assert accuracy(truth, fast(2).fit_predict([table])) > 0.95


def test_a_numeric_column_does_not_swamp_dummies(rng):
    truth = classes(600)
    codes = np.where(rng.random((5, 600)) < 0.9, truth, rng.integers(8, size=(5, 600)))
    table = np.c_[np.hstack(np.eye(8)[codes]), rng.normal(5e4, 1e4, 600)]
    assert accuracy(truth, fast().fit_predict([table])) > 0.85


def test_a_few_wild_cells_and_rows_do_not_set_the_scale(make, rng):
    views, truth = blobs(900)
    for view in views:
        view[rng.random(view.shape) < 0.003] = -9999
        view[0] = -1e9
    assert accuracy(truth, make().fit_predict(views)) > 0.9


def test_no_symptoms_is_a_class_in_a_narrow_table(rng):
    truth = classes(800)
    chances = np.vstack([np.zeros(12), 0.9 * np.kron(np.eye(3), np.ones(4))])
    assert accuracy(truth, fast().fit_predict([rng.random((800, 12)) < chances[truth]])) > 0.95


def test_clusters_along_one_line(rng):
    truth = classes(900)
    assert (
        accuracy(truth, fast().fit_predict([rng.normal(2 * truth[:, None], 1, (900, 100))])) > 0.95
    )


def test_zero_filled_rows_are_absent():
    (first, second), _ = blobs(600, noise=1.5)
    zeros, blanks = first + 10, first + 10
    zeros[::3], blanks[::3] = 0, np.nan
    assert (
        accuracy(fast().fit_predict([blanks, second]), fast().fit_predict([zeros, second])) > 0.99
    )


def test_narrow_noise_yields_to_one_real_view(rng):
    (view, _), truth = blobs(900)
    for noise in rng.normal(size=(900, 3)), Partition(rng.integers(K, size=900)):
        assert accuracy(truth, fast().fit_predict([view, noise])) > 0.95


def test_samples_known_only_from_a_weak_view_leave_the_others_alone(rng):
    views, truth = blobs(6000, noise=1.0)
    for view in views:
        view[:300] = np.nan
    labels = fast().fit_predict([*views, rng.normal(size=(6000, 1))])
    assert accuracy(truth[300:], labels[300:]) > 0.95
    assert labels.min() == 0


def test_a_small_first_view_does_not_blind_the_weights(rng):
    (first, second), _ = blobs(3000)
    views = frame(first, slice(15)), frame(first), frame(second), frame(rng.normal(size=(3000, 30)))
    assert fast().fit(iter(views)).view_weights_[-1] < 0.01


def test_mismatched_rows_are_reported():
    (first, second), _ = blobs(600)
    with pytest.warns(ConvergenceWarning, match="no agreement"):
        fast().fit([first, second[::-1]])


def test_shuffled_row_numbers_beside_a_plain_array_are_ambiguous(make, rng):
    (first, second), _ = blobs()
    with pytest.raises(ValueError, match="by position or by number"):
        make().fit([first, pd.DataFrame(second).iloc[rng.permutation(240)]])


def test_ids_of_different_types_meet():
    (first, second), truth = blobs()
    days = pd.date_range("2020-01-01", periods=240)
    large = np.arange(240) + 2**60
    for one, other in (days, days.as_unit("s")), (large, large.astype(np.uint64)):
        views = pd.DataFrame(first, one), pd.DataFrame(second, other).iloc[::-1]
        assert accuracy(truth, fast().fit_predict(views)) == 1


def test_kernel_columns_are_matched_by_id(make):
    (view, _), _ = blobs()
    ids = frame(view).index
    model = make().fit([Kernel(view @ view.T, ids)])
    reversed_columns = pd.DataFrame(view @ view.T, ids, ids).iloc[:, ::-1]
    assert_array_equal(model.predict([reversed_columns]), model.labels_)


def test_distances_are_not_taken_for_a_kernel():
    (view, _), _ = blobs()
    with pytest.raises(ValueError, match="distances"):
        fast().fit([Kernel(np.linalg.norm(view[:, None] - view, axis=2))])


def test_one_heavy_edge(make):
    (view, _), truth = blobs()
    graph = np.zeros((240, 240))
    np.put_along_axis(graph, ops.nearest_neighbors(1e-30 * view.astype(float), 10), 1, 1)
    graph[0, np.flatnonzero(truth == truth[0])[1]] = 1e9
    assert accuracy(truth, make().fit_predict([Graph(graph)])) > 0.7


def test_predictions_follow_the_order_of_the_given_views(make):
    (first, second), _ = blobs()
    model = make().fit({"a": frame(first), "b": frame(second)})
    labels = model.predict({"b": frame(second).iloc[::-1], "a": frame(first)})
    assert_array_equal(labels, model.labels_[::-1])
    apart = model.predict({"a": frame(first, [0]), "b": frame(second, [1])})
    assert_array_equal(apart, model.labels_[:2])


def test_changing_an_attribute_does_not_change_the_model(make):
    model = make().fit([frame(blobs()[0][0])])
    for name in "labels_", "sample_ids_", "cluster_centers_", "embedding_", "objective_":
        expected = getattr(model, name).copy()
        getattr(model, name)[:] = 7
        assert_array_equal(getattr(model, name), expected)


def test_one_known_label_keeps_the_other_numbers(make_continual):
    views, _ = blobs()
    model = make_continual().fit(views[:1])
    before = model.labels_
    model.add_view(views[1], known_labels=np.where(np.arange(240) == 0, before[0], -1))
    assert_array_equal(model.labels_, before)


def test_known_labels_must_be_cluster_numbers(make_continual):
    views, truth = blobs()
    with pytest.raises(ValueError, match="numbered 0 to 3"):
        make_continual().fit(views, known_labels=truth + 1)
