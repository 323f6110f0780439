"""A model that was saved without its samples."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastmvc
from fastmvc import FastMVC, Graph, Kernel
from fastmvc._solvers.landmarks import pooled
from tests.data import K, blobs, frame, mixed, rows_of


def reopened(model, path):
    model.save(path, samples=False)
    return fastmvc.load(path)


def test_it_treats_new_rows_as_the_whole_model_does(make_sampled, tmp_path):
    views = mixed(900)[0]
    model, new = make_sampled().fit(rows_of(views, slice(700))), rows_of(views, slice(700, None))
    small = reopened(reopened(model, tmp_path / "model"), tmp_path / "again")
    for method in "predict", "transform", "confidence":
        assert_array_equal(getattr(small, method)(new), getattr(model, method)(new))
    assert (small.n_clusters_, small.view_names_) == (K, [0, 1, 2])


def test_the_file_has_nothing_for_each_sample(make_sampled, tmp_path):
    views, truth = blobs(701, noise=1.5)
    model, knowledge = make_sampled(), {"known_labels": np.where(np.arange(701) < 41, truth, -1)}
    model.fit(list(map(frame, views)), **knowledge if hasattr(model, "add_view") else {})
    model.save(tmp_path / "model", samples=False)
    assert "s700".encode("utf-32-le") not in (tmp_path / "model").read_bytes()
    with np.load(tmp_path / "model") as file:
        arrays = {name: file[name] for name in file if name != "model.json"}
    for name, array in arrays.items():
        assert not {701, 500} & set(array.shape), name
        if name.startswith(("samples/", "constraints/", "predictor/exception", "result/labels")):
            assert not array.size, name
    if "predictor/landmarks" in arrays:  # The inputs have unit length, and so has a mean of one.
        assert np.linalg.norm(arrays["predictor/landmarks"], axis=1).max() < 1 - 1e-5


def test_what_needs_the_samples_says_so(make, tmp_path):
    views = blobs()[0]
    small = reopened(make().fit(views), tmp_path / "model")
    names = "labels embedding confidence sample_ids label_history levels graph outlier_scores"
    names += " consensus pairs common_graph view_graphs fused_graph"
    for name in (f"{name}_" for name in names.split() if hasattr(type(small), f"{name}_")):
        assert not hasattr(small, name)
        with pytest.raises(ValueError, match="samples=False"):
            getattr(small, name)
    for name, argument in {"add_view": views[0], "recluster": 2, "partial_fit": views}.items():
        if hasattr(small, name):
            with pytest.raises(ValueError, match="samples=False"):
                getattr(small, name)(argument)
    with pytest.raises(ValueError, match="samples=False"):
        fastmvc.describe(small, views)
    assert len(small.fit(views).labels_) == 240


@pytest.mark.parametrize("kind", [Kernel, Graph])
def test_a_view_with_a_column_for_each_sample_is_refused(make, kind, tmp_path):
    views, truth = blobs()
    model = make().fit({"plain": views[0], "square": kind(1.0 * (truth[:, None] == truth))})
    with pytest.raises(ValueError, match=f"'square' is a {kind.__name__}"):
        model.save(tmp_path / "model", samples=False)
    assert not list(tmp_path.iterdir())


def test_a_cluster_of_three_rows_is_left_out(tmp_path):
    views, truth = blobs(300, 5)
    rows = np.append(np.flatnonzero(truth < 4), np.flatnonzero(truth == 4)[:3])
    model = FastMVC(5, random_state=0).fit(rows_of(views, rows), known_labels=truth[rows])
    with pytest.warns(UserWarning, match="never predicts 1 cluster.*such as 4"):
        small = reopened(model, tmp_path / "model")
    assert set(small.predict(views)) == {0, 1, 2, 3}
    assert np.ptp(small.cluster_centers_[4]) == 0


def test_small_cells_join_the_nearest_large_one_of_their_group():
    sizes, places, groups = [5, 5, 2, 5, 1, 1], [0, 10, 8, 8, 0, 20], [0, 0, 0, 1, 2, 2]
    inputs = np.repeat(places, sizes).astype(np.float32)[:, None]
    cells = pooled(inputs, np.repeat(np.arange(6), sizes), np.repeat(groups, sizes))
    assert_array_equal(cells, np.repeat([0, 1, 1, 2, 3, 3], sizes))


def test_wide_maps_are_stored_in_half_the_space_without_loss(tmp_path):
    views = blobs(800, 80, widths=(90, 90))[0]
    model = FastMVC(80, random_state=0).fit(views)
    assert_array_equal(reopened(model, tmp_path / "model").transform(views), model.transform(views))
    with np.load(tmp_path / "model") as file:
        assert file["predictor/landmarks"].dtype == file["views/1/entry"].dtype == np.float16
