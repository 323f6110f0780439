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
from threadpoolctl import OpenBLASController, ThreadpoolController

_SET_BY_DASK = "MALLOC_TRIM_THRESHOLD_", "PYTHONHASHSEED"


def _environment() -> Mapping[str, str]:
    """A Dask LocalCluster sets OMP_NUM_THREADS=1 for its workers by setting it in this process,
    and leaves it. Its other variables give it away, and the environment at the start then counts.
    """
    if "distributed" in sys.modules and os.environ.get("OMP_NUM_THREADS") == "1":
        at_start = psutil.Process().environ()
        if any(name in os.environ and name not in at_start for name in _SET_BY_DASK):
            return at_start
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
def _blas(per_thread: bool) -> ThreadpoolController:
    """The BLAS libraries whose limit is each thread's own, or those where it is the process's."""
    controller = ThreadpoolController()
    paths = [
        library["filepath"]
        for library in controller.select(user_api="blas").info()
        if _is_per_thread(library) == per_thread
    ]
    return controller.select(filepath=paths)


def _is_per_thread(library: dict[str, Any]) -> bool:
    on_openmp = library.get("threading_layer") == "openmp" and sys.platform != "win32"
    return library["internal_api"] == "mkl" or (library["internal_api"] == "openblas" and on_openmp)


def limit_own_blas() -> None:
    """For a thread of the pool, which ends with the fit."""
    _blas(per_thread=True).limit(limits=1)


@contextmanager
def _in_control() -> Iterator[None]:
    """threadpoolctl lets only the first thread that sets OpenBLAS's limit set it again. A fit
    may begin in one thread and the last end in another, and neither should keep that right."""
    OpenBLASController.clear_controlling_thread(force=True)
    try:
        yield
    finally:
        OpenBLASController.clear_controlling_thread()


class _BlasLimit:
    """One BLAS thread for as long as any fit runs.

    Overlapping fits share a process-wide limit: the first sets it, and the last lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                with _in_control():
                    self._limit = _blas(per_thread=False).limit(limits=1)
            self._holders += 1
        try:
            with _blas(per_thread=True).limit(limits=1):
                yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._lift()

    def _lift(self) -> None:
        with _in_control():
            self._limit.restore_original_limits()

    def after_fork(self) -> None:
        """The threads that held the limit or its lock do not exist in a child."""
        if self._holders:
            self._lift()
        self._lock, self._holders = threading.Lock(), 0


BLAS_LIMIT = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=BLAS_LIMIT.after_fork)

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of cgroups: its folder, the files of the limit and of the use, and the prefix
# of the statistics that cover the groups below.
_MEMORY_FILES = {
    "": ("", "memory.max", "memory.current", ""),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def _room_in_cgroups() -> Iterator[int]:
    """What is left under the limit of this process's group, and of each group above it."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        for version in _MEMORY_FILES.keys() & controllers.split(","):
            mount, limit, use, prefix = _MEMORY_FILES[version]
            for level in Path(group), *Path(group).parents:
                folder = _CGROUP_ROOT / mount / level.relative_to("/")
                with suppress(OSError, ValueError):  # No such group here, or the limit "max".
                    room = int((folder / limit).read_text()) - int((folder / use).read_text())
                    yield room + _cached_files(folder, prefix)


def _cached_files(folder: Path, prefix: str) -> int:
    """The bytes of the page cache, which the kernel gives back on demand."""
    statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
    return sum(int(statistics.get(f"{prefix}{k}_file", 0)) for k in ("active", "inactive"))


def require_memory(n_bytes: float, request: str) -> None:
    """Refuse a request that cannot fit, before any work is spent on it."""
    if n_bytes < 2**28:
        return
    available = min([psutil.virtual_memory().available, *_room_in_cgroups()])
    if n_bytes > available:
        raise MemoryError(
            f"{request} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available"
        )
