"""The threads of one call, with results that do not depend on their number.

`running` sets the threads for the code inside it. Elsewhere, and inside a task, work is inline.
Block bounds never depend on the thread count, and partial sums are added in block order.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.resources import BLAS_LIMIT, limit_own_blas, thread_count


@dataclass(frozen=True)
class _Threads:
    """The calling thread and the `count` − 1 of the pool."""

    pool: ThreadPoolExecutor | None = None
    count: int = 1
    on_progress: Callable[[], object] | None = None


_INLINE = _Threads()
_CURRENT = ContextVar("threads", default=_INLINE)


@contextmanager
def _using(threads: _Threads) -> Iterator[None]:
    token = _CURRENT.set(threads)
    try:
        yield
    finally:
        _CURRENT.reset(token)


@contextmanager
def running(n_jobs: int | None) -> Iterator[None]:
    """Use `n_jobs` threads. They end with the `with` block, so that a later fork is safe."""
    count = thread_count(n_jobs)
    with BLAS_LIMIT.held():
        if count == 1:
            with inline():
                yield
        else:
            pool = ThreadPoolExecutor(count - 1, "fastmvc", limit_own_blas)
            with pool, _using(_Threads(pool, count)):
                yield


def inline() -> AbstractContextManager[None]:
    """Use the calling thread alone, and leave BLAS as it is: for work too small to share."""
    return _using(_INLINE)


def reporting(on_progress: Callable[[], object]) -> AbstractContextManager[None]:
    """Have `on_progress` called before each pass over the rows."""
    return _using(replace(_CURRENT.get(), on_progress=on_progress))


def report_progress() -> None:
    if on_progress := _CURRENT.get().on_progress:
        on_progress()


def for_each[Item, Result](
    task: Callable[[Item], Result],
    items: Sequence[Item],
    use: Callable[[Result], object],
    nested: bool = False,
) -> None:
    """Call `use` on each task's result, in the order of `items`.

    `nested` is for a few long tasks, whose own steps are then shared among the threads too.
    """
    report_progress()
    threads = _CURRENT.get()
    if threads.pool is None or len(items) < 2:
        for item in items:
            use(task(item))
        return
    inner = threads if nested else _INLINE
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
                with _using(inner):
                    result = run(item)
                with lock:
                    finished[number] = result
                    while turn in finished:
                        use(finished.pop(turn))
                        turn += 1
        finally:  # After an error or Ctrl-C, the other threads start nothing new.
            with lock:
                waiting.clear()

    helpers = [threads.pool.submit(work) for _ in range(min(threads.count, len(items)) - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()


def parallel_map[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], nested: bool = False
) -> list[Result]:
    results: list[Result] = []
    for_each(task, items, results.append, nested)
    return results


def parallel_sum[Item](task: Callable[[Item], Any], items: Sequence[Item]) -> Any:
    """The sum of the tasks' results, which are arrays, numbers or tuples of them."""
    total = None

    def add(part: Any) -> None:
        nonlocal total
        total = add_partials(total, part)

    for_each(task, items, add)
    return total


def add_partials(total: Any, part: Any) -> Any:
    """Add a partial sum, or a tuple of them, in float64. `total` is None at first.

    The total of sparse parts is dense.
    """
    if isinstance(part, tuple):
        return tuple(map(add_partials, total or (None,) * len(part), part, strict=True))
    if sp.issparse(part):
        total, part = np.zeros(part.shape) if total is None else total, part.tocoo()
        np.add.at(total.reshape(-1), np.ravel_multi_index(part.coords, part.shape), part.data)
        return total
    if total is None:
        return np.array(part, np.float64)
    total += part
    return total
