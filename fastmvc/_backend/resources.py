"""The process's share of the machine: cores, BLAS threads and memory."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib
import psutil
from threadpoolctl import ThreadpoolController


def _environment() -> Mapping[str, str]:
    """A Dask LocalCluster sets OMP_NUM_THREADS=1 for its workers by setting it in this process.
    So beside a Dask client, the environment that the process started with counts."""
    with suppress(KeyError, AttributeError, ValueError):  # No Dask, or no client.
        sys.modules["distributed"].default_client()
        return psutil.Process().environ()
    return os.environ


def thread_count(n_jobs: int | None) -> int:
    """None is every core that affinity, a container's quota and OMP_NUM_THREADS allow."""
    if n_jobs is None:
        limit = _environment().get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        cores = joblib.cpu_count()
        return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + int(n_jobs))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """One BLAS thread for as long as any fit runs.

    The limit is process-wide, so overlapping fits share one: the first sets it, the last lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit = _blas().limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.restore_original_limits()

    def after_fork(self) -> None:
        """The threads that held the limit or its lock do not exist in a child."""
        if self._holders:
            self._limit.restore_original_limits()
        self._lock, self._holders = threading.Lock(), 0


BLAS_LIMIT = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=BLAS_LIMIT.after_fork)

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_memory(n_bytes: float, request: str) -> None:
    """Refuse a request that cannot fit, before any work is spent on it."""
    if n_bytes < 2**28:
        return
    available = psutil.virtual_memory().available
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # No such limit, or "max".
            available = min(available, int(Path(path).read_text()))
    if n_bytes > available:
        raise MemoryError(
            f"{request} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available"
        )
