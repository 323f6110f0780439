"""The synthetic input as .npy files, and two local Dask workers to read them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.cases.methods import ESTIMATORS, warm_up
from benchmarks.data import Labeled, synthetic

_CHUNK_ROWS = 100_000


@contextmanager
def synthetic_files(n_samples: int) -> Iterator[Path]:
    """A temporary folder with the views and the labels."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def empty(shape: tuple[int, int], dtype: type) -> np.ndarray:
            return np.lib.format.open_memmap(folder / f"view{shape[1]:04}.npy", "w+", dtype, shape)

        views, truth = synthetic(n_samples, empty=empty)
        while views:  # Flushed now, so that no fit is timed while the disk is still being written.
            views.pop().flush()
        np.save(folder / "labels.npy", truth)
        yield folder


def mapped(folder: Path) -> Labeled:
    views = [np.load(path, "r") for path in sorted(folder.glob("view*.npy"))]
    return views, np.load(folder / "labels.npy", "r")


def _read(path: str, block_info: dict[Any, Any]) -> np.ndarray:
    return np.array(np.load(path, "r")[slice(*block_info[None]["array-location"][0])])


def lazy(folder: Path) -> Labeled:
    """As Dask arrays whose chunks the workers read for themselves."""
    import dask.array as da

    views, truth = mapped(folder)
    arrays = []
    for view in views:
        chunks = da.core.normalize_chunks((min(_CHUNK_ROWS, len(view) // 2), -1), view.shape)
        arrays.append(
            da.map_blocks(_read, str(view.filename), chunks=chunks, meta=np.array(view[:0]))
        )
    return arrays, truth


@contextmanager
def two_workers() -> Iterator[Any]:
    """A client of two one-thread processes on loopback, with the kernels loaded."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        patch.dict(os.environ),  # Dask sets OMP_NUM_THREADS here too, and leaves it set.
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        for name in ESTIMATORS:
            client.run(warm_up, name)
        yield client
