"""Files of named arrays: MATLAB, NumPy, HDF5, loom and Zarr. What can stay on disk does."""

import io
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse
from scipy.io.matlab import loadmat, matfile_version

from fastmvc._input.ids import as_ids
from fastmvc._input.rearranged import rearrange
from fastmvc._io import names
from fastmvc._io.found import Found, Part, named_side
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
    elif _is_mofa(root):
        _read_mofa(root, path, found)
    elif not read_compressed(root, path, found):
        add_variables(_members([root], "", path, found), path, found)


def _is_mofa(root: Any) -> bool:
    is_group = [hasattr(root.get(key), "keys") for key in ("features", "data", "expectations")]
    return "samples" in root and is_group[0] and any(is_group[1:])


def _read_mofa(root: Any, path: Path, found: Found) -> None:
    """MOFA2 has a block for each view and group of samples. MOFA 1 has one, which it transposes."""
    if "data" not in root:
        raise ValueError("this MOFA model lacks its data: save it again with save_data=True")
    # HDF5 sorts its members by name, so the model lists them in their own order.
    data, samples = root["data"], root["samples"]
    views = as_ids(root.get("views/views", list(data))).tolist()
    groups = as_ids(root.get("groups/groups", list(samples))) if hasattr(samples, "keys") else ()
    ids = {group: as_ids(samples[group]) for group in groups} or {"": as_ids(samples)}
    has_groups = hasattr(data[views[0]], "keys")
    blocks = {(v, g): data[v][g] if has_groups else data[v] for v in views for g in ids}
    # A square block lies as the others do.
    usual = found.samples_in or ("rows" if has_groups else "columns")
    for (_, group), block in blocks.items():
        usual = named_side(block.shape, ids[group], None, usual)
    every_id = np.concatenate(list(ids.values())).astype(str)
    for view in found.choose(path, views, views):
        features, rows = _first(root["features"], view), []
        for group in ids:
            side = named_side(blocks[view, group].shape, ids[group], features, usual)
            rows.append(rearrange(blocks[view, group][:], side == "columns", None))
        found.matrices.append(Part(view, path, np.vstack(rows), every_id, features, "rows"))


def _read_loom(root: Any, stem: str, path: Path, found: Found) -> None:
    """loom has a row for each gene. Its writers differ in what they call the names."""
    genes = _first(root["row_attrs"], "Gene", "var_names", "gene_names", "GeneName", "Accession")
    cells = _first(root["col_attrs"], "CellID", "obs_names", "cell_names", "CellName", "Barcode")
    layers = {stem: root["matrix"], **root.get("layers", {})}
    for name in found.choose(path, list(layers), [stem]):
        side = named_side(layers[name].shape, cells, genes, "columns")
        sides = (genes, cells) if side == "columns" else (cells, genes)
        found.matrices.append(Part(name, path, layers[name], *sides, side))
    for title in filter(found.may_be_labels, root["col_attrs"]):
        with found.skipping(path, title):
            found.add_labels(Part(title, path, as_ids(root["col_attrs"][title]), cells))


def _first(group: Any, *keys: str) -> np.ndarray | None:
    return next((as_ids(group[key]).astype(str) for key in keys if key in group), None)


def _members(groups: list[Any], prefix: str, path: Path, found: Found) -> Any:
    """The last of nested `groups` as a dict of its subgroups and arrays. Matrices stay on disk."""
    group, members = groups[-1], {}
    if "pandas_type" in group.attrs:
        raise ValueError("this is pandas' own HDF5 layout, which is pickled in part; use Parquet")
    if "indptr" in group:
        return require("anndata.io", "files").read_elem(group) if "shape" in group.attrs else None
    for name in sorted(group.keys()):
        with found.skipping(path, prefix + name):
            if not hasattr(member := group[name], "keys"):
                members[name] = member[:] if member.ndim == 1 else member
            elif member not in groups:  # A link may lead back to a group that holds it.
                members[name] = _members([*groups, member], f"{prefix}{name}.", path, found)
    return members
