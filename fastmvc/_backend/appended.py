"""Rows that grow at the end, while the earlier ones stay where they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmvc._backend.blocks import Rows, split_indices
from fastmvc._backend.rows import collect


@dataclass(frozen=True)
class Appended:
    """A source of rows. Part i, in memory or mapped, has the rows from `starts[i]`."""

    parts: tuple[np.ndarray, ...]
    starts: np.ndarray

    @classmethod
    def of(cls, earlier: Rows, new: np.ndarray) -> Appended:
        parts = *(earlier.parts if isinstance(earlier, cls) else [collect(earlier)]), new
        return cls(parts, np.cumsum([0, *map(len, parts)]))

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.starts[-1]), self.parts[0].shape[1]

    @property
    def dtype(self) -> np.dtype:
        return self.parts[0].dtype

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        """A slice, or rows whose numbers increase."""
        rows = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        found = [self.parts[i][own - self.starts[i]] for i, own in split_indices(rows, self.starts)]
        return np.concatenate([self.parts[0][:0], *found])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate(self.parts, dtype=dtype)
