"""Recognizing labels, choosing among several sets, and lining them up with the samples."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastmvc._input.ids import are_row_numbers, check_unique, locate
from fastmvc._io import names
from fastmvc._io.found import Found, Part, flag, listing


def are_whole(values: np.ndarray) -> bool:
    known = values[values == values]
    is_real = values.dtype.kind in "iubf" and known.size and np.isfinite(known).all()
    return bool(is_real and (known % 1 == 0).all())


def as_classes(data: Any) -> np.ndarray | None:
    """One class for each sample, from a vector, a single row or column, or a one-hot matrix."""
    if data.ndim > 2 or (data.ndim == 2 and min(data.shape) > 1000):
        return None
    values = data.toarray() if issparse(data) else np.asarray(data[...])
    if values.size == max(values.shape):
        return values.ravel() if values.dtype.kind == "U" or are_whole(values) else None
    ones = values == 1 if len(values) >= values.shape[1] else values.T == 1
    is_one_hot = np.isin(values, (-1, 0, 1)).all() and (ones.sum(axis=1) == 1).all()
    return ones.argmax(axis=1) if is_one_hot else None


def add_series(labels: Part, found: Found) -> None:
    """Record a pandas series as labels, unless it holds fractions."""
    values = labels.data.astype(object).where(labels.data.notna(), None).to_numpy()
    if labels.data.dtype.kind != "f" or are_whole(values.astype(float)):
        found.add_labels(replace(labels, data=values))


def take_matrices(found: Found) -> None:
    """Move a table of numbers to the labels, if its name or `label_column` says that it is them."""
    for matrix in list(found.matrices) if found.label_column != "none" else ():
        is_named = matrix.is_table and (found.labels_only or names.is_label(matrix.name))
        is_asked = is_named or matrix.name == found.label_column
        if (classes := as_classes(matrix.data) if is_asked else None) is not None:
            ids = matrix.row_names if len(classes) == matrix.n_samples else matrix.column_names
            found.add_labels(replace(matrix, data=classes, row_names=ids))
        elif not (is_named and (found.labels_only or names.says_labels(matrix.name))):
            continue
        found.matrices.remove(matrix)
        found.annotations.append(matrix)
        if not (found.labels_only and found.label_column):
            advice = f"{flag('label_column', 'NAME')} chooses its labels"
            found.note(matrix.path, f"is no view; {advice}")


def take_rows(table: Any, found: Found) -> None:
    """Take a first or last row of labels out of a table that has its samples in columns."""
    for place in (0, -1) if found.label_column != "none" and table.row_names is not None else ():
        name, values = str(table.row_names[place]), table.data[place]
        if (names.is_label(name) or name == found.label_column) and are_whole(values):
            found.add_labels(Part(name, table.path, values, table.column_names))
            table.data = np.delete(table.data, place, axis=0)
            table.row_names = np.delete(table.row_names, place)


def _tidy(values: list[Any]) -> np.ndarray:
    """Labels as integers or as text; as objects, with None, if any is missing."""
    known = {value for value in values if value not in (None, "") and value == value}
    texts = {value: str(int(value) if isinstance(value, int | float) else value) for value in known}
    whole = all(t.removeprefix("-").isdecimal() and str(int(t)) == t for t in texts.values())
    return np.array([*map({v: int(t) if whole else t for v, t in texts.items()}.get, values)])


def choose(found: Found, ids: np.ndarray | None, n_samples: int, moved: bool) -> np.ndarray | None:
    """The best labels, in the samples' order. If the views `moved`, a position means nothing."""
    fitting = _fitting(found, ids, n_samples, moved)
    if (best := next(iter(fitting), None)) is None:
        return None
    found.note(best.path, f"the labels are {best.name!r}")
    if others := list(dict.fromkeys(part.name for part in fitting if part.name != best.name)):
        found.note(best.path, f"for {listing(others)}, pass {flag('label_column', others[0])}")
    copies = {part.path: fitting[part] for part in reversed(fitting) if part.name == best.name}
    return _merge(best, [*copies.values()]) if len(copies) > 1 else fitting[best]


def _fitting(found: Found, ids: Any, n_samples: int, moved: bool) -> dict[Part, np.ndarray]:
    """The sets of labels that line up with the samples and divide them into classes, best first."""
    fitting = {}
    for labels in sorted(found.labels, key=lambda labels: labels.rank):
        try:
            fitting[labels] = _tidy(_line_up(labels, found, ids, n_samples, moved))
        except ValueError as error:
            if labels.rank < 0 or not (fitting or labels.path in {m.path for m in found.matrices}):
                raise
            found.notes.append(f"Left out some labels: {error}.")
    for labels in [part for part in fitting if part.rank >= 0 and not _are_classes(fitting[part])]:
        if len(fitting) > 1 or not found.labels_only:
            found.note(labels.path, f"{labels.name!r} does not divide the samples into classes")
            del fitting[labels]
    return fitting


def _are_classes(values: np.ndarray) -> bool:
    return len(values) <= 10 or 1 < len(set(values.tolist())) < 0.9 * len(values)


def _merge(best: Part, copies: list[np.ndarray]) -> np.ndarray:
    """One set of labels from several files' copies, each of which may lack some samples."""
    rows = [set(row) - {None} for row in zip(*(c.tolist() for c in copies), strict=True)]
    for row in (row for row, values in enumerate(rows) if len(values) > 1):
        raise ValueError(f"the copies of {best} disagree about sample {row + 1}: check their order")
    return _tidy([min(values, default=None) for values in rows])


def _line_up(labels: Part, found: Found, ids: Any, n_samples: int, moved: bool) -> list[Any]:
    own, values = labels.row_names, labels.data.tolist()
    if ids is not None and own is not None:
        own = max([own, *labels.other_ids], key=lambda given: np.sum(locate(given, ids) >= 0))
        check_unique(labels.path.name, own)
        rows, is_numbered = locate(own, ids), len(own) == len(ids) and are_row_numbers(own)
        if rows.max() >= 0 and not (is_numbered and are_row_numbers(ids)):
            return [None if row < 0 else values[row] for row in rows.tolist()]
        if not is_numbered:
            problem = f"{labels}, with IDs such as '{own[0]}', has no overlap with '{ids[0]}' etc."
            raise ValueError(f"{problem}; are they samples? See {flag('samples_in', 'columns')}")
    if len(values) != n_samples:
        raise ValueError(f"{labels} has {len(values)} labels for {n_samples} samples")
    if moved or labels.regrouped:
        raise ValueError(f"{labels}: the rows are in no one order; give the labels an ID column")
    if ids is not None or own is not None:
        found.note(labels.path, "the labels are matched to the samples by position")
    return values
