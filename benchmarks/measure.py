"""Seconds and bytes. The memory figures read /proc, and so need Linux."""

import ctypes
import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

Action = Callable[[], Any]


def timed(action: Action, repeats: int = 3, budget: float = 1.5) -> tuple[float, Any]:
    """The best time and the last result. No repeat starts after `budget` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _status_bytes(field: str, pid: int | str = "self") -> int:
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith(f"{field}:"):
            return 1024 * int(line.split()[1])
    return 0


def added_peak(action: Action) -> tuple[int, Any]:
    """How far resident memory rose above its level before the call, and the result."""
    with suppress(AttributeError):  # glibc keeps freed memory, whose reuse would not show.
        ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _status_bytes("VmRSS")
    result = action()
    return _status_bytes("VmHWM") - before, result


def private_peak(action: Action, interval: float = 0.05) -> tuple[int, Any]:
    """The highest sampled sum of RssAnon over this process and its children, and the result."""
    pids = ["self", *(child.pid for child in psutil.Process().children(recursive=True))]
    totals, done = [], threading.Event()

    def watch() -> None:
        while not totals or not done.wait(interval):
            totals.append(0)
            for pid in pids:
                with suppress(OSError):
                    totals[-1] += _status_bytes("RssAnon", pid)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = action()
    finally:
        done.set()
        watcher.join()
    return max(totals), result
