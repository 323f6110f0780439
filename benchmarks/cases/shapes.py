"""Inputs of unusual shape, type or content."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.cases.methods import ESTIMATORS, KMEANS, clustering, model, n_classes
from benchmarks.data import Labeled, synthetic

VIEWS_BEFORE = [3, 10, 30]
ADD_VIEW_SAMPLES = 10_000


def _sparse_text(n: int, k: int = 20, n_words: int = 30_000, length: int = 60) -> Labeled:
    """Two views of word counts, by Zipf's law; three words in ten follow the class's own ranks."""
    rng = np.random.default_rng(0)
    truth, rows, views = rng.integers(k, size=n), np.repeat(np.arange(n), length), []
    for _ in range(2):
        ranks = (n_words ** rng.random(len(rows))).astype(int)
        own = (ranks + (1 + truth[rows]) * (n_words // (k + 1))) % n_words
        words = np.where(rng.random(len(rows)) < 0.3, own, ranks)
        views.append(sp.csr_array((np.ones(len(rows), np.float32), (rows, words)), (n, n_words)))
    return views, truth


def _converted(convert: Callable[[np.ndarray], np.ndarray], n: int) -> Labeled:
    views, truth = synthetic(n)
    return [convert(view) for view in views], truth


def _as_bytes(view: np.ndarray) -> np.ndarray:
    return (128 + 24 * view).clip(0, 255).astype(np.uint8)


def _giant_cluster(n: int) -> Labeled:
    """Nine rows in ten are moved to the first cluster."""
    views, truth = synthetic(n, 10)
    moved = np.random.default_rng(1).random(n) < 0.9
    for view in views:
        centers = np.array([view[truth == label].mean(0) for label in range(10)])
        view[moved] += centers[0] - centers[truth[moved]]
    return views, np.where(moved, 0, truth)


def _identical_rows(n: int) -> Labeled:
    views, truth = synthetic(n)
    rows = np.arange(n) * (np.arange(n) % 2)
    return [view[rows] for view in views], truth[rows]


@dataclass(frozen=True)
class Shape:
    n_samples: int
    make: Callable[[int], Labeled] = synthetic
    methods: tuple[str, ...] = (*ESTIMATORS, KMEANS)
    anchors_per_cluster: int | None = None

    def clustering(self, name: str, data: Labeled) -> Callable[[], np.ndarray]:
        if name == "CICAG" and self.anchors_per_cluster:
            return clustering(name, data, n_anchors=self.anchors_per_cluster * n_classes(data[1]))
        return clustering(name, data)


SHAPES = {
    "float32": Shape(50_000),
    "float64": Shape(50_000, partial(_converted, np.float64)),
    "uint8": Shape(50_000, partial(_converted, _as_bytes)),
    "Fortran order": Shape(50_000, partial(_converted, np.asfortranarray)),
    "200 samples": Shape(200, partial(synthetic, k=5)),
    "100 clusters": Shape(20_000, partial(synthetic, k=100)),
    "1,000 clusters": Shape(20_000, lambda n: synthetic(n, n // 20), tuple(ESTIMATORS)),
    "30 views": Shape(20_000, partial(synthetic, widths=(32,) * 30)),
    "4,096-wide embeddings": Shape(20_000, partial(synthetic, widths=(4096, 768))),
    "30,000-wide sparse text": Shape(100_000, _sparse_text),
    "50,000 features": Shape(200, partial(synthetic, k=5, widths=(50_000, 64))),
    "m = 50c anchors": Shape(50_000, methods=("CICAG",), anchors_per_cluster=50),
    "one giant cluster": Shape(50_000, _giant_cluster),
    "half the rows identical": Shape(50_000, _identical_rows),
}


def adding_a_view(name: str, n_before: int, n_samples: int = ADD_VIEW_SAMPLES) -> Callable[[], Any]:
    """A repeatable `add_view`: a fitted state is immutable, so a shallow copy keeps it."""
    views, truth = synthetic(n_samples, 10, (32,) * (n_before + 1))
    fitted = model(name, n_classes(truth)).fit(views[:-1])
    return lambda: copy(fitted).add_view(views[-1])
