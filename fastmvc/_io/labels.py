"""Recognising labels, choosing among several sets, and lining them up with the samples."""

from typing import Any

import numpy as np

from fastmvc._input.ids import extend
from fastmvc._io.cells import MISSING, is_whole
from fastmvc._io.found import Found, Labels, flag, listing


def are_whole(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind in "iub"
    known = values[~np.isnan(values)]
    return bool(known.size and np.isfinite(known).all() and (known % 1 == 0).all())


def are_codes(values: np.ndarray) -> bool:
    """Whether these are the repeated codes 0 to k − 1, 1 to k, or −1 and 1."""
    if not are_whole(values):
        return False
    codes = np.unique(values[values == values]).astype(np.int64)
    gapless = codes[0] in (-1, 0, 1) and codes[-1] - codes[0] == len(codes) - 1
    return bool(1 < len(codes) <= len(values) // 2 and (gapless or codes.tolist() == [-1, 1]))


def from_one_hot(matrix: np.ndarray) -> np.ndarray | None:
    """The place of each sample's single 1, whichever way the samples lie."""
    if matrix.dtype.kind not in "iubf" or not np.isin(matrix, (-1, 0, 1)).all():
        return None
    ones = matrix == 1 if matrix.shape[0] >= matrix.shape[1] else matrix.T == 1
    return ones.argmax(axis=1) if (ones.sum(axis=1) == 1).all() else None


def tidy(values: np.ndarray) -> np.ndarray:
    """Labels as integers or as text; as objects, with None, if any is missing."""
    if values.dtype.kind in "iub":
        return values.astype(np.int64)
    cells: list[Any] = [_cell(value) for value in values.tolist()]
    if all(is_whole(cell) and str(int(cell)) == cell for cell in set(cells) - {None}):
        cells = [None if cell is None else int(cell) for cell in cells]
    return np.array(cells)


def _cell(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).strip()
    return None if value is None or text in MISSING else text


def choose(found: Found, ids: np.ndarray | None, n_samples: int, moved: bool) -> np.ndarray | None:
    """The best candidate's labels, in the order of the samples.

    `moved` says that the views had to be reordered, so that a position means nothing.
    """
    candidates = sorted(found.labels, key=lambda labels: labels.rank)
    # A guess from a nameless vector is no reason to refuse the views.
    candidates = [
        labels
        for labels in candidates
        if labels.rank < 2 or labels.ids is not None or len(labels.values) == n_samples
    ] or [labels for labels in candidates if labels.path not in {m.path for m in found.matrices}]
    if not candidates:
        return None
    best = candidates[0]
    values = _line_up(best, found, ids, n_samples, moved)
    others = []
    for labels in candidates[1:]:
        if labels.name != best.name or labels.path == best.path:
            others.append(labels.name)
        else:
            values = _merge(best, values, labels, _line_up(labels, found, ids, n_samples, moved))
    found.note(best.path, f"the labels are {best.name!r}")
    spellings = {value for value in values.tolist() if isinstance(value, str)}
    if len({value.casefold() for value in spellings}) < len(spellings):
        found.note(best.path, "labels that differ only in letter case count as different classes")
    if others:
        found.notes.append(
            f"Other labels were left out ({listing(others)}); "
            f"{flag('label_column', others[0])} takes those instead."
        )
    return values


def _line_up(
    labels: Labels, found: Found, ids: np.ndarray | None, n_samples: int, moved: bool
) -> np.ndarray:
    values = tidy(labels.values)
    if ids is None or labels.ids is None or _only_numbers_rows(labels.ids, ids):
        if len(values) != n_samples:
            raise ValueError(f"{labels} has {len(values)} labels for {n_samples} samples")
        if moved:
            raise ValueError(
                f"{labels} has no sample IDs, and the views differ in the order or the number of "
                "their samples: give the labels an ID column"
            )
        if ids is not None or labels.ids is not None:
            found.note(labels.path, "the labels are matched to the samples by position")
        return values
    if (labels.ids == "").any():
        raise ValueError(f"{labels} has a label with an empty sample ID")
    distinct, counts = np.unique(labels.ids, return_counts=True)
    if counts.max() > 1:
        raise ValueError(f"{labels} has duplicate sample IDs: {str(distinct[counts.argmax()])!r}")
    rows = extend(labels.ids, ids)[1]
    known = rows < len(values)
    if not known.any():
        raise ValueError(
            f"the sample IDs of {labels} (such as {str(labels.ids[0])!r}) have no overlap with "
            f"those of the views (such as {str(ids[0])!r})"
        )
    if not known.all():
        found.note(labels.path, f"{np.sum(~known)} sample(s) have no label here")
    return tidy(np.where(known, values.astype(object)[rows * known], np.array(None)))


def are_row_numbers(ids: np.ndarray) -> bool:
    """Whether `ids` count up from 0, as pandas writes them, or from 1, as R does."""
    start = int(ids[0] == "1")
    return ids[0] == str(start) and np.array_equal(ids, (np.arange(len(ids)) + start).astype(str))


def _only_numbers_rows(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether `ours` are row numbers, beside IDs of another kind or another first number."""
    if len(ours) != len(theirs) or not are_row_numbers(ours):
        return False
    return are_row_numbers(theirs) or not np.isin(theirs, ours).any()


def _merge(first: Labels, values: np.ndarray, second: Labels, more: np.ndarray) -> np.ndarray:
    """Two files' copies of one set of labels, each of which may lack some samples."""
    merged = []
    for row, (ours, theirs) in enumerate(zip(values.tolist(), more.tolist(), strict=True)):
        if None not in (ours, theirs) and ours != theirs:
            raise ValueError(
                f"{first} and {second} disagree about sample {row + 1} ({ours!r}, {theirs!r}): "
                "are the rows in the same order?"
            )
        merged.append(theirs if ours is None else ours)
    return tidy(np.array(merged, object))
