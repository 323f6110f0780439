"""Rare clusters, many clusters and neighbor search, each beside its quickest peers."""

from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import scipy.sparse as sp

from benchmarks.cases import neighbors
from benchmarks.cases.methods import (
    FAISS_KMEANS,
    METHODS,
    SAMPLED_SPECTRAL,
    accuracy,
    ari,
    n_classes,
    warm_up,
)
from benchmarks.cases.suite import matched_f1
from benchmarks.data import load_sentences, load_suite, long_tailed, synthetic
from benchmarks.measure import timed
from benchmarks.report.parts import BLANK, Header, Parts, Size, figures, spread, times

_Scores = dict[str, tuple[Callable[[np.ndarray], float], int]]
"""By column: a function of the labels, and its decimal places."""


def _race(
    title: str,
    views: list[np.ndarray],
    entrants: list[tuple[str, int | str]],
    scores: _Scores,
    seeds: tuple[int, ...],
) -> Parts:
    """Each entrant is a method and its k. The first is the peer."""
    yield Header([title, "Seconds", "Speed against the peer", "Clusters", *scores])
    peer_seconds = None
    for name, k in entrants:
        warm_up(name)
        runs = [timed(partial(METHODS[name], views, k, seed=seed), 1) for seed in seeds]
        seconds, found = median(run[0] for run in runs), [run[1] for run in runs]
        speed = times(peer_seconds / seconds) if peer_seconds else BLANK
        peer_seconds = peer_seconds or seconds
        count = spread([len(np.unique(labels)) for labels in found], 0)
        cells = [spread(list(map(score, found)), places) for score, places in scores.values()]
        yield [f"{name}, no k" if k == "auto" else name, figures(seconds), speed, count, *cells]


def _objective(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean squared distance from a row to the mean of its cluster."""
    codes = np.unique(labels, return_inverse=True)[1]
    sums = sp.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ points
    explained = (np.square(sums).sum(1) / np.bincount(codes)).sum()
    return float(np.square(points).sum(dtype=float) - explained) / len(points)


def _rare_clusters(size: Size) -> Parts:
    views, truth = long_tailed(size(1_000_000))
    k = n_classes(truth)
    entrants = [(SAMPLED_SPECTRAL, k), ("FastMVC", k), ("FastMVC", "auto")]
    scores = {"ARI": (partial(ari, truth), 1), "F1": (partial(matched_f1, truth), 1)}
    return _race(f"Long-tailed, {len(truth):,}", views, entrants, scores, size.seeds)


def _many_clusters(size: Size) -> Parts:
    k = size(20_000) // 20
    views, truth = synthetic(size(20_000), k)
    title, scores = f"Synthetic, {len(truth):,}", {"Accuracy (%)": (partial(accuracy, truth), 1)}
    yield from _race(title, views, [(FAISS_KMEANS, k), ("FastMVC", k)], scores, size.seeds)

    points = load_sentences(size(50_000))
    k = len(points) // 25
    title = f"Text embeddings, {len(points):,}"
    scores = {"k-means objective": (partial(_objective, points), 3)}
    yield from _race(title, [points], [(FAISS_KMEANS, k), ("FastMVC", k)], scores, size.seeds)


def _searches(name: str, size: Size) -> Parts:
    points = load_suite(name)[0][0]
    truth = neighbors.Truth(points[: size(len(points))])
    neighbors.own_search(neighbors.Truth(points[:6000]))  # Loads the kernels.
    own = neighbors.own_search(truth)
    # pynndescent takes long to compile.
    peers = [neighbors.faiss_ivf, neighbors.faiss_hnsw, *[neighbors.nn_descent] * (not size.quick)]
    # A peer may fall a little short, since its settings come in steps.
    searches = [peer(truth, min(own.recall, neighbors.RECALL) - 0.01) for peer in peers]
    quickest = min(search.seconds for search in searches)
    title = "{}, {:,} × {}".format(name, *truth.points.shape)
    yield Header([title, "Seconds", "Speed against the quickest peer", "Recall"])
    for search in (*searches, own):
        speed = times(quickest / search.seconds)
        yield [search.name, figures(search.seconds), speed, f"{search.recall:.3f}"]


def run(size: Size) -> Parts:
    yield from _rare_clusters(size)
    yield from _many_clusters(size)
    for name in ("clinc150", "wordnet"):
        yield from _searches(name, size)
