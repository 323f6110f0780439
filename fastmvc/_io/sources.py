"""From paths to readers: folders, formats, and one-line errors."""

import re
from collections.abc import Callable
from pathlib import Path

from fastmvc._io import names
from fastmvc._io.anndata import read_annotated
from fastmvc._io.arrays import read_hdf5, read_npy, read_npz, read_zarr
from fastmvc._io.delimited import read_delimited
from fastmvc._io.found import Found, listing
from fastmvc._io.matlab import read_matlab
from fastmvc._io.parquet import read_parquet
from fastmvc._io.tenx import companions, read_market

Reader = Callable[[Path, Found], None]

_TEXT: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".data"), read_delimited),
    ".mtx": read_market,
}
_BINARY: dict[str, Reader] = {
    ".mat": read_matlab,
    ".npy": read_npy,
    ".npz": read_npz,
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".h5ad", ".h5mu"), read_annotated),
    **dict.fromkeys((".h5", ".hdf5"), read_hdf5),
}
_LFS_POINTER = b"version https://git-lfs"


def read_paths(paths: list[Path], found: Found) -> None:
    sources = [source for path in paths for source in _expand(path, found)]
    matrices = [source for source in sources if _reader(source) is read_market]
    seen = {file.resolve() for matrix in matrices for file in companions(matrix).values()}
    for source in sources:
        if source.resolve() not in seen:
            seen.add(source.resolve())
            _read(source, found)


def _reader(path: Path) -> Reader | None:
    if path.is_dir():
        if any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup")):
            return read_zarr
        parts = [file.name for file in path.glob("*.parquet")]
        is_parted = parts and all(re.match(r"part[-._]\d", name) for name in parts)
        return read_parquet if is_parted or _BINARY.get(path.suffix) is read_parquet else None
    return _TEXT.get(names.split_suffix(path)[1]) or _BINARY.get(path.suffix.lower())


def _expand(path: Path, found: Found) -> list[Path]:
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder")
    if not path.is_dir() or _reader(path):
        return [path]
    sources, skipped = [], []
    for child in sorted(path.iterdir(), key=lambda child: names.natural_order(child.name)):
        if re.match(r"(?i)[.~]|(readme|licen[cs]e|notes?|changelog)\b", child.name):
            continue
        if _reader(child):
            sources.append(child)
        elif child.is_dir() and any(child.glob("*.mtx*")):
            sources += _expand(child, found)
        else:
            skipped.append(child.name)
    if not sources:
        raise ValueError(f"{path}: the folder holds no file of a known format")
    if skipped:
        found.note(path.resolve(), f"left out {listing(skipped)}")
    return sources


def _read(path: Path, found: Found) -> None:
    if path.is_dir():
        found.files += sorted(file for file in path.rglob("*") if file.is_file())
    else:
        found.files.append(path)
        with path.open("rb") as stream:
            start = stream.read(len(_LFS_POINTER))
        if not start:
            raise ValueError(f"{path}: the file is empty")
        if start == _LFS_POINTER:
            raise ValueError(f"{path}: this is a Git LFS pointer, not the data: run `git lfs pull`")
    reader = _reader(path)
    if reader is None:
        raise ValueError(
            f"{path}: unknown format; the known ones are {' '.join([*_TEXT, *_BINARY])} and Zarr, "
            "and pickles are never loaded"
        )
    try:
        reader(path, found)
    except ImportError as error:
        raise ImportError(f"{path}: {error}") from error
    except UnicodeError as error:
        raise ValueError(f"{path}: the text is not in one encoding; save it as UTF-8") from error
    except (MemoryError, PermissionError):
        raise
    # Every library has its own exceptions for a damaged file.
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        if not _raised_here(error):
            cause = f"the file is truncated, damaged or of another format ({cause})"
        raise ValueError(f"{path}: {cause}") from error


def _raised_here(error: Exception) -> bool:
    """Whether `error` is one of this package's messages, which need no explaining."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    module = trace.tb_frame.f_globals["__name__"] if trace else ""
    return type(error) is ValueError and module.startswith("fastmvc.")
