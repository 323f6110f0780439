"""Every way from raw views to labels, by name, and the scores of the labels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from benchmarks import peers
from benchmarks.cases.baseline import default_counts, plain
from benchmarks.data import UNKNOWN, Labeled, load, synthetic
from fastmvc import CCMVCFSF, CICAG, FastMVC, Partition, metrics

SEEDS = (0, 1, 2)
PLAIN_SAMPLES = 20_000
ESTIMATORS = {"FastMVC": FastMVC, "CCMVCFSF": CCMVCFSF, "CICAG": CICAG}
CONTINUAL = ["FastMVC", "CCMVCFSF"]
KMEANS = "scikit-learn k-means"
FAISS_KMEANS = "faiss k-means"
SPECTRAL = "faiss spectral"
SAMPLED_SPECTRAL = "faiss spectral on a sample"


def model(name: str, k: int | str, seed: int = 0, **options: Any) -> Any:
    return ESTIMATORS[name](k, random_state=seed, verbose=False, **options)


def _fit_predict(name: str, views: Any, k: int, **options: Any) -> np.ndarray:
    return model(name, k, **options).fit_predict(views)


def _plain_ccmvc_fsf(views: Any, k: int) -> np.ndarray:
    return plain().ccmvc_fsf(views, k, 0, **default_counts(len(views[0]), k))


ALL_ROWS = {"FastMVC, max_samples=None": partial(_fit_predict, "FastMVC", max_samples=None)}
PEERS = {
    SPECTRAL: peers.faiss_spectral,
    SAMPLED_SPECTRAL: peers.sampled_spectral,
    KMEANS: peers.sklearn_kmeans,
    FAISS_KMEANS: peers.faiss_kmeans,
    "evoc": peers.evoc,
}
PLAIN = {
    "plain CCMVCFSF": _plain_ccmvc_fsf,
    "plain CICAG": lambda views, k: plain().cicag(views, k, 0),
}
AS_PLAIN = {"CCMVCFSF": {"kernel": "linear"}}
"""The options with which an estimator does what its plain version does."""
METHODS: dict[str, Callable[..., np.ndarray]] = (
    {name: partial(_fit_predict, name) for name in ESTIMATORS} | ALL_ROWS | PEERS | PLAIN
)


def n_classes(truth: np.ndarray) -> int:
    return len(np.unique(truth[truth != UNKNOWN]))


def clustering(name: str, data: Labeled, **options: Any) -> Callable[[], np.ndarray]:
    """The call to be timed."""
    return partial(METHODS[name], data[0], n_classes(data[1]), **options)


def accuracy(truth: np.ndarray, labels: np.ndarray) -> float:
    """In per cent, on the samples whose class is known."""
    known = truth != UNKNOWN
    return 100 * metrics.accuracy(truth[known], labels[known])


def ari(truth: np.ndarray, labels: np.ndarray) -> float:
    """In per cent, on the samples whose class is known."""
    return 100 * adjusted_rand_score(truth[truth != UNKNOWN], labels[truth != UNKNOWN])


def nmi(truth: np.ndarray, labels: np.ndarray) -> float:
    return float(normalized_mutual_info_score(truth, labels))


def fitted_accuracy(name: str, data: Labeled, seed: int, **options: Any) -> float:
    return accuracy(data[1], clustering(name, data, seed=seed, **options)())


def set_accuracies(dataset: str, names: Any, seeds: Any = SEEDS) -> np.ndarray:
    """Each estimator's mean accuracy over the seeds, which also shuffle the rows."""
    loaded = ((load(dataset, seed), seed) for seed in seeds)
    return np.mean([[fitted_accuracy(n, data, seed) for n in names] for data, seed in loaded], 0)


def warm_up(name: str) -> None:
    """Compile or load what a method needs, on enough rows to take its paths for large input."""
    if name not in PLAIN:
        clustering(name, synthetic(6000, 4, (8, 8)))()


def five_partitions(n_samples: int = 18_756, k: int = 6) -> Labeled:
    """The shape of the CCMVC-FSF paper's largest set, as ready base partitions."""
    views, truth = synthetic(n_samples, k, (32,) * 5)
    return [Partition(plain().base_partition(view, k, 0)) for view in views], truth
