"""From paths to readers: folders, formats, and one-line errors."""

import re
import traceback
import warnings
from pathlib import Path

from fastmvc._io import names
from fastmvc._io.found import Found, listing
from fastmvc._io.tenx import companions
from fastmvc._optional import require

# Each reader is imported when it is needed, because most need optional packages.
_SUFFIXES = {
    "text.read": ".csv .tsv .tab .txt .dat .data .gct",
    "text.read_workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet.read": ".parquet .pq",
    "arrays.read_matlab": ".mat",
    "r.read": ".rds .rdata .rda",
    "tenx.read_market": ".mtx",
    "arrays.read_npy": ".npy",
    "arrays.read_npz": ".npz",
    "arrays.read_group": ".h5 .hdf5 .h5ad .h5mu .loom .biom",
}
_READERS = {suffix: reader for reader, listed in _SUFFIXES.items() for suffix in listed.split()}
# Cell Ranger and STARsolo save the same counts in two forms, with and without empty droplets.
_MATRIX_FILE = re.compile(r"(\.h5|[/_]matrix\.mtx(\.gz)?)$")
_RAW = re.compile(r"(raw|unfiltered)(?=(_\w+_bc(_matri\w+(/[^/]+)?)?|_matrix)?$)")
# A file's first bytes count for more than its suffix.
_SIGNATURES = {b"PAR1\x15": "parquet.read", b"\x89HDF\r": "arrays.read_group"}
_REFUSED = {
    rb"$": "the file is empty",
    rb"version https://git-lfs": "this is a Git LFS pointer, not the data: run `git lfs pull`",
    rb"[-+]?\d+( \d+:\S+){2}": "svmlight is not read: open it with sklearn's load_svmlight_file",
    rb'\[?\s*\{\s*"': "JSON is not read: save it as CSV, or BIOM with `biom convert --to-tsv`",
    rb"(?s)\x93NUMPY.*'\|O'": "Python objects are never unpickled; save plain numbers or text",
}


def read_paths(paths: list[Path], found: Found) -> None:
    sources = {source.resolve(): source for path in paths for source in _expand(path, found)}
    matrices = [source for source in sources.values() if _reader(source) == "tenx.read_market"]
    lists = {file.resolve() for matrix in matrices for file in companions(matrix).values()}
    runs = {real: _MATRIX_FILE.sub("", real.as_posix()) for real in sources}
    last = {run: real for real, run in runs.items()}
    for real, run in runs.items():
        if last.get(_RAW.sub("filtered", run), real) != real:
            found.note(Path(run), "left out, as another form of the filtered counts")
        elif real not in lists:
            _read(sources[real], found)


def _reader(path: Path) -> str | None:
    if not path.is_dir():
        return _READERS.get(names.split_suffix(path)[1])
    if any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup")):
        return "arrays.read_group"
    parts = [*path.glob("*.parquet"), *path.glob("*=*/**/*.parquet")]
    is_parted = all(part.parent != path or names.is_part(part.name) for part in parts)
    return "parquet.read" if (parts and is_parted) or path.suffix in (".parquet", ".pq") else None


def _expand(path: Path, found: Found) -> list[Path]:
    if path.is_file() or (path.is_dir() and _reader(path)):
        return [path]
    if not path.is_dir():
        raise FileNotFoundError(f"{path}: no such file or folder")
    known = sorted(_data_files(path, found), key=names.natural_order)
    return [source for child in known for source in _expand(child, found)]


def _data_files(folder: Path, found: Found) -> list[Path]:
    """Cell Ranger's filtered counts, if the folder has them, and else all of a known format."""
    inside = [child for child in folder.iterdir() if not names.is_prose(child.name)]
    known = [child for child in inside if re.search(r"filtered_\w+_bc_matri", child.name)]
    if not (known := known or [c for c in inside if _reader(c) or any(c.glob("*.mtx*"))]):
        raise ValueError(f"{folder}: the folder holds no file of a known suffix; name its files")
    if skipped := [child.name for child in inside if child not in known]:
        found.note(folder.resolve(), f"left out {listing(sorted(skipped))}")
    return known


def _read(path: Path, found: Found) -> None:
    found.files += sorted(f for f in path.rglob("*") if f.is_file()) if path.is_dir() else [path]
    module, _, function = _checked_reader(path).partition(".")
    try:
        # The libraries warn of their own coming changes, and of objects that are never views.
        with warnings.catch_warnings(action="ignore"):
            getattr(require(f"fastmvc._io.{module}", "files"), function)(path, found)
    except (ImportError, MemoryError) as error:
        kind = ImportError if isinstance(error, ImportError) else MemoryError
        raise kind(f"{path}: {error}") from error
    # Every library has its own exceptions, for a damaged file and for one that it cannot follow.
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raiser = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        if type(error) is not ValueError or not raiser.is_relative_to(Path(__file__).parents[1]):
            cause = f"it cannot be read as {names.split_suffix(path)[1] or 'a table'} ({cause})"
        raise ValueError(f"{path}: {cause}") from error


def _checked_reader(path: Path) -> str:
    if path.is_dir():
        return str(_reader(path))
    with path.open("rb") as stream:
        start = stream.read(256)
    for pattern in (pattern for pattern in _REFUSED if re.match(pattern, start[:40])):
        raise ValueError(f"{path}: {_REFUSED[pattern]}")
    # Many programs give a text table one of these suffixes.
    is_text = path.suffix.lower() in (".xls", ".xlsx", ".biom", ".mat") and b"\0\0" not in start
    return _SIGNATURES.get(start[:5]) or (not is_text and _reader(path)) or "text.read"
