"""NumPy, HDF5 and Zarr files. What can stay on disk does."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from fastmvc._io import names
from fastmvc._io.anndata import read_annotated
from fastmvc._io.found import Found
from fastmvc._io.tenx import read_10x_hdf5
from fastmvc._io.variables import add_variables
from fastmvc._optional import require

_PICKLED = "holds Python objects, which are never unpickled; save plain numeric or text arrays"


def read_npy(path: Path, found: Found) -> None:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        if "object" in str(error).lower() or "pickle" in str(error):
            raise ValueError(f"the file {_PICKLED}, or is not a .npy file") from error
        raise ValueError(f"the file is truncated or damaged ({error})") from error
    add_variables({names.split_suffix(path)[0]: array}, path, found)


def read_npz(path: Path, found: Found) -> None:
    variables = {}
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive):
            variables[names.split_suffix(path)[0]] = scipy.sparse.load_npz(path)
        for name in () if variables else archive:
            try:
                variables[name] = archive[name]
            except ValueError as error:
                if "pickle" not in str(error):
                    raise
                if not found.options.variables or name in found.options.variables:
                    raise ValueError(f"{name!r} {_PICKLED}") from error
                found.note(path, f"left out {name!r}, which holds Python objects")
    add_variables(variables, path, found)


def read_hdf5(path: Path, found: Found) -> None:
    # The file stays open for as long as one of its datasets is in use.
    root = require("h5py", "files").File(path, "r")
    if kind := _annotated_kind(root):
        root.close()
        read_annotated(path, found, kind)
    elif "matrix/barcodes" in root:
        with root:
            read_10x_hdf5(root["matrix"], path, found)
    else:
        add_variables(_members(root), path, found)


def read_zarr(path: Path, found: Found) -> None:
    root = require("zarr", "files").open(str(path), mode="r")
    if kind := _annotated_kind(root):
        read_annotated(path, found, kind)
    elif hasattr(root, "shape"):
        add_variables({names.split_suffix(path)[0]: root}, path, found)
    else:
        add_variables(_members(root), path, found)


def _annotated_kind(root: Any) -> str | None:
    kind = str(root.attrs.get("encoding-type", "")).lower()
    return kind if kind in ("anndata", "mudata") else None


def _members(group: Any) -> Any:
    """A group as a dict of its arrays, still on disk, and of its subgroups."""
    if "pandas_type" in group.attrs:
        raise ValueError("this is pandas' own HDF5 layout, which is pickled in part; use Parquet")
    if "indptr" in group:
        return require("anndata.io", "files").read_elem(group)
    members = {name: group[name] for name in sorted(group.keys())}
    return {
        name: member if hasattr(member, "shape") else _members(member)
        for name, member in members.items()
    }
