"""Whether each matrix has its samples in rows or in columns."""

import re
from typing import Any

import numpy as np

from fastmvc._input.ids import are_row_numbers, locate
from fastmvc._io import names
from fastmvc._io.found import Found, Part, flag, listing

_ASK = f"pass {flag('samples_in', 'rows', 'columns')}"


def orient(found: Found, n_samples: int | None, known_ids: np.ndarray | None) -> None:
    """Set every matrix's `samples_in`: by the option, else by the names, else by the sizes."""
    undecided = [matrix for matrix in found.matrices if matrix.samples_in is None]
    # Each matrix that is settled adds its IDs to the evidence for the rest.
    for matrix in sorted(undecided, key=lambda m: (not names.sample_side(m), m.row_names is None)):
        others = [m for m in undecided if m is not matrix and m.samples_in is None]
        matrix.samples_in = _by_evidence(matrix, others, found, known_ids)
    if left := [matrix for matrix in undecided if matrix.samples_in is None]:
        _by_sizes(left, found, n_samples)
    for matrix in undecided:
        if matrix.samples_in == "columns":
            found.note(matrix.path, "samples are in columns")
        elif names.sample_side(matrix) == "columns" and not found.samples_in:
            found.note(matrix.path, f"took its rows as samples, despite their names; else {_ASK}")


def _by_evidence(matrix: Part, others: list[Part], found: Found, known_ids: Any) -> str | None:
    return (
        _by_options(matrix, found)
        or _by_known_ids(matrix, found, known_ids)
        or _by_names(matrix, others)
        or _by_annotations(matrix, found)
    )


def take_shared_ids(found: Found) -> None:
    """Row numbers, and IDs that no other view has, give way to a column of names that one has."""
    tables = [m for m in found.matrices if m.other_ids and m.samples_in == "rows"]
    for table in tables if found.id_column is None else ():
        others = [m for m in found.matrices if m.ids is not table.ids]
        theirs = [ids for other in others for ids in (other.ids, *other.other_ids)]
        shared = [ids for ids in table.other_ids if _overlap(ids, theirs) > 0.5]
        if shared and not _has_rows_among(table, theirs):
            table.row_names, table.corner, table.distinct = shared[0], "", False
            found.note(table.path, f"the sample IDs are those such as {shared[0][0].item()!r}")


def _overlap(ours: Any, others: list[Any]) -> float:
    """The largest share of names that `ours` has in common with one of `others`."""
    others = [] if ours is None else [other for other in others if other is not None]
    # Looking for respelled names is slow in long lists, which then share some as they are.
    counts = (np.sum(locate(o, ours, respell=len(o) + len(ours) < 30_000) >= 0) for o in others)
    return max((n / min(len(ours), len(o)) for n, o in zip(counts, others, strict=True)), default=0)


def _shared(matrix: Part, theirs: list[Any]) -> tuple[float, float]:
    titles: Any = matrix.column_names
    rows, columns = _overlap(matrix.row_names, theirs), _overlap(titles, theirs)
    # Numbered columns share their names with numbered samples by chance.
    by_chance = columns and titles[0].isdecimal() and (columns < 0.9 or titles[0] in ("0", "1"))
    return rows, 0 if by_chance else columns


def _has_rows_among(matrix: Part, theirs: list[Any]) -> bool:
    """Whether its rows' names are in `theirs`. Row numbers may be there by chance."""
    rows = matrix.row_names
    return rows is not None and not are_row_numbers(rows) and _overlap(rows, theirs) > 0


def _by_options(matrix: Part, found: Found) -> str | None:
    """By `samples_in`, or else by rows that are the `known_features`."""
    if found.samples_in == "columns":
        # A table with a row for each column of another annotates it, and is not turned with it.
        theirs = [other.column_names for other in found.matrices if other is not matrix]
        annotates = _has_rows_among(matrix, theirs) and not _overlap(matrix.column_names, theirs)
        return "rows" if annotates else "columns"
    # Numbered features share their names with numbered samples by chance.
    known = np.array([name for name in found.known_features if not name.isdecimal()])
    fits = len(known) and _has_rows_among(matrix, [known])
    is_turned = fits and not _overlap(matrix.column_names, [known])
    return found.samples_in or ("columns" if is_turned else None)


def _by_annotations(matrix: Part, found: Found) -> str | None:
    """By a table with a row for each of the matrix's columns, if those are known to be samples."""
    for table in found.annotations:
        rows, columns = _shared(matrix, [table.row_names, *table.other_ids])
        if columns > rows and (names.describes_samples(table.name) or names.sample_side(table)):
            return "columns"
        if columns > rows:
            raise ValueError(f"{matrix}: its columns are the rows of {table.path.name}: {_ASK}")
    return None


def _by_known_ids(matrix: Part, found: Found, known_ids: np.ndarray | None) -> str | None:
    settled = [part for part in found.labels + found.matrices if part.samples_in]
    known = [known_ids, *(ids for part in settled for ids in (part.ids, *part.other_ids))]
    rows, columns = _shared(matrix, known)
    return "columns" if columns > rows else "rows" if rows else None


def _by_names(matrix: Part, others: list[Part]) -> str | None:
    """By what the names say, and else by the side whose names come again in the `others`."""
    theirs = [n for m in others for n in (m.row_names, m.column_names, *m.other_ids)]
    rows, columns = _shared(matrix, theirs)
    side, titles = names.sample_side(matrix), matrix.column_names
    # Unrelated tables share V1, V2 and so on, but not numbers that start at 101.
    if titles is not None and names.are_generated(titles) and not re.search(r"[1-9]\d", titles[0]):
        columns = 0
    # Genes can themselves be what is clustered, and some archives title the corner after the
    # columns. Then only the other side comes again in the other files.
    ours, other = (rows, columns) if side == "rows" else (columns, rows)
    is_certain = names.are_samples(matrix.row_names) or names.are_samples(matrix.column_names)
    if side and (is_certain or ours or not other):
        return side
    return _by_shared_side(matrix, others, rows, columns)


def _by_shared_side(matrix: Part, others: list[Part], rows: float, columns: float) -> str | None:
    if (rows and (rows > columns or matrix.corner)) or not columns or matrix.row_names is None:
        return "rows" if rows else None
    # Tables of the same features, whose IDs are spelled differently, look the same.
    if rows == columns or not names.is_unnamed(matrix.corner) or _alike([matrix, *others]):
        problem = "and its row names too" if rows else "but its row names have no overlap"
        raise ValueError(f"{matrix}: its column names are in other files, {problem}: {_ASK}")
    return "columns"


def _alike(matrices: list[Part]) -> bool:
    return bool(np.ptp(heights := [m.data.shape[0] for m in matrices]) < 0.1 * max(heights))


def _by_sizes(matrices: list[Part], found: Found, n_samples: int | None) -> None:
    told = {part.n_samples for part in found.labels + found.matrices if part.samples_in}
    told |= {len(ids) for matrix in matrices for _, ids in found.id_lists_for(matrix)}
    sizes, height = set.intersection(*(set(_sizes(m)) for m in matrices)), matrices[0].n_samples
    if told or n_samples in sizes:
        sizes = (sizes & told) or (sizes & {n_samples})
    else:
        _check_unconfirmed(matrices, sizes, found)
    _turn_to(height if height in sizes else max(sizes, default=0), matrices)


def _turn_to(size: int, matrices: list[Part]) -> None:
    """Where nothing fits, the views are compared as they lie. A square one lies as the rest do."""
    all_turned = {m.n_samples == size for m in matrices if m.data.shape != (size, size)} == {False}
    for matrix in matrices:
        turned = _sizes(matrix)[1:] == (size,) and (matrix.n_samples != size or all_turned)
        matrix.samples_in = "columns" if turned else "rows"


def _sizes(matrix: Part) -> tuple[int, ...]:
    """The numbers of samples that a matrix could have. A header of names alone names features."""
    headed = matrix.row_names is None and not names.are_generated(matrix.column_names)
    return matrix.data.shape[: 1 if headed or not names.is_unnamed(matrix.corner) else 2]


def _check_unconfirmed(matrices: list[Part], sizes: set[int], found: Found) -> None:
    """Refuse where the shapes, which are all the evidence there is, fit two readings."""
    (height, width), shown = matrices[0].data.shape, listing([*map(str, matrices)], 3)
    # Only MATLAB users put the samples in columns as often as in rows.
    is_matlab = {matrix.path.suffix.lower() for matrix in matrices} == {".mat"}
    if len(sizes) > 1 and is_matlab and matrices[1:] and width >= min(height, 10) > 1:
        raise ValueError(f"the samples of {shown} may be in rows or in columns: {_ASK}")
    # Embeddings of one width whose rows differ in number look like views that lie in columns.
    heights = {matrix.n_samples for matrix in matrices}
    is_wide = not _alike(matrices) and width >= 3 * max(heights)
    if sizes and not sizes & heights and not (is_matlab or is_wide):
        raise ValueError(f"{shown} have different numbers of rows: give them IDs, or {_ASK}")
    if height in sizes and (matrices[0].ids is not None or 1 < height < max(sizes)):
        found.notes.append(f"Took the rows of {shown} as samples; else {_ASK}.")
