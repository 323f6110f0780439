"""Matrices that are read one block of rows at a time.

A source of rows is anything with `shape` and row slices: an array, a CSR matrix, a memory map, a
Zarr or HDF5 array, a Dask array, or one of the lazy results defined here.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.threads import add_partials, parallel_map, parallel_sum

Rows = Any
Block = Any
"""A NumPy array or a CSR array."""

_BLOCK_CELLS = 2**18
_SLAB_CELLS = 2**22


def block_rows(width: float) -> int:
    """How many rows of `width` numbers make a block: about 1 MB, so that it stays in cache."""
    return int(min(max(_BLOCK_CELLS // max(width, 1) // 16 * 16, 32), 8192))


def row_blocks(n_rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def weighted_blocks(work: np.ndarray, size: int) -> list[slice]:
    """Runs of items whose `work` adds up to about `size`."""
    cuts = 1 + np.flatnonzero(np.diff((np.cumsum(work) - work) // size))
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(work)])]


def is_dask(source: Rows) -> bool:
    return hasattr(source, "__dask_graph__")


def in_memory(source: Rows) -> bool:
    return isinstance(source, np.ndarray) or sp.issparse(source)


def as_block(block: Any) -> Block:
    if hasattr(block, "tocsr"):
        return sp.csr_array(block.tocsr())
    if np.ma.isMaskedArray(block):
        return np.ma.filled(block.astype(np.float64), np.nan)
    # A chunk that came over the network can be unaligned, and would be multiplied differently.
    return np.require(block, requirements=["A", "E"])


def stack(blocks: Sequence[Block], axis: int = 0) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(sp.issparse, blocks)):
        return (sp.vstack, sp.hstack)[axis]([sp.csr_array(block) for block in blocks], "csr")
    return np.concatenate(blocks, axis)


def grain(source: Rows) -> int:
    """The fewest rows worth reading at once: whole chunks, for a source on disk."""
    if isinstance(source, Derived | Mapped | Selected):
        return source.grain
    if in_memory(source):
        return 1
    chunk = (getattr(source, "chunks", None) or (1,))[0]
    return int(chunk * max(1, _SLAB_CELLS // source.shape[1] // chunk))


def apply_in_blocks(step: Callable[..., Block], size: int, *slabs: Block) -> Block:
    """`step` on successive blocks of `size` rows of the slabs, stacked."""
    n_rows = slabs[0].shape[0]
    if n_rows <= size:
        return step(*slabs)
    result = None
    for span in row_blocks(n_rows, size):
        block = step(*(slab[span] for slab in slabs))
        result = np.empty((n_rows, *block.shape[1:]), block.dtype) if result is None else result
        result[span] = block
    return result


@dataclass(frozen=True)
class Derived:
    """The rows that `step` makes from the same rows of `sources`, computed when they are read."""

    step: Callable[..., np.ndarray]
    sources: tuple[Rows, ...]
    shape: tuple[int, ...]
    dtype: Any
    block: int

    @property
    def grain(self) -> int:
        return max(self.block, *map(grain, self.sources))

    def __getitem__(self, span: slice) -> np.ndarray:
        slabs = (as_block(source[span]) for source in self.sources)
        return apply_in_blocks(self.step, self.block, *slabs)


@dataclass(frozen=True)
class Mapped:
    """The rows of a source after `step`, which may leave them sparse, computed when read."""

    step: Callable[[Block], Block]
    source: Rows
    shape: tuple[int, int]
    dtype: np.dtype

    @property
    def grain(self) -> int:
        return grain(self.source) if not in_memory(self.source) else block_rows(self.shape[1])

    def __getitem__(self, span: slice) -> Block:
        return self.step(as_block(self.source[span]))


@dataclass(frozen=True)
class Selected:
    """The rows `indices` of a source, in increasing order, fetched when they are read."""

    source: Rows
    indices: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indices), self.source.shape[1]

    @property
    def grain(self) -> int:
        return max(1, grain(self.source) * len(self.indices) // self.source.shape[0])

    def __getitem__(self, span: slice) -> Block:
        return take(self.source, self.indices[span])


def split_indices(indices: np.ndarray, bounds: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """For each stretch between `bounds` that holds some sorted `indices`: its number, and those."""
    parts = np.split(indices, np.searchsorted(indices, bounds[1:-1]))
    return [(number, part) for number, part in enumerate(parts) if len(part)]


def take(source: Rows, indices: np.ndarray) -> Block:
    """The rows `indices`, which increase, as one block. No chunk on disk is read twice."""
    if isinstance(source, Selected):
        return take(source.source, source.indices[indices])
    if in_memory(source):
        return as_block(source if len(indices) == source.shape[0] else source[indices])

    def read(part: np.ndarray) -> Block:
        return as_block(source[int(part[0]) : int(part[-1]) + 1])[part - part[0]]

    bounds = np.arange(0, source.shape[0] + grain(source), grain(source))
    return stack(parallel_map(read, [part for _, part in split_indices(indices, bounds)]))


def size_in_bytes(source: Rows) -> int:
    return math.prod(source.shape) * np.dtype(source.dtype).itemsize


def read_all(source: Rows) -> np.ndarray:
    """Every row of a dense source that is no Dask array."""
    if isinstance(source, np.ndarray):
        return source
    result = np.empty(source.shape, source.dtype)
    blocks = row_blocks(source.shape[0], grain(source))
    parallel_map(lambda span: np.copyto(result[span], source[span]), blocks)
    return result


def sum_over(step: Callable[..., Any], source: Rows, block: int, *beside: np.ndarray) -> Any:
    """The sum of `step` over the blocks of a source that is no Dask array.

    `step` also gets the same rows of the arrays `beside`. No chunk on disk is read twice.
    """

    def sum_slab(span: slice) -> Any:
        slabs = as_block(source[span]), *(array[span] for array in beside)
        if len(parts := row_blocks(span.stop - span.start, block)) == 1:
            return step(*slabs)
        return reduce(add_partials, (step(*(slab[part] for slab in slabs)) for part in parts), None)

    return parallel_sum(sum_slab, row_blocks(source.shape[0], max(block, grain(source))))
