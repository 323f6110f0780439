"""Files of named arrays: MATLAB, NumPy, HDF5, loom and Zarr. What can stay on disk does."""

import io
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse
from scipy.io.matlab import loadmat, matfile_version

from fastmvc._input.ids import as_ids
from fastmvc._io import names
from fastmvc._io.found import Found, Part
from fastmvc._io.tenx import read_compressed
from fastmvc._io.variables import add_variables
from fastmvc._optional import require


def read_matlab(path: Path, found: Found) -> None:
    with path.open("rb") as stream:
        if (major := matfile_version(stream)[0]) == 2:
            # HDF5 keeps no order, and the library's differs from run to run.
            loaded = dict(sorted(require("pymatreader", "files").read_mat(path).items()))
        else:
            source = _without_stray_bytes(stream) if major == 1 else stream
            loaded = loadmat(source, simplify_cells=True, spmatrix=False)
    add_variables({name: loaded[name] for name in loaded if name[:1] not in "_#"}, path, found)


def _without_stray_bytes(stream: BinaryIO) -> BinaryIO:
    """After its 128-byte header, version 5 has only miMATRIX (14) and miCOMPRESSED (15)."""
    form = "<II" if stream.read(128).endswith(b"IM") else ">II"
    while len(tag := stream.read(8)) == 8 and struct.unpack(form, tag)[0] in (14, 15):
        stream.seek(struct.unpack(form, tag)[1], io.SEEK_CUR)
    end = stream.tell() - len(tag)
    stream.seek(0)
    return io.BytesIO(stream.read(end)) if tag else stream


def read_npy(path: Path, found: Found) -> None:
    add_variables({names.split_suffix(path)[0]: np.lib.format.open_memmap(path, "r")}, path, found)


def read_npz(path: Path, found: Found) -> None:
    variables = {}
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive):
            variables[names.split_suffix(path)[0]] = scipy.sparse.load_npz(path)
        for name in () if variables else archive:
            try:
                variables[name] = archive[name]
            except ValueError as error:
                if "pickle" not in str(error) or name in found.variables:
                    raise
                found.note(path, f"left out {name!r}: Python objects are never unpickled")
    add_variables(variables, path, found)


def read_group(path: Path, found: Found) -> None:
    # An HDF5 file stays open only for as long as one of its datasets is in use.
    opener = require("zarr", "files").open if path.is_dir() else require("h5py", "files").File
    root, stem = opener(str(path), mode="r"), names.split_suffix(path)[0]
    if hasattr(root, "shape"):
        add_variables({stem: root}, path, found)
    elif "obs" in root and "var" in root:
        require("fastmvc._io.anndata", "files").read_root(root, path, found)
    elif "matrix" in root and "col_attrs" in root:
        _read_loom(root, stem, path, found)
    elif all(hasattr(root.get(key), "keys") for key in ("data", "samples", "features")):
        # A MOFA model keeps its input by view, and within that by group of samples.
        ids = np.concatenate([as_ids(group) for group in root["samples"].values()])
        for view in found.choose(path, list(root["data"]), list(root["data"])):
            data = np.vstack([root["data"][view][group] for group in root["samples"]])
            features = as_ids(root["features"][view])
            found.matrices.append(Part(view, path, data, ids, features, "rows"))
    elif not read_compressed(root, path, found):
        add_variables(_members(root), path, found)


def _read_loom(root: Any, stem: str, path: Path, found: Found) -> None:
    """loom has a row for each gene. Its writers differ in what they call the names."""
    genes = _first(root["row_attrs"], "Gene", "var_names", "gene_names", "GeneName", "Accession")
    cells = _first(root["col_attrs"], "CellID", "obs_names", "cell_names", "CellName", "Barcode")
    layers = {stem: root["matrix"], **root.get("layers", {})}
    for name in found.choose(path, list(layers), [stem]):
        found.matrices.append(Part(name, path, layers[name], genes, cells, "columns"))
    for title, values in root["col_attrs"].items():
        if (names.is_label(title) or title == found.label_column) and values.ndim == 1:
            found.add_labels(Part(title, path, as_ids(values), cells))


def _first(group: Any, *keys: str) -> np.ndarray | None:
    return next((as_ids(group[key]).astype(str) for key in keys if key in group), None)


def _members(group: Any) -> Any:
    """A group as a dict of its arrays, still on disk, and of its subgroups."""
    if "pandas_type" in group.attrs:
        raise ValueError("this is pandas' own HDF5 layout, which is pickled in part; use Parquet")
    if "indptr" in group:
        return require("anndata.io", "files").read_elem(group) if "shape" in group.attrs else None
    members = {name: group.get(name) for name in sorted(group.keys())}
    return {name: _members(m) if hasattr(m, "keys") else m for name, m in members.items()}
