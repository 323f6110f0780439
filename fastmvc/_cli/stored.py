"""Small, picklable recipes by which another process reads rows of an array on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastmvc._input.rearranged import Rearranged
from fastmvc._optional import require


@dataclass(frozen=True)
class _Mapped:
    """A memory map, or any strided part of one."""

    path: str
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    strides: tuple[int, ...]

    def __getitem__(self, key: Any) -> np.ndarray:
        file = np.memmap(self.path, mode="r")
        return np.ndarray(self.shape, self.dtype, file, self.offset, self.strides)[key]


@dataclass(frozen=True)
class _InHdf5:
    path: str
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        with require("h5py", "files").File(self.path, "r") as file:
            return file[self.name][key]


def chunk_readers(data: Any, spans: list[slice]) -> list[Callable[[], np.ndarray]] | None:
    """A reader for each span of rows, or None if `data` is in memory."""
    view = data if isinstance(data, Rearranged) else Rearranged(data, False, None)
    stored = _handle(view.data)
    if stored is None:
        return None
    if view.sources is None:
        return [partial(_read, Rearranged(stored, view.turned, None), span) for span in spans]
    return [
        partial(_read, Rearranged(stored, view.turned, view.sources[span]), slice(None))
        for span in spans
    ]


def _read(view: Rearranged, span: slice) -> np.ndarray:
    return np.ascontiguousarray(view[span])


def _handle(data: Any) -> Any:
    library = type(data).__module__.partition(".")[0]
    if library == "zarr":
        return data
    if library == "h5py":
        return _InHdf5(data.file.filename, data.name, data.shape, data.dtype)
    whole = data
    while isinstance(getattr(whole, "base", None), np.ndarray):
        whole = whole.base
    if not isinstance(whole, np.memmap) or whole.filename is None:
        return None
    offset = whole.offset + data.ctypes.data - whole.ctypes.data
    return _Mapped(str(whole.filename), offset, data.shape, data.dtype, data.strides)
