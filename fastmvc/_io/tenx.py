"""Matrix Market files with the lists of names beside them, and 10x Genomics' layouts."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from fastmvc._io import names
from fastmvc._io.found import Found, Matrix
from fastmvc._io.layout import open_file, split_rows

_ROLES = {"samples": "barcodes|cells|samples", "features": "features|genes|peaks"}


def _prefix(path: Path) -> str:
    return re.sub(r"(?i)[_.-]?matrix$", "", names.split_suffix(path)[0])


def companions(path: Path) -> dict[str, Path]:
    """The lists of samples and of features that go with a matrix, such as rna_barcodes.txt."""
    siblings = sorted(path.parent.iterdir())
    prefixes = [re.escape(_prefix(path)) + "[_.-]?"]
    if sum(names.split_suffix(other)[1] == ".mtx" for other in siblings) == 1:
        prefixes.append("")
    lists: dict[str, Path] = {}
    for role, words in _ROLES.items():
        for prefix in prefixes:
            for other in siblings:
                if re.fullmatch(rf"(?i){prefix}({words})\.(tsv|txt)(\.gz)?", other.name):
                    lists.setdefault(role, other)
    return lists


def read_market(path: Path, found: Found) -> None:
    from scipy.io import mmread

    with open_file(path) as stream:
        data = mmread(stream, spmatrix=False)
    files = companions(path)
    found.files.extend(files.values())
    lists = {role: _read_list(file) for role, file in files.items()}
    name = _prefix(path) or path.resolve().parent.name
    if not lists:
        found.matrices.append(Matrix(name, path, data))
        return

    # 10x puts the cells in columns, so that is tried first.
    for samples_in, shape in ("columns", data.shape[::-1]), ("rows", data.shape):
        sizes = dict(zip(_ROLES, shape, strict=True))
        fits = all(len(rows) - _has_header(rows) == sizes[role] for role, rows in lists.items())
        if fits and not (shape[0] == shape[1] and found.options.samples_in == "rows" != samples_in):
            break
    else:
        counts = " and ".join(f"{files[role].name} has {len(lists[role])} lines" for role in lists)
        raise ValueError(f"the matrix is {data.shape[0]} x {data.shape[1]}, but {counts}")
    found.note(path, f"names from {' and '.join(file.name for file in files.values())}")
    if samples_in == "columns":
        found.note(path, "samples are in columns")
        data = data.T
    lists = {role: rows[_has_header(rows) :] for role, rows in lists.items()}
    ids = np.array([row[0] for row in lists["samples"]]) if "samples" in lists else None
    features = kinds = None
    if rows := lists.get("features"):
        # 10x lists an accession, a symbol and the kind of feature.
        is_10x = min(map(len, rows)) > 1 and not rows[0][1].isdecimal()
        features = np.array([row[is_10x] for row in rows])
        kinds = np.array([row[2] for row in rows]) if is_10x and min(map(len, rows)) > 2 else None
    _add_by_kind(Matrix(name, path, data, ids, features, "rows"), kinds, found)


def read_10x_hdf5(group: Any, path: Path, found: Found) -> None:
    parts = group["data"][:], group["indices"][:], group["indptr"][:]
    data = scipy.sparse.csc_array(parts, shape=tuple(group["shape"][:])).T
    ids, features, kinds = (
        group[key].asstr("utf-8")[:].astype(str)
        for key in ("barcodes", "features/name", "features/feature_type")
    )
    name = names.split_suffix(path)[0]
    _add_by_kind(Matrix(name, path, data, ids, features, "rows"), kinds, found)


def _read_list(path: Path) -> list[list[str]]:
    with open_file(path, "rt", encoding="utf-8-sig", newline="") as stream:
        return [row for row in split_rows(stream, "\t") if any(row)]


def _has_header(rows: list[list[str]]) -> bool:
    return bool(rows) and (names.is_id(rows[0][0]) or rows[0] == ["x"])


def _add_by_kind(matrix: Matrix, kinds: np.ndarray | None, found: Found) -> None:
    """Genes, antibodies and peaks share one 10x matrix, but each is a view."""
    if kinds is None or matrix.column_names is None or len(set(kinds)) == 1:
        found.matrices.append(matrix)
        return
    found.note(matrix.path, "one view for each kind of feature")
    data = scipy.sparse.csc_array(matrix.data)
    for kind in dict.fromkeys(kinds.tolist()):
        places = np.flatnonzero(kinds == kind)
        features = matrix.column_names[places]
        found.matrices.append(
            Matrix(kind, matrix.path, data[:, places], matrix.row_names, features, "rows")
        )
