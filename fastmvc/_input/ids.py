"""Matching the rows of several views by sample ID."""

import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmvc._input.spelling import respelled_pairs, similar_pair


def as_ids(ids: Any) -> np.ndarray:
    """IDs as a flat array of integers or of text, the two kinds that a model file can hold."""
    if getattr(ids, "tz", None) is not None:
        ids = ids.tz_convert(None)
    values = np.asarray(ids)
    if values.ndim != 1:
        raise ValueError(f"sample IDs must be one-dimensional, not of shape {values.shape}")
    if values.dtype.kind == "O" and all(isinstance(value, int | np.integer) for value in values):
        values = np.array(values.tolist())
    if values.dtype.kind == "U":
        return values.copy()
    if values.dtype.kind in "iu" and values.max(initial=0) < 2**63:
        return values.astype(np.int64)
    if values.dtype.kind == "M":
        return np.datetime_as_string(values, unit="auto")
    if values.dtype.kind == "m":
        return values.astype("m8[ns]").astype(np.int64).astype(str)
    if values.dtype.kind == "f" and np.all(values % 1 == 0):
        return values.astype(np.int64)
    return np.array([_as_text(value) for value in values.tolist()])


def _as_text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def are_row_numbers(ids: np.ndarray) -> bool:
    """Whether IDs of text count up from 0, as pandas writes them, or from 1, as R does."""
    return ids[0] in ("0", "1") and np.array_equal(
        ids, (np.arange(len(ids)) + int(ids[0])).astype(str)
    )


def check_unique(name: object, ids: np.ndarray) -> None:
    if len(set(ids.tolist())) < len(ids):
        repeated, count = Counter(ids.tolist()).most_common(1)[0]
        raise ValueError(f"view {name!r} has duplicate sample IDs: {repeated!r} is in {count} rows")


def locate(known: np.ndarray, ids: np.ndarray, respell: bool = True) -> np.ndarray:
    """Where each of `ids` stands in `known`, as it is or certainly respelled; else −1."""
    known, ids = _of_one_kind(known, ids)
    if np.array_equal(known, ids):
        return np.arange(len(ids))
    place = {value: row for row, value in enumerate(known.tolist())}
    rows = np.array([place.get(value, -1) for value in ids.tolist()], np.int64)
    if respell and ids.dtype.kind == "U" and (rows < 0).any():
        pairs = respelled_pairs(ids.tolist(), known.tolist())
        rows[rows < 0] = [place.get(pairs.get(value), -1) for value in ids[rows < 0].tolist()]
    return rows


def extend(known: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`known` followed by the IDs that it lacks, and where each of `ids` stands in the result."""
    known, ids = _of_one_kind(known, ids)
    rows = locate(known, ids)
    new = rows < 0
    if not new.any():
        return known, rows
    if ids.dtype.kind == "U" and not new.all():
        pair = similar_pair(ids[new].tolist(), np.delete(known, rows[~new]).tolist())
        if pair:
            warnings.warn(
                f"the sample IDs {pair[0]!r} and {pair[1]!r} count as two samples; "
                "if they are one, spell them alike",
                stacklevel=2,
            )
    rows[new] = len(known) + np.arange(new.sum())
    return np.concatenate([known, ids[new]]), rows


def _of_one_kind(known: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_mixed = (known.dtype.kind == "U") != (ids.dtype.kind == "U")
    return (known.astype(str), ids.astype(str)) if is_mixed else (known, ids)


def unite(
    ids_by_view: Mapping[Any, np.ndarray | None], lengths: Mapping[Any, int], linked: bool = True
) -> tuple[np.ndarray | None, dict[Any, np.ndarray | None]]:
    """The union of the views' IDs in first-seen order, and each view's rows within it.

    The union is None when no view has IDs. A view's entry is None when it is the union already.
    """
    named = {name: ids for name, ids in ids_by_view.items() if ids is not None}
    rows: dict[Any, np.ndarray | None] = dict.fromkeys(ids_by_view)
    union = None
    placed = {}
    for name, ids in named.items():
        check_unique(name, ids)
        union, placed[name] = extend(ids if union is None else union, ids)
    if union is not None:
        views_per_sample = np.bincount(np.concatenate(list(placed.values())))
        for name, positions in placed.items():
            if linked and len(placed) > 1 and not (views_per_sample[positions] > 1).any():
                other = next(key for key in named if key != name)
                raise no_overlap(name, named[name], f"view {other!r}", named[other])
            if not np.array_equal(positions, np.arange(len(union))):
                rows[name] = positions

    first = next(iter(named or lengths))
    for name in lengths:
        if name in named:
            continue
        for other, moved in rows.items():
            if moved is not None:
                raise ValueError(
                    f"view {name!r} has no sample IDs, and the IDs of view {other!r} differ from "
                    "another view's in order or number: give IDs to every view"
                )
        if union is not None and _are_shuffled_row_numbers(union):
            raise ValueError(
                f"view {name!r} has no sample IDs, and those of view {first!r} are row numbers out "
                "of order, so the rows could be matched by position or by number: give IDs to "
                "every view, or to none"
            )
        if lengths[name] != lengths[first]:
            raise ValueError(
                f"view {name!r} has {lengths[name]} rows but view {first!r} has {lengths[first]}; "
                "without sample IDs (a default index gives none) all views need the same number"
            )
    return union, rows


def _are_shuffled_row_numbers(ids: np.ndarray) -> bool:
    if ids.dtype.kind == "U" and not (
        np.char.isdecimal(ids).all() and np.char.str_len(ids).max() < 12
    ):
        return False
    numbers = ids.astype(np.int64)
    whole = numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1
    return bool(whole and (np.diff(numbers) < 0).any())


def no_overlap(name: object, ids: np.ndarray, other: str, other_ids: np.ndarray) -> ValueError:
    return ValueError(
        f"the sample IDs of view {name!r} (such as {ids[0].item()!r}) have no overlap with "
        f"those of {other} (such as {other_ids[0].item()!r})"
    )
