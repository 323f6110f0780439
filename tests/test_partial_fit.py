"""New rows for a fitted FastMVC."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import fastmvc
from fastmvc import FastMVC, Kernel
from fastmvc._backend.appended import Appended
from fastmvc._fastmvc.continuation import _with_new_topics
from fastmvc._fastmvc.graph import neighbor_count
from fastmvc._fastmvc.partition import Partition
from fastmvc._fastmvc.rows import _updated
from tests import saved_models
from tests.data import K, blobs, frame, mixed, rows_of


@pytest.mark.parametrize("max_samples", ["auto", 150])
@pytest.mark.parametrize("n_clusters", [K, "auto"])
def test_earlier_rows_keep_their_numbers(n_clusters, max_samples, tmp_path):
    (views, truth), labels = mixed(600), np.empty(0)
    model = FastMVC(n_clusters, max_samples=max_samples, random_state=0)
    for rows in np.split(np.arange(600), [120, 121, 300]):
        model.partial_fit(rows_of(views, rows)).save(tmp_path / "model")
        model = fastmvc.load(tmp_path / "model")
        assert_array_equal(model.labels_[: len(labels)], labels)
        labels = model.labels_
    assert adjusted_rand_score(truth, labels) == 1
    assert_array_equal(model.predict(views), labels)
    assert np.count_nonzero(model.graph_.sum(1)) == (600 if max_samples == "auto" else 150)
    assert len(model.embedding_) == len(model.outlier_scores_) == model.levels_.shape[1] == 600
    assert_array_equal(model.add_view(blobs(600, widths=[7])[0][0]).labels_, labels)


def test_a_new_group_gets_the_next_number():
    views, truth = blobs(600, 5)
    is_late = (truth == 4) | (np.arange(600) >= 500)
    model = FastMVC(random_state=0).fit(rows_of(views, ~is_late))
    before, labels = model.labels_, model.partial_fit(rows_of(views, is_late)).labels_
    assert_array_equal(labels[: len(before)], before)
    assert_array_equal(labels[len(before) :] == 4, truth[is_late] == 4)


def test_a_known_group_that_surges_keeps_its_number():
    views, truth = blobs(2400)
    is_first, model = np.arange(2400) < 160, FastMVC(random_state=0)
    before = model.fit(rows_of(views, is_first)).labels_
    model.partial_fit(rows_of(views, ~is_first & ((truth == 0) | (np.arange(2400) < 220))))
    assert model.n_clusters_ == K
    assert_array_equal(model.labels_[:160], before)


def test_many_new_rows_may_divide_a_cluster_of_a_small_start():
    views, truth = blobs(600)
    model = FastMVC(K - 1, random_state=0).fit(rows_of(views, slice(40)))
    model.set_params(n_clusters="auto").partial_fit(rows_of(views, slice(40, None)))
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_new_modes_are_set_apart_together_where_one_is_plainly_new():
    n_old, sizes = [280, 1, 0, 100, 0, 0, 0], [300, 40, 3, 110, 3, 30, 4]
    is_old = np.concatenate([np.arange(size) < n for n, size in zip(n_old, sizes, strict=True)])
    leaves = SimpleNamespace(of_row=np.repeat(range(7), sizes))
    partition = Partition(leaves, np.array([0, 0, 0, 1, 1, 2, 2]), np.arange(7))
    expected = np.repeat([0, 1, 1, 2, 2, 3, 3], sizes)
    assert adjusted_rand_score(expected, _with_new_topics(partition, is_old)) == 1


def test_with_k_given_a_new_group_takes_the_place_of_a_split():
    views, truth = blobs(600)
    order = np.argsort(truth == 3, kind="stable")
    model = FastMVC(K, random_state=0).fit(rows_of(views, order[:450]))
    model.partial_fit(rows_of(views, order[450:]))
    assert adjusted_rand_score(truth[order], model.labels_) == 1


def test_new_rows_may_lack_views_and_are_matched_by_id():
    (a, b), truth = blobs()
    model = FastMVC(K, random_state=0).fit({"a": frame(a, slice(120)), "b": frame(b, slice(120))})
    model.partial_fit({"b": frame(b, slice(120, 160))})
    model.partial_fit({"a": frame(a, slice(160, 220)), "b": frame(b, slice(239, 199, -1))})
    rows = np.r_[:220, 239:219:-1]
    assert model.sample_ids_.tolist() == [f"s{row}" for row in rows]
    assert adjusted_rand_score(truth[rows], model.labels_) == 1


def test_a_kernel_takes_similarities_to_the_first_rows():
    (view, _), truth = blobs()
    model = FastMVC(K, random_state=0).fit([Kernel(view[:160] @ view[:160].T)])
    assert adjusted_rand_score(truth, model.partial_fit([view[160:] @ view[:160].T]).labels_) == 1


def test_known_labels_outlast_the_sampling():
    views, truth = blobs(900)
    known = np.where(np.arange(100) < 8, truth[:100], -1)
    model = FastMVC(K, max_samples=100, random_state=0)
    model.fit(rows_of(views, slice(100)), known_labels=known, must_link=[[98, 99]])
    labels = model.partial_fit(rows_of(views, slice(100, None))).labels_
    assert labels[98] == labels[99]
    assert np.mean(labels == truth) > 0.99


def test_a_refused_call_changes_nothing():
    view = blobs()[0][0]
    model = FastMVC(K, random_state=0).fit([frame(view, slice(200))])
    before = model._model
    for given, message in [
        (frame(view, slice(198, None)), "already has 2 of these samples, such as 's198'"),
        (view[200:], "need them too"),
        (frame(view, slice(200, None)) * np.inf, "infinite"),
        (view[200:, 1:], "expecting 12"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit([given])
    assert model.partial_fit([view[:0]])._model is before


def test_slices_of_a_numbered_frame_are_known_by_their_numbers():
    table = pd.DataFrame(blobs()[0][0])
    model = FastMVC(K, random_state=0).fit([table[:200]]).partial_fit([table[200:]])
    assert_array_equal(model.sample_ids_, np.arange(240))
    with pytest.raises(ValueError, match="such as 5"):
        model.partial_fit([table[5:9]])


def test_neighbors_in_the_sketch_link_earlier_and_new_rows_by_their_own_nearest():
    earlier, own = np.array([[1, 2, 1, 2], [2, -1, 0, 2], [0, 1, 0, 1]]), np.array([[1], [0]])
    found = np.array([[3, 1, 2, 4], [0, 2, 3, 4], [1, 4, 0, 3], [0, 4, 1, 2], [3, 2, 1, 0]])
    expected = [[1, 2, 4, 1], [2, 0, 0, 2], [0, 1, 0, 3], [4, 0, 1, 4], [3, 3, 2, 0]]
    assert _updated(earlier, own, found).tolist() == expected


def test_new_rows_are_linked_by_words_that_the_first_rows_lacked():
    rng, topic = np.random.default_rng(0), np.arange(600) % 6
    words = rng.poisson(0.15, (600, 300)) * (np.arange(300) < 100)
    is_own = np.arange(100, 300) % 6 == topic[300:, None]
    words[300:, 100:] = rng.poisson(0.6 * is_own)
    model = FastMVC(2, random_state=0).fit([sp.csr_array(words[:300])])
    first, second = model.partial_fit([sp.csr_array(words[300:])]).graph_[300:, 300:].nonzero()
    assert np.mean(topic[first] == topic[second]) > 0.4


def test_lists_grow_after_a_small_start():
    views = blobs()[0]
    model = FastMVC(K, random_state=0).fit(rows_of(views, slice(20)))
    buffer = model.partial_fit(rows_of(views, slice(20, None)))._model.state.neighbors
    assert np.count_nonzero(buffer.partners >= 0) == 240 * 2 * neighbor_count(240)


@pytest.mark.parametrize("batch", [None, "one"])
def test_most_of_many_earlier_rows_are_neither_read_nor_copied(batch, monkeypatch):
    (views, truth), read = blobs(20_100), []
    model = FastMVC(K, max_samples=200, random_state=0)
    before = model.fit(rows_of(views, slice(20_000)), batch=batch).labels_
    stored, take = model._model.state.coordinates.every, Appended.__getitem__
    monkeypatch.setattr(Appended, "__getitem__", lambda *a: read.append(len(a[1])) or take(*a))
    for rows in slice(20_000, 20_050), slice(20_050, None):
        model.partial_fit(rows_of(views, rows), batch=batch)
    assert model._model.state.coordinates.every.parts[0] is stored
    assert sum(read) <= 2 * (17 * 200 + 50)
    assert_array_equal(model.labels_[:20_000], before)
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_the_rows_of_a_divided_cluster_are_labeled_again():
    views, truth = blobs(20_100)
    model = FastMVC(1, max_samples=200, random_state=0).fit(rows_of(views, slice(20_000)))
    levels = model._model.levels
    undivided = replace(levels, finest=0 * levels.finest)
    model._model = replace(model._model, levels=undivided)
    model.set_params(n_clusters=K).partial_fit(rows_of(views, slice(20_000, None)))
    assert adjusted_rand_score(truth, model.labels_) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_stream_of_small_parts_outgrows_the_mistakes_of_its_first(seed):
    rng, model = np.random.default_rng(seed), fastmvc.FastMVC(random_state=0)
    truth = rng.integers(4, size=300)
    views = [rng.normal(7 * np.eye(width)[truth]) for width in (6, 30)]
    for rows in np.split(np.arange(300), 15):
        model.partial_fit([view[rows] for view in views])
    assert len(set(zip(truth, model.labels_, strict=True))) == model.n_clusters_ == 4


def test_appended_rows_read_as_one_array():
    rows = np.arange(40.0).reshape(20, 2)
    appended = Appended.of(Appended.of(rows[:7], rows[7:8]), rows[8:])
    for chosen in slice(None), slice(6, 9), slice(3, 3), np.array([0, 7, 19]):
        assert_array_equal(appended[chosen], rows[chosen])
    assert_array_equal(appended, rows)


def test_a_model_of_format_1_takes_new_rows():
    model = fastmvc.load(saved_models.FOLDER / "format1-FastMVC.fastmvc")
    new = saved_models.views(model.view_names_, saved_models.NEW)
    expected = np.append(model.labels_, model.predict(new))
    assert_array_equal(model.partial_fit(new).labels_, expected)
