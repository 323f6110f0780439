"""Clusters that follow the samples and not their batches."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import fastmvc
from fastmvc import CCMVCFSF, FastMVC
from fastmvc._continual.correction import _regress, fit_correction
from fastmvc._fastmvc.signal import lift_of
from tests.data import K, blobs, frame, rows_of

MIXES = [[0.55, 0.25, 0.1, 0.1], [0.1, 0.1, 0.25, 0.55], [0.25, 0.25, 0.25, 0.25]]
BATCH = np.repeat(["a", "b", "c"], 300)
_rng = np.random.default_rng(0)
TRUTH = np.concatenate([_rng.choice(K, 300, p=mix) for mix in MIXES])
VIEWS = [
    _rng.normal(size=(K, width))[TRUTH]
    + np.repeat(_rng.normal(0, 1.5, (3, width)), 300, 0)
    + _rng.normal(0, 0.6, (900, width))
    for width in (20, 30)
]


def fitted(rows=slice(None), **parameters):
    return FastMVC(K, random_state=0, **parameters).fit(rows_of(VIEWS, rows), batch=BATCH[rows])


def ari(labels):
    return adjusted_rand_score(TRUTH, labels)


@pytest.mark.parametrize("max_samples", ["auto", 450])
def test_batches_of_different_mixes_are_joined(max_samples, tmp_path):
    assert ari(FastMVC(K, random_state=0).fit(VIEWS).labels_) < 0.5
    fitted(max_samples=max_samples).save(tmp_path / "model")
    model = fastmvc.load(tmp_path / "model")
    assert ari(model.labels_) > 0.97
    assert_array_equal(model.predict(VIEWS, batch=BATCH), model.labels_)
    assert_array_equal(model.predict(VIEWS), model.labels_)
    assert model.predict(rows_of(VIEWS, [400]), batch="b") == model.labels_[400]
    assert_allclose(model.outlier_score(VIEWS, batch=BATCH), model.outlier_scores_, atol=0.02)
    assert np.mean(np.not_equal(*BATCH[np.array(model.graph_.nonzero())])) > 0.4
    assert ari(model.recluster("auto").labels_) > 0.97


def test_random_batches_change_nothing():
    views, model = blobs(noise=1.5)[0], FastMVC(K, random_state=0)
    batch = np.random.default_rng(0).integers(5, size=240)
    assert_array_equal(model.fit(views, batch=batch).embedding_, model.fit(views).embedding_)


@pytest.mark.parametrize("samples", [True, False])
@pytest.mark.parametrize("n_fitted", [300, 600])
def test_predict_places_a_new_batch(n_fitted, samples, tmp_path):
    model = fitted(slice(n_fitted))
    model.save(tmp_path / "model", samples=samples)
    new = fastmvc.load(tmp_path / "model").predict(rows_of(VIEWS, slice(600, None)), batch="c")
    truth = np.append(TRUTH[:n_fitted], TRUTH[600:])
    assert adjusted_rand_score(truth, np.append(model.labels_, new)) > 0.97


def test_add_view_remembers_the_batches_or_takes_them():
    first = FastMVC(K, random_state=0).fit(VIEWS[:1], batch=BATCH)
    assert ari(first.add_view(VIEWS[1]).labels_) > 0.97
    second, backward = FastMVC(K, random_state=0).fit([frame(VIEWS[0])]), slice(None, None, -1)
    assert ari(second.add_view(frame(VIEWS[1], backward), batch=BATCH[backward]).labels_) > 0.97


def test_partial_fit_takes_a_batch_at_a_time():
    model = FastMVC(K, random_state=0).fit(rows_of(VIEWS, BATCH == "a"))
    for name in "bc":
        model.partial_fit(rows_of(VIEWS, name == BATCH), batch=name)
    assert ari(model.labels_) > 0.97
    with pytest.raises(ValueError, match="batch has no name for 2 sample"):
        model.partial_fit(rows_of(VIEWS, [0, 1]))


def test_a_series_is_matched_by_id():
    frames = list(map(frame, VIEWS))
    batch = pd.Series(BATCH, frames[0].index, "category").sample(frac=1, random_state=0)
    labels = FastMVC(K, random_state=0).fit_predict(frames, batch=batch)
    assert_array_equal(labels, fitted().labels_)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (BATCH[1:], "899 entries for 900"),
        ([None, *BATCH[1:]], "no name for 1 sample.*such as 0"),
        (np.arange(900), "900 names for 900"),
        (VIEWS[0], "one name for each sample"),
    ],
)
def test_bad_batches_are_refused(batch, message):
    with pytest.raises(ValueError, match=message):
        FastMVC(K).fit(VIEWS, batch=batch)


def test_the_papers_methods_refuse_batches():
    with pytest.raises(ValueError, match="FastMVC does"):
        CCMVCFSF(K).fit(VIEWS, batch=BATCH)


def test_the_overall_offsets_are_those_of_a_ridge_regression():
    rng = np.random.default_rng(0)
    batches, clusters = np.eye(3)[rng.integers(3, size=50)], np.eye(4)[rng.integers(4, size=50)]
    rows, design = rng.normal(size=(50, 2)), np.hstack([batches, clusters])
    expected = np.linalg.solve(design.T @ design + np.diag([1] * 3 + [0] * 4), design.T @ rows)
    sums = np.einsum("nb,nc,nd->bcd", batches, clusters, rows)
    assert_allclose(_regress(batches.T @ clusters, sums, False)[1][:, 0], expected[:3])


def test_a_batch_may_have_one_class_only():
    is_kept = (BATCH != "c") | (TRUTH == 1)
    assert adjusted_rand_score(TRUTH[is_kept], fitted(is_kept).labels_) > 0.97
    views, truth = blobs(noise=0.8)
    model = FastMVC(K, random_state=0).fit(views)
    for rows in np.equal.outer(range(K), truth):
        assert (
            np.mean(model.predict(rows_of(views, rows), batch="new") == model.labels_[rows]) > 0.95
        )


def test_one_name_in_add_view_is_for_the_views_rows_alone():
    model = FastMVC(K, random_state=0).fit([frame(VIEWS[0], slice(600))], batch=BATCH[:600])
    model.add_view(frame(VIEWS[1], slice(590, None)), batch="c")
    batches = model._model.state.samples.batches
    assert_array_equal(batches.names[batches.numbers], np.append(BATCH[:590], ["c"] * 310))


def test_a_frame_of_one_column_names_the_batches():
    views = [frame(view) for view in VIEWS]
    sites = pd.DataFrame({"site": BATCH}, views[0].index)[::-1]
    model = FastMVC(K, random_state=0).fit(views, batch=sites)
    assert_array_equal(model.labels_, fitted().labels_)


def test_score_corrects_a_new_batch():
    model, new = fitted(slice(600)), rows_of(VIEWS, slice(600, None))
    assert model.score(new, batch="c") > model.score(new)


def test_batches_may_multiply_the_counts_of_a_small_panel(tmp_path):
    rng = np.random.default_rng(0)
    stain = np.repeat(rng.lognormal(0, 0.7, (3, 8)) * [[1], [5], [25]], 300, 0)
    rates = np.where(np.arange(8) % K == TRUTH[:, None], 60, 6) * stain
    counts = rng.poisson(rates * rng.lognormal(0, 0.4, rates.shape))
    FastMVC(K, random_state=0).fit([counts], batch=BATCH).save(tmp_path / "model")
    assert ari(fastmvc.load(tmp_path / "model").predict([counts], batch=BATCH)) > 0.95


def test_batches_that_differ_only_in_their_classes_are_not_corrected():
    digits, model = load_digits(), FastMVC(10, random_state=0)
    batch = np.random.default_rng(0).random(len(digits.data)) < np.where(
        digits.target % 2, 0.1, 0.9
    )
    assert_array_equal(model.fit_predict(digits.data, batch=batch), model.fit_predict(digits.data))


def test_an_unknown_class_does_not_draw_a_new_batch_along():
    rng = np.random.default_rng(0)
    truth = np.append(np.arange(600) % K, np.full(800, K))
    view = rng.normal(rng.normal(size=(K + 1, 40))[truth])
    view[400:] += rng.normal(size=40)
    model = FastMVC(K, random_state=0).fit([view[:400]])
    labels = np.append(model.labels_, model.predict([view[400:]], batch="new")[:200])
    assert adjusted_rand_score(truth[:600], labels) > 0.97


def test_a_new_batch_may_be_absent_from_every_view():
    assert fitted().predict([np.full((3, 20), np.nan), None], batch="d").tolist() == [-1] * 3


def test_opposite_mixes_of_two_classes_are_no_batch_effect():
    rng, batch = np.random.default_rng(0), np.arange(800) // 400
    truth = (np.arange(800) % 4 == 0) ^ batch
    rows = rng.normal(6 * truth[:, None] * np.eye(3)[0]).astype(np.float32)
    rows -= rows.mean(0)
    correction = fit_correction([rows[:400], rows[400:]], lift_of(rows), rng)
    assert np.abs(correction.overall).max() < 0.3


@pytest.mark.parametrize(
    "names", [pd.date_range("2024-01-01", periods=3), pd.Index([1.0, 2.0, 3.0])]
)
def test_one_name_means_the_same_batch_as_in_a_column(names):
    model = FastMVC(K, random_state=0).fit(VIEWS, batch=pd.Series(names.repeat(300)))
    model.partial_fit(rows_of(VIEWS, [0]), batch=names[0])
    assert len(model._model.state.samples.batches.names) == 3


def test_no_class_is_left_divided_by_a_batchs_effect_on_its_own_genes():
    rng = np.random.default_rng(2)
    truth, batch = rng.choice(5, 3600, p=[0.4, 0.3, 0.15, 0.1, 0.05]), rng.integers(2, size=3600)
    rates = rng.lognormal(-2, 1, 1500) * np.where(rng.random((5, 1500)) < 0.1, 6, 1)[truth]
    rates *= (rng.lognormal(0, 0.5, (2, 1500)) * [[1], [3]])[batch]
    labels = FastMVC(random_state=0).fit_predict([rng.poisson(rates)], batch=batch)
    assert adjusted_rand_score(truth, labels) > 0.97
