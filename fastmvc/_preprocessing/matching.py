"""Matching new samples' views, and their columns, to the fitted ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.blocks import Block, block_rows, in_memory
from fastmvc._backend.rows import derive
from fastmvc._input.intake import Name, View, as_view, by_name, entries
from fastmvc._input.markers import Features, Graph, Kernel, Marked, Partition
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.scaling import as_dense

_KINDS = {kind.__name__: kind for kind in (Features, Kernel, Graph, Partition)}


def match_views(views: Any, projections: Sequence[Projection]) -> dict[int, View]:
    """The views that are present, by their number in the model, with columns in fitted order."""
    given = list(entries(views))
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
            matched[names.index(name)] = _match_columns(as_view(name, marked), projection)
    if not matched:
        raise ValueError("no views were given: at least one must be present")
    return matched


def _listed(names: Sequence[Name]) -> str:
    return ", ".join(map(repr, names))


def _match_columns(view: View, fitted: Projection) -> View:
    if view.kind.__name__ not in (fitted.kind, "Features"):
        raise ValueError(
            f"view {view.name!r} is a {view.kind.__name__} but was fitted as {fitted.kind}"
        )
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


def _reordered(view: View, fitted: Projection) -> Any:
    given, wanted = np.asarray(view.columns).tolist(), np.asarray(fitted.columns).tolist()
    place = {column: number for number, column in enumerate(given)}
    missing = [column for column in wanted if column not in place]
    if missing:
        raise ValueError(
            f"view {view.name!r} lacks {len(missing)} of the fitted columns: {_listed(missing[:5])}"
        )
    if len(place) < len(given) or len(set(wanted)) < len(wanted):
        raise ValueError(
            f"view {view.name!r} has duplicate column names, in another order than fitted"
        )
    order = np.array([place[column] for column in wanted])
    if in_memory(view.data):
        return view.data[:, order]

    def reorder(block: Block) -> np.ndarray:
        return as_dense(block[:, order]).astype(np.float64)

    return derive(
        reorder, view.data, width=len(order), block=block_rows(len(given)), dtype=np.float64
    )
