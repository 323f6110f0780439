"""AnnData and MuData, in HDF5 or in Zarr. Only the chosen matrices, names and labels are loaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata.io import read_elem

from fastmvc._input.containers import table_values
from fastmvc._io import names
from fastmvc._io.found import Found, Part, flag
from fastmvc._io.labels import add_series

# A dense matrix in HDF5 above this size stays on disk.
_SMALL_BYTES = 1 << 27


def read_root(root: Any, path: Path, found: Found) -> None:
    usual = list(root["mod"].attrs.get("mod-order", sorted(root["mod"]))) if "mod" in root else []
    holders = {"": root} | {f"{name}/": root["mod"][name] for name in usual}
    ids = _read_obs(holders, path, found)
    if found.labels_only:
        return
    choices = {key: (p, x, var) for p in holders for key, x, var in _matrices(holders[p], p)}
    chosen = found.choose(path, list(choices), [key for key in usual or ["X"] if key in choices])
    if root.attrs.get("axis") == 1 and len({choices[key][0] for key in chosen}) > 1:
        advice = f"join them with anndata.concat, or read one with {flag('variables', chosen[0])}"
        raise ValueError(f"with axis=1 its modalities are different samples, not views: {advice}")
    for key in chosen:
        prefix, element, var = choices[key]
        features = None if var is None else _index(holders[prefix][var])
        matrix = _load(holders[prefix][element])
        name = names.split_suffix(path)[0] if key == "X" else key
        found.matrices.append(Part(name, path, matrix, ids.get(prefix), features, "rows"))


def _load(matrix: Any) -> Any:
    if not hasattr(matrix, "read_direct") or matrix.nbytes < _SMALL_BYTES:
        matrix = read_elem(matrix)
    return table_values(matrix)[0] if hasattr(matrix, "iloc") else matrix


def _matrices(holder: Any, prefix: str) -> Iterator[tuple[str, str, str | None]]:
    """Each matrix's name for `variables`, its key, and that of the `var` that names its columns."""
    for key, name in ("X", prefix[:-1] or "X"), ("raw/X", f"{prefix}raw"):
        if key in holder:
            yield name, key, key.replace("X", "var")
    slots = [slot for slot in ("layers", "obsm") if hasattr(holder.get(slot), "keys")]
    for slot, key in [(name, key) for name in slots for key in sorted(holder[name])]:
        # A layer and an embedding may have one name. A MuData has a mask for each modality.
        is_taken = key in holder or sum(key in list(holder[other]) for other in slots) > 1
        if f"mod/{key}" not in holder:
            var = "var" if slot == "layers" else None
            yield prefix + f"{slot}/" * is_taken + key, f"{slot}/{key}", var


def _read_obs(holders: dict[str, Any], path: Path, found: Found) -> dict[str, np.ndarray]:
    tables = {prefix: holder["obs"] for prefix, holder in holders.items()}
    ids = {prefix: _index(obs) for prefix, obs in tables.items()}
    # AnnData numbers the rows when it is given no names, and a MuData matches them by number.
    if all(np.array_equal(own, np.arange(len(ids[""])).astype(str)) for own in ids.values()):
        ids = {}
    for prefix, obs in tables.items():
        titles = obs.attrs["column-order"] if hasattr(obs, "keys") else obs.dtype.names[1:]
        for title in filter(found.may_be_labels, titles):
            with found.skipping(path, title):
                add_series(Part(title, path, _column(obs, title), ids.get(prefix)), found)
    return ids


def _index(table: Any) -> np.ndarray:
    title = table.attrs["_index"] if hasattr(table, "keys") else table.dtype.names[0]
    return np.asarray(_column(table, title), str)


def _column(table: Any, title: str) -> pd.Series:
    """One column of `obs` or `var`. Before anndata 0.8, only the whole table can be read."""
    is_alone = hasattr(table, "keys") and "categories" not in table[title].attrs
    stored: Any = read_elem(table[title] if is_alone else table)
    return pd.Series(stored if is_alone else stored[title])
