"""The element-wise parts of one step of CCMVC-FSF's Algorithm 1."""

import numpy as np

from fastmvc._kernels.jit import kernel


@kernel
def add_gradient(
    consensus: np.ndarray,
    product: np.ndarray,
    old_consensus: np.ndarray,
    old_product: np.ndarray,
    factors: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add H, W·H and their previous values to `out`, each times its factor. Arrays are flat."""
    a, b, c, d = factors[0], factors[1], factors[2], factors[3]
    for e in range(len(out)):
        out[e] += a * consensus[e] + b * product[e] + c * old_consensus[e] + d * old_product[e]


@kernel
def step_traces(
    consensus: np.ndarray,
    product: np.ndarray,
    old_consensus: np.ndarray,
    old_product: np.ndarray,
    previous: np.ndarray,
) -> tuple[float, float, float, float]:
    """⟨H, previous⟩ and ⟨H, W·H⟩ = k·Tr(CW); ⟨D, D⟩ and ⟨D, W·D⟩ for the step D. All are flat."""
    memory = contrast = length = curvature = 0.0
    for e in range(len(consensus)):
        step = consensus[e] - old_consensus[e]
        memory += consensus[e] * previous[e]
        contrast += consensus[e] * product[e]
        length += step * step
        curvature += step * (product[e] - old_product[e])
    return memory, contrast, length, curvature
