"""CSV, TSV and other text tables."""

from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fastmvc._io.cells import MISSING, is_number, to_number
from fastmvc._io.columns import add_table
from fastmvc._io.found import Found, flag
from fastmvc._io.headers import is_remark
from fastmvc._io.layout import Layout, find_layout, open_file, split_rows
from fastmvc._optional import require


def read_delimited(path: Path, found: Found) -> None:
    polars = require("polars", "files")
    layout = find_layout(path, found)
    schema = {
        str(place): polars.String if text else polars.Float64
        for place, text in enumerate(layout.text)
    }
    frame, blank = _read_regular(path, layout, schema) or _read_by_row(path, layout, schema, found)
    if blank.all():
        raise ValueError("the table has no rows of data")
    end = int(np.flatnonzero(~blank)[-1])
    if str(frame[end, 0]).strip(" :").casefold() in ("total", "totals", "grand total"):
        found.note(path, "skipped the row of totals")
        frame, blank = frame[:end], blank[:end]
    add_table(frame, layout.header, path, found, blank, layout.decimal)


def _read_regular(path: Path, layout: Layout, schema: dict) -> tuple[Any, np.ndarray] | None:
    """The table and its blank rows by Polars' parser, or None where a row needs a closer look."""
    if not layout.plain or path.suffix.lower() in (".bz2", ".xz"):
        return None
    polars = require("polars", "files")
    read = partial(polars.read_csv, path, has_header=False, skip_rows=layout.skip, glob=False)
    numeric = [name for name, text in zip(schema, layout.text, strict=True) if not text]
    # Naming a word for missing numbers slows the parser, so R's is tried only on failure.
    for missing in [layout.missing] if layout.missing else [None, "NA"]:
        with suppress(polars.exceptions.PolarsError):
            frame = read(
                schema=schema,
                separator=layout.separator,
                decimal_comma=layout.decimal == ",",
                null_values=dict.fromkeys(numeric, missing) if missing and numeric else None,
            )
            break
    else:
        return None
    open_ended = frame[:, -1].is_null()
    if not open_ended.any() and layout.decimal != ",":
        return frame, np.zeros(len(frame), bool)

    # Polars pads a short row without a word, and reads 1.234 among decimal commas as a fraction.
    try:
        lines = read(schema={"line": polars.String}, separator="\x1f", quote_char=None)["line"]
    except polars.exceptions.PolarsError:
        return None
    lines = lines.fill_null("")
    if len(lines) != len(frame) or (layout.decimal == "," and lines.str.contains(r"\d\.\d").any()):
        return None
    kept = (lines.str.strip_chars(" ") != "") | (len(schema) == 1)
    separators = lines.filter(open_ended & kept).str.count_matches(layout.separator, literal=True)
    if (separators < len(schema) - 1).any():
        return None
    blank = lines.str.strip_chars(f'{layout.separator} "') == ""
    return frame.filter(kept), blank.filter(kept).to_numpy()


def _read_by_row(path: Path, layout: Layout, schema: dict, found: Found) -> tuple[Any, np.ndarray]:
    """The table and its blank rows, tidying what can be tidied and naming what cannot."""
    width = len(schema)
    numeric = [place for place, text in enumerate(layout.text) if not text]
    texts: dict[int, list[str]] = {place: [] for place, text in enumerate(layout.text) if text}
    numbers, blank = [], []
    footer = None
    with open_file(path, "rt", encoding=layout.encoding, newline="") as stream:
        rows = enumerate(split_rows(stream, layout.separator), start=1)
        for line, row in islice(rows, layout.skip, None):
            row = row or [""]
            if is_remark(row) or (not any(row) and len(row) < width):
                continue
            if len(row) < width or any(row[width:]):
                problem = ValueError(
                    f"row {line} has {len(row)} field(s) where the others have {width}; "
                    "is the file truncated, or is a separator not quoted?"
                )
                if len(row) > 1 or is_number(row[0]) or " " not in row[0]:
                    raise problem
                footer = footer or problem
                continue
            if footer and any(row):
                raise footer
            blank.append(not any(row))
            numbers.append(np.array([_number(row, place, line, layout) for place in numeric]))
            for place, cells in texts.items():
                cells.append(row[place])
    if footer:
        found.note(path, "skipped the text below the table")
    matrix = np.reshape(numbers, (len(blank), len(numeric)))
    columns = texts | dict(zip(numeric, matrix.T, strict=True))
    data = {name: columns[int(name)] for name in schema}
    frame = require("polars", "files").DataFrame(data, schema=schema, nan_to_null=True)
    return frame, np.array(blank, bool)


def _number(row: list[str], place: int, line: int, layout: Layout) -> float:
    cell = row[place]
    value = np.nan if cell in MISSING else to_number(cell, layout.decimal)
    if value is None:
        column = repr(layout.header[place]) if layout.header else place + 1
        other = "." if layout.decimal == "," else ","
        advice = f"; to read it so, pass {flag('decimal', other)}" if is_number(cell) else ""
        raise ValueError(f"row {line}, column {column}: {cell[:40]!r} is not a number{advice}")
    return value
