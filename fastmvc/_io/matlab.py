"""MATLAB files, loaded as plain arrays, lists (cells) and dicts (structs)."""

import io
import struct
from pathlib import Path
from typing import BinaryIO

from scipy.io.matlab import loadmat, matfile_version

from fastmvc._io.found import Found
from fastmvc._io.variables import add_variables
from fastmvc._optional import require


def read(path: Path, found: Found) -> None:
    with path.open("rb") as stream:
        if (major := matfile_version(stream)[0]) == 2:
            # HDF5 keeps no order, and the library's differs from run to run.
            loaded = dict(sorted(require("pymatreader", "files").read_mat(path).items()))
        else:
            source = _without_stray_bytes(stream) if major == 1 else stream
            loaded = loadmat(source, simplify_cells=True, spmatrix=False)
    add_variables({name: loaded[name] for name in loaded if name[:1] not in "_#"}, path, found)


def _without_stray_bytes(stream: BinaryIO) -> BinaryIO:
    """After its 128-byte header, version 5 has only miMATRIX (14) and miCOMPRESSED (15)."""
    form = "<II" if stream.read(128).endswith(b"IM") else ">II"
    while len(tag := stream.read(8)) == 8 and struct.unpack(form, tag)[0] in (14, 15):
        stream.seek(struct.unpack(form, tag)[1], io.SEEK_CUR)
    end = stream.tell() - len(tag)
    stream.seek(0)
    return io.BytesIO(stream.read(end)) if tag else stream
