"""What one table cannot tell alone: nameless IDs and labels, and the meaning of a blank row."""

import numpy as np
import scipy.sparse

from fastmvc._io import names
from fastmvc._io.found import Found, Labels, Matrix, flag
from fastmvc._io.labels import are_codes, are_whole
from fastmvc._io.masks import apply_masks, is_mask_shaped

# Fewer rows than this are distinct, or in order, by chance.
_ENOUGH = 10


def settle_blank_rows(found: Found, n_samples: int | None) -> None:
    """Drop the rows of bare separators, unless they keep a file without IDs in step with the rest.

    A spreadsheet writes an empty row that way, but so does pandas for a sample that is all NaN.
    """
    parts: list[Matrix | Labels] = [*found.matrices, *found.labels]
    blanks = {p.path: p.blank for p in parts if p.blank is not None and _ids(p) is None}
    known = [len(p.values) for p in found.labels if p.blank is None and p.ids is None]
    known += [m.data.shape[0] for m in found.matrices if not m.is_table and m.row_names is None]
    known += [] if n_samples is None else [n_samples]
    length = max(
        [*known, *(np.flatnonzero(~blank)[-1] + 1 for blank in blanks.values())], default=0
    )
    in_step = np.zeros(0, bool)
    if all(len(blank) >= length for blank in blanks.values()) and set(known) <= {length}:
        in_step = np.full(length, bool(known))
        for blank in blanks.values():
            in_step |= ~blank[:length]

    for part in parts:
        if part.blank is None or not part.blank.any():
            continue
        kept = ~part.blank
        if part.path in blanks:
            kept[: len(in_step)] |= in_step
        if n_absent := np.sum(kept & part.blank):
            found.note(part.path, f"{n_absent} empty row(s) are absent samples")
        if not kept[: np.flatnonzero(kept)[-1]].all():
            found.note(part.path, "skipped the empty rows")
        if isinstance(part, Labels):
            part.values, part.ids = part.values[kept], None if part.ids is None else part.ids[kept]
        else:
            part.data = part.data[kept]
            part.row_names = None if part.row_names is None else part.row_names[kept]


def _ids(part: Matrix | Labels) -> np.ndarray | None:
    return part.ids if isinstance(part, Labels) else part.row_names


def settle_edge_columns(found: Found) -> None:
    """Take out the first or last column of a table where it is numeric IDs or labels."""
    tables = [m for m in found.matrices if m.blank is not None and m.data.shape[1] > 1]
    if found.options.samples_in == "columns":
        return
    if found.options.id_column is None:
        _numeric_ids([table for table in tables if table.row_names is None], found)
    if found.options.label_column is None:
        for place in -1, 0:
            labelled = {labels.path for labels in found.labels}
            _numeric_labels([t for t in tables if t.path not in labelled], place, found)


def _numeric_ids(tables: list[Matrix], found: Found) -> None:
    firsts = {
        table: column.astype(np.int64)
        for table in tables
        if len(column := table.data[:, 0]) >= 3
        and are_whole(column[:100])
        and are_whole(column)
        and not np.isnan(column).any()
        and len(np.unique(column)) == len(column)
    }
    parts: list[Matrix | Labels] = [*found.matrices, *found.labels]
    named = [ids for ids in map(_ids, parts) if ids is not None]
    for table, column in firsts.items():
        ids = column.astype(str)
        others = named + [other.astype(str) for key, other in firsts.items() if key is not table]
        many = len(column) >= _ENOUGH
        fractions = not are_whole(table.data[:100, 1:])
        counts = np.ptp(column) == len(column) - 1 and (many or (fractions and column[0] in (0, 1)))
        shared = any(np.isin(ids, other).mean() > 0.5 for other in others) and (many or fractions)
        if counts or shared:
            table.corner, table.row_names = _take(table, 0), ids
            found.note(table.path, "the numbers in the first column are sample IDs")
        elif many and (fractions or (np.diff(column) > 0).all()):
            raise ValueError(
                f"{table.path}: the first column has a different whole number in every row, as IDs "
                f"do: pass {flag('id_column', 'first')} or {flag('id_column', 'none')}"
            )


def _numeric_labels(tables: list[Matrix], place: int, found: Found) -> None:
    side = "last" if place else "first"
    columns = {
        table: table.data[:, place]
        for table in tables
        if table.data.shape[1] > 1
        and are_whole(table.data[:100, place])
        and are_codes(table.data[:, place])
    }
    for table, column in columns.items():
        titles = table.column_names
        nameless = titles is None or names.are_generated(titles[[place]])
        # pandas numbers the columns from 0 again where labels were joined to the features.
        joined = place and titles is not None and titles[0] == titles[-1] == "0"
        copies = [other for key, other in columns.items() if key is not table]
        copies += [labels.values for labels in found.labels if labels.values.dtype.kind in "iuf"]
        shared = len(column) >= _ENOUGH and any(np.array_equal(column, other) for other in copies)
        # A count that is almost always 0 can be the same in two views by chance.
        shared = shared and np.mean(column == 0) < 0.9
        stands_out = not any(map(are_whole, np.delete(table.data[:100], place, axis=1).T[:50]))
        if joined or shared:
            title = _take(table, place)
            name = f"{side} column" if nameless else title
            found.labels.append(Labels(name, table.path, column, table.row_names, rank=1))
            table.samples_in = "rows"
        elif stands_out and nameless and len(column) >= _ENOUGH:
            raise ValueError(
                f"{table.path}: the {side} column holds a few repeated whole numbers, as labels "
                f"do: pass {flag('label_column', side)} or {flag('label_column', 'none')}"
            )
        elif stands_out or (nameless and place and not are_whole(table.data[:100])):
            found.note(
                table.path,
                f"the {side} column is kept as a feature, though it has few values; "
                f"if they are labels, pass {flag('label_column', side)}",
            )


def _take(table: Matrix, place: int) -> str:
    """Remove the first or the last column, and return its title."""
    rest = slice(None, -1) if place else slice(1, None)
    table.data = table.data[:, rest]
    if table.column_names is None:
        return ""
    title, table.column_names = str(table.column_names[place]), table.column_names[rest]
    return title


def settle_label_rows(found: Found) -> None:
    """Take out a row of labels where a table has its samples in columns."""
    for table in found.matrices:
        if not table.is_table or table.samples_in != "columns" or table.row_names is None:
            continue
        for place in 0, -1:
            name, values = str(table.row_names[place]), table.data[place]
            if found.options.label_column != "none" and names.is_label(name) and are_codes(values):
                found.labels.append(Labels(name, table.path, values, table.column_names))
                table.data = np.delete(table.data, place, axis=0)
                table.row_names = np.delete(table.row_names, place)


def settle_label_vectors(found: Found) -> None:
    """Beside other views, an array of one row or column of codes is labels."""
    for matrix in list(found.matrices):
        vector = not matrix.is_table and matrix.data.shape[matrix.samples_in == "rows"] == 1
        named = names.is_view(matrix.name.partition(".")[0]) or found.options.variables
        if not vector or named or len(found.matrices) == 1 or scipy.sparse.issparse(matrix.data):
            continue
        if found.options.label_column != "none" and are_codes(values := np.ravel(matrix.data[...])):
            found.matrices.remove(matrix)
            found.labels.append(Labels(matrix.name, matrix.path, values, rank=2))


def settle_mask_files(found: Found) -> None:
    """Take out a mask that has a file of its own."""
    for mask in list(found.matrices):
        views = [matrix for matrix in found.matrices if matrix is not mask]
        if len(views) not in mask.data.shape:  # Labels may still be among the matrices.
            views = [view for view in views if 1 not in view.data.shape]
        if names.is_mask(mask.name) and is_mask_shaped(mask.data, len(views)):
            found.matrices.remove(mask)
            apply_masks({mask.name: (None, mask.data)}, views, mask.path, found)
