"""The ways of choosing pairs that Table V compares. Each gives W_t after every view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from fastmvc import ops

POSITIVE, NEGATIVE = 5.0, -1.0

Partitions = Sequence[np.ndarray]
Partners = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Factored:
    """A dense W of low rank: factors·diag(weights)·factorsᵀ."""

    factors: np.ndarray
    weights: np.ndarray


Pairs = sp.csr_array | Factored | None


def _buffered(partners: Sequence[Partners]) -> list[Pairs]:
    return [ops.merge_pairs(partners[: t + 1], n_jobs=1) for t in range(len(partners))]


def _averaged(terms: Sequence[Factored]) -> list[Pairs]:
    return [
        Factored(
            np.hstack([term.factors for term in terms[:t]]),
            np.concatenate([term.weights for term in terms[:t]]) / t,
        )
        for t in range(1, len(terms) + 1)
    ]


def filtered(partitions: Partitions, seed: int, n_candidates: int | None = None) -> list[Pairs]:
    """CCMVC-FSF: clustering then sample."""
    rng = np.random.default_rng(seed)
    return _buffered(
        [
            ops.sample_partners(partition, n_candidates=n_candidates, random_state=rng, n_jobs=1)
            for partition in partitions
        ]
    )


def unfiltered(partitions: Partitions, seed: int) -> list[Pairs]:
    """CMVC-G: the cosine of every pair, averaged over the views."""
    return _averaged([Factored(normalize(part), np.ones(part.shape[1])) for part in partitions])


def self_only(partitions: Partitions, seed: int) -> list[Pairs]:
    """CCMVC-S: a sample is its own positive and every other a negative.

    W = (w_p + w_n)·I − w_n·11ᵀ. The identity adds a constant to Eq. 13, and is left out.
    """
    return [Factored(np.ones((len(part), 1)), np.array([NEGATIVE])) for part in partitions]


def same_cluster(partitions: Partitions, seed: int) -> list[Pairs]:
    """CCMVC-K: pairs within a k-means cluster are positive and the others negative, averaged."""

    def term(partition: np.ndarray) -> Factored:
        k = partition.shape[1]
        labels = KMeans(k, n_init=3, random_state=seed).fit_predict(normalize(partition))
        factors = np.column_stack([np.eye(k)[labels], np.ones(len(labels))])
        return Factored(factors, np.append(np.full(k, POSITIVE - NEGATIVE), NEGATIVE))

    return _averaged([term(partition) for partition in partitions])


def random_candidates(partitions: Partitions, seed: int) -> list[Pairs]:
    """CCMVC-RS: the nearest and the farthest of a uniform draw, with no clustering first.

    A sample meets as many candidates, and keeps as many, as in the full method.
    """
    rng, n_samples = np.random.default_rng(seed), len(partitions[0])
    n_positive, n_negative = (
        part.shape[1] for part in ops.sample_partners(partitions[0], random_state=seed, n_jobs=1)
    )
    size = min(n_samples - 1, max(6 * ceil(sqrt(n_samples)), n_positive + n_negative))

    def partners(partition: np.ndarray) -> Partners:
        points = normalize(partition)
        drawn = np.array([rng.choice(n_samples - 1, size, replace=False) for _ in points])
        drawn += drawn >= np.arange(n_samples)[:, None]
        cosines = np.einsum("ik,ijk->ij", points, points[drawn])
        ranked = np.take_along_axis(drawn, np.argsort(-cosines, axis=1), 1)
        return ranked[:, :n_positive], ranked[:, ::-1][:, :n_negative]

    return _buffered([partners(partition) for partition in partitions])


PAIRINGS: dict[str, Callable[[Partitions, int], list[Pairs]]] = {
    "CMVC-G": unfiltered,
    "CCMVC-S": self_only,
    "CCMVC-K": same_cluster,
    "CCMVC-RS": random_candidates,
    "CCMVC-FSF": filtered,
}
