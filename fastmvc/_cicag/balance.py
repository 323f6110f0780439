"""The dual of the balanced projection (Theorem 3 of the CICAG paper).

    minimize ‖Z − S‖²/2  over  Z ≥ 0, rows summing to 1, columns summing to n/m

has Z = max(S + μ1ᵀ + 1νᵀ, 0). The kernel solves μ row by row, so only ν is iterated.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastmvc._backend.blocks import Block, Rows
from fastmvc._backend.rows import sum_blocks
from fastmvc._backend.simplex import project_on_simplex, score_block

# Newton's matrix is m × m. Beyond this size L-BFGS keeps a pass linear in m.
NEWTON_ANCHORS = 256

Scores = Callable[[Block], np.ndarray]
"""From a block of rows to a fresh, C-ordered m × b array of its scores."""


def dual_step(
    scores_of: Scores, shift: np.ndarray, newton: bool, thinning: int, block: Block
) -> tuple[float, np.ndarray, np.ndarray]:
    """One block's share of the dual's value and gradient, and of its curvature: the matrix for
    `newton`, else the diagonal, estimated from one in `thinning` rows."""
    graph = scores_of(block)
    value, sums = project_on_simplex(graph, shift)
    share = graph.shape[1] / len(shift)
    active = (graph[:, ::thinning] > 0).astype(graph.dtype)
    inverse_support = 1 / (np.ones(len(shift), graph.dtype) @ active)
    counts = active @ np.ones_like(inverse_support)
    if newton:
        curvature = np.diag(counts) - (active * inverse_support) @ active.T
    else:
        curvature = counts - active @ inverse_support
    return value + share * shift.sum(), share - sums, curvature * (graph.shape[1] / active.shape[1])


@dataclass(frozen=True)
class Balance:
    """ν, and whether the column sums met the tolerance."""

    shift: np.ndarray
    converged: bool


def _direction(
    gradient: np.ndarray, curvature: np.ndarray, damping: float, steps: deque
) -> np.ndarray:
    """Damped Newton, or L-BFGS's two loops around the damped diagonal."""
    if curvature.ndim == 2:
        return np.linalg.solve(curvature + damping * np.eye(len(gradient)), gradient)
    direction, factors, diagonal = gradient.copy(), [], curvature + damping
    for step, change in reversed(steps):
        factors.append(step @ direction / (step @ change))
        direction -= factors[-1] * change
    direction /= diagonal
    for (step, change), factor in zip(steps, reversed(factors), strict=True):
        direction += step * (factor - change @ direction / (step @ change))
    return direction


def balance(
    scores_of: Scores,
    source: Rows,
    shift: np.ndarray,
    tol: float,
    max_passes: int = 200,
    newton_anchors: int = NEWTON_ANCHORS,
) -> Balance:
    """Maximize the dual from ν = `shift`, until each column sum is n/m to a relative `tol`."""
    share, block = source.shape[0] / len(shift), score_block(len(shift))
    thinning = int(np.clip(share // 200, 1, 16))

    def evaluate(at: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        return sum_blocks(
            partial(dual_step, scores_of, at, len(shift) <= newton_anchors, thinning), source, block
        )

    value, gradient, curvature = evaluate(shift)
    caution, steps = 1.0, deque[tuple[np.ndarray, np.ndarray]](maxlen=30)
    for _ in range(max_passes):
        error = np.abs(gradient).max()
        if error <= tol * share:
            return Balance(shift, True)
        # Where no row is shared the dual is flat, and the damping alone sets the step's length.
        direction = _direction(gradient, curvature, caution * error + 1e-7 * share, steps)
        direction -= direction.mean()
        new_value, new_gradient, new_curvature = evaluate(shift + direction)
        # Near the top, rounding hides the gain in value; the slope still shows it.
        slope, new_slope = gradient @ direction, new_gradient @ direction
        if new_slope >= 0 or new_value > value or np.abs(new_gradient).max() < error / 2:
            if slope - new_slope > 1e-10 * slope:
                steps.append((direction, gradient - new_gradient))
            caution /= 3 if new_slope > 0.25 * slope else 1
            shift, value = shift + direction, new_value
            gradient, curvature = new_gradient, new_curvature
        else:
            caution *= 6
            steps.clear()
    return Balance(shift, bool(np.abs(gradient).max() <= tol * share))


def balance_from_cold(scores_of: Scores, scores: np.ndarray, tol: float) -> Balance:
    """`balance` without a warm start: from the column means, by way of a sample of the rows."""
    n_samples, n_anchors = scores.shape
    sample = scores[:: max(1, n_samples // max(4096, 64 * n_anchors))]
    shift = -sample.mean(0, np.float64)
    if len(sample) < n_samples:
        shift = balance(scores_of, sample, shift, 1e-2).shift
    # A tight tolerance needs Newton, for as long as its matrix is affordable.
    return balance(scores_of, scores, shift, tol, 5000, 2048)
