"""Turning what the user passed into checked views, without copying or changing it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Number
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.blocks import Block, Rows, as_block, is_dask
from fastmvc._backend.rows import Positions, map_blocks
from fastmvc._input import containers
from fastmvc._input.ids import as_ids
from fastmvc._input.markers import Features, Graph, Kernel, Marked, Partition
from fastmvc._input.sparse import checked_csr

Name = str | int


@dataclass(frozen=True)
class View:
    """One view. `numbered` marks a data frame with the default index 0, 1, 2, …

    `positions` says which samples its rows are, once `SampleIndex.align` has matched them.
    It `is_last` unless another that was passed beside it is still to be taken in.
    """

    name: Name
    data: Rows
    kind: type[Marked] = Features
    ids: np.ndarray | None = None
    numbered: bool = False
    columns: np.ndarray | None = None
    classes: np.ndarray | None = None
    positions: Positions = field(default_factory=lambda: slice(None))
    is_last: bool = True

    @property
    def n_rows(self) -> int:
        return int(self.data.shape[0])

    def without_rows(self) -> View:
        """What is small enough to send to a worker."""
        return replace(self, data=None, ids=None, positions=slice(None))


def as_name(key: Any) -> Name:
    return int(key) if isinstance(key, Integral) else str(key)


def by_name(views: Any) -> Mapping[Any, Any] | None:
    """The views of a dict, a MuData object or the result of `read_views`; None for other input."""
    if isinstance(views, Mapping) and not sp.issparse(views):  # A DOK matrix is a dict too.
        return views
    if isinstance(getattr(views, "mod", None), Mapping):
        if getattr(views, "axis", 0) == 1:
            raise ValueError(
                "with axis=1 the modalities of a MuData are different samples, not views: "
                "join them with anndata.concat"
            )
        return views.mod
    if hasattr(type(views), "marked_views"):
        return views.marked_views()
    return None


def is_one_view(views: Any) -> bool:
    """Whether input is a single matrix, table or column, and not a collection of views."""
    if by_name(views) is not None:
        return False
    if isinstance(views, list | tuple):
        return len(views) > 0 and all(
            isinstance(row, list | tuple) and row and isinstance(row[0], Number) for row in views
        )
    if isinstance(views, Marked) or containers.is_column(views) or hasattr(type(views), "collect"):
        return True
    if not hasattr(views, "shape"):
        return hasattr(views, "__array__")
    # A vector of objects, as MATLAB's cell arrays are, holds views.
    return len(views.shape) > 1 or (len(views.shape) == 1 and str(views.dtype) != "object")


def entries(views: Any) -> Iterator[tuple[Name, Any]]:
    """Each view with its name, which is its position unless `views` has keys."""
    if (named := by_name(views)) is not None:
        return ((as_name(key), view) for key, view in named.items())
    if is_one_view(views):
        return iter([(0, views)])
    if isinstance(views, str | bytes) or not hasattr(views, "__iter__"):
        raise TypeError(
            f"views must be a list, tuple, dict or iterator of matrices, not {type(views).__name__}"
            "; fastmvc.read_views reads them from files"
        )
    return _numbered(iter(views))


def _numbered(views: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    # Not `enumerate`: it keeps its last item alive while the next view is being made.
    numbers = iter(range(2**62))
    return map(lambda view: (next(numbers), view), views)  # noqa: C417


def as_view(
    name: Name, given: Any, allow_empty: bool = False, needed: np.ndarray | None = None
) -> View:
    """Check one view; an error names it. With `allow_empty` it may have no rows.

    A table's columns of text are left out if their names are not among the `needed` ones.
    """
    try:
        view = _as_view(name, given, needed)
        if 0 in view.data.shape and (view.n_rows or not allow_empty):
            what = "feature" if view.n_rows else "sample"
            raise ValueError(
                f"it is empty: 0 {what}(s) (shape={view.data.shape}) while a minimum of 1 is "
                "required."
            )
        return view
    except (ValueError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"view {name!r}: {error}") from None


def _as_view(name: Name, given: Any, needed: np.ndarray | None) -> View:
    marked = given if isinstance(given, Marked) else Features(given)
    data = marked.data.to_pandas() if containers.has_stored_index(marked.data) else marked.data
    containers.refuse_unreadable(data)
    if isinstance(marked, Partition) and hasattr(data, "iloc") and data.shape[1:] == (1,):
        data = data.iloc[:, 0]  # Its labels may be text, which no other table may hold.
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
        raise ValueError("its X is None; pass one of its layers, or an entry of obsm")
    if containers.is_table(data):
        values, headers = containers.table_values(data, needed)
        view = replace(view, data=values, columns=np.array(headers))
    elif containers.is_tensor(data):
        view = replace(view, data=containers.tensor_values(data))
    elif containers.is_column(data) and not (view.kind is Partition and _holds_labels(data)):
        view = replace(view, data=containers.column_values(data))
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


def _holds_labels(column: Any) -> bool:
    return not any(np.ndim(cell) for cell in np.asarray(column[:100]))


def _indicators(labels: Any) -> tuple[sp.csr_array, np.ndarray]:
    """One column for each label; an absent sample has an empty row."""
    if hasattr(labels, "isna"):
        missing, labels = np.asarray(labels.isna()), np.array(labels, object)
        labels[missing] = None
    # As objects, or the NaN and −1 in a list of text would become text too.
    values = np.asarray(labels, object if isinstance(labels, list | tuple) else None).ravel()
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
        data = data.copy().compute_chunk_sizes() if np.isnan(data.shape).any() else data
        if np.ma.isMaskedArray(data._meta):
            data = data.map_blocks(as_block, meta=np.empty((0,) * data.ndim))
        if data.ndim and data.shape[0] and 0 in data.chunks[0]:
            data = data.rechunk({0: tuple(filter(None, data.chunks[0]))})
    elif np.ma.isMaskedArray(data):
        data = as_block(data)
    elif isinstance(data, np.ndarray) or not isinstance(getattr(data, "dtype", None), np.dtype):
        data = np.asarray(data) if isinstance(data, np.ndarray) else containers.dense_values(data)
        if data.dtype.kind == "O" and data.ndim:
            data = containers.column_values(data) if data.ndim == 1 else data.astype(np.float64)
    if data.shape == (0,):
        return np.empty((0, 0))
    if containers.is_short_float(data.dtype) and len(data.shape) == 2:
        return map_blocks(_to_float32, data, data.shape[1], np.float32)
    if data.dtype.kind == "c":
        raise ValueError(f"Complex data not supported (dtype {data.dtype})")
    if data.dtype.kind not in "biuf":
        advice = "pass a data frame" if data.dtype.names else "encode or embed it first"
        raise ValueError(f"it is not numeric (dtype {data.dtype}); {advice}")
    if len(data.shape) != 2:
        advice = (
            "reshape(len(X), -1), pool it over the tokens or pixels, or pass list(X) if it is a "
            "stack of views"
            if len(data.shape) > 2
            else "reshape(-1, 1) for a single feature or reshape(1, -1) for a single sample, join "
            "a list of samples with numpy.stack, or mark labels with Partition"
        )
        raise ValueError(
            f"it must be a 2-D matrix of samples by features, not of shape {data.shape}. "
            f"Reshape your data with {advice}"
        )
    return data


def _to_float32(block: Block) -> np.ndarray:
    return block.astype(np.float32)


def require_square(view: View) -> None:
    if view.kind in (Kernel, Graph) and view.data.shape[0] != view.data.shape[1]:
        kind = view.kind.__name__
        raise ValueError(f"view {view.name!r}: a {kind} must be square, not {view.data.shape}")
