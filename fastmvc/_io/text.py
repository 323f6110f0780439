"""Text tables, which Polars parses, and workbooks, whose sheets are read as text tables are."""

import re
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from bs4 import UnicodeDammit
from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

from fastmvc._io import names
from fastmvc._io.found import Found, Part
from fastmvc._io.grid import TOP_ROWS, TOTAL, Grid
from fastmvc._io.layout import MISSING, is_numeral
from fastmvc._io.table import Column, Table

_COMPRESSED = {b"\x1f\x8b\x08": ".gz", b"BZh": ".bz2", b"\xfd7z": ".xz"}


def read(path: Path, found: Found) -> None:
    table, view, notes = None, Part(names.split_suffix(path)[0], path, None), [*found.notes]
    with path.open("rb") as file:
        suffix = _COMPRESSED.get(file.read(3), "")
    with names.COMPRESSORS.get(suffix, open)(path, "rb") as stream:
        # Reading cells as text is slow, so fewer rows stand for a wide table.
        head = b"".join(islice(stream, 12))
        head += b"".join(islice(stream, TOP_ROWS - 12 if len(head) < 2**18 else 0))
        # Whatever is wrong here is met again, and explained, when all cells are read as text.
        with suppress(ValueError, pl.exceptions.PolarsError):
            if stream.peek(1) and suffix in ("", ".gz"):
                table = _regular_table(_split(head, path, found), view, found)
        if not table:
            found.notes = notes
            table = _split(head + stream.read(), path, found).as_table(view, found)
    table.record()


def read_workbook(path: Path, found: Found) -> None:
    grids = _sheets(path, found)
    for name, grid in grids.items():
        try:
            grid.as_table(Part(name if len(grids) > 1 else path.stem, path, None), found).record()
        except ValueError as error:
            if len(grids) == 1 or any(map(is_numeral, grid.cells)):
                raise ValueError(f"sheet {name!r}: {error}") from None
            found.note(path, f"left out the sheet {name!r}, which has no numbers")


def _sheets(path: Path, found: Found) -> dict[str, Grid]:
    with path.open("rb") as stream, load_workbook(stream) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        usual = [name for name in shown if not names.is_prose(name)] or shown
        chosen = found.choose(path, [sheet.name for sheet in sheets], usual)
        cells = {n: book.get_sheet_by_name(n).to_python(preserve_errors=True) for n in chosen}
    return {name: _as_grid(rows, found.decimal or ".") for name, rows in cells.items() if rows}


def _as_grid(rows: list[list[Any]], mark: str) -> Grid:
    cells = [getattr(cell, "value", cell) for row in rows for cell in row]
    # A workbook stores whole numbers as floats.
    text = [
        str(c).removesuffix(".0").replace(".", mark) if type(c) is float else str(c) for c in cells
    ]
    return Grid(pl.Series(text).str.strip_chars(), np.full(len(rows), len(rows[0])))


def _split(content: bytes, path: Path, found: Found) -> Grid:
    # A byte-order mark decides, or else the first encoding that all of it is valid in.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "iso-8859-1"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    if encoding == "iso-8859-1" or "\0" in text:  # Any bytes are valid in it.
        raise ValueError("unknown format or encoding; use UTF-8 CSV. Pickles are never loaded")
    if encoding == "windows-1252":
        found.note(path, "read as Windows-1252; if its names look wrong, save it as UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    text = re.sub(r"(?m)^(![A-Za-z]+_).*", r"\1", text) if text[:1] == "!" else text  # GEO's prose.
    if (sign := _separator(text, path)) == " ":
        text = re.sub(r"(?m)^ +| +$| +(?= )|(?<=^#) .*", "", text)
    elif ' "' in text:
        text = re.sub(rf'("[^"]*")|(?<=[{sign}]) +(?=")', r"\1", text)
    quote = '"' if text[:1] == '"' or f'{sign}"' in text or '\n"' in text else None
    pieces = text.split(quote) if quote else [text]
    lengths = np.array([line.count(sign) + 1 for line in "".join(pieces[::2]).split("\n")])
    # Outside quotation marks, each cell gets a line of its own.
    pieces[::2] = [piece.replace(sign, "\n") for piece in pieces[::2]]
    content = "cells\n{}\n".format('"'.join(pieces)).encode()
    cells = pl.read_csv(content, separator="\0", quote_char=quote, infer_schema=False)["cells"]
    if len(cells) != lengths.sum():
        raise ValueError("a quotation mark is not closed, or stands inside a cell")
    return Grid(cells.rechunk().fill_null("").str.strip_chars(), lengths, sign)


def _separator(text: str, path: Path) -> str:
    """The sign that the most lines have, and equally often. A space must stand beside a number."""
    lines = [line for line in text.split("\n", 500)[:500] if line.strip()[:1] not in "!#"]
    lines = re.sub('"[^"]*"', "q", "\n".join(lines[:TOP_ROWS])).split("\n")
    counts = {sign: Counter(line.count(sign) for line in lines if sign in line) for sign in "\t;,|"}
    sign = max(counts, key=lambda sign: counts[sign].total() + max([0, *counts[sign].values()]))
    # One column with decimal commas, which a spreadsheet does not quote.
    if sign == "," and re.fullmatch(r"[^,]+(\n-?\d+(,\d+)?){2,}", "\n".join(lines)):
        return ";"
    if counts[sign].total() > (len(lines) - 1) / 3:
        return sign
    cells = [cell for line in lines[len(lines) // 2 :] if " " in line for cell in line.split()[:30]]
    is_promised = names.split_suffix(path)[1] in (".csv", ".tsv")
    return " " if sum(map(bool, map(is_numeral, cells))) > len(cells) / 2 * is_promised else "\t"


def _regular_table(top: Grid, view: Part, found: Found) -> Table | None:
    """The table, parsed straight to numbers, if all of its rows are like those at the `top`."""
    table = top.as_table(view, found)
    is_plain = top.start + len(table.columns[0].values) == len(top.lengths) and table.columns[1:]
    if not is_plain or any(column.fault for column in table.columns):
        return None
    if (frame := _parse_like(top, table.columns, view.path)) is None:
        return None
    for column, values in zip(table.columns, frame.get_columns(), strict=True):
        # Text must go on as it began, and not turn into numbers.
        is_words = column.is_text and not column.is_index
        if is_words and values.cast(float, strict=False).fill_nan(None).count():
            return None
        if column.is_text and not values.head(len(column.values)).equals(column.values):
            return None
        column.values = values
    view.blank = np.zeros(len(frame), bool)
    return None if re.match(TOTAL, str(frame[-1, 0])) else table


def _parse_like(top: Grid, columns: list[Column], path: Path) -> pl.DataFrame | None:
    """The whole file with the types of the `columns` at its `top`; None if a row may be misread."""
    sign, is_comma = top.separator, top.decimal == ","
    schema = {str(n): pl.String if c.is_text else pl.Float64 for n, c in enumerate(columns)}
    read = partial(pl.read_csv, path, has_header=False, skip_lines=top.start, glob=False)
    parse = partial(read, schema=schema, separator=sign, decimal_comma=is_comma)
    numeric = [name for name in schema if schema[name] is pl.Float64]
    word = top.cells.filter(top.cells.is_in(MISSING[1:])).last()
    # Naming a word for missing numbers slows the parser, so R's is not assumed.
    try:
        frame = parse(null_values=dict.fromkeys(numeric, word) if word else None)
    except pl.exceptions.ComputeError:
        frame = parse(null_values=dict.fromkeys(numeric, "NA"))
    is_open = frame[:, -1].is_null()
    # Polars pads a short row without a word, and reads 1.234 among decimal commas as a fraction.
    if is_comma or is_open.any():
        lines = read(schema={"0": pl.String}, separator="\x1f", quote_char=None)["0"].fill_null("")
        cut = lines.filter(is_open & (lines != ""))
        is_odd = cut.str.count_matches(sign, literal=True) < len(schema) - 1
        is_odd |= cut.str.contains(f"^[^{sign}]*[{sign}]*$")
        if is_odd.any() or (is_comma and lines.str.contains(r"\d\.\d").any()):
            return None
        frame = frame.filter(lines != "")
    return frame
