"""Workbooks, each of whose visible sheets is read as a text table would be."""

from pathlib import Path

import numpy as np
import polars as pl
from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

from fastmvc._io import names
from fastmvc._io.found import Found, Part
from fastmvc._io.grid import Grid


def read(path: Path, found: Found) -> None:
    with path.open("rb") as stream, load_workbook(stream) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        usual = [name for name in shown if not names.is_prose(name)] or shown
        chosen = found.choose(path, [sheet.name for sheet in sheets], usual)
        grids = {n: book.get_sheet_by_name(n).to_python(preserve_errors=True) for n in chosen}
    grids = {name: rows for name, rows in grids.items() if rows}
    for name, rows in grids.items():
        cells = [getattr(c, "value", c) for column in zip(*rows, strict=True) for c in column]
        # A workbook stores whole numbers as floats.
        text = [str(c).removesuffix(".0") if type(c) is float else str(c).strip() for c in cells]
        view = Part(name if len(grids) > 1 else path.stem, path, None)
        try:
            Grid(pl.Series(text), np.full(len(rows), len(rows[0]))).as_table(view, found).record()
        except ValueError as error:
            raise ValueError(f"sheet {name!r}: {error}") from None
