"""New samples: `predict`, `transform` and `confidence`."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastmvc import Features, Kernel
from fastmvc._continual.predictor import Predictor
from fastmvc._solvers.landmarks import LandmarkRegressor
from fastmvc.metrics import accuracy
from tests import plain
from tests.data import blobs, frame, mixed, peak_bytes, rows_of

VIEWS, TRUTH = mixed(400)
NEW = rows_of(VIEWS, slice(300, None))


@pytest.fixture
def model(make):
    first, second, text = rows_of(VIEWS, slice(300))
    return make().fit({"a": frame(first), "b": second, "text": text})


@pytest.mark.parametrize("present", [(0,), (1,), (2,), (0, 2), (2, 1, 0)])
def test_any_subset_of_the_views_by_position_or_name(model, present):
    labels = model.predict([view if i in present else None for i, view in enumerate(NEW)])
    assert accuracy(TRUTH, np.append(model.labels_, labels)) > 0.99
    assert_array_equal(model.predict({model.view_names_[i]: NEW[i] for i in present}), labels)


def test_transform_is_in_the_space_of_the_embedding(model):
    distances = np.linalg.norm(model.transform(NEW)[:, None] - model.cluster_centers_, axis=2)
    near, far = np.sort(distances, 1)[:, :2].T
    assert_array_equal(distances.argmin(1), model.predict(NEW))
    assert_allclose(model.confidence(NEW), 1 - near / far, atol=2e-3)
    missed = model.transform(rows_of(VIEWS, slice(300))) - model.embedding_
    assert np.linalg.norm(missed) < 0.35 * np.linalg.norm(model.embedding_)


def test_a_row_does_not_depend_on_its_batch(model):
    views = [view.copy() for view in NEW]
    views[0][1], views[1][2, :5] = np.nan, np.nan
    views[1][50:] *= 1e6
    whole = model.transform(views)
    for rows in ([0], [1], [2], np.arange(5000) % 7):
        assert_allclose(model.transform(rows_of(views, rows)), whole[rows], atol=1e-4)


def test_a_row_of_nan_is_an_absent_view(model):
    blank = np.full_like(NEW[0], np.nan)
    assert_allclose(
        model.transform([blank, *NEW[1:]]), model.transform([None, *NEW[1:]]), atol=1e-6
    )
    assert_array_equal(model.predict({"a": blank}), -1)
    assert_array_equal(model.confidence({"a": blank}), 0)


def test_columns_are_matched_by_name(model):
    table, expected = frame(NEW[0]).iloc[:, ::-1].assign(extra=1.0), model.transform({"a": NEW[0]})
    for given in (table, pl.from_pandas(table)):
        assert_allclose(model.transform({"a": given}), expected, atol=1e-6)


@pytest.mark.parametrize(
    "store", [np.asarray, sp.csr_array, lambda view: da.from_array(view, (30, 7))]
)
@pytest.mark.parametrize(("number", "blank"), [(1, np.nan), (2, 0)])
def test_absent_columns_count_as_missing_values(make, store, number, blank):
    view = sp.csr_array(VIEWS[number]).toarray()
    names = np.array([f"g{j}" for j in range(view.shape[1])])
    model = make().fit({"rna": Features(view, feature_names=names)})
    kept = np.random.default_rng(0).permutation(len(names))[7:]
    with pytest.warns(UserWarning, match=f"view 'rna' lacks 7 of the {len(names)} fitted columns"):
        points = model.transform({"rna": Features(store(view[:, kept]), None, names[kept])})
    blanked = np.where(np.isin(names, names[kept]), view, blank)
    assert_allclose(points, model.transform([blanked]), atol=1e-5)


@pytest.mark.filterwarnings("ignore:view 0 lacks 5 of")
def test_a_sparse_query_that_lacks_columns_stays_sparse(make):
    text = VIEWS[2]
    wide = sp.csr_array((text.data, text.indices * 250, text.indptr), (400, 50_000))
    names = np.char.add("g", np.arange(50_000).astype(str))
    model = make().fit([Features(wide, None, names)])
    query = [Features(wide[:, 5:], None, names[5:])]
    assert accuracy(TRUTH, model.predict(query)) == 1
    assert peak_bytes(lambda: model.predict(query)) < 400 * 50_000 * 2


def test_only_named_features_may_be_absent(make):
    with pytest.raises(ValueError, match="view 0 lacks 1 of the 12"):
        make().fit([pd.DataFrame(VIEWS[0])]).predict([pd.DataFrame(VIEWS[0][:, 1:])])
    ids = frame(VIEWS[0]).index
    kernel = pd.DataFrame(VIEWS[0] @ VIEWS[0].T, ids, ids)
    with pytest.raises(ValueError, match="view 0 lacks 1 of the 400"):
        make().fit([Kernel(kernel)]).predict([kernel.iloc[:, 1:]])


def test_an_empty_batch_has_empty_results(model):
    for views in (rows_of(NEW, slice(0)), {"a": frame(NEW[0])[:0]}, {"b": []}):
        assert_array_equal(model.predict(views), model.predict(NEW)[:0], strict=True)
        assert_array_equal(model.transform(views), model.transform(NEW)[:0], strict=True)
        assert_array_equal(model.confidence(views), model.confidence(NEW)[:0], strict=True)
    lacking = model.predict({"a": frame(NEW[0])[:0], "b": frame(NEW[1])})
    assert_array_equal(lacking, model.predict({"b": NEW[1]}))
    with pytest.raises(ValueError, match="view 'b' has 0 rows"):
        model.predict({"a": NEW[0], "b": NEW[1][:0]})
    with pytest.raises(ValueError, match="view 'a' has 20 columns"):
        model.predict({"a": NEW[1][:0]})


def test_rows_are_matched_by_id(model):
    views = {"a": frame(NEW[0]), "b": frame(NEW[1], slice(None, None, -1))}
    assert_allclose(model.transform(views), model.transform([*NEW[:2], None]), atol=1e-5)


def test_held_out_samples_do_as_well_and_confidence_ranks_them(make):
    views, truth = blobs(1500, noise=1.8)
    model, new = make().fit(rows_of(views, slice(1000))), rows_of(views, slice(1000, None))
    labels, confidence = model.predict(new), model.confidence(new)
    assert accuracy(truth[1000:], labels) > accuracy(truth[:1000], model.labels_) - 0.04
    sure, unsure = np.split(np.argsort(-confidence), [400])
    scores = [accuracy(truth[1000:][rows], labels[rows]) for rows in (sure, unsure)]
    assert scores[0] > scores[1] + 0.1
    assert 0 <= confidence.min() < confidence.max() <= 1


@pytest.mark.parametrize(
    ("views", "cause"),
    [
        (NEW[:2], "3 views"),
        ([None] * 3, "no views"),
        ({"c": NEW[0]}, "view 'c' is not one of"),
        ({"a": NEW[1]}, "view 'a' has 20 columns.*12"),
        ({"a": frame(NEW[0])[["f3"]]}, "view 'a' lacks 11 of the 12.*'f0'.*shared columns"),
        ({"a": frame(NEW[0]).rename(columns=str.upper)}, "view 'a' lacks 12.*named like 'F0'"),
        ({"a": frame(NEW[0]).rename(columns={"f1": "f0"})}, "view 'a' has duplicate column"),
        ({"a": NEW[0], "b": NEW[1][1:]}, "view 'b' has 99 rows"),
        ({"b": NEW[1] * np.inf}, "view 'b'.*infinite"),
        ({"text": NEW[2] * np.inf}, "view 'text'.*infinite"),
    ],
)
def test_errors_name_the_cause(model, views, cause):
    with pytest.raises(ValueError, match=cause):
        model.predict(views)


@pytest.mark.parametrize("n_landmarks", [30, 300])
def test_a_row_gets_the_label_of_its_nearest_landmark_or_the_one_it_was_given(n_landmarks):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((2500, 9), np.float32)
    inputs = plain.unit_rows(rows)
    landmarks = (inputs[:n_landmarks] * rng.uniform(0.5, 1, (n_landmarks, 1))).astype(np.float32)
    predictor = Predictor(np.ones(9, np.float32), LandmarkRegressor(None, landmarks, None))
    wanted = np.where(np.arange(len(rows)) % 100, -1, n_landmarks)
    given = predictor.inputs(rows[wanted >= 0]), wanted[wanted >= 0]
    labels = predictor.with_prototypes(np.arange(n_landmarks), *given).label(None, rows)
    assert_array_equal(labels[wanted >= 0], n_landmarks)
    distances = np.linalg.norm(inputs[wanted < 0, None] - landmarks, axis=2)
    found = distances[np.arange(len(distances)), labels[wanted < 0]]
    assert_allclose(found, distances.min(1), atol=3e-4)
