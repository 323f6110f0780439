"""Sparse counts beside their lists of names: Matrix Market, 10x Genomics' layouts, and BIOM."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from fastmvc._input.ids import as_ids
from fastmvc._io import names
from fastmvc._io.found import Found, Part, named_side

_LISTS = "barcodes|cells|samples", "features|genes|peaks"


def _prefix(path: Path) -> str:
    return re.sub(r"(?i)[_.-]?matrix$", "", names.split_suffix(path)[0])


def companions(path: Path) -> dict[int, Path]:
    """The lists of samples (0) and features (1) that go with a matrix, such as rna_barcodes.txt."""
    siblings = sorted(path.parent.iterdir(), key=lambda other: (len(other.name), other.name))
    alone = sum(names.split_suffix(other)[1] == ".mtx" for other in siblings) == 1
    start = f"(?i)({re.escape(_prefix(path))}[_.-]?){'?' * alone}"
    roles = [rf"{start}({words})\.(tsv|txt)(\.gz)?" for words in _LISTS]
    return {axis: s for axis in (0, 1) for s in siblings if re.fullmatch(roles[axis], s.name)}


def read_market(path: Path, found: Found) -> None:
    from scipy.io import mmread

    data, files = mmread(path, spmatrix=False), companions(path)
    matrix = Part(_prefix(path) or path.resolve().parent.name, path, data)
    found.files += files.values()
    if lists := {axis: _read_list(file) for axis, file in files.items()}:
        counts = " and ".join(f"{files[a].name} has {len(lists[a])} names" for a in files)
        found.note(path, counts)
        usual = found.samples_in or "columns"  # As 10x has it.
        side = named_side(data.shape, lists.get(0), lists.get(1), usual, counts)
        matrix.data, matrix.samples_in = data if side == "rows" else data.T, "rows"
        matrix.row_names = lists[0][:, 0] if 0 in lists else None
    _add(matrix, list(lists[1].T) if 1 in lists else [], found)


def _read_list(path: Path) -> np.ndarray:
    rows = np.loadtxt(path, str, None, "\t", ndmin=2, encoding="utf-8-sig", quotechar='"')
    return np.strings.strip(rows[int(names.is_id(rows[0, 0]) or rows[0, 0] == "x") :])


def read_compressed(root: Any, path: Path, found: Found) -> bool:
    """Read 10x's "matrix", its group for each genome before Cell Ranger 3, or BIOM, if any."""
    first = "features/id" if "matrix/features/id" in root else "features/name"
    lists = first, "features/name", "features/feature_type", "genes", "gene_names"
    groups = {k: (f"{k}/barcodes", *(f"{k}/{name}" for name in lists)) for k in root}
    groups["sample/matrix"] = "sample/ids", "observation/ids"
    keys = [key for key in groups if f"{key}/indptr" in root and groups[key][0] in root]
    for key in found.choose(path, keys, keys):
        ids, *features = (as_ids(root[name]) for name in groups[key] if name in root)
        parts = tuple(root[key][name][:] for name in ("data", "indices", "indptr"))
        data = scipy.sparse.csr_array(parts, (len(ids), len(features[0])))
        data.check_format()
        name = key if keys[1:] else names.split_suffix(path)[0]
        _add(Part(name, path, data, ids, samples_in="rows"), features, found)
    return bool(keys)


def _add(matrix: Part, features: list[np.ndarray], found: Found) -> None:
    """10x lists an accession, a symbol and a kind for each feature. Each kind is a view."""
    is_10x = len(features) > 1 and not features[1][0].isdecimal()
    kinds = list(dict.fromkeys(features[2].tolist())) if is_10x and features[2:] else []
    for kind in kinds if kinds[1:] else [matrix.name]:
        places = np.flatnonzero(features[2] == kind) if kinds[1:] else slice(None)
        titles = features[is_10x][places] if features else None
        if is_10x:
            _, inverse, counts = np.unique(features[1][places], False, True, True)
            titles = np.where(counts[inverse] > 1, features[0][places], features[1][places])
        data = matrix.data.tocsc()[:, places] if kinds[1:] else matrix.data
        found.matrices.append(replace(matrix, name=kind, data=data, column_names=titles))
