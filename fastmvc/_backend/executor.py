"""Running block steps, with results that do not depend on the number of threads."""

import math
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from fastmvc._backend.resources import BLAS_LIMIT, require_memory, thread_count
from fastmvc._backend.rows import (
    Block,
    Rows,
    Selected,
    as_block,
    grain,
    in_memory,
    is_dask,
    spans,
    take,
)

Item = TypeVar("Item")
Result = TypeVar("Result")

_SPILL_BYTES = 2**30
_KEEP_BYTES = 2**27


def add_partials(total: Any, part: Any) -> Any:
    """Add a partial sum, or a tuple of them, in float64. `total` is None at first."""
    if isinstance(part, tuple):
        return tuple(map(add_partials, total or (None,) * len(part), part))
    if total is None:
        return np.array(part, np.float64)
    total += part
    return total


class Executor:
    """Runs tasks on the calling thread and `n_threads` − 1 more; Dask sources go to Dask.

    Block bounds never depend on the thread count, and partial sums are added in block order.
    """

    def __init__(self, pool: ThreadPoolExecutor | None = None, n_threads: int = 1) -> None:
        self._pool, self._n_threads = pool, n_threads
        self.on_progress: Callable[[], object] = lambda: None

    def _run(
        self, task: Callable[[Item], Result], items: Sequence[Item], use: Callable[[Result], None]
    ) -> None:
        """Call `use` on each task's result, in the order of `items`."""
        self.on_progress()
        if self._pool is None or len(items) < 2:
            for item in items:
                use(task(item))
            return
        # Only this list holds the task, and it ends empty: a thread that is slow to let go of
        # `work` must not keep a view alive.
        waiting = [(number, task, item) for number, item in enumerate(items)][::-1]
        finished: dict[int, Result] = {}
        lock, turn = threading.Lock(), 0

        def work() -> None:
            nonlocal turn
            try:
                while True:
                    with lock:
                        if not waiting:
                            return
                        number, run, item = waiting.pop()
                    result = run(item)
                    with lock:
                        finished[number] = result
                        while turn in finished:
                            use(finished.pop(turn))
                            turn += 1
            finally:  # After an error or Ctrl-C, the other threads start nothing new.
                with lock:
                    waiting.clear()

        helpers = [self._pool.submit(work) for _ in range(min(self._n_threads, len(items)) - 1)]
        try:
            work()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results: list[Result] = []
        self._run(task, items, results.append)
        return results

    def total(self, task: Callable[[Item], Any], items: Sequence[Item]) -> Any:
        """The sum of the tasks' results, which are arrays, numbers or tuples of them."""
        total = None

        def add(part: Any) -> None:
            nonlocal total
            total = add_partials(total, part)

        self._run(task, items, add)
        return total

    def sum_blocks(self, step: Callable[[Block], Any], source: Rows, block: int) -> Any:
        """The sum of `step` over the blocks of `source`, computed where the blocks are."""
        if is_dask(source):
            from fastmvc._backend import dask

            self.on_progress()
            return dask.sum_blocks(step, source, block)
        return self.total(lambda span: step(source[span]), spans(source.shape[0], block))

    def collect(self, source: Rows) -> np.ndarray:
        """Lazy rows as an array in this process."""
        if isinstance(source, np.ndarray):
            return source
        require_memory(_n_bytes(source), f"a result of shape {source.shape}")
        if is_dask(source):
            return np.asarray(source.compute())
        result = np.empty(source.shape, source.dtype)
        self.map(
            lambda span: np.copyto(result[span], source[span]),
            spans(source.shape[0], grain(source)),
        )
        return result

    def store(self, source: Rows) -> Rows:
        """Compute lazy rows once and keep them: on workers, in memory or in a temporary file."""
        if is_dask(source):
            return source.persist()
        if _n_bytes(source) <= _SPILL_BYTES:
            return self.collect(source)
        with tempfile.TemporaryFile() as file:
            # Written, not mapped, so that a full disk is an OSError and not a bus error.
            self._run(source.__getitem__, spans(source.shape[0], grain(source)), _writer(file))
            file.flush()
            return np.asarray(np.memmap(file, source.dtype, "c", shape=source.shape))

    def keep(self, stored: Rows) -> Rows:
        """Stored rows for a model to hold. A small Dask array is fetched, to outlive workers."""
        return self.collect(stored) if _n_bytes(stored) <= _KEEP_BYTES else stored

    def take(self, source: Rows, indices: np.ndarray) -> Block:
        """The rows `indices`, which increase, in this process."""
        if is_dask(source):
            return self.on_rows(lambda block, _: block, source, indices)
        return take(source, indices, self.map)

    def on_rows(
        self, task: Callable[[Rows, "Executor"], Result], source: Rows, indices: np.ndarray | None
    ) -> Result:
        """Run `task` on some rows (None for all) where they are: on a worker, for a Dask array."""
        if is_dask(source):
            from fastmvc._backend import dask

            return dask.on_rows(task, source, indices)
        if indices is None:
            return task(source, self)
        if in_memory(source) or 4 * len(indices) > source.shape[0]:
            return task(Selected(source, indices), self)
        # A small share of a file is read once, however many passes the task makes.
        return task(as_block(self.take(source, indices)), self)


def _n_bytes(source: Rows) -> int:
    return math.prod(source.shape) * np.dtype(source.dtype).itemsize


def _writer(file: Any) -> Callable[[np.ndarray], None]:
    return lambda block: file.write(np.ascontiguousarray(block).data)


INLINE = Executor()


@contextmanager
def running(n_jobs: int | None) -> Iterator[Executor]:
    """An executor whose threads end with the `with` block, so that a later fork is safe."""
    n_threads = thread_count(n_jobs)
    with BLAS_LIMIT.held():
        if n_threads == 1:
            yield Executor()
        else:
            with ThreadPoolExecutor(n_threads - 1, "fastmvc") as pool:
                yield Executor(pool, n_threads)
