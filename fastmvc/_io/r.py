"""R's .rds and .RData files: matrices, sparse matrices, data frames, and lists of them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import scipy.sparse
from rdata.conversion import DEFAULT_CLASS_MAP, SimpleConverter
from rdata.parser import parse_file

from fastmvc._backend.blocks import as_block
from fastmvc._io import names
from fastmvc._io.found import Found, Part
from fastmvc._io.labels import add_series
from fastmvc._io.parquet import add_arrow

# R stores a date as a number, which is no feature.
_DATES: Any = dict.fromkeys(("Date", "POSIXct"), lambda days, _: days.astype(str))


def read(path: Path, found: Found) -> None:
    parsed = parse_file(path)
    classes, encoding = {**DEFAULT_CLASS_MAP, **_DATES}, parsed.extra.encoding or "utf-8"
    convert = SimpleConverter(classes, default_encoding=encoding).convert
    nodes = dict(_walk("", parsed.object, convert))
    nodes = {name or names.split_suffix(path)[0]: node for name, node in nodes.items()}
    chosen = found.choose(path, list(nodes), list(nodes))
    for name, node in nodes.items():
        value = None
        with suppress(ValueError, TypeError, NotImplementedError, AssertionError):
            value = convert(node)
        is_vector, title = getattr(value, "ndim", 0) == 1, name.rpartition(".")[2]
        if is_vector and found.may_be_labels(title):
            ids = dict(_pairs(node.attributes, convert)).get("names")
            series = pd.Series(getattr(value, "values", value))
            add_series(Part(title, path, series, ids and convert(ids)), found)
        elif name in chosen and not is_vector:
            _add(Part(name, path, None), value, found)


def _pairs(node: Any, convert: Any) -> Iterator[tuple[str, Any]]:
    while node is not None and node.info.type.name == "LIST":
        yield str(convert(node.tag)), node.value[0]
        node = node.value[1]


def _walk(name: str, node: Any, convert: Any) -> Iterator[tuple[str, Any]]:
    """The objects in a workspace or a list, unconverted, so that one cannot stop the others."""
    members = [] if name else list(_pairs(node, convert))
    if node.info.type.name == "VEC" and not node.info.object:
        keys = dict(_pairs(node.attributes, convert)).get("names")
        keys = [""] * len(node.value) if keys is None else convert(keys)
        members = [(str(keys[n] or n + 1), member) for n, member in enumerate(node.value)]
    if not members:
        yield name, node
    for key, member in members:
        yield from _walk(f"{name}.{key}" if name else key, member, convert)


def _add(view: Part, value: Any, found: Found) -> None:
    if isinstance(value, pd.DataFrame):
        index = None if isinstance(value.index, pd.RangeIndex) else value.index
        return add_arrow(view, pa.Table.from_pandas(value, preserve_index=False), index, found)
    if "dgCMatrix" in getattr(value, "class", ()):
        view.data = scipy.sparse.csc_array((value.x, value.i, value.p), tuple(value.Dim))
        view.data.check_format()
        sides = value.Dimnames.values() if isinstance(value.Dimnames, dict) else value.Dimnames
    elif getattr(value, "ndim", 0) == 2 and value.dtype.kind in "iubf":
        sides = [value[d].values if d in value.coords else None for d in getattr(value, "dims", ())]
        view.data = as_block(getattr(value, "values", value))
    else:
        advice = "in R, save the matrix in it with saveRDS, or as CSV with write.csv"
        return found.note(view.path, f"left out {view.name}, which is no matrix; {advice}")
    view.row_names, view.column_names = sides or (None, None)
    found.matrices.append(view)
