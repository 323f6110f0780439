"""Turning what the user passed into checked views, without copying or changing it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.blocks import Rows, is_dask
from fastmvc._backend.rows import Positions
from fastmvc._input.ids import as_ids
from fastmvc._input.markers import Features, Graph, Kernel, Marked, Partition

Name = str | int


@dataclass(frozen=True)
class View:
    """One view. `numbered` marks a data frame with the default index 0, 1, 2, …

    `positions` says which samples its rows are, once `SampleIndex.align` has matched them.
    """

    name: Name
    data: Rows
    kind: type[Marked] = Features
    ids: np.ndarray | None = None
    numbered: bool = False
    columns: np.ndarray | None = None
    classes: np.ndarray | None = None
    positions: Positions = field(default_factory=lambda: slice(None))

    @property
    def n_rows(self) -> int:
        return int(self.data.shape[0])

    def without_rows(self) -> "View":
        """What is small enough to send to a worker."""
        return replace(self, data=None, ids=None, positions=slice(None))


def as_name(key: Any) -> Name:
    return int(key) if isinstance(key, Integral) else str(key)


def by_name(views: Any) -> Mapping[Any, Any] | None:
    """The views of a dict, a MuData object or the result of `read_views`; None for other input."""
    if isinstance(views, Mapping):
        return views
    if isinstance(getattr(views, "mod", None), Mapping):
        return views.mod
    if hasattr(type(views), "marked_views"):
        return views.marked_views()
    return None


def entries(views: Any) -> Iterator[tuple[Name, Any]]:
    """Each view with its name, which is its position unless `views` has keys."""
    if (named := by_name(views)) is not None:
        return ((as_name(key), view) for key, view in named.items())
    if len(getattr(views, "shape", ())) == 2 or isinstance(views, Marked):
        return iter([(0, views)])
    if isinstance(views, str | bytes) or not hasattr(views, "__iter__"):
        raise TypeError(
            f"views must be a list, tuple, dict or iterator of matrices, not {type(views).__name__}"
        )
    return _numbered(iter(views))


def _numbered(views: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    # Not `enumerate`: it keeps its last item alive while the next view is being made.
    numbers = iter(range(2**62))
    return map(lambda view: (next(numbers), view), views)  # noqa: C417


def as_view(name: Name, given: Any) -> View:
    """Check one view; an error names it."""
    try:
        return _as_view(name, given)
    except (ValueError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"view {name!r}: {error}") from None


def _as_view(name: Name, given: Any) -> View:
    marked = given if isinstance(given, Marked) else Features(given)
    data = marked.data
    view = View(name, data, type(marked))
    if hasattr(data, "obs_names"):
        view = replace(view, data=data.X, ids=data.obs_names, columns=data.var_names)
    elif hasattr(data, "iloc"):
        numbered = type(data.index).__name__ == "RangeIndex" and data.index.equals(
            type(data.index)(len(data))
        )
        view = replace(
            view, ids=None if numbered else data.index.to_flat_index(), numbered=numbered
        )
    if view.data is None:
        raise ValueError("it is None; only predict and transform take an absent view")
    if hasattr(data, "columns") and not is_dask(data):
        view = replace(view, data=_table_values(data), columns=data.columns)
    if marked.sample_ids is not None:
        view = replace(view, ids=marked.sample_ids, numbered=False)
    if getattr(marked, "feature_names", None) is not None:
        view = replace(view, columns=marked.feature_names)  # type: ignore[attr-defined]
    if view.kind is Partition and np.shape(view.data)[1:] in ((), (1,)):
        matrix, classes = _indicators(view.data)
        view = replace(view, data=matrix, classes=classes, columns=None)

    matrix = _as_matrix(view.data)
    ids = None if view.ids is None else as_ids(view.ids)
    columns = None if view.columns is None else np.array([str(column) for column in view.columns])
    for axis, (names, what) in enumerate([(ids, "sample IDs"), (columns, "feature names")]):
        if names is not None and len(names) != matrix.shape[axis]:
            raise ValueError(f"{len(names)} {what} were given for a matrix of shape {matrix.shape}")
    return replace(view, data=matrix, ids=ids, columns=columns)


def _table_values(table: Any) -> Any:
    """The numbers of a pandas or polars frame."""
    is_pandas = hasattr(table, "iloc")
    for column, dtype in zip(table.columns, table.dtypes, strict=True):
        if is_pandas:
            numeric = dtype.kind in "biuf" or (str(dtype) == "object" and _numbers(table[column]))
        else:
            numeric = dtype.is_numeric() or str(dtype) == "Boolean"
        if not numeric:
            raise ValueError(
                f"column {column!r} holds text or other values that are not numbers ({dtype}); "
                "drop it, encode it, or make it the index if it holds the sample IDs"
            )
    if not is_pandas:
        return table.to_numpy()
    if hasattr(table, "sparse") and all(dtype.fill_value == 0 for dtype in table.dtypes):
        return table.sparse.to_coo()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in table.dtypes):
        return table.to_numpy()
    return table.to_numpy(np.float64, na_value=np.nan)


def _numbers(column: Any) -> bool:
    return all(isinstance(value, int | float | np.number) for value in column.dropna())


def _indicators(labels: Any) -> tuple[sp.csr_array, np.ndarray]:
    """One column for each label; an absent sample has an empty row."""
    if hasattr(labels, "isna"):
        missing, labels = np.asarray(labels.isna()), np.array(labels, object)
        labels[missing] = None
    values = np.asarray(labels).ravel()
    absent = (values != values) | (values == -1) | np.equal(values, None)  # type: ignore[call-overload]
    classes, codes = np.unique(as_ids(values[~absent].tolist()), return_inverse=True)
    shape = len(values), max(len(classes), 1)
    return sp.csr_array(
        (np.ones(len(codes)), codes, np.append(0, np.cumsum(~absent))), shape
    ), classes


def _as_matrix(data: Any) -> Rows:
    if sp.issparse(data):
        data = checked_csr(data)
    elif is_dask(data):
        data = data.to_dask_array(lengths=True) if hasattr(data, "to_dask_array") else data
        data = data.copy().compute_chunk_sizes() if np.isnan(data.shape).any() else data
        if data.ndim and data.shape[0] and 0 in data.chunks[0]:
            data = data.rechunk({0: tuple(filter(None, data.chunks[0]))})
    elif np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    elif isinstance(data, np.ndarray) or not isinstance(getattr(data, "dtype", None), np.dtype):
        data = np.asarray(data)
        data = data.astype(np.float64) if data.dtype.kind == "O" and data.ndim else data
    if data.dtype.kind not in "biuf":
        cause = "Complex data not supported" if data.dtype.kind == "c" else "it is not numeric"
        raise ValueError(f"{cause} (dtype {data.dtype})")
    if len(data.shape) != 2:
        raise ValueError(
            f"it must be a 2-D matrix of samples by features, not of shape {data.shape}. Reshape "
            "your data with reshape(-1, 1) for a single feature, or mark labels with Partition"
        )
    if 0 in data.shape:
        what = "sample" if data.shape[0] == 0 else "feature"
        raise ValueError(
            f"it is empty: 0 {what}(s) (shape={data.shape}) while a minimum of 1 is required."
        )
    return data


def checked_csr(matrix: Any) -> sp.csr_array:
    """`matrix` as CSR. Its indices are checked first: SciPy's loops, like ours, trust them."""
    if matrix.ndim != 2:
        raise ValueError(f"a sparse matrix must be 2-D, not of shape {matrix.shape}")
    try:
        if matrix.format == "coo":
            matrix = sp.coo_array((matrix.data, matrix.coords), matrix.shape)
            # Repeated entries are summed, which must not wrap around in a small integer type.
            matrix = matrix if matrix.dtype.kind in "fc" else matrix.astype(np.float64)
        elif matrix.format == "dia":
            matrix = sp.dia_array((matrix.data, matrix.offsets), matrix.shape)
        elif matrix.format == "lil":
            lengths = [*map(len, matrix.rows)]
            if lengths != [*map(len, matrix.data)] or len(lengths) != matrix.shape[0]:
                raise ValueError("its rows and values differ in length")
        elif matrix.format != "dok":
            matrix = _checked_compressed(matrix)
        return (
            sp.csr_array(matrix) if matrix.format == "csr" else _checked_compressed(matrix.tocsr())
        )
    except (ValueError, IndexError, OverflowError) as error:
        raise ValueError(f"the sparse matrix is malformed: {error}") from None


def _checked_compressed(matrix: Any) -> Any:
    # A new wrapper, because checking may rebind the arrays of the object that it is given.
    arrays = matrix.data, matrix.indices, matrix.indptr
    matrix = getattr(sp, f"{matrix.format}_array")(arrays, matrix.shape)
    matrix.check_format(full_check=True)
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError("indptr must not decrease")
    return matrix


def require_square(view: View) -> None:
    if view.kind in (Kernel, Graph) and view.data.shape[0] != view.data.shape[1]:
        kind = view.kind.__name__
        raise ValueError(f"view {view.name!r}: a {kind} must be square, not {view.data.shape}")
