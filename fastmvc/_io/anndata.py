"""AnnData and MuData files."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from fastmvc._io import names
from fastmvc._io.found import Found, Labels, Matrix, flag, listing
from fastmvc._io.labels import are_row_numbers, are_whole
from fastmvc._optional import require

# A dense matrix above this size stays on disk.
_SMALL_BYTES = 1 << 27


def read_annotated(path: Path, found: Found, kind: str | None = None) -> None:
    stem, suffix = names.split_suffix(path)
    kind = kind or ("mudata" if suffix == ".h5mu" else "anndata")
    library = require(kind, "files")
    # The libraries warn of their own coming changes, and of repeated gene names.
    with warnings.catch_warnings(action="ignore"):
        if path.is_dir():
            data = library.read_zarr(path)
        elif kind == "mudata":
            data = library.read_h5mu(path, backed=True)
        else:
            data = library.read_h5ad(path, backed="r")
    modalities = dict(data.mod) if kind == "mudata" else {stem: data}

    # What `variables` can choose among: the modalities, their layers and their embeddings.
    choices: dict[str, tuple[Any, Any, Any]] = {}
    for name, modality in modalities.items():
        prefix = f"{name}/" if kind == "mudata" else ""
        choices[name if prefix else "X"] = modality, _main_matrix(modality), modality.var_names
        for key, layer in modality.layers.items():
            choices[f"{prefix}{key}"] = modality, layer, modality.var_names
        for key, embedding in modality.obsm.items():
            choices[f"{prefix}{key}"] = modality, embedding, None
    keys = list(choices)
    chosen = [keys[place] for place in found.options.selected(keys)]
    chosen = chosen or (list(modalities) if kind == "mudata" else ["X"])
    if others := [key for key in keys if key not in chosen]:
        found.note(path, f"left out {listing(others)}; {flag('variables', others[0])} reads one")

    for key in () if found.options.labels_only else chosen:
        modality, matrix, features = choices[key]
        if matrix is None:
            raise ValueError(f"{key} is empty: choose a view with {flag('variables', 'NAME')}")
        if hasattr(matrix, "to_memory"):
            matrix = matrix.to_memory()
        elif hasattr(matrix, "to_numpy"):
            matrix = matrix.to_numpy(np.float64)
        elif isinstance(matrix, require("h5py", "files").Dataset) and matrix.nbytes < _SMALL_BYTES:
            matrix = matrix[:]
        features = None if features is None else np.asarray(features, str)
        name = stem if key == "X" else key
        found.matrices.append(Matrix(name, path, matrix, _ids(modality), features, "rows"))
    for holder in [data, *modalities.values()] if kind == "mudata" else [data]:
        _add_labels(holder, path, found)


def _main_matrix(modality: Any) -> Any:
    """`X`, which a backed file looks up only now and may not have."""
    try:
        return modality.X
    except KeyError:
        return None


def _ids(holder: Any) -> np.ndarray | None:
    ids = np.asarray(holder.obs_names, str)
    # AnnData numbers the rows when it is given no names.
    return None if not len(ids) or (ids[0] == "0" and are_row_numbers(ids)) else ids


def _add_labels(holder: Any, path: Path, found: Found) -> None:
    for title, column in holder.obs.items():
        chosen = found.options.is_label_choice(title)
        if chosen or (names.is_label(title) and ":" not in title):
            if column.dtype.kind == "f" and not chosen and not are_whole(column.to_numpy(float)):
                continue
            values = column.astype(object).where(column.notna(), None).to_numpy()
            rank = -1 if chosen else names.label_rank(title)
            found.labels.append(Labels(title, path, values, _ids(holder), rank))
