"""MATLAB files, loaded as plain arrays, lists (cells) and dicts (structs)."""

import io
import struct
import warnings
from pathlib import Path
from typing import Any

from fastmvc._io.found import Found
from fastmvc._io.variables import add_variables
from fastmvc._optional import require

_HEADER_BYTES = 128
# miMATRIX and miCOMPRESSED, the only elements at the top level of a version 5 file.
_VARIABLE_TAGS = (14, 15)


def read_matlab(path: Path, found: Found) -> None:
    from scipy.io.matlab import loadmat, matfile_version

    with path.open("rb") as stream:
        major = matfile_version(stream)[0]
        source: Any = stream
        if major == 1 and (end := _end_of_variables(stream)) < (size := path.stat().st_size):
            found.note(path, f"ignored {size - end} stray bytes at the end")
            stream.seek(0)
            source = io.BytesIO(stream.read(end))
        # The libraries warn about MATLAB objects, which are never views.
        with warnings.catch_warnings(action="ignore"):
            if major == 2:
                require("h5py", "files")
                loaded = require("pymatreader", "files").read_mat(path)
                # HDF5 keeps no order, and the library's differs from run to run.
                loaded = dict(sorted(loaded.items()))
            else:
                loaded = loadmat(source, simplify_cells=True, spmatrix=False)
    variables = {name: value for name, value in loaded.items() if name[:1] not in "_#"}
    add_variables(variables, path, found)


def _end_of_variables(stream: Any) -> int:
    """Where the last variable of a version 5 file ends."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(_HEADER_BYTES - 2)
    order = "<" if stream.read(2) == b"IM" else ">"
    end = _HEADER_BYTES
    while end + 8 <= size:
        stream.seek(end)
        tag, length = struct.unpack(f"{order}II", stream.read(8))
        if tag not in _VARIABLE_TAGS:
            break
        end += 8 + length
    if end > size:
        raise ValueError(f"the file is truncated: it has {size} bytes of at least {end}")
    return end
