"""What the experiments share: the data, the grid of λ, and scoring by repeated k-means."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler, normalize

from benchmarks.data import load_benchmark, load_fashion, load_kernels
from fastmvc import CCMVCFSF, CICAG, Graph, metrics, ops

EXPONENTS = np.arange(-10, 1)
LAMBDAS = tuple((2.0**EXPONENTS).tolist())
PAPER_RUNS, SHORT_RUNS = 50, 20
"""The k-means runs for Table II, and for the other comparisons."""

GRAPH_NEIGHBORS = 20

# On many more rows CICAG starts on a subset, and `objective_` lacks those first iterations.
FASHION, FASHION_SAMPLES = "Fashion-MNIST", 8000
ANCHOR_SETS = ("3Sources", "WebKB", FASHION)


@dataclass(frozen=True)
class Case:
    """A labeled set, and the seed of everything that is run on it."""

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

    def fit_cicag(self, alpha: float = 0.1) -> CICAG:
        """At a point of the paper's grid that follows its advice: m = 3c, and β ≤ γ."""
        return self.fit(CICAG, n_anchors=3 * self.n_clusters, alpha=alpha, beta=1, gamma=10)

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


def neighbor_graph(view: np.ndarray) -> Graph:
    """Each sample's nearest others by the cosine of their z-scores, symmetrized."""
    nearest = ops.nearest_neighbors(StandardScaler().fit_transform(view), GRAPH_NEIGHBORS, n_jobs=1)
    rows, ranks = np.nonzero(nearest >= 0)
    links = sp.csr_array((np.ones(len(rows)), (rows, nearest[rows, ranks])), (len(view),) * 2)
    return Graph(links + links.T)


@dataclass(frozen=True)
class Setup:
    """What the paper leaves open: where base partitions come from, and the order of the views."""

    kernel: str = "linear"
    as_graphs: bool = False
    reverse: bool = False

    def prepared(self, case: Case) -> Case:
        views = [*map(neighbor_graph, case.views)] if self.as_graphs else case.views
        return replace(case, views=views[::-1] if self.reverse else views)


SETUPS = {
    "linear": Setup(),
    "smoothed": Setup("smoothed"),
    "neighbors": Setup("neighbors"),
    "reversed": Setup("neighbors", reverse=True),
    "graphs": Setup(as_graphs=True),
}


def applies(setup: str, name: str) -> bool:
    """AR10P comes as kernels, which can only be smoothed or reordered."""
    return name != "AR10P" or setup in ("linear", "smoothed", "reversed")


@dataclass(frozen=True)
class Sweep:
    """`CCMVCFSF` at each λ of the grid: λ × run accuracies, and every fusion's objective."""

    default_accuracy: float
    accuracy: np.ndarray
    best_labels: np.ndarray
    objectives: list[np.ndarray]


@cache
def sweep(name: str, setup: str, seed: int) -> Sweep:
    case, kernel = SETUPS[setup].prepared(load_case(name, seed)), SETUPS[setup].kernel
    default = case.accuracy(case.fit(CCMVCFSF, kernel=kernel).labels_)
    runs, objectives = [], []
    for lam in LAMBDAS:
        model = case.fit(CCMVCFSF, lam=lam, kernel=kernel)
        runs += case.kmeans_runs(model.consensus_, PAPER_RUNS)
        objectives += model.objectives_
    accuracy = np.array([*map(case.accuracy, runs)])
    return Sweep(default, accuracy.reshape(len(LAMBDAS), -1), runs[accuracy.argmax()], objectives)
