"""Projection onto the simplex, with the dual's value and gradient (CICAG's Theorems 2 and 3)."""

import numpy as np

from fastmvc._kernels.jit import kernel


@kernel
def project_columns(
    scores: np.ndarray, shift: np.ndarray, work: np.ndarray, sums: np.ndarray
) -> float:
    """Replace each column s of the m × b `scores` by z = max(s + shift + μ, 0), with Σz = 1.

    Returns Σ (‖z‖²/2 − ⟨s + shift, z⟩) over the columns, the samples' share of the dual value,
    and writes each anchor's Σz to `sums`. `work` is 4 × b scratch.

    μ is the root of the dual gradient 1 − Σz, found by Newton's method, which is exact here after
    a few steps. Samples lie in columns so that every loop runs across them and vectorizes.
    """
    n_anchors, n_samples = scores.shape
    zero, one = scores.dtype.type(0), scores.dtype.type(1)
    peak, level, mass, support = work[0], work[1], work[2], work[3]
    for j in range(n_samples):
        peak[j], level[j] = -np.inf, -one
    for a in range(n_anchors):
        row, offset = scores[a], shift[a]
        for j in range(n_samples):
            value = row[j] + offset
            row[j] = value
            peak[j] = value if value > peak[j] else peak[j]
    # Measured from the peak, the scores that matter lie in [-1, 0] whatever their size.
    for a in range(n_anchors):
        row = scores[a]
        for j in range(n_samples):
            row[j] -= peak[j]

    for _ in range(n_anchors + 1):
        for j in range(n_samples):
            mass[j], support[j] = zero, zero
        for a in range(n_anchors):
            row = scores[a]
            for j in range(n_samples):
                active = row[j] > level[j]
                mass[j] += row[j] if active else zero
                support[j] += one if active else zero
        moved = 0
        for j in range(n_samples):
            root = (mass[j] - one) / support[j]
            moved += root > level[j]
            level[j] = root if root > level[j] else level[j]
        if moved == 0:
            break

    for j in range(n_samples):
        mass[j] = zero
    for a in range(n_anchors):
        row, total = scores[a], zero
        for j in range(n_samples):
            share = row[j] - level[j] if row[j] > level[j] else zero
            row[j] = share
            mass[j] += share * share
        for j in range(n_samples):
            total += row[j]
        sums[a] = total
    # On the support s + shift = z − μ, and Σz = 1.
    dual = 0.0
    for j in range(n_samples):
        dual -= 0.5 * mass[j] + level[j] + np.float64(peak[j])
    return dual
