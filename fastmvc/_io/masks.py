"""Masks that say which samples each view lacks.

Files disagree on whether 1 means present or missing, and some keep a mask from another experiment.
So a mask counts only if every sample that it marks as absent is blank in the view.
"""

from itertools import groupby

import numpy as np
from scipy.sparse import issparse

from fastmvc._io.found import Found, Part


def apply_masks(found: Found) -> None:
    """Mark the absent samples of the views in the mask's file, or else of all the views."""
    for (path, name), masks in groupby(found.masks, lambda m: (m.path, m.group or m.name)):
        views = [matrix for matrix in found.matrices if matrix.path == path] or found.matrices
        parts = [mask.data.toarray() if issparse(mask.data) else mask.data[...] for mask in masks]
        for absences in _readings(parts, len(views), views[0].n_samples):
            if absences.any() and all(map(_marks_blanks, views, absences)):
                for view, absent in zip(views, absences, strict=True):
                    view.absent = absent
                found.note(path, f"{name} marks {absences.sum(axis=1)} samples as absent")
                break
        else:
            found.note(path, f"did not apply {name}, which does not mark the views' blank samples")


def _readings(parts: list[np.ndarray], n_views: int, n_samples: int) -> list[np.ndarray]:
    """Each v × n array of absences that flags, or row numbers from 1 or from 0, could mean."""
    if len(parts) == 1 and parts[0].ndim == 2:
        parts = list(parts[0] if len(parts[0]) == n_views else parts[0].T)
    marks = [[np.isin(np.arange(n_samples) + base, part) for part in parts] for base in (1, 0)]
    if all(part.shape == (n_samples,) and np.isin(part, (0, 1)).all() for part in parts):
        marks = [parts]
    return [np.array(m) == value for m in marks for value in (0, 1) if len(m) == n_views]


def _marks_blanks(view: Part, absent: np.ndarray) -> bool:
    is_open = view.absent is None and (issparse(view.data) or isinstance(view.data, np.ndarray))
    if not is_open or view.n_samples != len(absent) or absent.all():
        return False
    data = view.data.T if view.samples_in == "columns" else view.data
    return not np.nan_to_num(data.tocsr()[absent].data if issparse(data) else data[absent]).any()
