"""What the experiments share: the data, the grid of λ, and scoring by repeated k-means."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from benchmarks.data import load_benchmark, load_fashion, load_kernels
from fastmvc import CCMVCFSF, metrics, ops

EXPONENTS = np.arange(-10, 1)
LAMBDAS = tuple((2.0**EXPONENTS).tolist())
PAPER_RUNS, SHORT_RUNS = 50, 20
"""The k-means runs for Table II, and for the other comparisons."""

FASHION, FASHION_SAMPLES = "Fashion-MNIST", 10_000
ANCHOR_SETS = ("3Sources", "WebKB", FASHION)


@dataclass(frozen=True)
class Case:
    """A labelled set, and the seed of everything that is run on it."""

    views: list[Any]
    labels: np.ndarray
    seed: int = 0

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    def estimator(self, kind: Callable[..., Any], **settings: Any) -> Any:
        return kind(self.n_clusters, random_state=self.seed, n_jobs=1, verbose=False, **settings)

    def fit(self, kind: Callable[..., Any], **settings: Any) -> Any:
        return self.estimator(kind, **settings).fit(self.views)

    def accuracy(self, labels: np.ndarray) -> float:
        return 100 * metrics.accuracy(self.labels, labels)

    def partitions(self) -> list[np.ndarray]:
        """H_t of every view, from its linear kernel."""
        return [
            ops.base_partition(view, self.n_clusters, random_state=self.seed, n_jobs=1)
            for view in self.views
        ]

    def kmeans_runs(self, partition: np.ndarray, n_runs: int) -> list[np.ndarray]:
        """The labels of single k-means runs on the unit rows."""
        points = normalize(partition)
        return [
            KMeans(self.n_clusters, n_init=1, random_state=run).fit_predict(points)
            for run in range(n_runs)
        ]

    def mean_accuracy(self, partition: np.ndarray, n_runs: int = SHORT_RUNS) -> float:
        return float(np.mean([*map(self.accuracy, self.kmeans_runs(partition, n_runs))]))

    def best(self, histories: Iterable[Sequence[np.ndarray]]) -> tuple[float, Sequence[np.ndarray]]:
        """The history whose last consensus the true labels score highest, after that score."""
        scored = ((self.mean_accuracy(history[-1]), history) for history in histories)
        return max(scored, key=lambda entry: entry[0])


def load_case(name: str, seed: int = 0) -> Case:
    if name == FASHION:
        views, labels = load_fashion(seed)
        kept = slice(FASHION_SAMPLES)
        return Case([view[kept].copy() for view in views], labels[kept].astype(int), seed)
    return Case(*(load_kernels(seed) if name == "AR10P" else load_benchmark(name, seed)), seed)


@dataclass(frozen=True)
class Sweep:
    """`CCMVCFSF` at each λ of the grid: λ × run accuracies, and every fusion's objective."""

    accuracy: np.ndarray
    best_labels: np.ndarray
    objectives: list[np.ndarray]


@cache
def sweep(name: str, kernel: str, seed: int) -> Sweep:
    case = load_case(name, seed)
    runs, objectives = [], []
    for lam in LAMBDAS:
        model = case.fit(CCMVCFSF, lam=lam, kernel=kernel)
        runs += case.kmeans_runs(model.consensus_, PAPER_RUNS)
        objectives += model.objectives_
    accuracy = np.array([*map(case.accuracy, runs)])
    return Sweep(accuracy.reshape(len(LAMBDAS), -1), runs[accuracy.argmax()], objectives)


def kernels_of(name: str) -> tuple[str, ...]:
    """AR10P comes as kernels, which leaves no choice."""
    return ("linear",) if name == "AR10P" else ("linear", "neighbors")
