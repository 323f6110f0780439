"""The building blocks, for other tools to embed.

Every function checks its arguments and leaves them unchanged. float32 input is worked on in
float32 and any other in float64. `n_jobs` and `random_state` are as for the estimators.
"""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from fastmvc._backend.arrays import multiply, normalize_rows
from fastmvc._backend.resources import require_memory
from fastmvc._backend.rows import sum_blocks
from fastmvc._backend.simplex import project_rows_on_simplex, score_block
from fastmvc._backend.threads import running
from fastmvc._base import parameters
from fastmvc._ccmvc_fsf import base_partition as partitions
from fastmvc._ccmvc_fsf import pair_mining
from fastmvc._cicag import balance
from fastmvc._input import operands
from fastmvc._input.intake import as_view
from fastmvc._preprocessing.reduction import prepare
from fastmvc._solvers import fusion
from fastmvc._solvers.fusion import Fusion
from fastmvc._solvers.neighbors import find_neighbors
from fastmvc._solvers.pair_buffer import PairBuffer

__all__ = [
    "Fusion",
    "balanced_dual",
    "base_partition",
    "contrastive_loss",
    "fuse_partitions",
    "merge_pairs",
    "mine_pairs",
    "nearest_neighbors",
    "project_balanced",
    "project_simplex",
    "sample_partners",
]


def _rng(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(parameters.draw_seed(random_state))


def _clusters(n_clusters: Any, n_samples: int) -> int:
    if parameters.integer("n_clusters", n_clusters) > n_samples:
        raise ValueError(f"n_clusters={n_clusters} is more than the {n_samples} samples")
    return int(n_clusters)


def base_partition(
    view: Any,
    n_clusters: int,
    *,
    kernel: str = "linear",
    scaling: str = "auto",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """H_t: the k leading eigenvectors of a view's kernel, as `CCMVCFSF` with that `kernel` has it.

    Takes any view that the estimators take, and returns an n × k float32 array. Its columns are
    orthonormal, or zero beyond the view's rank.
    """
    checked, seed = as_view(0, view), parameters.draw_seed(random_state)
    n_clusters, kernel = _clusters(n_clusters, checked.n_rows), parameters.kernel_name(kernel)
    scaling = parameters.scaling_for(scaling, 0, 0)
    require_memory(checked.n_rows * 32 * n_clusters, "base_partition")
    with running(n_jobs):
        rows, rng = np.arange(checked.n_rows), np.random.default_rng(seed)
        projected = partitions.view_components(
            prepare(checked), rows, scaling, n_clusters, kernel, seed
        )
        return partitions.base_partition(projected, n_clusters, kernel, n_clusters, rng)[0]


def nearest_neighbors(
    points: ArrayLike,
    n_neighbors: int,
    *,
    recall: float = 0.9,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """The n × K row numbers of each row's nearest others by cosine, best first.

    It is exact up to 5,000 rows, or with `recall=1`. Beyond, it searches as widely as it takes to
    find about a share `recall` of the true neighbors, judged on 256 rows. Only a positive cosine
    counts; −1 pads a row that has too few.
    """
    values = operands.directions("points", points)
    n_neighbors = parameters.integer("n_neighbors", n_neighbors)
    if n_neighbors > len(values):
        raise ValueError(f"n_neighbors={n_neighbors} is more than the {len(values)} samples")
    recall = parameters.number("recall", recall, 0.01, 1)
    require_memory(8 * len(values) * n_neighbors, "nearest_neighbors")
    with running(n_jobs):
        rows, rng = normalize_rows(values), _rng(random_state)
        return find_neighbors(rows, np.asarray(rows.any(1)), n_neighbors, rng, recall=recall)[0]


def sample_partners(
    partition: ArrayLike,
    n_clusters: int | None = None,
    *,
    n_candidates: int | None = None,
    n_positive: int | None = None,
    n_negative: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Clustering then sample: each sample's positive and negative partners.

    k-means divides the unit rows of the n × k `partition` into `n_clusters` (by default k). The
    counts are as for `CCMVCFSF`. Returns n × m_p and n × m_n row numbers, best first, padded
    with −1.
    """
    values = operands.directions("partition", partition)
    n_samples = len(values)
    n_clusters = _clusters(values.shape[1] if n_clusters is None else n_clusters, n_samples)
    given = parameters.pair_counts(n_candidates, n_positive, n_negative)
    counts = pair_mining.pair_counts(n_samples, n_clusters, *given)
    require_memory(48 * n_samples * sum(counts[1:]), f"{sum(counts[1:]):,} pairs for each sample")
    with running(n_jobs):
        return pair_mining.mine_pairs(values, n_clusters, counts, _rng(random_state))


def merge_pairs(
    partners: Sequence[tuple[ArrayLike, ArrayLike]],
    budget: int | None = None,
    *,
    n_jobs: int | None = None,
) -> sp.csr_array:
    """W of Eq. 10, from the (positive, negative) partners of one view after another.

    W is symmetric, with 5 for a positive pair and −1 for a negative one; a pair listed as both
    is unrelated. A sample keeps at most `budget` partners, the first ranks of every list.
    """
    lists: list[np.ndarray] = []
    for positives, negatives in partners:
        lists.append(
            operands.partner_lists("positives", positives, len(lists[0]) if lists else None)
        )
        lists.append(operands.partner_lists("negatives", negatives, len(lists[0])))
    if not lists:
        raise ValueError("partners is empty")
    total = max(sum(part.shape[1] for part in lists), 1)
    buffer = PairBuffer.empty(
        len(lists[0]), min(parameters.optional_integer("budget", budget) or total, total)
    )
    for number, part in enumerate(lists):
        buffer = buffer.merged(part, number % 2)
    with running(n_jobs):
        return pair_mining.pair_matrix(buffer).tidy()


def mine_pairs(
    partition: ArrayLike,
    n_clusters: int | None = None,
    *,
    n_candidates: int | None = None,
    n_positive: int | None = None,
    n_negative: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> sp.csr_array:
    """The sparse n × n W of one partition: `sample_partners`, then `merge_pairs`."""
    counts = {"n_candidates": n_candidates, "n_positive": n_positive, "n_negative": n_negative}
    partners = sample_partners(
        partition, n_clusters, **counts, random_state=random_state, n_jobs=n_jobs
    )
    return merge_pairs([partners], n_jobs=n_jobs)


def contrastive_loss(partition: ArrayLike, pairs: Any, *, n_jobs: int | None = None) -> float:
    """Tr(CW) with C = HHᵀ/‖H‖² (Eq. 9), for an n × k H and n × n pairs W. Higher is better."""
    values = operands.matrix("partition", partition)
    weights = operands.pair_matrix(pairs, len(values), values.dtype)
    size = np.einsum("ij,ij->", values, values, dtype=np.float64)
    if not size:
        raise ValueError("partition is all zeros")
    with running(n_jobs):
        product = multiply(weights, values)
    return float(np.einsum("ij,ij->", values, product, dtype=np.float64) / size)


def fuse_partitions(
    previous: ArrayLike,
    current: ArrayLike,
    pairs: Any,
    weight: float,
    *,
    tol: float = 1e-4,
    max_iter: int = 300,
    n_jobs: int | None = None,
) -> Fusion:
    """Maximize Tr(Hᵀ(previous + current·M)) + weight·Tr(Hᵀ·pairs·H) (Eq. 13).

    Parameters
    ----------
    previous, current : array-like of shape (n_samples, k)
        The consensus so far, and the new base partition.
    pairs : sparse matrix or array-like of shape (n_samples, n_samples), or None
        W. It may be indefinite.
    weight : float
        λ/k, at least 0.
    tol : float
        Stop at this relative gain.
    max_iter : int
        The most iterations.
    """
    old = operands.matrix("previous", previous)
    new = operands.matrix("current", current, old.dtype)
    if old.shape != new.shape or old.shape[1] > old.shape[0]:
        raise ValueError(
            f"previous and current need one shape (n, k ≤ n), not {old.shape} and {new.shape}"
        )
    pairs = sp.csr_array((len(old),) * 2) if pairs is None else pairs
    weights, weight = (
        operands.pair_matrix(pairs, len(old), old.dtype),
        parameters.number("weight", weight),
    )
    limits = parameters.number("tol", tol), parameters.integer("max_iter", max_iter)
    require_memory(12 * len(old) * (old.shape[1] + 16) * old.itemsize, "fuse_partitions")
    with running(n_jobs):
        result = fusion.fuse(old, new, operands.symmetric(weights), weight, *limits)
    if not result.converged:
        warnings.warn("fuse_partitions reached max_iter", ConvergenceWarning, stacklevel=2)
    return result


def _scores_of(block: np.ndarray) -> np.ndarray:
    return block.T.copy()


def project_simplex(scores: ArrayLike, *, n_jobs: int | None = None) -> np.ndarray:
    """The nearest n × m matrix to `scores` whose rows are non-negative and sum to 1."""
    values = operands.matrix("scores", scores)
    with running(n_jobs):
        return project_rows_on_simplex(values)


def project_balanced(scores: ArrayLike, *, n_jobs: int | None = None) -> np.ndarray:
    """The nearest n × m matrix to `scores` that is non-negative, with rows that sum to 1 and
    columns that sum to n/m (to 1e-9 in float64 and 1e-5 in float32, relatively)."""
    values = operands.matrix("scores", scores)
    tol = 1e-5 if values.dtype == np.float32 else 1e-9
    with running(n_jobs):
        dual = balance.balance_from_cold(_scores_of, values, tol)
        if not dual.converged:
            warnings.warn("project_balanced missed its tolerance", ConvergenceWarning, stacklevel=2)
        return project_rows_on_simplex(values, dual.shift)


def balanced_dual(
    scores: ArrayLike, shift: ArrayLike, *, n_jobs: int | None = None
) -> tuple[float, np.ndarray]:
    """The dual of `project_balanced` at ν = `shift`, with the rows' multipliers μ at their optimum.

    Returns the value Σ(‖z‖²/2 − ⟨s + ν, z⟩) + (n/m)·Σν, z being the simplex projection of each row
    s + ν, and the gradient n/m − column sums. At ν = 0 the value is that of `project_simplex`.
    """
    values = operands.matrix("scores", scores)
    at = operands.vector("shift", shift, values.shape[1])
    step = partial(balance.dual_step, _scores_of, at, False, 16)
    with running(n_jobs):
        value, gradient, _ = sum_blocks(step, values, score_block(values.shape[1]))
    return float(value), gradient
