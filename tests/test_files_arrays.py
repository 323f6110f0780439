"""MATLAB, NumPy, HDF5, Zarr, Matrix Market and AnnData files."""

import gzip
import json
import pickle
import subprocess
import sys
from pathlib import Path

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import zarr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastmvc import read_views
from fastmvc._input.markers import Graph, Kernel
from tests.files import assert_views, read_labels

A = np.random.default_rng(0).normal(size=(12, 3))
B = np.random.default_rng(1).normal(size=(12, 5))
Y = np.arange(12) % 3 + 1
IDS = [f"c{number}" for number in range(12)]
PRESENT = np.column_stack([np.arange(12) != 2, np.arange(12) < 10])


def cell(*members):
    array = np.empty(len(members), object)
    for place, member in enumerate(members):
        array[place] = member
    return array


@pytest.fixture
def mat(tmp_path):
    def mat(**variables):
        scipy.io.savemat(tmp_path / "data.mat", variables)
        return tmp_path / "data.mat"

    return mat


LAYOUTS = {
    "cell": {"X": cell(A, B), "Y": Y},
    "columns": {"fea": cell(A.T, B.T), "gt": Y[:, None]},
    "both ways": {"data": cell(A, B.T), "truelabel": cell(Y, Y)},
    "sparse": {"X": cell(scipy.sparse.csc_array(A.T), B.T), "y": Y},
    "numbered": {"X2": B, "X1": A, "other": A, "gnd": Y},
    "named": {"colour": A, "shape": B, "truth": Y, "train_idx": np.ones((12, 4))},
    "struct": {"set": {"X": cell(A, B), "labels": Y}},
    "copies": {"X": cell(A, B), "colour": A, "Y": Y},
    "one-hot": {"X": cell(A, B), "Y": np.eye(4)[Y]},
    "nameless labels": {"all": cell(A, B, Y)},
    "a view called Y": {"X": A, "Y": B, "label": Y},
    "class names": {"X": cell(A, B), "Y": Y, "classes": cell("a", "b", "c")},
    "class numbers": {"classes": [1, 2, 3], "X": cell(A, B), "Y": Y},
    "multiple labels": {"colour": A, "shape": B, "Y": np.ones((12, 4)), "gt": Y},
    "complex numbers": {"X": cell(A, B), "Y": Y, "spectrum": np.fft.fft(A)},
    "labels of other samples": {"X": cell(A, B), "Y": Y, "test_labels": Y[:5]},
}


@pytest.mark.parametrize("variables", LAYOUTS.values(), ids=LAYOUTS)
def test_matlab_layouts(mat, variables):
    dataset = read_views(mat(**variables))
    assert_views(dataset, A, B)
    assert_array_equal(dataset.labels, Y)


@given(
    st.lists(
        st.tuples(st.integers(1, 20).filter((12).__ne__), st.booleans()), min_size=1, max_size=4
    )
)
def test_labels_tell_which_way_each_view_lies(tmp_path_factory, layout):
    views = [np.random.default_rng(width).normal(size=(12, width)) for width, _ in layout]
    stored = [view.T if turned else view for view, (_, turned) in zip(views, layout, strict=True)]
    path = tmp_path_factory.mktemp("mat") / "data.mat"
    scipy.io.savemat(path, {"X": cell(*stored), "Y": Y})
    assert_views(read_views(path), *views)


def test_version_7_3(tmp_path):
    path = tmp_path / "data.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        members = [
            file.create_dataset(f"#refs#/{n}", data=v.T) for n, v in zip("ab", (A, B), strict=True)
        ]
        file["X"] = np.array([[member.ref for member in members]], h5py.ref_dtype)
        file["Y"] = Y[None].astype(float)
        for item in *members, file["Y"]:
            item.attrs["MATLAB_class"] = np.bytes_("double")
        file["X"].attrs["MATLAB_class"] = np.bytes_("cell")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    dataset = read_views(path)
    assert_views(dataset, A, B)
    assert_array_equal(dataset.labels, Y)


def test_equal_shapes_without_labels_are_ambiguous_in_matlab(mat):
    path = mat(X=cell(A.T, -A.T))
    with pytest.raises(ValueError, match=r'samples_in="columns" \(--samples-in columns\)'):
        read_views(path)
    assert_views(read_views(path, samples_in="columns"), A, -A)
    assert_views(read_views(path, n_samples=12), A, -A)
    assert_views(read_views(mat(X=cell(A.T, B.T))), A, B)


def test_one_sample(mat, tmp_path):
    assert_views(read_views(mat(X=cell(A[:1], B[:1]))), A[:1], B[:1])
    assert_views(read_views(mat(colour=A[:1], shape=B[:1])), A[:1], B[:1])
    for row in A[:1], np.array([[0, 1, 1, 0, 2, 0]]):
        np.save(tmp_path / "a.npy", row)
        assert_views(read_views(tmp_path / "a.npy"), row)


def test_several_cells_need_a_choice(mat):
    path = mat(raw=cell(A, B), scaled=cell(2 * A, 2 * B), Y=Y)
    with pytest.raises(ValueError, match=r"several sets of views \(raw, scaled\).*--variables"):
        read_views(path)
    assert_views(read_views(path, variables=["scaled"]), 2 * A, 2 * B)
    assert_views(read_views(path, variables=["scaled.2", "raw.1"]), 2 * B, A)


@pytest.mark.parametrize(
    "mask",
    [
        {"ind": PRESENT},
        {"MissingStatus": ~PRESENT.T},
        {"index": cell(*(np.flatnonzero(column) + 1 for column in PRESENT.T))},
    ],
)
def test_a_mask_that_marks_the_blank_rows_is_applied(mat, mask):
    views = A * PRESENT[:, :1], B * PRESENT[:, 1:]
    dataset = read_views(mat(V1=views[0], V2=views[1].T, **mask))
    assert_views(dataset, *(np.where(view == 0, np.nan, view) for view in views))


def test_a_mask_of_unknown_meaning_is_only_reported(mat):
    dataset = read_views(mat(V1=A, V2=B, ind=PRESENT))
    assert_views(dataset, A, B)
    assert any("did not apply ind" in note for note in dataset.notes)


def test_kernels_graphs_and_distances(mat):
    kernels = A @ A.T, B @ B.T
    views = list(read_views(mat(KH=np.dstack(kernels), Y=Y)).views.values())
    assert [type(view) for view in views] == [Kernel, Kernel]
    assert_array_equal(views[1].data, kernels[1])
    ring = np.eye(12, k=1) + np.eye(12, k=-1)
    assert type(read_views(mat(A=cell(ring, ring), Y=Y)).views["A.1"]) is Graph
    distances = np.abs(A[:, :1] - A[:, 0])
    assert_views(read_views(mat(D=cell(distances, distances), Y=Y)), distances, distances)
    assert_views(read_views(mat(X=kernels[0], Y=Y)), kernels[0])


def test_stray_bytes_after_the_variables(mat):
    path = mat(X=cell(A, B))
    path.write_bytes(path.read_bytes() + b"not a variable")
    assert_views(read_views(path), A, B)


def test_npy_files_stay_on_disk(tmp_path):
    for name, values in {"a": A, "b": B.T, "y": Y}.items():
        np.save(tmp_path / name, values)
    (tmp_path / "ids.txt").write_text("\n".join(IDS))
    dataset = read_views(tmp_path)
    assert_views(dataset, A, B)
    assert all(isinstance(view, np.memmap) for view in dataset.views.values())
    assert_array_equal(dataset.labels, Y)
    assert dataset.sample_ids.tolist() == IDS
    assert_array_equal(read_labels(tmp_path / "y.npy", None, 12), Y)


def test_a_mask_and_labels_in_files_of_their_own(tmp_path):
    for name, values in {
        "a": A * PRESENT[:, :1],
        "b": B * PRESENT[:, 1:],
        "gt": Y[None],
        "mask": PRESENT,
    }.items():
        np.save(tmp_path / name, values)
    dataset = read_views(tmp_path)
    assert_views(dataset, np.where(PRESENT[:, :1], A, np.nan), np.where(PRESENT[:, 1:], B, np.nan))
    assert_array_equal(dataset.labels, Y)


def test_embeddings_of_one_width_and_unequal_length_are_not_turned(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((20, 512)))
    np.save(tmp_path / "b.npy", np.ones((19, 512)))
    with pytest.raises(ValueError, match="different numbers of rows"):
        read_views(tmp_path)


def test_npz(tmp_path):
    np.savez(tmp_path / "a.npz", view_10=B, view_2=A, labels=Y, n_views=2, sample_ids=IDS)
    dataset = read_views(tmp_path / "a.npz")
    assert_views(dataset, A, B)
    assert dataset.sample_ids.tolist() == IDS
    scipy.sparse.save_npz(tmp_path / "b.npz", scipy.sparse.coo_array(A))
    assert_views(read_views(tmp_path / "b.npz"), A)


def test_views_of_one_name_are_told_apart(tmp_path):
    np.savez(tmp_path / "a.npz", X=A)
    np.savez(tmp_path / "b.npz", X=B)
    assert list(read_views(tmp_path).views) == ["a.npz:X", "b.npz:X"]


def test_hdf5_and_zarr_stay_on_disk(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["image"], file["text"], file["labels"], file["ids"] = A, B.T, Y, IDS
    zarr.save_array(tmp_path / "b.zarr", B)
    zarr.save_group(tmp_path / "c.zarr", audio=A)
    dataset = read_views(tmp_path)
    assert_views(dataset, A, B, B, A)
    assert isinstance(dataset.views["image"], h5py.Dataset)
    assert isinstance(dataset.views["b"], zarr.Array)
    assert_array_equal(dataset.views["text"][3:5], B[3:5])
    assert_array_equal(dataset.labels, Y)


@pytest.mark.parametrize("target", ["/", "/extra", "/extra/link", "/gone"])
def test_links_and_members_that_nobody_asked_for_do_not_stop_hdf5(tmp_path, target):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["X"], file["extra/link"], file["extra/root"] = A, h5py.SoftLink(target), file["/"]
        file.create_group("table").attrs["pandas_type"] = "frame"
    assert_views(read_views(tmp_path / "a.h5"), A)
    with pytest.raises(ValueError, match="pandas' own HDF5 layout"):
        read_views(tmp_path / "a.h5", variables=["table"])


def test_a_view_on_disk_is_reordered_block_by_block(tmp_path):
    pd.DataFrame(A, IDS).to_csv(tmp_path / "a.csv")
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["text"], file["ids"] = B[:0:-1], IDS[:0:-1]
    view = read_views(tmp_path).views["text"]
    assert view.shape == (12, 5)
    assert_array_equal(view[:3], [np.full(5, np.nan), B[1], B[2]])


def test_10x_folder_and_hdf5(tmp_path):
    counts = scipy.sparse.csc_array(np.arange(36).reshape(3, 12))
    genes, kinds = ["CD3", "CD4", "CD3_ADT"], ["Gene Expression"] * 2 + ["Antibody Capture"]
    folder = tmp_path / "run"
    folder.mkdir()
    with gzip.open(folder / "matrix.mtx.gz", "wb") as stream:
        scipy.io.mmwrite(stream, counts)
    (folder / "barcodes.tsv").write_text("\n".join(IDS))
    (folder / "features.tsv").write_text(
        "".join(f"E{g}\t{g}\t{k}\n" for g, k in zip(genes, kinds, strict=True))
    )
    with h5py.File(tmp_path / "run.h5", "w") as file:
        for key in "data", "indices", "indptr", "shape":
            file[f"matrix/{key}"] = getattr(counts, key)
        file["matrix/barcodes"] = np.array(IDS, "S")
        file["matrix/features/name"], file["matrix/features/feature_type"] = genes, kinds
    for paths in [folder], folder.iterdir(), [folder / "matrix.mtx.gz"], [tmp_path / "run.h5"]:
        dataset = read_views(*paths)
        assert_views(dataset, counts.T.toarray()[:, :2], counts.T.toarray()[:, 2:])
        assert dataset.feature_names["Gene Expression"].tolist() == genes[:2]
        assert dataset.sample_ids.tolist() == IDS
    assert len(read_views(folder / "matrix.mtx.gz").files) == 3
    (folder / "barcodes.tsv").write_text("\n".join(IDS[1:]))
    with pytest.raises(ValueError, match=r"3 x 12, but barcodes\.tsv has 11 names"):
        read_views(folder)


@pytest.mark.filterwarnings("ignore")
def test_anndata_and_mudata(tmp_path):
    rna = anndata.AnnData(scipy.sparse.csr_matrix(A), pd.DataFrame({"cell_type": Y}, IDS))
    rna.obsm["X_pca"] = B
    rna.write_h5ad(tmp_path / "rna.h5ad")
    rna.write_zarr(tmp_path / "rna.zarr")
    for name in "rna.h5ad", "rna.zarr":
        dataset = read_views(tmp_path / name)
        assert_views(dataset, A)
        assert_array_equal(dataset.labels, Y)
    assert_views(read_views(tmp_path / "rna.h5ad", variables=["X", "X_pca"]), A, B)

    protein = anndata.AnnData(B, pd.DataFrame(index=IDS))[::-1].copy()
    mudata.MuData({"protein": protein, "rna": rna[1:].copy()}).write(tmp_path / "both.h5mu")
    dataset = read_views(tmp_path / "both.h5mu")
    assert dataset.sample_ids.tolist() == IDS[::-1]
    assert_views(dataset, B[::-1], np.vstack([A[:0:-1], np.zeros(3)]))
    assert dataset.labels.tolist() == [*Y[:0:-1], None]


WRITERS = {
    "a.mat": lambda path: scipy.io.savemat(path, {"X": B}),
    "a.npy": lambda path: np.save(path, B),
    "a.npz": lambda path: np.savez(path, X=B),
    "a.mtx": lambda path: scipy.io.mmwrite(path, scipy.sparse.coo_array(B)),
    "a.parquet": lambda path: pd.DataFrame(B).add_prefix("f").to_parquet(path),
    "a.csv.gz": lambda path: pd.DataFrame(B).to_csv(path),
    "a.h5ad": lambda path: anndata.AnnData(B).write_h5ad(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_truncated_files_and_lfs_pointers(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=f"{name}: it cannot be read as"):
        read_views(path)
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    with pytest.raises(ValueError, match=f"{name}: this is a Git LFS pointer"):
        read_views(path)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", cell(A, B))
    np.savez(tmp_path / "a.npz", X=cell(A, B))
    pd.DataFrame(A).to_pickle(tmp_path / "a.pkl")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"never (unpickled|loaded)"):
            read_views(path)


def test_a_zarr_store_cannot_ask_for_unpickling(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (store := tmp_path / "a.zarr").mkdir()
    layout = {"zarr_format": 2, "shape": [3], "chunks": [3], "dtype": "<f8", "order": "C"}
    layout |= {"fill_value": 0, "filters": None, "compressor": {"id": "pickle"}}
    (store / ".zarray").write_text(json.dumps(layout))
    (store / "0").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ValueError, match=r"(?i)pickle"):
        read_views(store)
    assert not (tmp_path / "ran").exists()


def test_a_broken_package_is_blamed_and_not_the_file(tmp_path, monkeypatch):
    (tmp_path / "zarr.py").write_text("raise TypeError('versions clash')")
    zarr.save_array(tmp_path / "a.zarr", A)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "zarr")
    with pytest.raises(ImportError, match=r"zarr does not import.*versions clash"):
        read_views(tmp_path / "a.zarr")


def test_a_lone_matrix_of_counts_is_a_view_under_any_name(tmp_path):
    for name in "test", "index", "batch_order":
        np.save(tmp_path / name, np.arange(36).reshape(12, 3))
        assert_views(read_views(tmp_path / f"{name}.npy"), np.arange(36).reshape(12, 3))


def test_a_vector_of_few_values_is_labels_only_by_its_name(mat):
    assert read_views(mat(X=cell(A, B), sex=Y % 2)).labels is None
    assert_array_equal(read_views(mat(X=cell(A, B), sex=Y % 2), label_column="sex").labels, Y % 2)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"a\.csv: no such file"):
        read_views(tmp_path / "a.csv")


def test_the_basic_formats_need_no_optional_package(tmp_path):
    for name in "a.mat", "a.npy", "a.npz", "a.mtx", "a.parquet":
        WRITERS[name](tmp_path / name)
    script = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in "pandas polars pyarrow h5py anndata zarr bs4 rdata python_calamine".split():
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
from fastmvc import read_views
print(len(read_views(*sys.argv[1:-1]).views))
read_views(sys.argv[-1])
"""
    command = [sys.executable, "-c", script, *sorted(tmp_path.iterdir())]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "4\n"
    assert "a.parquet: this needs the optional package" in result.stderr
