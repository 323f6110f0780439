"""AnnData and MuData, in HDF5 or in Zarr. Only the chosen matrices and `obs` are loaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata.io import read_elem

from fastmvc._io import names
from fastmvc._io.found import Found, Part, flag
from fastmvc._io.labels import offer_series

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
        prefix, matrix, var = choices[key]
        features = None if var is None else np.asarray(_frame(var).index, str)
        if not hasattr(matrix, "read_direct") or matrix.nbytes < _SMALL_BYTES:
            matrix = read_elem(matrix)
        matrix = matrix.to_numpy(float, na_value=np.nan) if hasattr(matrix, "iloc") else matrix
        name = names.split_suffix(path)[0] if key == "X" else key
        found.matrices.append(Part(name, path, matrix, ids.get(prefix), features, "rows"))


def _matrices(holder: Any, prefix: str) -> Iterator[tuple[str, Any, Any]]:
    """Each matrix's name for `variables`, its element, and the `var` that names its columns."""
    for key, name in ("X", prefix[:-1] or "X"), ("raw/X", f"{prefix}raw"):
        if key in holder:
            yield name, holder[key], holder.get(key.replace("X", "var"))
    slots = [slot for slot in ("layers", "obsm") if hasattr(holder.get(slot), "keys")]
    for slot, key in [(name, key) for name in slots for key in sorted(holder[name])]:
        # A layer and an embedding may have one name. A MuData has a mask for each modality.
        is_taken = key in holder or all(f"{other}/{key}" in holder for other in ("layers", "obsm"))
        if f"mod/{key}" not in holder:
            var = holder["var"] if slot == "layers" else None
            yield prefix + f"{slot}/" * is_taken + key, holder[slot][key], var


def _read_obs(holders: dict[str, Any], path: Path, found: Found) -> dict[str, np.ndarray]:
    frames = {prefix: _frame(holder["obs"]) for prefix, holder in holders.items()}
    ids = {prefix: np.asarray(frame.index, str) for prefix, frame in frames.items()}
    # AnnData numbers the rows when it is given no names, and a MuData matches them by number.
    if all(np.array_equal(own, np.arange(len(ids[""])).astype(str)) for own in ids.values()):
        ids = {}
    for prefix, frame in frames.items():
        for title, column in frame.items():
            offer_series(Part(title, path, column, ids.get(prefix)), found)
    return ids


def _frame(element: Any) -> pd.DataFrame:
    frame = read_elem(element)  # Before anndata 0.7, records whose first field is the index.
    return frame if hasattr(frame, "iloc") else pd.DataFrame(frame).set_index(frame.dtype.names[0])
