"""Views that stay on disk: memory maps, Zarr and HDF5."""

import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import fastmvc
from fastmvc.metrics import accuracy
from tests.data import blobs, classes, dense_view, peak_bytes

N = 24_001
TRUTH = classes(N)


@pytest.fixture(scope="module")
def view():
    return dense_view(TRUTH, 32).astype(np.float32)


@pytest.fixture(params=["memmap", "zarr", "hdf5"])
def stored(request, view, tmp_path):
    if request.param == "memmap":
        np.save(tmp_path / "view.npy", view)
        yield np.load(tmp_path / "view.npy", mmap_mode="r")
    elif request.param == "zarr":
        layout = {"shape": view.shape, "chunks": (1000, 16), "dtype": view.dtype}
        zarr.open_array(tmp_path / "view.zarr", mode="w", **layout)[:] = view
        yield zarr.open_array(tmp_path / "view.zarr", mode="r")
    else:
        with h5py.File(tmp_path / "view.h5", "w") as file:
            yield file.create_dataset("view", data=view, chunks=(1000, 16))


@pytest.fixture(autouse=True)
def small_slabs(monkeypatch):
    """Makes a small file many reads long."""
    monkeypatch.setattr("fastmvc._backend.blocks._SLAB_CELLS", 2**16)


class Counted:
    """An array on disk that records the rows of each read, and has no way to be read whole."""

    def __init__(self, array):
        self.array, self.reads = array, []
        self.shape, self.dtype = array.shape, array.dtype
        self.chunks = getattr(array, "chunks", None)

    def __getitem__(self, rows):
        block = self.array[rows]
        self.reads.append(len(block))
        return block


def test_the_result_is_that_of_the_array_in_memory(make_sampled, stored, view):
    model, expected = make_sampled().fit([stored]), make_sampled().fit([view])
    assert accuracy(TRUTH, model.labels_) == 1
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.transform([stored]), expected.transform([view]), atol=1e-3)


def test_a_fit_takes_few_passes_and_predict_one(make_sampled, stored):
    counted = Counted(stored)
    model = make_sampled().fit([counted])
    assert sum(counted.reads) <= 2 * N
    assert max(counted.reads) <= N // 2
    counted.reads.clear()
    assert_array_equal(model.predict([counted]), model.labels_)
    assert sum(counted.reads) == N


def test_a_fit_on_all_rows_takes_few_passes(make, view):
    counted = Counted(view[:6000])
    assert accuracy(TRUTH[:6000], make().fit_predict([counted])) == 1
    assert sum(counted.reads) <= 2 * 6000


def test_a_memory_map_is_not_copied(make_sampled, tmp_path):
    truth = classes(100_000)
    np.save(tmp_path / "view.npy", np.tile(dense_view(truth, 25).astype(np.float32), 10))
    mapped, model = np.load(tmp_path / "view.npy", mmap_mode="r"), make_sampled(n_jobs=1)
    model.fit([mapped[:3000]])
    assert peak_bytes(lambda: model.fit([mapped])) < 0.6 * mapped.nbytes
    assert accuracy(truth, model.labels_) == 1


def test_a_state_spilled_to_disk_gives_the_same_model(make_sampled, monkeypatch, tmp_path):
    views = blobs(5000, noise=1.5)[0]
    expected = make_sampled().fit(views)
    monkeypatch.setattr("fastmvc._backend.rows._SPILL_BYTES", 0)
    make_sampled().fit(views).save(tmp_path / "model")
    assert_array_equal(fastmvc.load(tmp_path / "model").embedding_, expected.embedding_)
