"""`n_clusters="auto"`."""

import pytest
from numpy.testing import assert_array_equal

import fastmvc
from fastmvc.metrics import accuracy
from tests.data import K, blobs, mixed


@pytest.mark.parametrize("k", [2, 3, 7, 12])
def test_the_number_of_clear_clusters_is_found(make, k):
    views, truth = blobs(60 * k, k, widths=(16, 24), noise=0.6)
    model = make(n_clusters="auto").fit(views)
    assert (model.n_clusters, model.n_clusters_) == ("auto", k)
    assert max(model.k_scores_, key=model.k_scores_.get) == k
    assert accuracy(truth, model.labels_) == 1
    assert_array_equal(model.predict(views), model.labels_)


def test_a_given_k_has_no_scores(make):
    assert make().fit(blobs()[0]).k_scores_ is None


def test_the_choice_survives_saving_and_another_view(make_continual, tmp_path):
    views, truth = mixed()
    model = make_continual(n_clusters="auto").fit(iter(views[:2]))
    model.save(tmp_path / "model")
    resumed = fastmvc.load(tmp_path / "model")
    assert resumed.k_scores_ == model.k_scores_
    assert resumed.add_view(views[2]).n_clusters_ == K
    assert_array_equal(resumed.labels_, model.labels_)
    assert accuracy(truth, resumed.labels_) == 1


def test_on_a_sample_of_the_rows(make_sampled):
    assert make_sampled(n_clusters="auto").fit(mixed(3000)[0]).n_clusters_ == K


@pytest.mark.parametrize("n_samples", [3, 12])
def test_fewer_samples_than_candidates(make, n_samples):
    model = make(n_clusters="auto").fit(blobs(n_samples, 2)[0])
    assert max(model.k_scores_) <= n_samples
    assert set(model.labels_) == set(range(model.n_clusters_))
