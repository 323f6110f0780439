"""Two worker processes against two threads and against dask-ml, and what the client receives."""

import pickle
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from benchmarks.cases.methods import accuracy, n_classes
from benchmarks.data import Labeled
from benchmarks.measure import timed
from benchmarks.peers import N_SAMPLED, concatenate
from benchmarks.report.fits import Fit, fit
from benchmarks.report.parts import BLANK, Header, Parts, Size, figures, times
from benchmarks.report.stored import lazy, mapped, synthetic_files, two_workers
from fastmvc._backend.blocks import is_dask
from fastmvc._cicag import algorithm
from fastmvc._cicag.algorithm import update_anchors

_NAMES = ("FastMVC", "CICAG")
_REPEATS = 2, 60


class _Traffic:
    """Running totals of the workers' tasks, and of the pickled size of what the client gathers."""

    def __init__(self, client: Any) -> None:
        self.client, self.gather, self.n_bytes = client, client.gather, 0

    def counted_gather(self, *arguments: Any, **options: Any) -> Any:
        result = self.gather(*arguments, **options)
        self.n_bytes += len(pickle.dumps(result))
        return result

    def totals(self) -> np.ndarray:
        tasks = self.client.run(lambda dask_worker: dask_worker.state.executed_count)
        return np.array([sum(tasks.values()), self.n_bytes])


def _traffic(client: Any, data: Labeled) -> list[list[str]]:
    """From fits of their own, since counting takes time."""
    traffic, solve, counts = _Traffic(client), algorithm.solve, {}

    def counted_solve(*arguments: Any) -> Any:
        before = traffic.totals()
        with patch.object(algorithm, "update_anchors", wraps=update_anchors) as iteration:
            result = solve(*arguments)
        if any(map(is_dask, arguments)):
            n_iter = iteration.call_count
            counts[f"CICAG, an iteration (mean of {n_iter})"] = (traffic.totals() - before) / n_iter
        return result

    with (
        patch.object(client, "gather", traffic.counted_gather),
        patch.object(algorithm, "solve", counted_solve),
    ):
        for name in _NAMES:
            before = traffic.totals()
            fit(name, data, 1)
            counts[f"{name}, a whole fit"] = traffic.totals() - before
    return [[title, f"{n:,.0f}", f"{size / 1e3:,.0f}"] for title, (n, size) in counts.items()]


def _joined(views: list[Any]) -> Any:
    """Each chunk is scaled by the statistics of its own first rows."""
    import dask.array as da

    chunks = views[0].chunks[0], (sum(view.shape[1] for view in views),)
    return da.map_blocks(lambda *b: concatenate(b), *views, chunks=chunks, meta=views[0]._meta)


def _dask_ml(data: Labeled) -> Fit:
    """k-means on evenly spaced rows, one chunk to a worker, and one pass that labels all rows."""
    from dask_ml.cluster import KMeans

    views, truth = data

    def labeling() -> np.ndarray:
        sample = _joined([view[:: max(1, len(truth) // N_SAMPLED)] for view in views])
        sample = sample.rechunk((-(-len(sample) // 2), -1)).persist()
        centers = KMeans(n_classes(truth), random_state=0).fit(sample).cluster_centers_
        labels = _joined(views).map_blocks(
            pairwise_distances_argmin, centers, drop_axis=1, dtype=int
        )
        return labels.compute()

    seconds, labels = timed(labeling, *_REPEATS)
    return Fit(seconds, accuracy(truth, labels), np.nan)


def run(size: Size) -> Parts:
    from distributed import wait

    n_samples, peer_name = size(2_000_000), "dask-ml `KMeans` on a sample, two workers"
    with synthetic_files(n_samples) as folder:
        with two_workers() as client:
            views, truth = lazy(folder)
            data = client.persist(views), truth
            wait(data[0])
            workers = {name: fit(name, data, *_REPEATS) for name in _NAMES}
            yield Header([f"{views[0].numblocks[0]} chunks of rows", "Tasks", "kB to the client"])
            yield from _traffic(client, data)
            peer = _dask_ml(data)
        data = [np.array(view) for view in mapped(folder)[0]], np.array(truth)

    columns = ["Seconds", "Accuracy (%)", "Time against two threads", "Speed against k-means"]
    yield Header([f"{n_samples:,} samples", *columns])
    yield [peer_name, figures(peer.seconds), f"{peer.accuracy:.1f}", BLANK, BLANK]
    for name in _NAMES:
        threads = fit(name, data, *_REPEATS, n_jobs=2)
        for place, own in (("two threads", threads), ("two workers", workers[name])):
            ratios = f"{own.seconds / threads.seconds:.2f}×", times(peer.seconds / own.seconds)
            yield [f"{name}, {place}", figures(own.seconds), f"{own.accuracy:.1f}", *ratios]
