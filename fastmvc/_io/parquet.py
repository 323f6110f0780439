"""Parquet and other Arrow tables, whose columns of fixed-length lists are views of their own."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pandas import RangeIndex
from pyarrow.dataset import dataset
from pyarrow.parquet import ParquetFile

from fastmvc._input.ids import as_ids
from fastmvc._io import names
from fastmvc._io.found import Found, Part
from fastmvc._io.table import Column, Table


def read(path: Path, found: Found) -> None:
    """Read a file, or a folder of the parts of one table, in the order of their numbers."""
    files = sorted(map(Path, dataset(path, schema=pa.schema([])).files), key=names.natural_order)
    files = [file for file in files if not names.is_prose(file.name)] or files
    tables = [_with_keys(file, path) for file in files]
    view = Part(names.split_suffix(path)[0], path, None)
    view.regrouped = len({file.parent for file in files}) > 1
    table = pa.concat_tables(tables, promote_options="permissive")
    # pandas stores its index as columns, or as a rule where it is a range.
    rules = (table.schema.pandas_metadata or {}).get("index_columns", [])
    stored = [name for name in table.column_names if name in rules]
    first, *others = (part.select(stored).to_pandas().index for part in tables)
    index = first.append(others)
    is_default = not index.is_unique or (not first.name and first.equals(RangeIndex(len(first))))
    add_arrow(view, table.drop_columns(stored), None if is_default and not stored else index, found)


def _with_keys(file: Path, folder: Path) -> pa.Table:
    """A part, with the keys of its partition as text: they may be the labels or the IDs."""
    table = ParquetFile(file).read()
    for key, value in re.findall(r"([^/]+)=([^/]*)/", file.relative_to(folder).as_posix()):
        text = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        if key not in table.column_names:
            table = table.append_column(key, pa.repeat(pa.scalar(text, "string"), len(table)))
    return table


def add_arrow(view: Part, table: pa.Table, index: Any, found: Found) -> None:
    if not len(table):
        raise ValueError("the table has no rows of data")
    view.is_table, columns, views = True, [], {}
    if index is not None:
        ids = np.where(index.to_flat_index().isna(), "", as_ids(index.to_flat_index()).astype(str))
        columns.append(Column(str(index.name or ""), pl.Series(ids), True))
    for title, column in zip(table.column_names, table.columns, strict=True):
        if not pa.types.is_nested(getattr(column.type, "storage_type", column.type)):
            is_exact = pa.types.is_decimal(column.type) and names.says_id(title)
            columns.append(Column(title, _series(column.cast("string") if is_exact else column)))
        elif (matrix := _embedding(column)) is not None:
            views[title] = matrix
        else:
            found.note(
                view.path, f"left out {title!r}, which is not lists of numbers of one length"
            )
    usual = [] if found.selected([column.title for column in columns]) else list(views)
    views = {title: views[title] for title in found.choose(view.path, list(views), usual)}
    Table(view, columns, found, embeddings=views).record()


def _series(column: pa.ChunkedArray) -> pl.Series:
    """A column as numbers, or else as text that is spelled as IDs in memory are."""
    kind = str(column.type).partition("<")[0]
    if kind == "dictionary":
        return _series(column.cast(column.type.value_type))
    if kind in ("bool", "halffloat", "null") or "decimal" in kind:
        return pl.Series(column.cast("float32" if kind == "halffloat" else "float64"))
    if "string" in kind or kind in ("float", "double") or pa.types.is_integer(column.type):
        return pl.Series(column)
    values = column.to_pandas() if pa.types.is_temporal(column.type) else column.to_pylist()
    text = as_ids(column.to_pandas() if "pandas" in str(column.type) else values).astype(str)
    return pl.Series(text).scatter(np.flatnonzero(column.is_null()), None)


def _embedding(column: pa.ChunkedArray) -> np.ndarray | None:
    """A column of lists of equally many numbers as a matrix; a null list is a row of NaN."""
    column = pa.chunked_array(getattr(chunk, "storage", chunk) for chunk in column.chunks)
    if not hasattr(column.type, "value_type") or pa.types.is_nested(column.type.value_type):
        return None
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    values = _series(pc.list_flatten(column))
    if len(np.unique(lengths[present := lengths > 0])) != 1 or not values.dtype.is_numeric():
        return None
    rows = values.to_numpy().reshape(present.sum(), -1)
    return rows if present.all() else np.where(present[:, None], rows[present.cumsum() - 1], np.nan)
