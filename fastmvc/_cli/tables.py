"""The labels and the clusters' description as text tables."""

import csv
import io
import re
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fastmvc._io.names import COMPRESSORS, split_suffix

_BLOCK_ROWS = 2**16
_FORMULA_STARTS = list("=+-@\t\r")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


@dataclass(frozen=True)
class Table:
    """The rows of the output."""

    ids: np.ndarray | None
    columns: dict[str, np.ndarray]

    def write(self, file: BinaryIO, separator: str = ",") -> None:
        file.write(f"{separator.join(['sample', *self.columns])}\n".encode())
        ids: Any = np.arange(len(self.columns["cluster"])) if self.ids is None else self.ids
        for start in range(0, len(ids), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            columns = [_as_cells(ids[rows]), *(_rounded(c[rows]) for c in self.columns.values())]
            text = io.StringIO()
            writer = csv.writer(text, delimiter=separator, lineterminator="\n")
            writer.writerows(zip(*columns, strict=True))
            file.write(text.getvalue().encode())


def _rounded(values: np.ndarray) -> list[Any]:
    return list((values.astype(float).round(4) if values.dtype.kind == "f" else values).tolist())


def _as_cells(ids: np.ndarray) -> list[Any]:
    """The IDs, with an apostrophe before each that a spreadsheet would run as a formula."""
    cells: list[Any] = ids.tolist()
    if ids.dtype.kind == "U":
        for row in np.flatnonzero(np.isin(ids.astype("U1"), _FORMULA_STARTS)):
            if not _SIGNED_NUMBER.fullmatch(cells[row]):
                cells[row] = f"'{cells[row]}"
    return cells


def write_description(description: Any, file: BinaryIO, separator: str) -> None:
    text = description.map(_as_cell).to_csv(
        sep=separator, index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
    )
    file.write(text.encode())


def _as_cell(value: Any) -> Any:
    """A cell of the description. A list becomes one, with commas between its items."""
    if isinstance(value, list):
        return ", ".join(str(_as_cell(item)) for item in value)
    return round(value, 3) if isinstance(value, float) else _as_cells(np.array([value]))[0]


def write_table(write: Callable[[BinaryIO, str], None], name: Path, file: BinaryIO) -> None:
    """Separate and compress the table as its `name` says."""
    separator = "\t" if split_suffix(name)[1] in (".tsv", ".tab") else ","
    compressor = COMPRESSORS.get(name.suffix.lower())
    with compressor(file, "wb") if compressor else nullcontext(file) as stream:
        write(stream, separator)
