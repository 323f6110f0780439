"""Taking views one at a time, and fitting on a sample of the rows."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmvc import FastMVC, Kernel, Partition
from fastmvc._continual.coordinates import merged, restored
from fastmvc.metrics import accuracy
from tests.data import K, blobs, classes, dense_view, frame, mixed, rows_named


def noise(n_samples, seed):
    return np.random.default_rng([3, seed]).standard_normal((n_samples, 20))


def test_add_view_and_an_iterator_give_what_fit_gives(make_continual):
    views = blobs(widths=(8, 12, 16), noise=1.5)[0]
    whole, stepwise = make_continual().fit(views), make_continual()
    for view in views:
        stepwise.add_view(view)
    assert accuracy(whole.labels_, stepwise.labels_) == 1
    assert_array_equal(make_continual().fit_predict(iter(views)), whole.labels_)


def test_views_are_named(make_continual):
    first, second, text = mixed()[0]
    model = make_continual().add_view(first).add_view(second, "b").add_view({"c": text, "d": text})
    assert model.view_names_ == [0, "b", "c", "d"]
    with pytest.raises(ValueError, match="already has a view named 'b'"):
        model.add_view(first, "b")


def test_clusters_keep_their_numbers(make_continual):
    views, truth = blobs(400, 8, widths=[16] * 4)
    model = make_continual(n_clusters=8).add_view(views[0])
    first = model.labels_.copy()
    assert accuracy(truth, first) == 1
    for view in views[1:]:
        assert_array_equal(model.add_view(view).labels_, first)
    assert_array_equal(model.predict(views), first)
    assert list(model.label_history_) == [1, 2, 3, 4]
    assert_array_equal(model.label_history_[4], first)


def test_the_state_does_not_grow_with_the_views(make_continual):
    truth, model, sizes = classes(3000), make_continual(), []
    for seed in range(3):
        model.add_view({f"{seed}-{i}": dense_view(truth, 60, 4 * seed + i) for i in range(4)})
        sizes.append(len(pickle.dumps(model)))
    assert (sizes[2] - sizes[1]) / 4 < 0.05 * sizes[1]


@pytest.mark.parametrize("kind", ["dense", "sparse", "kernel", "partition"])
def test_no_reference_to_a_raw_view_is_kept(make, kind):
    (dense, _, text), truth = mixed()
    raw = {"dense": dense, "kernel": dense @ dense.T, "partition": np.eye(K)[truth]}.get(
        kind, text.data
    )
    raw = raw.astype(np.float32)
    text.data = raw if kind == "sparse" else text.data
    view = {"sparse": text, "kernel": Kernel(raw), "partition": Partition(raw)}.get(kind, raw)
    model, reference = make().fit([view]), weakref.ref(raw)
    del raw, view, text
    gc.collect()
    assert reference() is None
    assert accuracy(truth, model.labels_) == 1


@pytest.mark.parametrize("max_samples", [None, 100])
def test_an_iterator_is_held_one_view_at_a_time(make_continual, max_samples):
    truth, references, alive = classes(), [], []

    def load(seed):
        alive.append(sum(reference() is not None for reference in references))
        view = dense_view(truth, seed=seed)
        references.append(weakref.ref(view))
        return view

    model = make_continual(max_samples=max_samples).fit(map(load, range(4)))
    assert alive == [0, 0, 0, 0]
    assert accuracy(truth, model.labels_) == 1


def test_noise_added_last_costs_nothing_and_gets_no_say():
    views, truth = blobs(600, noise=1.2)
    model = FastMVC(K, random_state=0).fit(views)
    before = accuracy(truth, model.labels_)
    for seed in range(3):
        assert accuracy(truth, model.add_view(noise(600, seed)).labels_) >= before - 0.015
    assert model.view_weights_.sum() == pytest.approx(1)
    assert model.view_weights_[2:].sum() < 0.1


def test_a_repeated_view_does_not_double_its_say():
    first, second = blobs(600, noise=1.2)[0]
    model = FastMVC(K, random_state=0).fit([first, second])
    say = model.view_weights_[0]
    model.add_view(first).add_view(3 * first[:, ::-1] + 1)
    assert model.view_weights_[[0, 2, 3]].sum() == pytest.approx(say, abs=0.1)
    assert_allclose(model.view_agreement_[0, 2:], 1, atol=0.01)


def test_the_order_of_the_views_hardly_matters():
    views = blobs(600, widths=(8, 12, 16), noise=1.3)[0]
    orders = [0, 1, 2], [2, 1, 0], [1, 2, 0]
    first, *others = (FastMVC(K, random_state=0).fit_predict([views[i] for i in o]) for o in orders)
    assert min(accuracy(first, labels) for labels in others) > 0.985


@pytest.mark.parametrize("weights", [[1, 0], [0, 1], [20, 1], [1, 20]])
def test_view_weights_decide_between_views_that_disagree(weights):
    truths = np.random.default_rng(0).integers(K, size=(2, 400))
    views = {"a": dense_view(truths[0]), "b": dense_view(truths[1], seed=1)}
    for given in (weights, {"b": weights[1], "a": weights[0]}):
        model = FastMVC(K, view_weights=given, random_state=0).fit(views)
        assert_allclose(model.view_weights_, np.divide(weights, sum(weights)))
        assert accuracy(truths[np.argmax(weights)], model.labels_) > 0.98


def test_rows_beyond_max_samples_are_labeled_as_new_samples(make_continual):
    views, truth = mixed(2500)
    views[0][::7] = np.nan
    model = make_continual(max_samples=300).fit(views)
    assert accuracy(truth, model.labels_) > 0.99
    assert np.mean(model.predict(views) == model.labels_) > 0.99
    same = np.isclose(model.transform(views), model.embedding_, atol=1e-3).all(1)
    assert same.sum() >= 2500 - 300 - 5


@pytest.mark.parametrize("n_first", [1, 2, 3])
def test_the_pass_over_all_rows_equals_merging_view_by_view(make_continual, n_first):
    views, _ = mixed(700)
    views[0][::7], views[1][::5] = np.nan, 0
    model = make_continual(max_samples=200).fit(views[:n_first])
    for view in views[n_first:]:
        model.add_view(view)
    coordinates = model._model.state.coordinates
    terms = [encode(view) for encode, view in zip(coordinates.encoders, views, strict=True)]
    expected = restored(merged(coordinates.merges, range(3), *terms))
    assert_allclose(restored(coordinates.every), expected, atol=2e-3 * np.abs(expected).max())


def test_max_samples_with_add_view_and_new_ids(make_continual):
    views, truth = blobs(2500, widths=(12, 16, 20))
    shuffled = np.random.default_rng(0).permutation(2500)
    model = make_continual(max_samples=400).fit([frame(views[0], slice(2000))])
    before = model.labels_
    model.add_view(frame(views[1], shuffled[shuffled >= 300])).add_view(frame(views[2], shuffled))
    assert np.mean(model.labels_[:2000] == before) > 0.99
    assert len(model.labels_) == 2500
    assert accuracy(truth[rows_named(model.sample_ids_)], model.labels_) > 0.99


def test_max_samples_with_a_kernel(make_continual):
    (first, second), truth = blobs(600)
    labels = make_continual(max_samples=150).fit_predict([Kernel(first @ first.T), second])
    assert accuracy(truth, labels) == 1


def test_a_failed_add_view_leaves_the_model_as_it_was(make_continual):
    first, second = blobs(noise=1.5)[0]
    model = make_continual().fit([frame(first, slice(200))])
    state = pickle.dumps(model)
    with pytest.raises(ValueError, match="infinite"):
        model.add_view({"good": frame(second), "bad": frame(second * np.inf)})
    with pytest.raises(ValueError, match="known_labels"):
        model.add_view(frame(second), known_labels=np.arange(240))
    assert pickle.dumps(model) == state


def test_an_interrupted_add_view_leaves_the_model_as_it_was(make_continual, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    first, second = blobs(noise=1.5)[0]
    model = make_continual().fit([first])
    state = pickle.dumps(model)
    monkeypatch.setattr("fastmvc._solvers.landmarks.LandmarkRegressor.of_cells", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.add_view(second)
    assert pickle.dumps(model) == state


def test_more_clusters_than_the_graph_has_directions(make_continual):
    truth = classes(1700, 170)
    rng = np.random.default_rng(0)
    views = [rng.normal(size=(170, d))[truth] + 0.1 * rng.normal(size=(1700, d)) for d in (30, 40)]
    model = make_continual(n_clusters=170).fit(views[:1]).add_view(views[1])
    assert accuracy(truth, model.labels_) > 0.9
    assert accuracy(truth, model.predict(views)) > 0.9
