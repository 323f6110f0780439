"""Checks of the paths to be written, made before any time is spent."""

import os
from argparse import Namespace
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from fastmvc._atomic import is_stream
from fastmvc._io.names import split_suffix
from fastmvc._optional import require

_TABLE_SUFFIXES = "", ".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".out"


def check_destinations(args: Namespace) -> None:
    destinations = _destinations(args)
    if args.no_samples and not args.save:
        raise ValueError("--no-samples is for the model that --save writes: give that too")
    for path in destinations.values():
        check_writable(path)
    for (flag, path), (other_flag, other) in combinations(destinations.items(), 2):
        if is_same(path, other):
            raise ValueError(f"{flag} and {other_flag} name the same file, {path}")
    check_not_inputs(args, [*args.files, *filter(None, (args.truth, args.batch, args.model))])
    tables = ("-o", args.output, "labels are"), ("--describe", args.describe, "description is")
    for flag, path, what in tables:
        if path and not is_stream(path) and not _is_table(path):
            raise ValueError(
                f"{flag} {path}: the {what} a text table; end the name in .csv, .tsv or .txt"
            )
    if args.describe:
        require("pandas", "files")
    if args.plot:
        canvas = require("matplotlib.backend_bases", "plot").FigureCanvasBase
        if plot_format(args.plot) not in canvas.get_supported_filetypes():
            raise ValueError(f"--plot {args.plot}: unknown format; use .png, .pdf or .svg")


def _is_table(path: Path) -> bool:
    return split_suffix(path)[1] in _TABLE_SUFFIXES


def plot_format(path: Path) -> str:
    return path.suffix[1:].lower() or "png"


def check_writable(path: Path) -> None:
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if path.is_symlink() and not path.exists():
        raise FileNotFoundError(f"cannot write {path}: it is a link that leads nowhere")
    if is_stream(path):
        return
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(f"cannot write {path}: permission denied")


def check_not_inputs(args: Namespace, inputs: Iterable[Path]) -> None:
    existing = {flag: path for flag, path in _destinations(args).items() if path.is_file()}
    for source in inputs if existing else ():
        for file in source.rglob("*") if source.is_dir() else [source]:
            for flag, path in existing.items():
                if is_same(path, file):
                    raise ValueError(f"{flag} {path} would overwrite the input {file}")


def _destinations(args: Namespace) -> dict[str, Path]:
    given = {
        "-o": args.output,
        "--save": args.save,
        "--plot": args.plot,
        "--describe": args.describe,
    }
    return {flag: path for flag, path in given.items() if path is not None}


def is_same(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other) and not is_stream(path)
    return os.path.realpath(path) == os.path.realpath(other)
