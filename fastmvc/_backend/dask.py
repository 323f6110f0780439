"""The operations of `rows.py` for Dask arrays. Only this module imports Dask."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import pairwise
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np

from fastmvc._backend.blocks import (
    Block,
    Derived,
    Rows,
    apply_in_blocks,
    as_block,
    is_dask,
    read_all,
    split_indices,
    stack,
    sum_over,
)
from fastmvc._backend.threads import add_partials, running

_FAN_IN = 32
_HOLE_BYTES = 24 * 10**6


def _shared(function: Callable[..., Any]) -> Any:
    """One key in the graph, so that the arrays a step carries travel once to each worker."""
    return dask.delayed(_Opaque(function), name=f"step-{uuid4().hex}", traverse=False)


class _Opaque:
    """Keeps Dask from taking a step for a task, or from searching it for keys."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


@contextmanager
def _on_worker() -> Iterator[None]:
    """One thread, and a hole in the heap for the steps' temporary arrays.

    Dask sets MALLOC_TRIM_THRESHOLD_, under which glibc maps and unmaps every array over 128 kB
    unless the heap has room for it; the page faults double a step's time. The last piece keeps
    the others from being trimmed once they are freed.
    """
    fence = [np.empty(100_000, np.uint8) for _ in range(_HOLE_BYTES // 100_000)][-1]
    with running(1):
        yield
    del fence


def _whole_rows(pieces: Any) -> Block:
    """One chunk of rows from its pieces, for an array that is also chunked by columns."""
    return stack([*map(as_block, pieces)], 1) if isinstance(pieces, list) else as_block(pieces)


def _apply(step: _Opaque, block: int, *chunks: Any) -> np.ndarray:
    with _on_worker():
        return apply_in_blocks(step.function, block, *map(_whole_rows, chunks))


def as_dask(derived: Derived) -> da.Array:
    """The same rows as a lazy Dask array, chunked like the first Dask source."""
    row_chunks = next(filter(is_dask, derived.sources)).chunks[0]
    operands: list[Any] = []
    for number, source in enumerate(derived.sources):
        if not is_dask(source):
            source = da.from_array(read_all(source), {0: row_chunks, 1: -1}, name=False)
        operands += [source.rechunk({0: row_chunks}), ("row", f"column-{number}")]
    is_matrix = len(derived.shape) == 2
    return da.blockwise(
        _apply,
        ("row", "out") if is_matrix else ("row",),
        *(_shared(derived.step), None, derived.block, None, *operands),
        name=f"rows-{uuid4().hex}",
        new_axes={"out": derived.shape[1]} if is_matrix else None,
        align_arrays=False,
        meta=np.empty((0,) * len(derived.shape), derived.dtype),
    )


def _sum_chunk(step: _Opaque, block: int, pieces: list[Any], *beside: np.ndarray) -> Any:
    with _on_worker():
        return sum_over(step.function, _whole_rows(pieces), block, *beside)


def _add(*parts: Any) -> Any:
    return reduce(add_partials, parts, None)


def sum_blocks(step: Callable[..., Any], source: da.Array, block: int, *beside: np.ndarray) -> Any:
    """A tree of sums whose shape is fixed, so that losing a worker cannot change the result."""
    shared = _shared(step)
    bounds = pairwise(np.cumsum((0, *source.chunks[0])))
    parts = [
        dask.delayed(_sum_chunk)(shared, block, pieces, *(array[start:stop] for array in beside))
        for pieces, (start, stop) in zip(_chunks(source), bounds, strict=True)
        if stop > start
    ]
    while len(parts) > _FAN_IN:
        parts = [dask.delayed(_add)(*parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return _add(*dask.compute(*parts))


def check_still_held(kept: da.Array) -> None:
    distributed = sys.modules.get("distributed")
    futures = distributed.client.futures_of(kept) if distributed else []
    if any(future.client.status != "running" or future.cancelled() for future in futures):
        raise ValueError(
            "part of this model stayed on a Dask cluster that has closed: fit it again, and "
            "save it while the client is still open"
        )


def _chunks(source: da.Array) -> list[list[Any]]:
    return list(source.to_delayed().tolist())


def _take_rows(pieces: list[Any], indices: np.ndarray) -> Block:
    return _whole_rows(pieces)[indices]


def _run_task(task: _Opaque, *blocks: Block) -> Any:
    with _on_worker():
        return task.function(stack(blocks))


def on_rows(task: Callable[..., Any], source: Rows, indices: np.ndarray) -> Any:
    """Gather rows on one worker and run `task` there; only its result comes back."""
    bounds = np.cumsum((0, *source.chunks[0]))
    chunks = _chunks(source)
    parts = split_indices(indices, bounds)
    blocks = [dask.delayed(_take_rows)(chunks[i], part - bounds[i]) for i, part in parts]
    return dask.delayed(_run_task)(_shared(task), *blocks).compute()
