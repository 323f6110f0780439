"""Writing the labels, the plot and the model."""

import csv
import io
import re
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fastmvc._atomic import replacing
from fastmvc._cli.destinations import plot_format
from fastmvc._cli.summary import Summary
from fastmvc._optional import require
from fastmvc.plot import sheet

_BATCH = 2**16
_FORMULA_STARTS = list("=+-@\t\r")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


@dataclass(frozen=True)
class Table:
    """The rows of the output."""

    ids: np.ndarray | None
    labels: np.ndarray
    confidence: np.ndarray | None

    def write(self, file: BinaryIO) -> None:
        file.write(b"sample,cluster" + (b"\n" if self.confidence is None else b",confidence\n"))
        ids: Any = np.arange(len(self.labels)) if self.ids is None else self.ids
        # Python 3.11 leaves a carriage return unquoted, and it would start a new row.
        quoted = ids.dtype.kind == "U" and np.strings.count(ids, "\r").any()
        quoting: Any = csv.QUOTE_NONNUMERIC if quoted else csv.QUOTE_MINIMAL
        for start in range(0, len(ids), _BATCH):
            rows = slice(start, start + _BATCH)
            columns = [_as_cells(ids[rows]), self.labels[rows].tolist()]
            if self.confidence is not None:
                columns.append(self.confidence[rows].astype(float).round(4).tolist())
            text = io.StringIO()
            writer = csv.writer(text, lineterminator="\n", quoting=quoting)
            writer.writerows(zip(*columns, strict=True))
            file.write(text.getvalue().encode())


def _as_cells(ids: np.ndarray) -> list[Any]:
    """The IDs, with an apostrophe before each that a spreadsheet would run as a formula."""
    cells: list[Any] = ids.tolist()
    if ids.dtype.kind == "U":
        for row in np.flatnonzero(np.isin(ids.astype("U1"), _FORMULA_STARTS)):
            if not _SIGNED_NUMBER.fullmatch(cells[row]):
                cells[row] = f"'{cells[row]}"
    return cells


def write_fit(args: Namespace, model: Any, model_path: Path | None, summary: Summary) -> None:
    table = Table(model.sample_ids_, model.labels_, model.confidence_ if args.confidence else None)
    figure = sheet(model, require("matplotlib.figure", "plot").Figure()) if args.plot else None
    write_all(args, table, summary, figure, partial(model.save, model_path) if model_path else None)


def write_all(
    args: Namespace,
    table: Table,
    summary: Summary,
    figure: Any = None,
    save: Callable[[], None] | None = None,
) -> None:
    """No file is replaced until all are whole, and a closed pipe cannot cost the model."""
    with ExitStack() as drafts:
        if args.output:
            table.write(file := drafts.enter_context(replacing(args.output)))
            file.flush()
        if figure is not None:
            file = drafts.enter_context(replacing(args.plot))
            figure.savefig(file, format=plot_format(args.plot), dpi=120)
            file.flush()
        if save:
            save()
    if not args.output:
        table.write(sys.stdout.buffer)
        sys.stdout.flush()
    summary.lap("writing")
