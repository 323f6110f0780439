"""Views in every storage, unit and degenerate shape."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from fastmvc import Features
from fastmvc.metrics import accuracy
from tests.data import K, blobs, classes, dense_view, mixed, peak_bytes, rows_of, text_view

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def overlapping():
    """Small integers, dense and sparse, whose clusters overlap: a change would show in labels."""
    truth = classes()
    levels = np.clip(60 + 10 * dense_view(truth, noise=2), 0, 127).round()
    return [levels, text_view(truth, length=3).toarray()]


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u4", "i8", "f2", "f4", ">f8", "g", "O"])
def test_the_dtype_does_not_matter(make, dtype):
    views = overlapping()
    labels = make().fit_predict([view.astype(dtype) for view in views])
    assert accuracy(make().fit_predict(views), labels) > 0.99


def test_booleans_and_large_bytes(make):
    truth = classes()
    bright = np.where(dense_view(truth, 30) > 0, 255, 250).astype(np.uint8)
    words = text_view(truth) > 0
    for view in (bright, bright > 250, words, words.astype(np.uint8) * np.uint8(255)):
        assert accuracy(truth, make().fit_predict([view])) == 1


def wide_indices(view):
    view = sp.csr_array(view)
    view.indices, view.indptr = view.indices.astype(np.int64), view.indptr.astype(np.int64)
    return view


def untidy(view):
    """Unsorted indices, each value in two entries, and stored zeros."""
    n_rows, width = view.shape
    values = np.hstack([view / 4, view * 3 / 4])[:, ::-1].ravel()
    indices = np.tile(np.arange(width)[::-1], 2 * n_rows)
    return sp.csr_array((values, indices, np.arange(n_rows + 1) * 2 * width), view.shape)


STORAGES = {
    "fortran": np.asfortranarray,
    "strided": lambda view: np.repeat(view, 2, 1)[:, ::2],
    "lists": np.ndarray.tolist,
    "csr_matrix": sp.csr_matrix,
    "int64 indices": wide_indices,
    "untidy": untidy,
    **{name: getattr(sp, f"{name}_array") for name in ("csc", "coo", "bsr", "dia", "lil", "dok")},
}


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("storage", STORAGES)
def test_the_storage_does_not_matter(make, storage):
    views = overlapping()
    stored, model = [*map(STORAGES[storage], views)], make().fit(views)
    assert_array_equal(make().fit_predict(stored), model.labels_)
    assert_allclose(model.transform(stored), model.transform(views), atol=1e-5)


def test_input_is_never_modified_and_may_be_read_only(make):
    dense, text = overlapping()
    dense[3], dense[5, 2] = np.nan, np.nan
    views = [dense, dense.astype(np.float32), untidy(text), sp.csr_array(text, dtype=np.float32)]
    arrays = [
        *views[:2],
        *(a for view in views[2:] for a in (view.data, view.indices, view.indptr)),
    ]
    copies = [array.copy() for array in arrays]
    labels = make().fit(views).predict(views)
    for array, copy in zip(arrays, copies, strict=True):
        assert_array_equal(array, copy)
        array.flags.writeable = False
    assert_array_equal(make().fit(views).predict(views), labels)


def test_a_sparse_view_is_never_made_dense(make):
    truth = classes(1000)
    text = text_view(truth)
    view = sp.csr_array((text.data, text.indices * 50_000, text.indptr), (1000, 10**7))
    assert accuracy(truth, make().fit(views := [view]).predict(views)) == 1
    assert peak_bytes(lambda: make().fit(views).predict(views)) < 100e6


def test_no_array_is_n_by_n(make):
    views = blobs(20_000)[0]
    assert peak_bytes(lambda: make().fit(views)) < 20_000**2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("unit", "offset"), [(1e30, 0), (1e-30, 0), (1, 1e4)])
def test_units_and_offsets_do_not_matter(make, dtype, unit, offset):
    views = overlapping()
    model, moved = make().fit(views), make().fit([(v * unit + offset).astype(dtype) for v in views])
    assert moved.scaling_ == model.scaling_
    assert accuracy(model.labels_, moved.labels_) > 0.98


@pytest.mark.parametrize("scaling", ["tfidf", "counts", "standard", "center", "none"])
def test_every_scaling_in_any_unit(make, scaling):
    truth = classes()
    for view in (np.exp(dense_view(truth)), text_view(truth)):
        for unit in (1, 1e30, 1e-30):
            model = make(scaling=scaling).fit([view * unit])
            assert model.scaling_ == {0: scaling}
            assert accuracy(truth, model.labels_) > 0.95


def test_scaling_is_chosen_and_overridden_per_view(make):
    views = dict(zip("abc", mixed()[0], strict=True))
    assert make().fit(views).scaling_ == {"a": "standard", "b": "standard", "c": "tfidf"}
    expected = {"a": "standard", "b": "none", "c": "tfidf"}
    assert make(scaling={"b": "none"}).fit(views).scaling_ == expected
    assert make(scaling=["auto", "none", "auto"]).fit(views).scaling_ == expected


def test_none_keeps_the_columns_relative_sizes(make):
    rng = np.random.default_rng(0)
    loud, quiet = rng.integers(2, size=(2, 300))
    view = np.hstack([100 * dense_view(loud, 2, noise=0.1), dense_view(quiet, 30)])
    assert accuracy(loud, make(n_clusters=2, scaling="none").fit_predict([view])) > 0.95


def test_counts_of_unequal_depth_get_a_good_default(make):
    truth, rng = classes(400), np.random.default_rng(0)
    rates = np.exp(dense_view(truth, 60) + rng.normal(1, 1, 60) + rng.normal(0, 0.5, (400, 1)))
    assert accuracy(truth, make().fit_predict([rng.poisson(rates)])) > 0.95


def test_embeddings_in_a_narrow_cone_get_a_good_default(make):
    truth = classes(400)
    view = dense_view(truth, 384, noise=3) + 20 * np.random.default_rng(0).standard_normal(384)
    view /= np.linalg.norm(view, axis=1, keepdims=True)
    assert accuracy(truth, make().fit_predict([view.astype(np.float16)])) > 0.95


def test_a_single_view(make):
    views, truth = blobs()
    assert accuracy(truth, make().fit_predict(views[:1])) == 1
    assert accuracy(truth, make().fit_predict(views[0])) == 1


def test_views_narrower_than_k(make):
    truth, rng = classes(), np.random.default_rng(0)
    bits = [(bit + 0.05 * rng.standard_normal(240))[:, None] for bit in (truth % 2, truth // 2)]
    assert accuracy(truth, make().fit_predict([np.hstack(bits)])) > 0.95
    # CCMVC-FSF turns each view onto the consensus, so it cannot keep unrelated bits apart.
    floor = 0.5 if make.func.__name__ == "CCMVCFSF" else 0.95
    assert accuracy(truth, make().fit_predict(bits)) > floor


def test_constant_columns(make):
    views, truth = blobs()
    padded = [
        np.hstack([view, np.full((240, 3), c)]) for view, c in zip(views, (0, 7e9), strict=True)
    ]
    assert accuracy(truth, make().fit_predict(padded)) == 1


@pytest.mark.parametrize("position", [0, 2])
@pytest.mark.parametrize("value", [0, 0.1, np.nan])
def test_a_constant_view(make, position, value):
    views, truth = blobs()
    views.insert(position, np.full((240, 10), value) if value else sp.csr_array((240, 10)))
    model = make().fit(views)
    assert accuracy(truth, model.labels_) == 1
    assert_array_equal(model.predict(views), model.labels_)


def test_nothing_but_constant_views(make):
    with pytest.warns(ConvergenceWarning, match="0 distinct clusters"):
        model = make().fit([np.ones((30, 3)), sp.csr_array((30, 20))])
    assert_array_equal(model.labels_, -1)
    assert_array_equal(model.predict([np.ones((2, 3)), None]), -1)


def test_zero_rows(make):
    views, truth = mixed()
    views[2] = views[2].multiply(np.arange(240)[:, None] >= 30)
    views[0][30:35] = 0
    assert accuracy(truth, make().fit_predict(views)) > 0.99


def test_duplicate_rows_share_a_label(make):
    labels = make().fit_predict(rows_of(overlapping(), np.tile(np.arange(240), 2)))
    assert_array_equal(labels[:240], labels[240:])


def test_half_the_rows_identical(make):
    views, truth = mixed(480)
    rows = np.where(np.arange(480) % 2, np.arange(480), 0)
    labels = make().fit_predict(rows_of(views, rows))
    assert len(set(labels[::2])) == 1
    # The copies may take a cluster of their own, apart from the rest of their class.
    others = truth[rows] != truth[0]
    assert accuracy(truth[rows][others], labels[others]) > 0.98


def test_fewer_distinct_rows_than_k(make):
    rows = np.arange(90) % 3
    with pytest.warns(ConvergenceWarning, match="3 distinct clusters"):
        labels = make(n_clusters=5).fit_predict(rows_of(mixed()[0], rows))
    assert accuracy(rows, labels) == 1


@pytest.mark.parametrize(("n_samples", "k"), [(2, 1), (2, 2), (5, 5), (50, 1)])
def test_the_extremes_of_k(make, n_samples, k):
    assert set(make(n_clusters=k).fit_predict(blobs(n_samples, k)[0])) == set(range(k))


def with_value(view, value, row=7):
    view = view.copy()
    view[row, 1] = value
    return view


GOOD, TEXT = mixed()[0][::2]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (GOOD[:-1], "239 rows"),
        (with_value(GOOD, np.inf), "infinite"),
        (with_value(GOOD.astype(np.float32), -np.inf), "infinite"),
        (with_value(TEXT.tolil(), np.inf), "infinite"),
        (with_value(TEXT.toarray(), -np.inf), "infinite"),
        (GOOD[:, 0], "2-D"),
        (GOOD[..., None], "2-D"),
        (GOOD[:, :0], "empty"),
        (GOOD.astype(str), "not numeric"),
        (GOOD * 1j, "Complex"),
        (None, "None"),
        (Features(GOOD, range(5)), "5 sample IDs"),
    ],
)
def test_an_error_names_the_view_and_the_cause(make, bad, cause):
    with pytest.raises(ValueError, match=f"view 'bad'.*{cause}"):
        make().fit({"good": GOOD, "bad": bad})


def test_an_infinity_anywhere_in_a_long_view_is_found(make):
    view = dense_view(classes(12_000))
    for row in (0, 6001, 11_999):
        with pytest.raises(ValueError, match=r"view 0.*infinite"):
            make().fit([with_value(view, np.inf, row)])


@pytest.mark.parametrize("empty", [list, dict, lambda: iter([])])
def test_no_views(make, empty):
    with pytest.raises(ValueError, match="no views"):
        make().fit(empty())


def test_more_clusters_than_samples(make):
    with pytest.raises(ValueError, match=r"n_clusters=241.*240"):
        make(n_clusters=241).fit([GOOD])
    assert make().fit([GOOD[:K]]).n_clusters_ == K
