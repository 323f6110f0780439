"""Which rows of a matrix are samples, what they are called, and whether they can be paired."""

from itertools import groupby, pairwise
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastmvc._input.ids import are_row_numbers
from fastmvc._input.rearranged import rearrange
from fastmvc._io import names
from fastmvc._io.found import Found, Part, listing


def settle_blank_rows(found: Found, n_samples: int | None) -> None:
    """Drop the rows of bare separators, unless they keep a file without IDs in step with the rest.

    A spreadsheet writes an empty row that way, but so does pandas for a sample that is all NaN.
    """
    blanks = {p: p.blank for p in found.matrices + found.labels if np.any(p.blank)}
    sizes = {p.n_samples for p in found.matrices + found.labels if p not in blanks} | {n_samples}
    in_step = _rows_in_step([blanks[p] for p in blanks if p.ids is None], sizes - {None})
    for part, blank in blanks.items():
        kept = np.flatnonzero(~blank) if part.ids is not None or in_step is None else in_step
        part.data, part.other_ids = part.data[kept], [ids[kept] for ids in part.other_ids]
        part.row_names = None if part.row_names is None else part.row_names[kept]
        found.note(part.path, f"took {blank[kept].sum()} of the empty rows as absent samples")


def _rows_in_step(blanks: list[np.ndarray], sizes: set[Any]) -> np.ndarray | None:
    length = max([0, *sizes, *(np.flatnonzero(~blank)[-1] + 1 for blank in blanks)])
    if not blanks or not sizes <= {length} or min(map(len, blanks)) < length:
        return None
    return np.flatnonzero(bool(sizes) | ~np.all([blank[:length] for blank in blanks], axis=0))


def drop_annotations(matrix: Part, found: Found) -> None:
    """Where the samples are in columns, leave out the columns that describe the rows."""
    titles = [] if matrix.column_names is None or found.variables else matrix.column_names.tolist()
    if extra := names.annotations(titles):
        found.note(matrix.path, f"left out the column(s) {listing(extra)}")
        kept = ~np.isin(titles, extra)
        matrix.data, matrix.column_names = matrix.data[:, kept], np.array(titles)[kept]


def apply_masks(found: Found) -> None:
    """Mark the absent samples of the views in the mask's file, or else of all the views.

    Files disagree on whether 1 means present or missing, and some keep the mask of another
    experiment. So a mask counts only if every sample that it marks as absent is blank in the view.
    """
    for (path, name), masks in groupby(found.masks, lambda m: (m.path, m.title)):
        views = [matrix for matrix in found.matrices if matrix.path == path] or found.matrices
        parts = [mask.data.toarray() if issparse(mask.data) else mask.data[...] for mask in masks]
        for absences in _readings(parts, len(views), views[0].n_samples):
            if absences.any() and all(map(_marks_blanks, views, absences, strict=True)):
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


def arrange(matrix: Part, places: np.ndarray | None, n_samples: int) -> Any:
    """The view that has the samples of `matrix` in the rows `places`."""
    sources = None
    if places is not None or matrix.absent is not None:
        sources, own = np.full(n_samples, -1), np.arange(matrix.n_samples)
        own = own if matrix.absent is None else own[~matrix.absent]
        sources[own if places is None else places[own]] = own
    view = rearrange(matrix.data, matrix.samples_in == "columns", sources)
    if matrix.marker and sources is not None:
        view = rearrange(view, True, sources)
    return matrix.marker(view) if matrix.marker else view


def ids_of(matrix: Part, found: Found) -> np.ndarray | None:
    if (ids := matrix.ids) is None:
        for path, listed in found.id_lists_for(matrix):
            if len(listed) == matrix.n_samples:
                found.note(matrix.path, f"the sample IDs are in {path.name}")
                return listed
        return None
    for row in np.flatnonzero(ids == ""):
        raise ValueError(f"{matrix.path}: sample {row + 1} has an empty ID")
    if matrix.samples_in == "rows" and matrix.corner:
        found.note(matrix.path, f"the sample IDs are in column {matrix.corner!r}")
    # V1, V2 and so on are R's names for nameless columns, and 0, 1 those of pandas.
    numbered = ids is matrix.column_names and ids[0] in ("V1", "0") and names.are_generated(ids)
    return None if numbered and matrix.is_table else ids


def refuse_parts(found: Found) -> None:
    for first, second in pairwise(found.matrices):
        alike = np.array_equal(first.column_names, second.column_names)  # type: ignore[arg-type]
        if first.is_table and alike and names.are_parts(first.path, second.path):
            raise ValueError(
                f"{first} and {second} may be parts of one table: join them, or pass a folder of "
                "Parquet parts as NAME.parquet. If they are views, name them by what they hold"
            )


def check_pairing(ids: dict[str, Any], found: Found) -> None:
    nameless = [name for name, own in ids.items() if own is None]
    if nameless and len({matrix.path for matrix in found.matrices}) > 1:
        for path in (matrix.path for matrix in found.matrices if matrix.regrouped):
            raise ValueError(f"{path}: its partitions regroup the rows, so every view needs IDs")
        found.notes.append(f"Rows are paired by position: no IDs in {listing(nameless)}.")
    bases = {own[0]: name for name, own in ids.items() if own is not None and are_row_numbers(own)}
    if len(bases) > 1 and len(ids[bases["0"]]) == len(ids[bases["1"]]):
        problem = f"the rows of {bases['0']} are numbered from 0, and those of {bases['1']} from 1"
        raise ValueError(f"{problem}: give them the same sample IDs, or none")
