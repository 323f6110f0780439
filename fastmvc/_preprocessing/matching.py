"""Matching new samples' views, and their columns, to the fitted ones."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.blocks import Block, Rows
from fastmvc._backend.rows import map_blocks
from fastmvc._input.intake import Name, View, as_view, by_name, entries, is_one_view
from fastmvc._input.markers import Features, Graph, Kernel, Marked, Partition
from fastmvc._input.widths import cut, is_joined
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.scalers import SparseScaler, as_dense

# With a smaller share of a view's columns, too many samples change their cluster.
_LEAST_SHARE = 1 / 3
_KINDS = {kind.__name__: kind for kind in (Features, Kernel, Graph, Partition)}


def match_views(
    views: Any, projections: Sequence[Projection], estimator: str, has_widths: bool
) -> dict[int, View]:
    """The views that are present, by their number in the model, with columns in fitted order.

    For an `estimator` that `has_widths`, one matrix holds all the views.
    """
    kinds = {projection.kind for projection in projections}
    joined = is_joined(views) if has_widths else len(projections) == 1 and is_one_view(views)
    if joined and kinds == {"Features"}:
        return dict(enumerate(_match_joined(views, projections, estimator)))
    # Lists of labels would pass for the rows of one matrix.
    are_labels = "Partition" in kinds and isinstance(views, list | tuple)
    given: list[tuple[Name, Any]] = list(enumerate(views) if are_labels else entries(views))
    names = [projection.name for projection in projections]
    if by_name(views) is None:
        if len(given) != len(names):
            raise ValueError(
                f"the model has {len(names)} views ({_listed(names)}) but {len(given)} were given; "
                "pass None for an absent view, or a dict by name"
            )
        given = [(name, view) for name, (_, view) in zip(names, given, strict=True)]
    matched = {}
    for name, view in given:
        if name not in names:
            raise ValueError(f"view {name!r} is not one of the model's views: {_listed(names)}")
        if view is not None:
            projection = projections[names.index(name)]
            marked = view if isinstance(view, Marked) else _KINDS[projection.kind](view)
            checked = as_view(name, marked, allow_empty=True, needed=projection.columns)
            matched[names.index(name)] = _match_columns(checked, projection)
    if not matched:
        raise ValueError("no views were given: at least one must be present")
    return matched


def joined_columns(projections: Sequence[Projection]) -> np.ndarray | None:
    """The names of all views' columns side by side, if every view has names."""
    names = [view.columns for view in projections if view.columns is not None]
    return np.concatenate(names) if len(names) == len(projections) else None


def _match_joined(matrix: Any, projections: Sequence[Projection], estimator: str) -> list[View]:
    name = projections[0].name if len(projections) == 1 else "X"
    fitted = joined_columns(projections)
    joined = as_view(name, matrix, allow_empty=True, needed=fitted)
    widths = {projection.name: projection.n_features for projection in projections}
    by_column_name = (
        joined.columns is not None
        and fitted is not None
        and not np.array_equal(joined.columns, fitted)
        and (len(widths) == 1 or len(np.unique(fitted)) == len(fitted))
    )
    if by_column_name or joined.data.shape == (0, 0):
        parts = [replace(joined, name=name) for name in widths]
    elif joined.data.shape[1] != sum(widths.values()):
        raise ValueError(
            f"view {name!r}: X has {joined.data.shape[1]} features, but {estimator} is expecting "
            f"{sum(widths.values())} features as input"
        )
    else:
        parts = cut(joined, widths) if len(widths) > 1 else [joined]
    return list(map(_match_columns, parts, projections, strict=True))


def _listed(names: Sequence[Name]) -> str:
    return ", ".join(map(repr, names))


def _match_columns(view: View, fitted: Projection) -> View:
    if view.kind.__name__ not in (fitted.kind, "Features"):
        raise ValueError(
            f"view {view.name!r} is a {view.kind.__name__} but was fitted as {fitted.kind}"
        )
    if view.data.shape == (0, 0):
        return view
    if view.classes is not None and fitted.classes is not None:
        indicators = view.classes.astype(str)[:, None] == fitted.classes.astype(str)
        if indicators.size:
            return replace(view, data=view.data @ sp.csr_array(indicators, dtype=np.float64))
        return replace(view, data=sp.csr_array((view.n_rows, fitted.n_features)))
    named = view.columns is not None and fitted.columns is not None
    if named and not np.array_equal(view.columns, fitted.columns):  # type: ignore[arg-type]
        return replace(view, data=_reordered(view, fitted))
    if view.data.shape[1] != fitted.n_features:
        unit = (
            "columns, one for each fitted sample"
            if fitted.kind in ("Kernel", "Graph")
            else "features"
        )
        raise ValueError(
            f"view {view.name!r} has {view.data.shape[1]} columns, "
            f"but the model is expecting {fitted.n_features} {unit}"
        )
    return view


def _reordered(view: View, fitted: Projection) -> Rows:
    given, wanted = np.asarray(view.columns).tolist(), np.asarray(fitted.columns).tolist()
    place = {column: number for number, column in enumerate(given)}
    missing = [column for column in wanted if column not in place]
    used = set(wanted)
    if len(used) < len(wanted) or sum(name in used for name in given) > len(used) - len(missing):
        raise ValueError(
            f"view {view.name!r} has duplicate column names, in another order than fitted"
        )
    if missing:
        _report_missing(view.name, missing, wanted, given, fitted.kind)
    order = np.array([place.get(column, -1) for column in wanted])
    stays_sparse = isinstance(fitted.scaler, SparseScaler) and not fitted.scaler.background
    dtype = np.result_type(view.data.dtype, np.float32)
    return map_blocks(partial(_take_columns, order, stays_sparse), view.data, len(order), dtype)


def _report_missing(
    name: Name, missing: list[str], wanted: list[str], given: list[str], kind: str
) -> None:
    """Warn of features that can be done without, and refuse the rest."""
    lack = (
        f"view {name!r} lacks {len(missing):,} of the {len(wanted):,} fitted columns, "
        f"such as {_listed(missing[:5])}"
    )
    # A frame's default column labels are positions, which shift when a column is dropped.
    if kind != "Features" or wanted == [str(number) for number in range(len(wanted))]:
        raise ValueError(lack)
    if len(wanted) - len(missing) < _LEAST_SHARE * len(wanted):
        raise ValueError(
            f"{lack}; its own are named like {_listed(given[:3])}. Rename them, leave the view "
            "out, or fit on the shared columns"
        )
    warnings.warn(f"{lack}; they count as missing values", stacklevel=2)


def _take_columns(order: np.ndarray, stays_sparse: bool, block: Block) -> Block:
    """The columns `order`. Those at −1 are NaN, or empty in a block that stays sparse."""
    found = np.flatnonzero(order >= 0)
    if sp.issparse(block) and stays_sparse:
        taken = block[:, order[found]]
        arrays = taken.data, found[taken.indices], taken.indptr
        return sp.csr_array(arrays, (block.shape[0], len(order)))
    taken = as_dense(block[:, order])
    taken = taken.astype(np.result_type(taken, np.float32), copy=False)
    taken[:, order < 0] = np.nan
    return taken
