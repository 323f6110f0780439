"""`tl.cluster`, and scanpy's tools on what it leaves."""

from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import fastmvc
from tests import test_batches
from tests.data import K, blobs, frame, rows_named, run_python

anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

(A, B), TRUTH = blobs()


def multimodal(first=slice(None), second=slice(None)):
    parts = {"rna": frame(A, first), "adt": frame(B, second).add_prefix("p")}
    return mudata.MuData({name: anndata.AnnData(part) for name, part in parts.items()})


@pytest.mark.skipif(not find_spec("scanpy"), reason="needs scanpy")
def test_scanpy_needs_no_glue(tmp_path):
    data, path = multimodal(), tmp_path / "data.h5mu"
    assert fastmvc.tl.cluster(data, max_samples=120) is None
    data.write(path)
    code = """
        import sys, mudata, scanpy
        data = mudata.read_h5mu(sys.argv[1])
        scanpy.tl.umap(data, maxiter=30)
        scanpy.tl.paga(data, "fastmvc")
        scanpy.tl.rank_genes_groups(data["rna"], "fastmvc")
        data.write(sys.argv[1])
    """
    run_python(code, path, NUMBA_DISABLE_JIT=1)  # UMAP takes half a minute to compile.
    data = mudata.read_h5mu(path)
    points = data.obsm["X_umap"]
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(1)[:, 1]
    assert np.mean(TRUTH[nearest] == TRUTH) > 0.95
    assert data.uns["paga"]["connectivities"].shape == (K, K)
    assert data["rna"].uns["rank_genes_groups"]["names"].dtype.names == tuple("0123")


def test_every_cell_gets_its_own_result_and_edges():
    data = multimodal(slice(200), slice(239, 39, -1))
    fastmvc.tl.cluster(data, K, max_samples=100, key_added="k")
    truth, labels = TRUTH[rows_named(data.obs_names)], data.obs["k"]
    assert adjusted_rand_score(truth, labels) == 1
    assert data["adt"].obs["k"].equals(labels[data["adt"].obs_names])
    graph, points = data.obsp["k_connectivities"], data.obsm["X_k"]
    rows, columns = graph.nonzero()
    assert len(set(rows)) == 240 and (graph != graph.T).nnz == 0
    assert np.mean(truth[rows] == truth[columns]) > 0.99
    lengths = np.linalg.norm(points[rows] - points[columns], axis=1)
    assert_allclose(data.obsp["k_distances"].toarray()[rows, columns], lengths, atol=1e-3)


def test_entries_are_views_and_other_neighbors_stay():
    data = anndata.AnnData(0 * A, layers={"counts": A}, obsm={"X_b": B}, uns={"neighbors": {}})
    result = fastmvc.tl.cluster(data, K, use_rep="X_b", layer="counts", copy=True)
    expected = fastmvc.FastMVC(K, random_state=0).fit([B, A])
    assert_array_equal(result.obs["fastmvc"].astype(int), expected.labels_)
    assert "fastmvc" not in data.obs and result.uns["neighbors"] == {}


def test_a_modality_without_the_entry_gives_its_x():
    data = multimodal()
    data["rna"].obsm["X_pca"], data["rna"].obsm["X_other"] = A[:, :5], A[:, 5:]
    fastmvc.tl.cluster(data, K, use_rep={"rna": ["X_pca", "X_other"]})
    assert data.uns["fastmvc"]["views"] == ["rna/X_pca", "rna/X_other", "adt"]


@pytest.mark.parametrize(
    ("use_rep", "views"),
    [
        ("X_pca", ["X_pca"]),
        (["X_pca", "X_other"], ["X_pca", "adt"]),
        ({"rna": "X_pca"}, ["rna", "adt"]),
    ],
)
def test_an_entry_of_the_mudata_itself_comes_first(use_rep, views):
    data = multimodal(slice(200), slice(239, 39, -1))
    rows = rows_named(data.obs_names)
    data.obsm["X_pca"] = A[rows]
    data["rna"].obsm["X_pca"], data["adt"].obsm["X_other"] = data["rna"].X, data["adt"].X
    fastmvc.tl.cluster(data, K, use_rep=use_rep)
    assert data.uns["fastmvc"]["views"] == views
    assert adjusted_rand_score(TRUTH[rows], data.obs["fastmvc"]) == 1


def test_batch_key_may_be_in_a_modality():
    first, second = test_batches.VIEWS
    parts = frame(first), frame(second, slice(None, None, -1)).add_prefix("p")
    data = mudata.MuData(dict(zip("ab", map(anndata.AnnData, parts), strict=True)))
    data["b"].obs["donor"] = test_batches.BATCH[::-1]
    fastmvc.tl.cluster(data, K, batch_key="donor")
    assert test_batches.ari(data["a"].obs["fastmvc"]) > 0.97


@pytest.mark.parametrize("parameter", ["use_rep", "layer", "batch_key"])
def test_an_unknown_key_is_refused(parameter):
    with pytest.raises(ValueError, match=f"{parameter}='typo'"):
        fastmvc.tl.cluster(multimodal(), **{parameter: "typo"})


def test_several_batch_keys_are_refused():
    with pytest.raises(TypeError, match="one column"):
        fastmvc.tl.cluster(multimodal(), batch_key=["donor", "site"])


def test_the_name_of_a_column_is_not_taken_for_one_batch():
    data = anndata.AnnData(A)
    data.obs["donor"] = np.arange(len(A)) % 2
    model = fastmvc.FastMVC(K).fit(data, batch="first")
    for method in model.fit, model.add_view, model.predict:
        with pytest.raises(ValueError, match=r"pass obs\['donor'\]"):
            method(data, batch="donor")


def test_a_cell_that_is_a_cluster_by_itself_joins_the_nearest():
    centers = np.array([[0, 0], [9, 9], [5, 5]], np.float32)
    labels = np.array([0, 0, 1, 1, 2, -1])
    with pytest.warns(UserWarning, match="1 cell"):
        joined = fastmvc.tl._without_lone_cells(labels, centers[labels], centers)
    assert joined.tolist() == [0, 0, 1, 1, 1, -1]
