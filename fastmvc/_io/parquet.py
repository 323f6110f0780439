"""Parquet tables, whose columns of fixed-length lists are views of their own."""

from pathlib import Path
from typing import Any

import numpy as np

from fastmvc._io.columns import add_table
from fastmvc._io.found import Found
from fastmvc._optional import require


def read_parquet(path: Path, found: Found) -> None:
    """Read a file, or a folder of the parts of one table."""
    polars, types = require("polars", "files"), require("pyarrow", "files").types
    table = require("pyarrow.parquet", "files").read_table(path)
    if not table.num_rows:
        raise ValueError("the table has no rows of data")
    lists = [
        field.name
        for field in table.schema
        if types.is_nested(field.type)
        and hasattr(field.type, "value_type")
        and (types.is_floating(field.type.value_type) or types.is_integer(field.type.value_type))
    ]
    wanted = [lists[place] for place in found.options.selected(lists)] or lists
    embeddings = {name: _embedding(table[name], name) for name in wanted}

    # pandas stores its index last, or as a rule where it is a range.
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in stored if isinstance(name, str)]
    rest = [
        field.name
        for field in table.schema
        if field.name not in index and not types.is_nested(field.type)
    ]
    if left_out := set(table.column_names) - {*index, *rest, *lists}:
        found.note(path, f"left out the nested column(s) {', '.join(sorted(left_out))}")
    frame = polars.from_arrow(table.select(index + rest))
    header = ["index" if name in index[:1] else name for name in frame.columns]
    for rule in stored:
        if isinstance(rule, dict) and (rule["name"] or (rule["start"], rule["step"]) != (0, 1)):
            numbers = np.arange(rule["start"], rule["stop"], rule["step"])
            if len(numbers) == table.num_rows:
                frame = polars.DataFrame([polars.Series("\0", numbers), *frame.get_columns()])
                header.insert(0, "index")
    add_table(frame, header, path, found, np.zeros(table.num_rows, bool), embeddings=embeddings)


def _embedding(column: Any, name: str) -> np.ndarray:
    """A column of lists as a matrix; a null list is a row of NaN."""
    compute = require("pyarrow.compute", "files")
    lengths = compute.list_value_length(column).fill_null(0).to_numpy()
    present = lengths > 0
    if len(np.unique(lengths[present])) != 1:
        raise ValueError(
            f"the lists in column {name!r} have {lengths.min()} to {lengths.max()} numbers, "
            "where a view needs one length"
        )
    rows = compute.list_flatten(column).to_numpy().reshape(present.sum(), -1)
    if present.all():
        return rows
    matrix = np.full((len(present), rows.shape[1]), np.nan, np.result_type(rows, np.float32))
    matrix[present] = rows
    return matrix
