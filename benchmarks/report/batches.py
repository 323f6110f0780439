"""Cells from several batches, beside harmonypy with Leiden. Times are of one thread's CPU."""

import random
from time import process_time
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize, scale
from threadpoolctl import threadpool_limits

from benchmarks.cases.methods import ari
from benchmarks.data import load_suite
from benchmarks.report.parts import BLANK, Header, Parts, Size, decimals
from fastmvc import FastMVC

# Each set, and whether it holds protein counts. The others are normalized already.
SETS = {"pbmc_3chem": False, "asap_adt_4batch": True, "adt_13studies": True}
_PEER_ROWS = 30_000


def _ours(views: list[Any], k: int, batch: np.ndarray | None) -> tuple[np.ndarray, float]:
    start = process_time()
    return FastMVC(k, random_state=0, n_jobs=1).fit_predict(
        views, batch=batch
    ), process_time() - start


def _harmony(view: Any, is_protein: bool, k: int, batch: np.ndarray) -> tuple[Any, ...]:
    """The labels, the time with one run of Leiden, and that with the search for a resolution."""
    import harmonypy
    import igraph
    import pandas as pd

    began, view = process_time(), view.toarray() if sp.issparse(view) else view
    if is_protein:
        view = np.log1p(view / np.exp(np.log1p(view).mean(1, keepdims=True)))
    points = PCA(min(30, view.shape[1]), random_state=0).fit_transform(scale(view).clip(-10, 10))
    frame = pd.DataFrame({"batch": batch.astype(str)})
    points = harmonypy.run_harmony(points, frame, "batch", verbose=False, ncores=1).Z_corr
    graph = kneighbors_graph(normalize(points), 15)
    edges = sp.triu(graph + graph.T, 1).tocoo()
    network = igraph.Graph(len(points), np.column_stack([edges.row, edges.col]).tolist())
    seconds, low, high = process_time() - began, 0.001, 20.0
    for _ in range(10):
        start, resolution = process_time(), (low * high) ** 0.5
        random.seed(0)
        labels = np.array(network.community_leiden("modularity", edges.data, resolution).membership)
        # Small islands of the graph stay apart at any resolution, so they are not counted.
        if (found := np.count_nonzero(np.bincount(labels) >= len(labels) / (10 * k))) == k:
            break
        low, high = (resolution, high) if found < k else (low, resolution)
    return labels, seconds + process_time() - start, process_time() - began


def compared(name: str, n_rows: int | None) -> list[Any]:
    views, truth, batch = load_suite(name)
    views, truth, batch = [views[0][:n_rows]], truth[:n_rows], batch[:n_rows]
    k, shuffled = truth.max() + 1, np.random.default_rng(0).permutation(batch)
    runs = [_ours(views, k, given) for given in (None, shuffled, batch)]
    if n_rows:
        with threadpool_limits(1):
            runs.append(_harmony(views[0], SETS[name], k, batch))
    scores = decimals([ari(truth, labels) for labels, *_ in runs])
    times, blank = (
        decimals([time for run in runs[2:] for time in run[1:]], 2),
        [BLANK] * (not n_rows),
    )
    return [name, f"{len(truth):,}", *scores, *blank, *times, *blank, *blank]


def run(size: Size) -> Parts:
    titles = "ARI, no batch", "Random names", "With batch", "Harmony", "Seconds", "Harmony's"
    yield Header(["Set", "Cells", *titles, "With search"])
    yield from (compared(name, size(_PEER_ROWS)) for name in SETS)
    if not size.quick:
        yield compared("adt_13studies", None)
