"""`view_widths`: several views in one matrix."""

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from fastmvc import FastMVC, Kernel, load
from tests.data import blobs, frame, mixed, peak_bytes

VIEWS, TRUTH = mixed()
JOINED = np.hstack([*VIEWS[:2], VIEWS[2].toarray()])
WIDTHS = {"a": 12, "b": -1, "text": 200}
STORAGES = {
    "array": np.asarray,
    "sparse": sp.coo_array,
    "frame": frame,
    "nested lists": np.ndarray.tolist,
    "list of rows": list,
    "zarr": lambda matrix: zarr.array(matrix, chunks=(100, 50)),
    "dask": lambda matrix: da.from_array(matrix, (100, 50)),
}


@pytest.mark.parametrize("storage", STORAGES)
def test_one_matrix_gives_what_its_views_give(make, storage):
    apart, joined = make().fit(VIEWS), STORAGES[storage](JOINED)
    model = make(view_widths=WIDTHS).fit(joined)
    assert model.scaling_ == {"a": "standard", "b": "standard", "text": "tfidf"}
    assert_array_equal(model.labels_, apart.labels_)
    assert_allclose(model.transform(joined), model.transform(VIEWS), atol=1e-5)


def test_a_saved_model_cuts_by_name_or_by_position(make, tmp_path):
    table = frame(JOINED)
    make(view_widths=WIDTHS).fit(table).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.view_widths == WIDTHS
    for given in (JOINED, table.iloc[:, ::-1].assign(extra=1.0)):
        assert_allclose(model.transform(given), model.transform(VIEWS), atol=1e-5)
    assert_array_equal(model.predict({"b": VIEWS[1]}), model.labels_)
    assert model.predict(JOINED[:0]).shape == model.predict([]).shape == (0,)
    with pytest.raises(ValueError, match=r"X has 231 features.*expecting 232"):
        model.predict(JOINED[:, 1:])


def test_views_that_are_apart_take_the_names():
    assert FastMVC(4, view_widths=WIDTHS).fit(VIEWS).view_names_ == list(WIDTHS)


def test_an_added_view_comes_after_the_others(make_continual):
    model = make_continual(view_widths=[12, 20]).fit(JOINED[:, :32]).add_view(VIEWS[2])
    assert_allclose(model.transform(JOINED), model.transform(VIEWS), atol=1e-5)


def test_a_dense_matrix_is_not_copied():
    joined = np.hstack(blobs(20_000, widths=(200, 200))[0])
    model = FastMVC(4, view_widths=[200, 200], n_jobs=1).fit(joined[:500])
    assert peak_bytes(lambda: model.predict(joined)) < joined.nbytes / 4


@pytest.mark.parametrize(
    ("widths", "views", "cause"),
    [
        ([12, 20], JOINED, "does not add up to the matrix's 232"),
        ([232, -1], JOINED, "does not add up"),
        *((bad, JOINED, "positive integers") for bad in (232, [], [-1, -1], [0, 232], [232.0])),
        ([12, 20], VIEWS, r"the views have \[12, 20, 200\] columns"),
        ([12, 20, 200], iter(VIEWS), "iterator"),
        ([2, 3], Kernel(np.eye(5)), "not a Kernel"),
    ],
)
def test_errors_name_the_cause(make, widths, views, cause):
    with pytest.raises(ValueError, match=cause):
        make(view_widths=widths).fit(views)
