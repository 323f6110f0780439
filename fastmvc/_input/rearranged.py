"""Choosing, reordering or transposing the rows of an array, which stays on disk if it is there."""

from typing import Any

import numpy as np
import scipy.sparse


class Rearranged:
    """An array on disk whose rows are reordered, or are its columns, as blocks are read."""

    ndim = 2

    def __init__(self, data: Any, turned: bool, sources: np.ndarray | None) -> None:
        self.data, self.turned, self.sources = data, turned, sources
        n_rows, n_features = data.shape[::-1] if turned else data.shape
        self.shape = (n_rows if sources is None else len(sources), n_features)
        self.dtype = data.dtype if sources is None else np.result_type(data.dtype, np.float32)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray:
        if self.sources is None:
            return self._read(rows)
        sources = self.sources[rows]
        block = np.full((len(sources), self.shape[1]), np.nan, self.dtype)
        # HDF5 takes only rising row numbers.
        stored, order = np.unique(sources[sources >= 0], return_inverse=True)
        if len(stored):
            block[sources >= 0] = self._read(stored)[order]
        return block

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def _read(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.data[:, rows].T if self.turned else self.data[rows]


def rearrange(data: Any, turned: bool, sources: np.ndarray | None) -> Any:
    """Row i is sample `sources[i]` of `data`; −1 is an absent sample."""
    if scipy.sparse.issparse(data):
        data = scipy.sparse.csr_array(data.T if turned else data)
        if sources is None:
            return data
        present = np.flatnonzero(sources >= 0)
        ones = np.ones(len(present), data.dtype)
        shape = len(sources), data.shape[0]
        return scipy.sparse.csr_array((ones, (present, sources[present])), shape) @ data
    if sources is None and (isinstance(data, np.ndarray) or not turned):
        return data.T if turned else data
    if isinstance(data, Rearranged) and sources is not None and not turned:
        inner = sources if data.sources is None else np.append(data.sources, -1)[sources]
        return Rearranged(data.data, data.turned, inner)
    view = Rearranged(data, turned, sources)
    return view[:] if isinstance(data, np.ndarray) and not isinstance(data, np.memmap) else view
