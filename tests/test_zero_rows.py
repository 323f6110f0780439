"""Rows of zeros, and other rows that repeat."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmvc import CCMVCFSF
from fastmvc.metrics import accuracy
from tests.data import K, blobs, classes, dense_view


@pytest.mark.parametrize("form", ["spending", "checklist"])
def test_a_group_of_zero_rows_is_a_cluster(make, form):
    truth, rng = classes(800), np.random.default_rng(0)
    if form == "spending":
        view = dense_view(truth, 8) + 10
    else:
        view = 1.0 * (rng.random((800, 40)) < 0.85 * (np.arange(40) // 10 == truth[:, None]))
    view[truth == 0] = 0
    model = make().fit([view])
    assert model.labels_.min() == 0
    assert len(set(model.labels_[truth == 0])) == 1
    assert accuracy(truth, model.labels_) > 0.85
    assert_array_equal(model.predict([view[truth == 0]]), model.labels_[truth == 0])


def test_a_zero_row_is_absent_beside_another_view(make):
    first, second = (view + 10 for view in blobs()[0])
    second[::3] = 0
    model = make().fit([first, second])
    assert accuracy(classes(), model.labels_) > 0.99
    assert_allclose(model.transform([first, 0 * second]), model.transform([first, None]), atol=1e-5)


def test_identical_rows_share_a_label_in_a_sampled_fit():
    view = np.random.default_rng(0).standard_normal((600, 10))
    model = CCMVCFSF(K, max_samples=300, random_state=0).fit([np.vstack([view, view])])
    assert_array_equal(model.labels_[:600], model.labels_[600:])


def test_a_constraint_does_not_move_its_samples_in_the_embedding():
    views, truth = blobs()
    pair = [np.flatnonzero(truth == label)[0] for label in (0, 1)]
    model = CCMVCFSF(K, random_state=0).fit(views, must_link=[pair])
    assert model.labels_[pair[0]] == model.labels_[pair[1]]
    means = np.array([model.embedding_[truth == label].mean(0) for label in range(K)])
    for label, sample in enumerate(pair):
        assert (model.embedding_[sample] @ means.T).argmax() == label
    assert_allclose(model.embedding_, model.transform(views), atol=5e-3)
