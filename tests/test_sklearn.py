"""scikit-learn's estimator checks, and its tools for model selection."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_get_feature_names_out_error,
    check_set_output_transform,
    check_set_output_transform_pandas,
    check_set_output_transform_polars,
    check_transformer_get_feature_names_out,
    check_transformer_get_feature_names_out_pandas,
    parametrize_with_checks,
)

from fastmvc import FastMVC, Kernel, Views
from fastmvc.metrics import accuracy
from tests.data import ESTIMATORS, K, blobs, frame, mixed


def expected_failures(estimator):
    if not isinstance(estimator, FastMVC):
        return {}
    reason = "fit_transform is exact on the graph, and transform approximates it for new samples"
    return dict.fromkeys(
        ["check_transformer_general", "check_transformer_data_not_an_array"], reason
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [FastMVC(2, random_state=0)]
    + [kind(2, view_widths=(1, -1), random_state=0) for kind in ESTIMATORS],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        check_get_feature_names_out_error,
        check_set_output_transform,
        check_set_output_transform_pandas,
        check_set_output_transform_polars,
        check_transformer_get_feature_names_out,
        check_transformer_get_feature_names_out_pandas,
    ],
)
def test_checks_of_names_and_output(make, check):
    check(make.func.__name__, make(n_clusters=2, view_widths=(1, -1)))


def test_output_is_indexed_by_sample_id(make):
    first, second = blobs()[0]
    views = {"a": frame(first, slice(100, None)), "b": frame(second)}
    model = make().set_output(transform="pandas")
    for output in (model.fit_transform(views=views), model.transform(views=views)):
        assert_array_equal(output.index, model.sample_ids_)
        assert_array_equal(output.columns, model.get_feature_names_out())
    assert isinstance(model.set_output(transform="polars").transform(views), pl.DataFrame)
    assert model.n_features_in_ == len(model.feature_names_in_) == 32
    assert not hasattr(model.fit([first, frame(second)]), "feature_names_in_")


def test_a_pipeline_routes_known_labels(make_continual):
    views, truth = blobs()
    with config_context(enable_metadata_routing=True):
        model = make_continual(view_widths=[12, 20]).set_fit_request(known_labels=True)
        pipeline = make_pipeline(StandardScaler(), model).fit(np.hstack(views), known_labels=truth)
        assert_array_equal(pipeline.predict(np.hstack(views)), truth)
    routing = model.get_metadata_routing()
    for method in ("fit", "predict", "transform", "score", "fit_predict", "fit_transform"):
        assert "views" not in getattr(routing, method).requests


@pytest.mark.parametrize("scoring", ["adjusted_rand_score", None])
def test_grid_search_finds_the_number_of_clusters(make, scoring):
    views, truth = mixed()
    search = GridSearchCV(make(), {"n_clusters": [K, 2 * K]}, scoring=scoring, cv=2)
    search.set_params(error_score="raise").fit(Views(views), truth)
    assert search.best_params_ == {"n_clusters": K}
    assert accuracy(truth, search.predict(views)) == 1


def test_views_are_split_by_sample():
    views, _ = mixed()
    named = Views({"dense": views[0], "text": views[2]})
    _, part, _, rows = train_test_split(named, np.arange(240), test_size=40, random_state=0)
    assert len(part) == 40
    assert_array_equal(part.marked_views()["dense"].data, views[0][rows])
    assert (part.marked_views()["text"].data != views[2][rows]).nnz == 0


def test_a_kernel_cannot_be_split():
    with pytest.raises(ValueError, match="view 0 cannot be split"):
        Views([Kernel(np.eye(5))])
