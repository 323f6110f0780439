"""Masks that say which samples each view lacks.

Files disagree on whether 1 means present or missing, and some keep a mask from another experiment.
So a mask counts only if every sample that it marks as absent is blank in the view.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from fastmvc._io.found import Found, Matrix
from fastmvc._io.labels import are_whole


def is_mask_shaped(value: Any, n_views: int) -> bool:
    """Whether `value` has a 0 or a 1 for each sample and each of several views."""
    if len(value.shape) != 2 or n_views < 2 or min(value.shape) != n_views:
        return False
    return not scipy.sparse.issparse(value) and bool(np.isin(value[...], (0, 1)).all())


def apply_masks(
    masks: dict[str, tuple[str | None, Any]], views: list[Matrix], path: Path, found: Found
) -> None:
    """Mark the absent samples by the first of `masks` (name: cell, value) that fits the views."""
    grouped: dict[str, list[np.ndarray]] = {}
    for name, (cell, value) in masks.items():
        dense = value.toarray() if scipy.sparse.issparse(value) else np.asarray(value[...])
        grouped.setdefault(cell or name, []).append(dense)
    in_memory = all(scipy.sparse.issparse(v.data) or isinstance(v.data, np.ndarray) for v in views)
    applied = False
    for name, parts in grouped.items():
        if not applied and in_memory and any(_apply(m, views) for m in _readings(parts, views)):
            applied = True
            counts = ", ".join(str(v.absent.sum()) for v in views if v.absent is not None)
            found.note(path, f"the mask {name} marks {counts} samples as absent from the views")
        else:
            found.note(path, f"did not apply {name}, which does not mark the views' blank samples")


def _readings(parts: list[np.ndarray], views: list[Matrix]) -> Iterator[np.ndarray]:
    """Each v × n array of absences that a mask could mean."""
    if not all(map(are_whole, parts)):
        return
    if len(parts) == 1 and parts[0].ndim == 2:
        parts = list(parts[0] if len(parts[0]) == len(views) else parts[0].T)
    if len(parts) != len(views) or any(part.ndim != 1 for part in parts):
        return
    if len(set(map(len, parts))) == 1 and np.isin(parts, (0, 1)).all():
        yield np.array(parts) == 0
        yield np.array(parts) == 1
        return
    # Lists of row numbers, counted from 1 as in MATLAB or from 0.
    for n_samples in set.intersection(*(set(view.data.shape) for view in views)):
        for base in 1, 0:
            listed = np.array([np.isin(np.arange(n_samples) + base, part) for part in parts])
            if listed.sum() == sum(map(len, parts)):
                yield ~listed
                yield listed


def _apply(absences: np.ndarray, views: list[Matrix]) -> bool:
    if not absences.any() or absences.all(axis=1).any():
        return False
    layouts = []
    for view, absent in zip(views, absences, strict=True):
        fitting = [
            samples_in
            for samples_in, data in (("rows", view.data), ("columns", view.data.T))
            if data.shape[0] == len(absent) and _are_blank(data, absent)
        ]
        if not fitting:
            return False
        layouts.append(fitting[0])
    for view, absent, samples_in in zip(views, absences, layouts, strict=True):
        view.absent, view.samples_in = absent, samples_in
    return True


def _are_blank(data: Any, rows: np.ndarray) -> bool:
    values = scipy.sparse.csr_array(data)[rows].data if scipy.sparse.issparse(data) else data[rows]
    return not np.nan_to_num(values).any()
