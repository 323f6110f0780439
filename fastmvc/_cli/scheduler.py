"""Handing the views to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np

from fastmvc._cli.stored import chunk_readers
from fastmvc._cli.summary import Summary
from fastmvc._input.markers import Features
from fastmvc._optional import require

_CHUNK_CELLS = 2**24
_FEWEST_ROWS = 2048
_CONNECT_SECONDS = 10


@contextmanager
def placed(views: dict[Any, Any], address: str | None, summary: Summary) -> Iterator[Any]:
    """The views as they are; or, given a scheduler, as Dask arrays while its client is active."""
    if address is None:
        yield views
        return
    distributed = require("distributed", "dask")
    with distributed.Client(address, timeout=_CONNECT_SECONDS) as client:
        if not client.nthreads():
            summary.say(f"Waiting for a worker to join {address}")
            client.wait_for_workers(1)
        threads = client.nthreads()
        summary.say(f"Dask: {len(threads)} worker(s) with {sum(threads.values())} thread(s) in all")
        spans = _spans(list(views.values()), sum(threads.values()))
        try:
            # A kernel or a graph is needed whole, and so stays here.
            yield {
                name: replace(view, data=_as_dask(view.data, spans, client))
                if isinstance(view, Features)
                else view
                for name, view in views.items()
            }
        except (distributed.KilledWorker, CancelledError) as error:
            raise OSError(f"the cluster at {address} could not finish: {error}") from error


def _spans(views: list[Any], n_threads: int) -> list[slice]:
    """The same chunks for every view, so that no rows move between workers to meet."""
    n_rows = views[0].shape[0]
    widest = max(getattr(view.data, "nnz", n_rows * view.shape[1]) // n_rows for view in views)
    size = min(_CHUNK_CELLS // max(widest, 1) + 1, max(-(-n_rows // n_threads), _FEWEST_ROWS))
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def _as_dask(data: Any, spans: list[slice], client: Any) -> Any:
    data = data.to_numpy() if hasattr(data, "iloc") else data
    if readers := chunk_readers(data, spans):
        chunks = [(reader,) for reader in readers]
    else:
        chunks = [client.scatter([data[span]], hash=False)[0] for span in spans]
    name = f"view-{uuid4().hex}"
    return require("dask.array", "dask").Array(
        {(name, number, 0): chunk for number, chunk in enumerate(chunks)},
        name,
        (tuple(span.stop - span.start for span in spans), (data.shape[1],)),
        meta=np.empty((0, 0), data.dtype),
    )
