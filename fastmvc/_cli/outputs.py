"""Writing all of a command's output files, or none of them."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from fastmvc._atomic import drafted, opened
from fastmvc._cli.columns import fitted_columns
from fastmvc._cli.destinations import plot_format
from fastmvc._cli.summary import Summary
from fastmvc._cli.tables import Table, write_description, write_table
from fastmvc._optional import require
from fastmvc.plot import sheet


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
        write = partial(write_table, partial(write_description, description), args.describe)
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
                _write(partial(write_table, table.write, args.output), draft)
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
