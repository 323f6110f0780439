"""Cutting one matrix into views, by `view_widths`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from fastmvc._backend.blocks import Block, in_memory, is_dask
from fastmvc._backend.rows import map_blocks
from fastmvc._input.intake import Name, View, as_name, as_view, entries, is_one_view
from fastmvc._input.markers import Features


def is_joined(views: Any) -> bool:
    """Whether input is one matrix, where that is expected: a list of vectors is then its rows."""
    if isinstance(views, list | tuple):
        return is_one_view(views) or all(len(getattr(row, "shape", ())) == 1 for row in views)
    return is_one_view(views)


def views_by_width(views: Any, view_widths: Any) -> list[View]:
    """The views within one matrix. Views that are apart already must have these widths."""
    widths = _checked_widths(view_widths)
    if is_joined(views):
        joined = as_view("X", views)
        return cut(joined, _resolved(widths, joined.data.shape[1]))
    if isinstance(views, Iterator):
        raise ValueError("view_widths cuts one matrix into views, so it cannot take an iterator")
    apart = [as_view(name, view) for name, view in entries(views)]
    found = [view.data.shape[1] for view in apart]
    wanted = list(widths.values())
    if len(found) != len(wanted) or any(w not in (f, -1) for f, w in zip(found, wanted)):  # noqa: B905
        raise ValueError(f"view_widths is {view_widths}, but the views have {found} columns")
    if isinstance(view_widths, Mapping) and isinstance(views, list | tuple):
        return [replace(view, name=name) for view, name in zip(apart, widths, strict=True)]
    return apart


def _checked_widths(given: Any) -> dict[Name, int]:
    is_list = isinstance(given, Sequence) or np.ndim(given) == 1
    pairs = given.items() if isinstance(given, Mapping) else enumerate(given if is_list else ())
    widths = {as_name(name): width for name, width in pairs}
    values = list(widths.values())
    if (
        not values
        or not all(isinstance(width, Integral) and not isinstance(width, bool) for width in values)
        or [width for width in values if width < 1] not in ([], [-1])
    ):
        raise ValueError(
            "view_widths must be a list or dict of positive integers, of which one may be -1 for "
            f"the remaining columns, not {given!r}"
        )
    return {name: int(width) for name, width in widths.items()}


def _resolved(widths: dict[Name, int], n_columns: int) -> dict[Name, int]:
    rest = n_columns - sum(width for width in widths.values() if width > 0)
    if rest < 1 if -1 in widths.values() else rest != 0:
        raise ValueError(
            f"view_widths={list(widths.values())} does not add up to the matrix's "
            f"{n_columns} feature(s)"
        )
    return {name: rest if width == -1 else width for name, width in widths.items()}


def cut(joined: View, widths: Mapping[Name, int]) -> list[View]:
    """Views of successive columns. A dense matrix is not copied, and one on disk is not read."""
    if joined.kind is not Features:
        raise ValueError(f"view_widths cuts a matrix of features, not a {joined.kind.__name__}")
    views, start = [], 0
    for name, width in widths.items():
        span, start = slice(start, start + width), start + width
        if in_memory(joined.data) or is_dask(joined.data):
            data = joined.data[:, span]
        else:
            data = map_blocks(partial(_columns, span), joined.data, width, joined.data.dtype)
        columns = None if joined.columns is None else joined.columns[span]
        views.append(replace(joined, name=name, data=data, columns=columns))
    return views


def _columns(span: slice, block: Block) -> Block:
    return block[:, span]
