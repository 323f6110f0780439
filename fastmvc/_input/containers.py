"""The numbers inside other libraries' tables, columns and tensors. None of them is imported."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.blocks import as_block, is_dask

_NOT_NUMBERS = (
    "it holds text or other values that are not numbers ({}); "
    "drop it, encode or embed it, or make it the index if it holds the sample IDs"
)
_NOT_VECTORS = (
    "it has rows that are not dense vectors of one length; pool or pad them, for instance with "
    "the mean over the tokens, or join sparse rows with scipy.sparse.vstack"
)


def refuse_unreadable(data: Any) -> None:
    """Say what to do with the objects that are often taken for a matrix and are none."""
    kind = type(data).__name__
    if data is None:
        raise ValueError("it is None; only predict and transform take an absent view")
    if isinstance(data, str | PathLike):
        raise ValueError(
            "it is text, not a matrix: read a file with fastmvc.read_views, and turn documents "
            "into numbers first, for instance with CountVectorizer or an embedding model"
        )
    if is_dask(data) and not hasattr(data, "chunks"):
        raise ValueError(f"a Dask {kind} is not read: pass its to_dask_array(lengths=True)")
    if hasattr(type(data), "collect"):
        raise ValueError(f"a lazy {kind} is not read: collect it first")
    if not any(hasattr(data, name) for name in ("shape", "__array__")) and (
        isinstance(data, Iterable) and not isinstance(data, list | tuple | range)
    ):
        raise ValueError(
            f"a {kind} is not a matrix: pass an array or a data frame with a row for each sample"
        )


def is_column(data: Any) -> bool:
    """Whether `data` is a pandas or polars Series, or an Arrow array."""
    one_dimensional = len(getattr(data, "shape", (0,))) == 1
    return one_dimensional and hasattr(type(data), "to_numpy")


def is_table(data: Any) -> bool:
    """Whether `data` is a pandas or polars frame, or an Arrow table."""
    return hasattr(data, "columns") and hasattr(data, "shape")


def has_stored_index(data: Any) -> bool:
    """Whether `data` is an Arrow table in which pandas keeps its index as columns."""
    if not hasattr(type(data), "column_names"):
        return False
    metadata = getattr(getattr(data, "schema", None), "pandas_metadata", None) or {}
    return any(name in data.column_names for name in metadata.get("index_columns", ()))


def table_values(table: Any, needed: np.ndarray | None = None) -> tuple[Any, list[str]]:
    """A table's numbers and their names. A column `c` of vectors becomes `c[0]`, `c[1]`, …

    If the table has any of the `needed` names, its other columns need not hold numbers.
    """
    is_pandas, is_arrow = hasattr(table, "iloc"), hasattr(type(table), "column_names")
    names = [str(name) for name in (table.column_names if is_arrow else table.columns)]
    if is_pandas:
        if hasattr(table, "sparse") and (matrix := _sparse_values(table)) is not None:
            return matrix, names
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in table.dtypes):
            return table.to_numpy(), names
        if all(dtype.kind in "biuf" for dtype in table.dtypes):
            return table.to_numpy(np.float64, na_value=np.nan), names
    elif not is_arrow and all(dtype.is_numeric() for dtype in table.dtypes):
        return table.to_numpy(), names
    columns = [column for _, column in table.items()] if is_pandas else table
    wanted = set() if needed is None else set(needed.tolist())
    required = {name for name in names if wanted & {name, f"{name}[0]"}} or set(names)
    parts, expanded = [], []
    for name, column in zip(names, table.columns if is_arrow else columns, strict=True):
        try:
            parts.append(values := column_values(column))
        except ValueError as error:
            if name not in required:
                continue
            raise ValueError(f"column {name!r} {str(error).removeprefix('it ')}") from None
        expanded += [name] if values.ndim == 1 else [f"{name}[{j}]" for j in range(values.shape[1])]
    return np.column_stack(parts) if parts else np.empty(table.shape), expanded


def _sparse_values(table: Any) -> sp.csc_array | None:
    """A sparse pandas frame as a matrix, if what it does not store is zero."""
    columns = [column.array for _, column in table.items()]
    fills = table.dtypes.map(lambda dtype: dtype.fill_value)
    if not (fills.fillna(0) == 0).all():
        return None
    values = np.concatenate([column.sp_values for column in columns])
    # A frame made by pandas 3.0 may call its zeros NaN. One that means NaN stores its zeros.
    if fills.isna().any() and len(values) < table.size:
        if not values.all():
            return None
        if 2 * len(values) > table.size:
            raise ValueError(
                "its sparse columns are filled with NaN, which may stand for zero: "
                "pass frame.sparse.to_dense(), followed by .fillna(0) if it does"
            )
    rows = [column.sp_index.to_int_index().indices for column in columns]
    starts = np.cumsum([0, *map(len, rows)])
    return sp.csc_array((values, np.concatenate(rows), starts), table.shape)


def column_values(column: Any) -> np.ndarray:
    """A column's numbers, or its vectors as rows. A missing cell is NaN, or a row of NaN."""
    if str(getattr(column, "dtype", "")) == "category":
        raise ValueError(_NOT_NUMBERS.format("category"))
    cells = np.asarray(column)
    if cells.dtype.kind in "biuf":
        return cells
    if cells.dtype.kind != "O":
        raise ValueError(_NOT_NUMBERS.format(cells.dtype))
    known = ~np.asarray(column.isna()) if hasattr(column, "isna") else _are_known(cells)
    first = next(iter(cells[known]), None)
    if isinstance(first, str) or sp.issparse(first):  # Before documents are copied.
        raise ValueError(_NOT_VECTORS if sp.issparse(first) else _NOT_NUMBERS.format("text"))
    values = dense_values(cells[known].tolist())
    if values.ndim > 2:
        raise ValueError(_NOT_VECTORS)
    if values.dtype.kind not in "biuf":
        raise ValueError(_NOT_NUMBERS.format(cells.dtype))
    if known.all():
        return values
    filled = np.full((len(cells), *values.shape[1:]), np.nan, np.result_type(values, np.float32))
    filled[known] = values
    return filled


def _are_known(cells: np.ndarray) -> np.ndarray:
    return np.array([cell is not None for cell in cells], bool)


def is_tensor(data: Any) -> bool:
    return hasattr(type(data), "detach")


def tensor_values(tensor: Any) -> Any:
    """A PyTorch tensor as a NumPy or SciPy array. Its gradient and its device are left alone."""
    tensor = tensor.detach()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    if not str(tensor.layout).startswith("torch.sparse"):
        return tensor.numpy(force=True)
    entries = tensor.to_sparse_coo().coalesce()
    values, indices = (part.numpy(force=True) for part in (entries.values(), entries.indices()))
    return sp.coo_array((values, tuple(indices)), tuple(tensor.shape))


def is_short_float(dtype: np.dtype) -> bool:
    """Whether `dtype` is one that ml_dtypes adds to NumPy, as JAX's bfloat16 is."""
    return dtype.isbuiltin == 2 and np.can_cast(dtype, np.float32)


def dense_values(data: Any) -> np.ndarray:
    """A tensor, an array or a list of rows as a NumPy array."""
    if isinstance(data, list | tuple) and len(data) and is_tensor(data[0]):
        data = [dense_values(row) for row in data]
    elif isinstance(data, list | tuple) and len(data) and np.ma.isMaskedArray(data[0]):
        data = [as_block(row) for row in data]
    try:
        values = np.asarray(tensor_values(data) if is_tensor(data) else data)
    except ValueError as error:  # NumPy's answer to rows of unequal length.
        raise ValueError(_NOT_VECTORS) from error
    return values.astype(np.float32) if is_short_float(values.dtype) else values
