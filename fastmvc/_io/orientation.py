"""Whether each matrix has its samples in rows or in columns."""

import numpy as np

from fastmvc._io import names
from fastmvc._io.found import Found, Matrix, flag, listing

_SIDES = ("rows", "columns")
_ASK = f"pass {flag('samples_in', 'rows')} or {flag('samples_in', 'columns')}"


def orient(found: Found, n_samples: int | None, known_ids: np.ndarray | None) -> None:
    """Set every matrix's `samples_in`: by the option, else by shared names, else by the sizes."""
    undecided = [matrix for matrix in found.matrices if matrix.samples_in is None]
    for matrix in undecided:
        matrix.samples_in = found.options.samples_in
    if found.options.samples_in:
        return
    _by_names(found, known_ids)
    _by_sizes(found, n_samples)
    for path in dict.fromkeys(matrix.path for matrix in undecided):
        turned = [m.name for m in undecided if m.path == path and m.samples_in == "columns"]
        if turned:
            some = len(turned) < sum(matrix.path == path for matrix in found.matrices)
            found.note(path, "samples are in columns" + (f" in {listing(turned)}" if some else ""))


def _names(matrix: Matrix, side: str | None) -> np.ndarray | None:
    return matrix.row_names if side == "rows" else matrix.column_names


def _overlap(ours: np.ndarray | None, others: list[np.ndarray | None]) -> float:
    """The largest share of names that `ours` has in common with one of `others`."""
    shares = [0.0]
    for other in others:
        if ours is not None and other is not None:
            common = len(ours) if np.array_equal(ours, other) else len(set(ours) & set(other))
            shares.append(common / min(len(ours), len(other)))
    return max(shares)


def _by_names(found: Found, known_ids: np.ndarray | None) -> None:
    tables = [m for m in found.matrices if m.samples_in is None and m.is_table]
    # Each table that is settled adds its IDs to the evidence for the rest.
    for decide in _by_known_ids, _by_wording, _by_known_ids, _by_agreement:
        for table in tables:
            if table.samples_in is None:
                known = [known_ids, *(labels.ids for labels in found.labels)]
                known += [_names(m, m.samples_in) for m in found.matrices if m.samples_in]
                others = [m for m in tables if m is not table and m.samples_in is None]
                table.samples_in = decide(table, known, others)


def _by_known_ids(table: Matrix, known: list, others: list[Matrix]) -> str | None:
    rows, columns = (_overlap(_names(table, side), known) for side in _SIDES)
    if rows and rows >= columns:
        return "rows"
    # Numbered columns share their names with numbered samples by chance.
    titles = [] if table.column_names is None else table.column_names[:20].tolist()
    if titles and all(map(str.isdecimal, titles)) and (columns < 0.9 or titles[0] in ("0", "1")):
        return "rows" if rows else None
    return "columns" if columns else None


def _by_wording(table: Matrix, known: list, others: list[Matrix]) -> str | None:
    if table.row_names is not None and names.are_barcodes(table.row_names):
        return "rows"
    if table.column_names is not None and names.are_barcodes(table.column_names):
        return "columns"
    # Some archives title the corner after the columns, and then only those come again.
    if names.is_sample(table.corner):
        rows, columns = _shared(table, others)
        return None if columns and not rows else "rows"
    # Genes can themselves be what is clustered, and then the tables share them and nothing else.
    if names.is_feature(table.corner):
        rows, columns = _shared(table, others)
        return None if rows and not columns else "columns"
    return None


def _shared(table: Matrix, others: list[Matrix]) -> tuple[float, float]:
    """How far the names of the rows, and those of the columns, come again in `others`."""
    theirs = [_names(other, side) for other in others for side in _SIDES]
    generated = table.column_names is None or names.are_generated(table.column_names)
    return _overlap(table.row_names, theirs), 0 if generated else _overlap(
        table.column_names, theirs
    )


def _by_agreement(table: Matrix, known: list, others: list[Matrix]) -> str | None:
    if settled := _by_known_ids(table, known, others):
        return settled
    rows, columns = _shared(table, others)
    if rows and (rows > columns or table.corner):
        return "rows"
    # A header with no names beside it names features.
    if not columns or table.row_names is None:
        return None
    if rows == columns:
        problem = "both its row names and its column names come again in the other tables"
    # Tables of the same features, whose IDs are spelled differently, look the same.
    elif not names.is_unnamed(table.corner) or _similar([len(m.data) for m in (table, *others)]):
        problem = "its row names have no overlap with the other tables', but its column names do"
    else:
        return "columns"
    raise ValueError(f"{table.path}: {problem}: {_ASK}")


def _similar(heights: list[int]) -> bool:
    return min(heights) > 0.9 * max(heights)


def _by_sizes(found: Found, n_samples: int | None) -> None:
    matrices = [matrix for matrix in found.matrices if matrix.samples_in is None]
    if not matrices:
        return
    told = {len(labels.values) for labels in found.labels if labels.rank < 2}
    told |= {m.data.shape[m.samples_in == "columns"] for m in found.matrices if m.samples_in}
    told = told or {len(labels.values) for labels in found.labels}
    told |= {len(ids) for ids in found.id_lists.values()}
    sizes = set.intersection(*(set(_sizes(matrix)) for matrix in matrices))
    confirmed = (sizes & told) or (sizes & {n_samples})
    if confirmed or told:
        sizes = confirmed
    else:
        _check_unconfirmed(matrices, sizes, found)
    # Where nothing fits, the views are compared as they lie, and the difference is reported.
    first = matrices[0].data.shape[0]
    size = first if first in sizes else next(iter(sizes), None)
    plain = [m.data.shape[0] == size for m in matrices if m.data.shape[0] != m.data.shape[1]]
    for matrix in matrices:
        rows, columns = matrix.data.shape
        # A square view lies the way that all the others do.
        turned = columns == size and (rows != size or (bool(plain) and not any(plain)))
        matrix.samples_in = "columns" if turned and columns in _sizes(matrix) else "rows"


def _sizes(matrix: Matrix) -> tuple[int, ...]:
    """The numbers of samples that a matrix could have."""
    # Under a header of names, and with no names for its rows, a table has features in columns.
    titles = matrix.column_names
    headed = titles is not None and matrix.row_names is None and not names.are_generated(titles)
    named = matrix.row_names is not None and not names.is_unnamed(matrix.corner)
    return matrix.data.shape[:1] if headed or named else matrix.data.shape


def _check_unconfirmed(matrices: list[Matrix], sizes: set[int], found: Found) -> None:
    """Refuse where the shapes, which are all the evidence there is, fit two readings."""
    heights = [matrix.data.shape[0] for matrix in matrices]
    widths = {matrix.data.shape[1] for matrix in matrices}
    # Only MATLAB users put the samples in columns as often as in rows.
    is_matlab = all(matrix.path.suffix.lower() == ".mat" for matrix in matrices)
    shown = listing([str(matrix) for matrix in matrices], 3)
    if len(sizes) > 1:
        height, width = matrices[0].data.shape
        if is_matlab and len(matrices) > 1 and height > 1 and width >= min(height, 10):
            raise ValueError(f"the samples of {shown} may be in rows or in columns: {_ASK}")
        if is_matlab or 1 < height < width:
            found.notes.append(
                f"Took the samples of {shown} to be in rows; "
                f"if not, pass {flag('samples_in', 'columns')}."
            )
    elif sizes == widths and not sizes & set(heights) and not is_matlab:
        # Embeddings of one width whose rows differ in number look the same.
        clearly_wide = max(widths) >= 3 * max(heights) and not _similar(heights)
        if not clearly_wide:
            raise ValueError(
                f"{shown} have different numbers of rows; give them sample IDs or, if the "
                f"samples are in columns, pass {flag('samples_in', 'columns')}"
            )
