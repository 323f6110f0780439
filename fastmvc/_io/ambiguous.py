"""Refusing columns of numbers that could be IDs or labels, until the user says which they are."""

import numpy as np

from fastmvc._io import names
from fastmvc._io.found import Found, Part, flag
from fastmvc._io.labels import are_whole


def refuse_numbers(found: Found) -> None:
    dense = [m for m in found.matrices if isinstance(m.data, np.ndarray) and m.n_samples >= 5]
    tables = [m for m in dense if m.is_table and m.samples_in == "rows" and m.data.shape[1] > 1]
    for matrix in () if found.variables else dense:
        if found.id_column is None and matrix in tables and _may_be_ids(matrix, tables):
            problem = "the first column has a different whole number in every row, as IDs do"
            raise ValueError(f"{matrix}: {problem}: pass {flag('id_column', 'first', 'none')}")
        if found.label_column is None and (name := _possible_labels(matrix, tables, found)):
            problem = f"{name!r} has a few repeated whole numbers, as labels do"
            raise ValueError(f"{matrix}: {problem}: pass {flag('label_column', name, 'none')}")


def _may_be_ids(table: Part, tables: list[Part]) -> bool:
    column = table.data[:, 0]
    if table.ids is not None or not are_whole(column) or len(set(column)) < len(column):
        return False
    others = [m.data[:, 0] if m.ids is None else m.ids for m in tables if m is not table]
    shared = any(np.isin(column.astype(int).astype(o.dtype), o).mean() > 0.5 for o in others)
    in_order = (np.diff(column) > 0).all() or np.ptp(column) < len(column)
    # The fewer the rows, the more signs it takes. IDs are often all of one length.
    signs = int(shared or in_order) + (not are_whole(table.data[:100])) + (len(column) >= 10)
    return signs + int(len(column) >= 30 and np.ptp(column) < column.min()) > 1


def _possible_labels(matrix: Part, tables: list[Part], found: Found) -> str | None:
    """A view of one column of codes beside others, or a nameless such column at a table's edge."""
    if matrix.data.size == matrix.n_samples and not names.is_view(matrix.name.partition(".")[0]):
        return matrix.name if found.matrices[1:] and _are_codes(matrix.data.ravel()) else None
    if matrix not in tables or any(labels.path == matrix.path for labels in found.labels):
        return None
    for side, place, others in ("last", -1, slice(-1)), ("first", 0, slice(1, None)):
        title = None if matrix.column_names is None else matrix.column_names[[place]]
        rest = matrix.data[:100, others].T[:50]
        stands_out = names.are_generated(title) and not any(map(are_whole, rest))
        if stands_out and _are_codes(matrix.data[:, place]):
            return side
    return None


def _are_codes(values: np.ndarray) -> bool:
    codes = np.unique(values[values == values]).astype(float) if are_whole(values) else values[:0]
    return 1 < len(codes) <= len(values) // 2 >= 5 and bool(abs(codes).max() <= len(codes))
