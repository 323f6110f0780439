"""Eq. 13 with any pairs, and the paper's two baselines. A history is H* after each view."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import polar

from benchmarks.reproduce.pairings import PAIRINGS, Factored, Pairs, Partitions
from benchmarks.reproduce.protocol import LAMBDAS
from fastmvc import ops

CONTINUAL = "CMVC (Eq. 5)"
LATE_FUSION = "Late fusion (Eq. 3)"


def fuse(previous: np.ndarray, current: np.ndarray, pairs: Pairs, weight: float) -> np.ndarray:
    """H* of Eq. 13."""
    if not isinstance(pairs, Factored):
        return ops.fuse_partitions(previous, current, pairs, weight, n_jobs=1).consensus
    # No iterate leaves the span of the partitions and the factors, so solve in a basis of it.
    basis = np.linalg.qr(np.hstack([previous, current, pairs.factors]))[0]
    factors = basis.T @ pairs.factors
    small = (factors * pairs.weights) @ factors.T
    return basis @ fuse(basis.T @ previous, basis.T @ current, small, weight)


def continual(
    partitions: Partitions,
    pairs: Sequence[Pairs] | None = None,
    lam: float = 0.0,
    memory: float = 1.0,
) -> list[np.ndarray]:
    """Algorithm 2. Without pairs it is Eq. 5, whose λ is `memory`."""
    history = [partitions[0]]
    for current, buffer in zip(partitions, pairs or [None] * len(partitions), strict=True):
        history.append(fuse(memory * history[-1], current, buffer, lam / current.shape[1]))
    return history[1:]


def late_fusion(partitions: Partitions, tol: float = 1e-6) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 3, which needs all views at once. Returns H and the views' weights β."""
    consensus, value = continual(partitions)[-1].astype(float), 0.0
    while True:
        turned = np.array([part @ polar(part.T @ consensus)[0] for part in partitions])
        traces = np.einsum("pij,ij->p", turned, consensus)
        before, value = value, float(np.linalg.norm(traces))
        consensus = polar(np.tensordot(traces / value, turned, 1))[0]
        if value - before <= tol * value:
            return consensus, traces / value


def over_grid(partitions: Partitions, pairs: Sequence[Pairs]) -> Iterator[list[np.ndarray]]:
    return (continual(partitions, pairs, lam) for lam in LAMBDAS)


def histories(method: str, partitions: Partitions, seed: int) -> Iterator[list[np.ndarray]]:
    """A method's history at each value of its λ, or its only one."""
    if method == "IMVC":
        yield continual(partitions)
    elif method == LATE_FUSION:
        yield [late_fusion(partitions[: t + 1])[0] for t in range(len(partitions))]
    elif method == CONTINUAL:
        # As many values as the other methods have, centered on equal weight.
        yield from (continual(partitions, memory=2**5 * lam) for lam in LAMBDAS)
    else:
        yield from over_grid(partitions, PAIRINGS[method](partitions, seed))
