"""Dask arrays, on the local scheduler and on worker processes."""

import os
import pickle
from unittest.mock import patch

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastmvc
from fastmvc import CICAG, FastMVC
from fastmvc._backend.resources import thread_count
from fastmvc.metrics import accuracy
from tests.data import K, blobs, mixed

(FIRST, SECOND, TEXT), TRUTH = mixed(3001)
VIEWS = [FIRST, SECOND, TEXT]


def lazy_views():
    """Chunked unlike each other: by rows, by rows and columns, and in sparse blocks."""
    text = da.from_array(TEXT.toarray(), (1300, -1)).map_blocks(sp.csr_matrix)
    return [da.from_array(FIRST, (1000, -1)), da.from_array(SECOND, (1700, 12)), text]


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with patch.dict(os.environ), LocalCluster(n_workers=2, processes=True, **options) as cluster:
        yield cluster


@pytest.fixture
def on_workers(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2, timeout=60)
        yield client


@pytest.fixture(params=["local", "workers"])
def anywhere(request):
    if request.param == "workers":
        request.getfixturevalue("on_workers")


@pytest.mark.usefixtures("anywhere")
def test_fit_and_predict(make_sampled):
    views = lazy_views()
    model = make_sampled().fit(views)
    assert accuracy(TRUTH, model.labels_) == 1
    assert_array_equal(model.predict(views).compute(), model.labels_)
    assert_allclose(model.transform(views).compute(), model.transform(VIEWS), atol=1e-4)


def test_accuracy_is_that_of_the_fit_in_memory(make_sampled):
    views, truth = blobs(3001, noise=1.8)
    labels = make_sampled().fit_predict([da.from_array(views[0], (700, -1)), views[1]])
    expected = accuracy(truth, make_sampled().fit_predict(views))
    assert accuracy(truth, labels) == pytest.approx(expected, abs=0.02)


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize("max_samples", [None, 500])
def test_add_view(make_continual, max_samples):
    first, _, text = lazy_views()
    model = make_continual(max_samples=max_samples).add_view(first)
    before = model.labels_
    assert_array_equal(model.add_view(text).add_view(SECOND).labels_, before)
    assert accuracy(TRUTH, before) == 1


def test_empty_chunks_and_unknown_lengths(make_sampled):
    kept = np.arange(3001) >= 1200
    view = da.from_array(FIRST, (1000, -1))[da.from_array(kept, 1000)]
    model = make_sampled().fit([view])
    assert accuracy(TRUTH[kept], model.labels_) == 1
    assert_array_equal(model.predict([view]).compute(), model.labels_)


@pytest.mark.parametrize("method", ["predict", "transform", "confidence"])
def test_results_are_lazy(make, method):
    reads = []

    def read(block):
        reads.append(len(block))
        return block

    view = da.from_array(FIRST, (1000, -1)).map_blocks(read, meta=FIRST[:0])
    apply = getattr(make().fit([FIRST[:300], SECOND[:300]]), method)
    result, expected = apply([view, SECOND]), apply([FIRST, SECOND])
    assert (result.shape, result.dtype, reads) == (expected.shape, expected.dtype, [])
    assert_allclose(result[:10].compute(), expected[:10], atol=2e-3)
    assert reads == [1000]


def test_cicag_gives_lazy_graphs_while_its_state_is_on_the_workers(
    on_workers, monkeypatch, tmp_path
):
    monkeypatch.setattr("fastmvc._backend.rows._KEEP_BYTES", 0)
    model = CICAG(K, random_state=0).fit(lazy_views())
    assert_allclose(model.common_graph_.sum(0).compute(), 3001 / K, 1e-3)
    model.save(tmp_path / "model")
    assert_allclose(fastmvc.load(tmp_path / "model").embedding_, model.embedding_, atol=1e-6)


@pytest.mark.usefixtures("anywhere")
def test_an_error_in_a_block_names_the_view(make_sampled):
    view = FIRST.copy()
    view[-1, 0] = np.inf
    with pytest.raises(ValueError, match=r"view 'bad'.*infinite"):
        make_sampled().fit({"bad": da.from_array(view, (1000, -1))})


def test_raw_views_stay_on_the_workers(on_workers, make_sampled, monkeypatch):
    wide, gather, sizes = np.tile(FIRST, 50), on_workers.gather, []

    def measured(*args, **kwargs):
        results = gather(*args, **kwargs)
        sizes.append(len(pickle.dumps(results)))
        return results

    view = da.from_array(FIRST, (1000, -1)).map_blocks(
        np.tile, 50, chunks=((1000,) * 3 + (1,), 600)
    )
    monkeypatch.setattr(on_workers, "gather", measured)
    assert accuracy(TRUTH, make_sampled().fit_predict([view])) == 1
    assert 0 < sum(sizes) < wide.nbytes / 5


@pytest.mark.parametrize("model", [FastMVC(K, max_samples=500), CICAG(K)], ids=["FastMVC", "CICAG"])
def test_a_worker_that_dies_mid_fit_does_not_change_the_result(on_workers, model, tmp_path):
    fuse, parent = tmp_path / "fuse", os.getpid()

    def die_once(block):
        try:
            fuse.unlink()
        except FileNotFoundError:
            return block
        assert os.getpid() != parent
        os._exit(1)

    first, second = (da.from_array(view, (1000, -1)) for view in blobs(3001, noise=1.8)[0])
    views = [first, second.map_blocks(die_once, meta=FIRST[:0])]
    expected = clone(model.set_params(random_state=0)).fit(views)
    fuse.touch()
    assert_array_equal(model.fit_predict(views), expected.labels_)
    assert_allclose(model.embedding_, expected.embedding_, atol=1e-6)
    assert not fuse.exists()


@pytest.mark.usefixtures("cluster")
def test_a_local_cluster_does_not_take_the_threads_even_without_a_client(monkeypatch):
    monkeypatch.setattr("psutil.Process.environ", lambda _: {})
    monkeypatch.setattr("joblib.cpu_count", lambda: 6)
    assert os.environ["OMP_NUM_THREADS"] == "1"
    assert thread_count(None) == 6


def test_saving_after_the_client_has_closed_names_the_remedy(cluster, monkeypatch, tmp_path):
    monkeypatch.setattr("fastmvc._backend.rows._KEEP_BYTES", 0)
    with Client(cluster):
        model = FastMVC(K, random_state=0, max_samples=500).fit(lazy_views())
    with pytest.raises(ValueError, match="save it while the client is still open"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", [float, int])
def test_a_mask_counts_as_it_does_in_memory(dtype):
    hidden = np.random.default_rng(0).random(FIRST.shape) < 0.2
    masked = np.ma.masked_array(np.where(hidden, -999, 10 * FIRST).astype(dtype), hidden)
    model = FastMVC(K, random_state=0).fit([masked])
    lazy = da.from_array(masked, (1000, -1))
    assert_allclose(model.transform([lazy]).compute(), model.transform([masked]), atol=1e-4)
    assert accuracy(model.labels_, clone(model).fit_predict([lazy])) > 0.99


def test_the_advice_for_a_dask_data_frame_works():
    frame = dd.from_array(FIRST, 1000)
    with pytest.raises(ValueError, match=r"view 0.*to_dask_array\(lengths=True\)"):
        FastMVC(K).fit([frame])
    assert len(FastMVC(K).fit_predict([frame.to_dask_array(lengths=True)])) == len(FIRST)
