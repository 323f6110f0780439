"""Sample IDs, absent samples and missing cells."""

import anndata
import mudata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from fastmvc import Features
from fastmvc.metrics import accuracy
from tests.data import blobs, frame, mixed, rows_named

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SHUFFLED = np.random.default_rng(1).permutation(240)
(FIRST, SECOND, TEXT), TRUTH = mixed()


def test_rows_are_matched_by_id(make):
    model = make().fit([frame(FIRST), frame(SECOND, SHUFFLED)])
    assert_array_equal(rows_named(model.sample_ids_), np.arange(240))
    assert accuracy(TRUTH, model.labels_) == 1


def test_ids_are_united_in_first_seen_order(make):
    model = make().fit([frame(FIRST, SHUFFLED[:180]), frame(SECOND, SHUFFLED[:59:-1])])
    rows = rows_named(model.sample_ids_)
    assert_array_equal(rows, np.append(SHUFFLED[:180], SHUFFLED[:179:-1]))
    assert accuracy(TRUTH[rows], model.labels_) > 0.98


@pytest.mark.parametrize("order", [1, -1])
def test_a_default_index_is_matched_with_a_shuffled_one(make, order):
    model = make().fit([pd.DataFrame(FIRST), pd.DataFrame(SECOND).iloc[SHUFFLED]][::order])
    assert accuracy(TRUTH[model.sample_ids_], model.labels_) == 1


def test_frames_without_ids_are_taken_by_position(make):
    expected = make().fit_transform([FIRST, SECOND])
    for views in ([pl.DataFrame(FIRST), pd.DataFrame(SECOND)], [frame(FIRST), SECOND]):
        assert_array_equal(make().fit_transform(views), expected)


def test_a_sparse_matrix_can_be_given_ids(make):
    text = Features(TEXT[SHUFFLED], frame(FIRST).index[SHUFFLED])
    assert accuracy(TRUTH, make().fit_predict([frame(FIRST), text])) == 1


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_anndata_and_mudata(make):
    rna = anndata.AnnData(TEXT[SHUFFLED[:200]], frame(FIRST, SHUFFLED[:200])[[]])
    modalities = {"rna": rna, "protein": anndata.AnnData(frame(FIRST))}
    for views in (modalities, mudata.MuData(modalities)):
        model = make().fit(views)
        assert model.view_names_ == ["rna", "protein"]
        assert accuracy(TRUTH[rows_named(model.sample_ids_)], model.labels_) == 1


@pytest.mark.parametrize(
    ("views", "cause"),
    [
        ([frame(FIRST), frame(SECOND, [0, 1, 1])], "view 1 has duplicate sample IDs: 's1'"),
        ([frame(FIRST), frame(SECOND).add_prefix("x", axis=0)], "no overlap"),
        ([frame(FIRST).assign(site="a")], "view 0: column 'site' holds text"),
        ([pl.DataFrame({"x": FIRST[:, 0], "site": ["a"] * 240})], "column 'site' holds text"),
        ([frame(FIRST), frame(SECOND, SHUFFLED), TEXT], "view 2 has no sample IDs"),
    ],
)
def test_errors_name_the_cause(make, views, cause):
    with pytest.raises(ValueError, match=cause):
        make().fit(views)


def test_absent_samples_are_labeled_from_their_other_views(make):
    views, truth = blobs(400, widths=(12, 16, 20))
    for number, view in enumerate(views):
        view[number::4] = np.nan
    assert accuracy(truth, make().fit_predict(views)) > 0.98


def test_a_row_of_nan_is_the_same_as_no_such_id(make):
    first, second = blobs(noise=1.5)[0]
    lacking = make().fit_predict([frame(first), frame(second, slice(40, None))])
    second[:40] = np.nan
    assert accuracy(lacking, make().fit_predict([first, second])) > 0.97


def test_scattered_missing_cells(make):
    gaps = np.random.default_rng(0).random(SECOND.shape) < 0.15
    holed = np.where(gaps, np.nan, SECOND)
    labels = make().fit_predict([holed])
    assert accuracy(TRUTH, labels) > 0.98
    for same in (np.ma.masked_array(SECOND, gaps), pd.DataFrame(holed).astype("Float64")):
        assert_array_equal(make().fit_predict([same]), labels)


def test_a_column_of_nan_and_nan_in_a_sparse_view(make):
    dense, text = FIRST.copy(), TEXT.copy()
    dense[:, 0], text.data[::9] = np.nan, np.nan
    assert accuracy(TRUTH, make().fit_predict([dense, text])) == 1


def test_a_sample_without_information_gets_no_cluster(make):
    known = np.arange(240) % 10 > 0
    views = [np.where(known[:, None], view, np.nan) for view in (FIRST, TEXT.toarray())]
    model = make().fit(views)
    assert accuracy(TRUTH[known], model.labels_[known]) == 1
    assert_array_equal(model.labels_[~known], -1)
    assert_array_equal(model.predict(views), model.labels_)
    assert_array_equal(model.confidence_ > 0, known)
    assert_array_equal(model.embedding_.any(1), known)


def test_add_view_may_bring_new_samples(make_continual):
    model = make_continual().add_view(frame(FIRST, slice(180)))
    before = model.labels_
    model.add_view(frame(SECOND, SHUFFLED[SHUFFLED >= 60]))
    assert_array_equal(model.labels_[:180], before)
    assert len(model.labels_) == 240
    assert accuracy(TRUTH[rows_named(model.sample_ids_)], model.labels_) > 0.98


def test_add_view_refuses_what_it_cannot_match(make_continual):
    with pytest.raises(ValueError, match="no overlap"):
        make_continual().fit([frame(FIRST, slice(100))]).add_view(frame(SECOND, slice(100, None)))
    with pytest.raises(ValueError, match="no sample IDs"):
        make_continual().fit([frame(FIRST), frame(SECOND, SHUFFLED)]).add_view(TEXT)
    with pytest.raises(ValueError, match="no sample IDs"):
        make_continual().fit([frame(FIRST), TEXT]).add_view(frame(SECOND, SHUFFLED))
