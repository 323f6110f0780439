"""`describe`, against plain formulas."""

import doctest

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score

import fastmvc
from fastmvc import FastMVC, Features, Graph, Kernel, Partition, describe
from tests.data import K, blobs, classes, dense_view, frame, mixed, peak_bytes, text_view

VIEWS, TRUTH = mixed()


def welch_t(values, inside):
    first, rest = values[inside], values[~inside]
    error = first.var(0, ddof=1) / len(first) + rest.var(0, ddof=1) / len(rest)
    return (first.mean(0) - rest.mean(0)) / np.sqrt(error)


def test_a_dense_view_follows_the_formulas(make):
    weak = dense_view(TRUTH, 6, seed=5, noise=1.5)
    weak[:30] = np.nan
    model = make(scaling="none", random_state=1).fit({"a": VIEWS[0], "b": VIEWS[1], "weak": weak})
    table = describe(model, {"weak": weak}, n_features=2, n_samples=3)
    values, labels = weak[30:], model.labels_[30:]
    means = np.array([values[labels == cluster].mean(0) for cluster in range(K)])
    nearest = np.linalg.norm(values[:, None] - means, axis=2).argmin(1)
    assert_allclose(table.separation, f1_score(labels, nearest, average=None))
    assert table.separation.max() < 1
    assert_array_equal(table["size"], np.bincount(model.labels_))
    for row in table.itertuples():
        scores = welch_t(values, labels == row.cluster)
        assert row.features == [j for j in np.argsort(-scores)[:2] if scores[j] > 0]
        assert row.low_features == [j for j in np.argsort(scores)[:2] if scores[j] < 0]
        assert_allclose(row.scores, scores[row.features], rtol=1e-4)
        confidence = np.where(model.labels_ == row.cluster, model.confidence_, -1)
        assert_array_equal(confidence[row.typical_samples], np.sort(confidence)[:-4:-1])


def test_a_sparse_view_follows_the_formula_and_names_its_features(make, tmp_path):
    counts = VIEWS[2].toarray()
    padded = sp.csr_array(np.hstack([np.zeros((240, 3)), counts]))
    view = Features(padded, feature_names=[f"w{j}" for j in range(-3, 200)])
    make().fit([view]).save(tmp_path / "model")
    model = fastmvc.load(tmp_path / "model")
    scaled = np.sqrt(counts) * (1 + np.log(241 / (1 + np.count_nonzero(counts, 0))))
    scaled /= np.linalg.norm(scaled, axis=1, keepdims=True)
    for row in describe(model, [padded]).itertuples():
        scores = welch_t(scaled, model.labels_ == row.cluster)
        best = np.argsort(-scores)[:10]
        assert row.features == [f"w{j}" for j in best]
        assert_allclose(row.scores, scores[best], rtol=1e-4)


def test_rows_are_matched_by_id_and_columns_by_name(make):
    views = {"a": frame(VIEWS[0], slice(20, None)), "b": frame(VIEWS[1])}
    model = make().fit(views)
    table = describe(model, views)
    assert_same(describe(model, {k: views[k].iloc[::-1, ::-1] for k in "ba"}), table)
    cluster_of = dict(zip(model.sample_ids_, model.labels_, strict=True))
    for row in table.itertuples():
        assert [cluster_of[name] for name in row.typical_samples] == [row.cluster] * 5
    lacking = describe(model, {"b": frame(VIEWS[1], TRUTH > 0)})
    absent = lacking.cluster == cluster_of[f"s{TRUTH.argmin()}"]
    assert_array_equal(lacking.separation.isna(), absent)
    assert_array_equal(lacking.features.map(len) == 0, absent)


def assert_same(table, expected):
    assert_frame_equal(table.drop(columns="scores"), expected.drop(columns="scores"))
    assert_allclose(np.concatenate(table.scores), np.concatenate(expected.scores), rtol=1e-4)


@pytest.mark.parametrize(
    "store",
    [
        lambda view: zarr.array(view, chunks=(700, 7)),
        lambda view: da.from_array(view, (2300, 7 + view.shape[1] // 2)),
        lambda view: da.from_array(view, (2300, -1)).map_blocks(sp.csr_matrix),
    ],
)
def test_the_storage_does_not_matter(store):
    views = mixed(9000)[0]
    model = FastMVC(K, random_state=0, max_samples=500).fit(views)
    stored = [store(sp.csr_array(view).toarray()) for view in views]
    assert_same(describe(model, stored), describe(model, views))


def test_a_memory_map_is_read_in_blocks(tmp_path):
    np.save(tmp_path / "view.npy", blobs(20_000, widths=[400])[0][0])
    view = np.load(tmp_path / "view.npy", mmap_mode="r")
    model = FastMVC(K, max_samples=500, n_jobs=1).fit([view])
    assert peak_bytes(lambda: describe(model, [view])) < view.nbytes / 4


def test_a_sparse_view_stays_sparse():
    text = text_view(classes(1000))
    view = sp.csr_array((text.data, text.indices * 50_000, text.indptr), (1000, 10**7))
    model = FastMVC(K).fit([view])
    assert peak_bytes(lambda: describe(model, [view])) < 100e6


def test_every_kind_of_view(make):
    kernel, teacher = VIEWS[0] @ VIEWS[0].T, np.array(list("abcd"))[TRUTH]
    views = {
        "kernel": Kernel(kernel),
        "graph": Graph(kernel > 6),
        "teacher": Partition(teacher),
        "constant": np.ones((240, 3)),
    }
    table = describe(make().fit(views), views).set_index("view")
    assert_array_equal(table.separation, [1, 1, 1, 0] * K)
    assert not table.drop("teacher").features.map(len).any()
    for row in table.loc["teacher"].itertuples():
        assert row.features == [teacher[row.typical_samples[0]]]


def test_names_and_one_matrix():
    joined, known = np.hstack(VIEWS[:2]), np.where(TRUTH == 2, "B", "")
    model = FastMVC(K, view_widths={"a": 12, "b": 20}).fit(joined, known_labels=known)
    table = describe(model, joined)
    assert table.name.fillna("").tolist() == ["B"] * 2 + [""] * 6
    assert table["view"].tolist() == ["a", "b"] * K


def test_samples_without_a_cluster_are_left_out(make):
    view = VIEWS[0].copy()
    view[:10] = np.nan
    model = make().fit([view])
    table = describe(model, [VIEWS[0]], n_samples=240)
    assert_same(table, describe(model, [view], n_samples=240))
    assert sorted(table.typical_samples.sum()) == list(range(10, 240))


def test_errors_name_the_cause():
    with pytest.raises(NotFittedError):
        describe(FastMVC(), VIEWS)
    model = FastMVC(K).fit({"a": frame(VIEWS[0], slice(200))})
    for view, cause in [
        (frame(VIEWS[0]), "view 'a' has 40 samples that the model was not fitted on.*'s239'"),
        (VIEWS[0], "view 'a' has 240 rows and no sample IDs.*200"),
        (VIEWS[0][:0], "no rows"),
        (VIEWS[0][:200] * np.inf, "view 'a'.*infinite"),
    ]:
        with pytest.raises(ValueError, match=cause):
            describe(model, {"a": view})
    with pytest.raises(ValueError, match="n_features must be"):
        describe(model, [VIEWS[0][:200]], n_features=-1)


def test_the_example_runs():
    assert doctest.testmod(fastmvc._describe) == (0, 7)
