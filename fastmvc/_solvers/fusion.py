"""Eq. 13 of the CCMVC-FSF paper: Algorithm 1, and lines 4 to 9 of Algorithm 2.

FastMVC and the embedding of a graph solve the same equation, which is why it is here.
"""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import Sparse, cross, gram, multiply, pad, padded
from fastmvc._backend.threads import parallel_map, parallel_sum
from fastmvc._kernels.ascent import add_gradient, step_traces
from fastmvc._solvers.algebra import inverse_root, procrustes

_MAX_MOMENTUM = 0.95


@dataclass(frozen=True)
class Fusion:
    """The result of fusing two partitions.

    Attributes
    ----------
    consensus : ndarray of shape (n_samples, k)
        H*, with orthonormal columns.
    rotation : ndarray of shape (k, k)
        M, which turns the current partition towards the consensus.
    objective : ndarray of shape (n_iter,)
        The value after each iteration. It never falls.
    converged : bool
        Whether the gain fell below the tolerance before the iterations ran out.

    Examples
    --------
    >>> import numpy as np
    >>> from fastmvc import ops
    >>> partition = np.eye(4, 2)
    >>> fusion = ops.fuse_partitions(partition, partition[:, ::-1], None, 0)
    >>> np.allclose(fusion.rotation, [[0, 1], [1, 0]]), bool(fusion.converged)
    (True, True)
    """

    consensus: np.ndarray
    rotation: np.ndarray
    objective: np.ndarray
    converged: bool


@dataclass
class _Point:
    """An iterate H, with W·H and what is known of it. Rows are padded."""

    consensus: np.ndarray
    product: np.ndarray
    rotation: np.ndarray
    value: float = -np.inf


class _Problem:
    """The block steps of one problem."""

    def __init__(
        self, previous: np.ndarray, current: np.ndarray, pairs: Sparse, weight: float
    ) -> None:
        self.previous = pad(previous)
        self.current = self.previous if current is previous else pad(current)
        self.pairs, self.weight = pairs, weight
        self.rank, self.dtype = previous.shape[1], previous.dtype
        self.target = padded(len(previous), self.rank, self.dtype)
        self.blocks = pairs.row_blocks(self.target.shape[1])

    def point(self) -> _Point:
        consensus, product = (padded(len(self.target), self.rank, self.dtype) for _ in range(2))
        return _Point(consensus, product, np.eye(self.rank))

    def _square(self, matrix: np.ndarray) -> np.ndarray:
        result = np.zeros((self.target.shape[1],) * 2, self.dtype)
        result[: self.rank, : self.rank] = matrix
        return result

    def ascend(self, now: _Point, old: _Point, shift: float, momentum: float, new: _Point) -> None:
        """One round of Algorithm 1, for Eq. 15.

        Line 3 is K = previous + current·M + (2·weight·W + shift)·Y, Y being H run ahead. Lines 4
        and 5, H = UVᵀ from the SVD of K, need only KᵀK.
        """
        mix = np.outer([1 + momentum, -momentum], [shift, 2 * self.weight])
        factors, rotation = mix.ravel().astype(self.dtype), self._square(now.rotation)
        arrays = now.consensus, now.product, old.consensus, old.product

        def form_target(span: slice) -> np.ndarray:
            target = np.matmul(self.current[span], rotation, out=self.target[span])
            target += self.previous[span]
            add_gradient(*(array[span].ravel() for array in arrays), factors, target.ravel())
            return gram(target[:, : self.rank])

        root = self._square(inverse_root(parallel_sum(form_target, self.blocks)))
        parallel_map(
            lambda span: np.matmul(self.target[span], root, out=new.consensus[span]), self.blocks
        )

    def evaluate(self, new: _Point, now: _Point) -> float:
        """Eq. 16 and the objective at `new`. Returns the curvature along the step from `now`."""
        arrays = new.consensus, new.product, now.consensus, now.product, self.previous

        def step(span: slice) -> tuple[np.ndarray, np.ndarray]:
            self.pairs.rows_times(span, new.consensus, new.product[span])
            traces = step_traces(*(array[span].ravel() for array in arrays))
            return np.array(traces), self.current[span].T @ new.consensus[span]

        (memory, contrast, length, curvature), overlap = parallel_sum(step, self.blocks)
        overlap = overlap[: self.rank, : self.rank]
        new.rotation = procrustes(overlap)
        new.value = float(memory + np.vdot(new.rotation, overlap) + self.weight * contrast)
        return float(2 * self.weight * curvature / length) if length > 1e-9 else 0.0


def _start(previous: np.ndarray, current: np.ndarray) -> tuple[np.ndarray, float]:
    """The maximizer without pairs, and the size of its target. Missing rank is filled at random."""
    target = previous + multiply(current, procrustes(cross(current, previous)))
    squares, axes = np.linalg.eigh(gram(target))
    size = float(np.sqrt(max(squares[-1], 0))) or 1.0
    missing = axes[:, squares < (1e-3 * size) ** 2]
    if missing.size:
        noise = np.random.default_rng(0).standard_normal((len(target), missing.shape[1]))
        target += multiply(noise, missing.T * (0.1 * size / np.sqrt(len(target))))
    return multiply(target, inverse_root(gram(target))), size


def fuse(
    previous: np.ndarray,
    current: np.ndarray,
    pairs: Sparse,
    weight: float,
    tol: float = 1e-4,
    max_iter: int = 300,
) -> Fusion:
    """Maximize Tr(Hᵀ(previous + current·M)) + weight·Tr(Hᵀ·pairs·H) over orthonormal H and M.

    `pairs` is symmetric but indefinite, so the printed step can oscillate. Adding σ·H to W·H
    changes no maximizer, and a step D is sure to ascend if σ ≥ −⟨D, W·D⟩/⟨D, D⟩. So σ is raised
    to the worst curvature met, which is at most −λ_min(W), and a step that falls is taken back.
    """
    problem = _Problem(previous, current, pairs, weight)
    old, now, new = problem.point(), problem.point(), problem.point()
    # Algorithm 1, line 1, and Algorithm 2, line 4.
    now.consensus[:, : problem.rank], size = _start(previous, current)
    problem.evaluate(now, now)
    # Some shift from the outset keeps the target at full rank.
    shift, run, history, converged = 0.05 * size, 0, [], False
    for _ in range(max_iter):  # Algorithm 2, line 5.
        momentum = min(run / (run + 3), _MAX_MOMENTUM)
        problem.ascend(now, old, shift, momentum, new)  # Line 6.
        curvature = problem.evaluate(new, now)  # Line 7.
        gain, enough = new.value - now.value, tol * abs(now.value)
        oscillating = curvature < -shift / 2
        if oscillating:
            shift = max(shift, -2.2 * curvature)
        if gain > 0:
            old, now, new, run = now, new, old, run + 1
        else:
            run = 0
        history.append(now.value)
        # Line 9. Momentum can overshoot. A plain step with enough shift falls only by rounding.
        if gain <= enough and (gain > 0 or not momentum) and not oscillating:
            converged = True
            break
    consensus = np.ascontiguousarray(now.consensus[:, : problem.rank])
    return Fusion(consensus, now.rotation.astype(problem.dtype), np.array(history), converged)
