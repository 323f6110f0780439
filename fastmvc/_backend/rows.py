"""Operations on a source of rows, wherever it is: in memory, on disk or on Dask workers."""

import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmvc._backend.blocks import (
    Block,
    Derived,
    Mapped,
    Rows,
    Selected,
    as_block,
    grain,
    in_memory,
    is_dask,
    read_all,
    row_blocks,
    size_in_bytes,
    sum_over,
    take,
)
from fastmvc._backend.resources import require_memory
from fastmvc._backend.threads import for_each, report_progress

Positions = slice | np.ndarray
"""Where some rows stand among all. Rows in the same order as all have `slice(None)`."""

ROW_BLOCK = 2048
_SPILL_BYTES = 2**30
_KEEP_BYTES = 2**27


def derive(
    step: Callable[..., np.ndarray],
    *sources: Rows,
    width: int | None,
    block: int = ROW_BLOCK,
    dtype: Any = np.float32,
) -> Rows:
    """Lazy rows: `step` maps blocks of `sources` to `width` columns, or to a vector if None."""
    shape = (sources[0].shape[0],) if width is None else (sources[0].shape[0], width)
    derived = Derived(step, sources, shape, dtype, block)
    if any(map(is_dask, sources)):
        from fastmvc._backend import dask

        return dask.as_dask(derived)
    return derived


def map_blocks(step: Callable[[Block], Block], source: Rows, width: int, dtype: Any) -> Rows:
    """Lazy rows, from a `step` that takes any number of rows and may return a sparse block."""
    if is_dask(source):
        return derive(step, source, width=width, block=source.shape[0], dtype=dtype)
    return Mapped(step, source, (source.shape[0], width), np.dtype(dtype))


def sum_blocks(step: Callable[..., Any], source: Rows, block: int, *beside: np.ndarray) -> Any:
    """The sum of `step` over the blocks of `source`, computed where the blocks are.

    `step` also gets the same rows of the arrays `beside`.
    """
    if is_dask(source):
        from fastmvc._backend import dask

        report_progress()
        return dask.sum_blocks(step, source, block, *beside)
    return sum_over(step, source, block, *beside)


def collect(source: Rows) -> np.ndarray:
    """Lazy rows as an array in this process."""
    if isinstance(source, np.ndarray):
        return source
    require_memory(size_in_bytes(source), f"a result of shape {source.shape}")
    return np.asarray(source.compute()) if is_dask(source) else read_all(source)


def fetch(kept: Rows) -> np.ndarray:
    """An array of a model in this process. A large one may have stayed on Dask workers."""
    if is_dask(kept):
        from fastmvc._backend import dask

        dask.check_still_held(kept)
    return np.asarray(kept)


def deliver(source: Rows) -> Any:
    """Lazy rows for the user: a Dask array stays lazy, and anything else is collected."""
    return source if is_dask(source) else collect(source)


def store(source: Rows) -> Rows:
    """Compute lazy rows once and keep them: on workers, in memory or in a temporary file."""
    if is_dask(source):
        return source.persist()
    if size_in_bytes(source) <= _SPILL_BYTES:
        return collect(source)
    with tempfile.TemporaryFile() as file:
        # Written, not mapped, so that a full disk is an OSError and not a bus error.
        blocks = row_blocks(source.shape[0], grain(source))
        for_each(
            source.__getitem__, blocks, lambda block: file.write(np.ascontiguousarray(block).data)
        )
        file.flush()
        return np.asarray(np.memmap(file, source.dtype, "c", shape=source.shape))


def keep(stored: Rows) -> Rows:
    """Stored rows for a model to hold. A small Dask array is fetched, to outlive workers."""
    return collect(stored) if size_in_bytes(stored) <= _KEEP_BYTES else stored


def take_rows(source: Rows, indices: np.ndarray) -> Block:
    """The rows `indices`, which increase, in this process."""
    if is_dask(source):
        return on_rows(lambda block: block, source, indices)
    return take(source, indices)


def select_rows(source: Rows, indices: np.ndarray) -> Rows:
    """`take_rows`, but those of a dense array are gathered only as they are read."""
    if isinstance(source, Selected):
        return select_rows(source.source, source.indices[indices])
    if isinstance(source, np.ndarray) and len(indices) < len(source):
        return Selected(source, indices)
    return take_rows(source, indices)


def on_rows[Result](task: Callable[[Rows], Result], source: Rows, indices: np.ndarray) -> Result:
    """Run `task` on the rows `indices` where they are: on a worker, for a Dask array."""
    if is_dask(source):
        from fastmvc._backend import dask

        return dask.on_rows(task, source, indices)
    if len(indices) == source.shape[0]:
        return task(source)
    if in_memory(source) or 4 * len(indices) > source.shape[0]:
        return task(Selected(source, indices))
    # A small share of a file is read once, however many passes the task makes.
    return task(as_block(take(source, indices)))


def sample_rows(n_rows: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """At most `size` row numbers, uniformly without replacement, in increasing order."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, size, replace=False, shuffle=False))


def scatter_rows(values: Rows, positions: Positions, n_rows: int, fill: int = 0) -> Rows:
    """`values` at `positions` among `n_rows` rows. Rows that stay where they are stay lazy."""
    if isinstance(positions, slice) and values.shape[0] == n_rows:
        return values
    values = collect(values)
    scattered = np.full((n_rows, *values.shape[1:]), fill, values.dtype)
    scattered[positions] = values
    return scattered


def pad_rows(values: Rows, n_rows: int, fill: int = 0) -> Rows:
    """`values` with rows of `fill` below them, up to `n_rows`."""
    return scatter_rows(values, slice(values.shape[0]), n_rows, fill)
