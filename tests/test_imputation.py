"""Missing cells against the conditional mean of a Gaussian."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastmvc
from fastmvc._preprocessing.imputation import imputed, precision_of
from fastmvc._preprocessing.scaling import fit_scaler
from tests.data import generators


@given(generators, st.integers(1, 9))
def test_a_missing_cell_gets_its_conditional_mean(rng, width):
    mixing, missing = rng.normal(size=(width, width)), rng.random((30, width)) < 0.4
    covariance = mixing @ mixing.T + np.eye(width)
    scores = np.where(missing, 0, rng.normal(size=missing.shape))
    found = imputed(scores, missing, np.linalg.inv(covariance))
    for row, given_row, seen in zip(found, scores, ~missing, strict=True):
        weights = np.linalg.solve(covariance[np.ix_(seen, seen)], given_row[seen])
        assert_allclose(row, covariance[:, seen] @ weights, atol=1e-3)


def test_the_precision_is_not_weakened_by_the_gaps():
    rng, covariance = np.random.default_rng(0), np.array([[1, 0.7], [0.7, 1]])
    missing = rng.random((50_000, 2)) < 0.4
    scores = np.where(missing, 0, rng.multivariate_normal([0, 0], covariance, len(missing)))
    assert_allclose(np.linalg.inv(precision_of(scores, missing)), covariance, atol=0.03)


def test_a_loaded_model_imputes_as_the_fit_did(tmp_path):
    rng = np.random.default_rng(0)
    view = rng.normal(rng.normal(0, 5, (3, 5))[rng.integers(3, size=300)])
    view[rng.random(view.shape) < 0.2] = np.nan
    model = fastmvc.FastMVC(3, random_state=0).fit([view])
    model.save(tmp_path / "model")
    assert_array_equal(fastmvc.load(tmp_path / "model").transform([view]), model.transform([view]))


def test_lacking_counts_have_their_usual_share_of_the_total():
    rng = np.random.default_rng(0)
    rates = rng.gamma(1, 50, 60) * np.where(np.arange(60) < 10, 10, 1)
    counts = rng.poisson(rates * rng.lognormal(0, 1, (400, 1))).astype(float)
    query, scaler = np.where(np.arange(60) < 10, np.nan, counts), fit_scaler(counts, "auto")
    assert scaler.by_total
    assert np.abs(scaler.scores(query) - scaler.scores(counts))[:, 10:].mean() < 0.2
    holed = np.where(rng.random(counts.shape) < 0.3, np.nan, counts)
    assert np.abs(fit_scaler(holed, "auto").scores(holed).mean(0)).mean() < 0.1
