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
    """The base partition H_t of `CCMVCFSF`: the k leading eigenvectors of a view's kernel.

    Parameters
    ----------
    view : matrix, data frame, Kernel, Graph or Partition
        Any view that the estimators take.
    n_clusters : int
        k, the number of eigenvectors.
    kernel : {"linear", "smoothed", "neighbors"}, default="linear"
        As for `CCMVCFSF`.
    scaling : str, default="auto"
        As for `FastMVC`.
    random_state, n_jobs
        As for `FastMVC`.

    Returns
    -------
    ndarray of shape (n_samples, n_clusters)
        In float32. Its columns are orthonormal, or zero beyond the view's rank.

    References
    ----------
    Wan et al., "Contrastive Continual Multiview Clustering With Filtered Structural Fusion", 2024.
    https://doi.org/10.1109/TNNLS.2024.3502455

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import ops
    >>> X, _ = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> partition = ops.base_partition(X, 3, random_state=0)
    >>> np.allclose(partition.T @ partition, np.eye(3), atol=1e-3)
    True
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
    """Each row's nearest other rows by cosine similarity.

    The search is exact up to 5,000 rows, or with ``recall=1``, and else approximate.

    Parameters
    ----------
    points : array-like of shape (n_samples, n_features)
    n_neighbors : int
    recall : float, default=0.9
        The share of the true neighbors to find, as estimated on 256 rows.
    random_state, n_jobs
        As for `FastMVC`.

    Returns
    -------
    ndarray of shape (n_samples, n_neighbors)
        Row numbers, nearest first. Only a positive cosine counts; −1 pads a row that has too few.

    Examples
    --------
    >>> from fastmvc import ops
    >>> ops.nearest_neighbors([[1, 0], [1, 0.1], [0, 1], [0.1, 1]], 1).tolist()
    [[1], [0], [3], [2]]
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
    """Each sample's positive and negative partners, by the paper's "clustering then sample".

    k-means clusters the unit rows of `partition`. A sample's positives are the nearest of random
    candidates from its own cluster, and its negatives the farthest of those from the others.

    Parameters
    ----------
    partition : array-like of shape (n_samples, k)
        A base partition.
    n_clusters : int, optional
        The number of k-means clusters; by default k.
    n_candidates, n_positive, n_negative : int, optional
        As for `CCMVCFSF`.
    random_state, n_jobs
        As for `FastMVC`.

    Returns
    -------
    positives : ndarray of shape (n_samples, n_positive)
        Row numbers, nearest first, padded with −1.
    negatives : ndarray of shape (n_samples, n_negative)
        Row numbers, farthest first, padded with −1.

    References
    ----------
    Wan et al., "Contrastive Continual Multiview Clustering With Filtered Structural Fusion", 2024.
    https://doi.org/10.1109/TNNLS.2024.3502455

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import ops
    >>> X, y = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> partition = ops.base_partition(X, 3, random_state=0)
    >>> positives, negatives = ops.sample_partners(partition, random_state=0)
    >>> bool((y[positives[:, 0]] == y).all()), bool((y[negatives[:, 0]] != y).all())
    (True, True)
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
    """The pair matrix W of Eq. 10, from the partners of one view after another.

    W is symmetric, with 5 for a positive pair, −1 for a negative one, and 0 for one listed as both.

    Parameters
    ----------
    partners : sequence of (positives, negatives)
        For each view, two arrays of row numbers as `sample_partners` returns them.
    budget : int, optional
        The most partners that a sample keeps: the first ranks of every list. By default all.
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    sparse array of shape (n_samples, n_samples)

    References
    ----------
    Wan et al., "Contrastive Continual Multiview Clustering With Filtered Structural Fusion", 2024.
    https://doi.org/10.1109/TNNLS.2024.3502455

    Examples
    --------
    >>> from fastmvc import ops
    >>> positives, negatives = [[1], [0], [-1]], [[2], [-1], [0]]
    >>> ops.merge_pairs([(positives, negatives)]).toarray().tolist()
    [[0.0, 5.0, -1.0], [5.0, 0.0, 0.0], [-1.0, 0.0, 0.0]]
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
    """The pair matrix W of one partition: `sample_partners`, then `merge_pairs`.

    Parameters
    ----------
    partition : array-like of shape (n_samples, k)
        A base partition.
    n_clusters : int, optional
        The number of k-means clusters; by default k.
    n_candidates, n_positive, n_negative : int, optional
        As for `CCMVCFSF`.
    random_state, n_jobs
        As for `FastMVC`.

    Returns
    -------
    sparse array of shape (n_samples, n_samples)
        5 for a positive pair, and −1 for a negative one.

    References
    ----------
    Wan et al., "Contrastive Continual Multiview Clustering With Filtered Structural Fusion", 2024.
    https://doi.org/10.1109/TNNLS.2024.3502455

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import ops
    >>> X, _ = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> partition = ops.base_partition(X, 3, random_state=0)
    >>> pairs = ops.mine_pairs(partition, random_state=0)
    >>> pairs.shape, float(pairs.min()), float(pairs.max())
    ((300, 300), -1.0, 5.0)
    """
    counts = {"n_candidates": n_candidates, "n_positive": n_positive, "n_negative": n_negative}
    partners = sample_partners(
        partition, n_clusters, **counts, random_state=random_state, n_jobs=n_jobs
    )
    return merge_pairs([partners], n_jobs=n_jobs)


def contrastive_loss(partition: ArrayLike, pairs: Any, *, n_jobs: int | None = None) -> float:
    """Tr(CW) with C = HHᵀ/‖H‖² (Eq. 9): how well a partition agrees with the pairs.

    Parameters
    ----------
    partition : array-like of shape (n_samples, k)
        H.
    pairs : sparse matrix or array-like of shape (n_samples, n_samples)
        W.
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    float
        Higher is better, despite the paper's name for it.

    References
    ----------
    Wan et al., "Contrastive Continual Multiview Clustering With Filtered Structural Fusion", 2024.
    https://doi.org/10.1109/TNNLS.2024.3502455

    Examples
    --------
    >>> from fastmvc import ops
    >>> pairs = [[0, 5], [5, 0]]
    >>> ops.contrastive_loss([[1, 0], [1, 0]], pairs), ops.contrastive_loss([[1, 0], [0, 1]], pairs)
    (5.0, 0.0)
    """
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
    tol : float, default=1e-4
        Stop at this relative gain.
    max_iter : int, default=300
        The most iterations.
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    Fusion
        The consensus H, the rotation M and the objective's history.

    References
    ----------
    Wan et al., "Contrastive Continual Multiview Clustering With Filtered Structural Fusion", 2024.
    https://doi.org/10.1109/TNNLS.2024.3502455

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import ops
    >>> X, _ = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> previous, current = (ops.base_partition(half, 3) for half in (X[:, :10], X[:, 10:]))
    >>> pairs = ops.mine_pairs(previous, random_state=0)
    >>> ops.fuse_partitions(previous, current, pairs, weight=0.01).consensus.shape
    (300, 3)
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
    """The nearest matrix to `scores` whose rows are non-negative and sum to 1.

    Parameters
    ----------
    scores : array-like of shape (n_samples, n_anchors)
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    ndarray of shape (n_samples, n_anchors)

    Examples
    --------
    >>> from fastmvc import ops
    >>> ops.project_simplex([[2.0, 0.0], [0.5, 0.0]]).tolist()
    [[1.0, 0.0], [0.75, 0.25]]
    """
    values = operands.matrix("scores", scores)
    with running(n_jobs):
        return project_rows_on_simplex(values)


def project_balanced(scores: ArrayLike, *, n_jobs: int | None = None) -> np.ndarray:
    """As `project_simplex`, with columns that each sum to n_samples / n_anchors.

    The column sums are met to a relative 1e-9 in float64, and 1e-5 in float32.

    Parameters
    ----------
    scores : array-like of shape (n_samples, n_anchors)
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    ndarray of shape (n_samples, n_anchors)

    References
    ----------
    Lu et al., "Capturing Individuality and Commonality Between Anchor Graphs for Multi-View
    Clustering", 2025. https://doi.org/10.24963/ijcai.2025/652

    Examples
    --------
    >>> from fastmvc import ops
    >>> ops.project_balanced([[1.0, 0.0], [0.0, 0.0]]).round(3).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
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
    """The value and gradient of the dual of `project_balanced`, for n samples and m anchors.

    The multipliers μ of the row sums are at their optimum.

    Parameters
    ----------
    scores : array-like of shape (n_samples, n_anchors)
    shift : array-like of shape (n_anchors,)
        ν, the multipliers of the column sums.
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    value : float
        Σ(‖z‖²/2 − ⟨s + ν, z⟩) + (n/m)·Σν, where z is the simplex projection of each row s + ν.
    gradient : ndarray of shape (n_anchors,)
        n/m minus the column sums of those projections.

    References
    ----------
    Lu et al., "Capturing Individuality and Commonality Between Anchor Graphs for Multi-View
    Clustering", 2025. https://doi.org/10.24963/ijcai.2025/652

    Examples
    --------
    >>> from fastmvc import ops
    >>> value, gradient = ops.balanced_dual([[1.0, 0.0], [0.0, 0.0]], [0.0, 0.0])
    >>> value, gradient.tolist()
    (-0.25, [-0.5, 0.5])
    """
    values = operands.matrix("scores", scores)
    at = operands.vector("shift", shift, values.shape[1])
    step = partial(balance.dual_step, _scores_of, at, False, 16)
    with running(n_jobs):
        value, gradient, _ = sum_blocks(step, values, score_block(values.shape[1]))
    return float(value), gradient
