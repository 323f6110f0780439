"""Writing the labels, the clusters' description, the plot and the model."""

import csv
import io
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fastmvc._atomic import drafted, opened
from fastmvc._cli.columns import fitted_columns
from fastmvc._cli.destinations import plot_format
from fastmvc._cli.summary import Summary
from fastmvc._io.names import COMPRESSORS, split_suffix
from fastmvc._optional import require
from fastmvc.plot import sheet

_BATCH = 2**16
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
        # Python 3.11 leaves a carriage return unquoted, and it would start a new row.
        quoted = ids.dtype.kind == "U" and np.strings.count(ids, "\r").any()
        quoting: Any = csv.QUOTE_NONNUMERIC if quoted else csv.QUOTE_MINIMAL
        for start in range(0, len(ids), _BATCH):
            rows = slice(start, start + _BATCH)
            columns = [_as_cells(ids[rows]), *(_rounded(c[rows]) for c in self.columns.values())]
            text = io.StringIO()
            writer = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting)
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


def _write_description(description: Any, file: BinaryIO, separator: str) -> None:
    text = description.map(_as_cell).to_csv(
        sep=separator, index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
    )
    file.write(text.encode())


def _as_cell(value: Any) -> Any:
    """A cell of the description. A list becomes one, with commas between its items."""
    if isinstance(value, list):
        return ", ".join(str(_as_cell(item)) for item in value)
    return round(value, 3) if isinstance(value, float) else _as_cells(np.array([value]))[0]


def writing_fit(
    args: Namespace, model: Any, model_path: Path | None, summary: Summary, description: Any = None
) -> AbstractContextManager[None]:
    table = Table(model.sample_ids_, fitted_columns(args, model))
    save = partial(model.save, samples=not args.no_samples)
    files: dict[Path, Callable[[Path], None]] = {model_path: save} if model_path else {}
    if args.plot:
        figure = sheet(model, require("matplotlib.figure", "plot").Figure())
        draw = partial(figure.savefig, format=plot_format(args.plot), dpi=120)
        files[args.plot] = partial(_write, draw)
    if description is not None:
        write = partial(_write_table, partial(_write_description, description), args.describe)
        files[args.describe] = partial(_write, write)
    return writing(args, table, summary, files)


@contextmanager
def writing(
    args: Namespace, table: Table, summary: Summary, files: dict[Path, Callable[[Path], None]]
) -> Iterator[None]:
    """Write the labels, and each of `files` by its function; then run the block, which reports.

    No file is replaced unless all of that succeeds, and the first of `files` is replaced last.
    """
    closed = None
    with ExitStack() as drafts:
        for path, write in files.items():
            write(drafts.enter_context(drafted(path)))
        try:
            if args.output:
                draft = drafts.enter_context(drafted(args.output))
                _write(partial(_write_table, table.write, args.output), draft)
            else:
                table.write(sys.stdout.buffer)
                sys.stdout.flush()
        except BrokenPipeError as error:
            # `| head` must not cost a new model. One that is changed in place follows the status.
            if args.model and not args.save:
                raise
            closed = error
        summary.lap("writing")
        yield
    if closed:
        raise closed


def _write(write: Callable[[BinaryIO], object], path: Path) -> None:
    with opened(path) as file:
        write(file)


def _write_table(write: Callable[[BinaryIO, str], None], name: Path, file: BinaryIO) -> None:
    """Separate and compress the table as its `name` says."""
    separator = "\t" if split_suffix(name)[1] in (".tsv", ".tab") else ","
    compressor = COMPRESSORS.get(name.suffix.lower())
    with compressor(file, "wb") if compressor else nullcontext(file) as stream:
        write(stream, separator)
