"""Whether a set of square matrices is certainly kernels or certainly graphs."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastmvc._input.markers import Graph, Kernel
from fastmvc._io import names
from fastmvc._io.found import Found, Part


def _block(matrix: Any) -> np.ndarray:
    """The leading block, which stands for a matrix that may be on disk."""
    block = matrix.tocsr()[:1000, :1000].toarray() if issparse(matrix) else matrix[:1000, :1000]
    return np.nan_to_num(np.asarray(block, np.float64))


def _is_symmetric(matrix: Any) -> bool:
    block = _block(matrix) if matrix.shape[0] == matrix.shape[1] else None
    return block is not None and np.abs(block - block.T).max() <= 1e-5 * np.abs(block).max()


def layers(stack: Any) -> list[Any]:
    """The matrices of an n × n × v or v × n × n stack of symmetric ones."""
    (first, middle, last), is_real = stack.shape, stack.dtype.kind in "iubf"
    if is_real and first == middle and _is_symmetric(stack[:, :, 0]):
        return [stack[:, :, layer] for layer in range(last)]
    return [stack[n] for n in range(first)] if is_real and _is_symmetric(stack[0]) else []


def mark(views: list[Part], found: Found) -> None:
    """Mark a cell or a stack, or what a MATLAB file calls a kernel. Distances stay features."""
    first, is_named = views[0], names.is_kernel(views[0].key)
    is_set = first.group or (is_named and first.path.suffix.lower() == ".mat")
    if not is_set or not all(_is_symmetric(view.data) for view in views):
        return
    blocks = [_block(view.data) for view in views]
    is_graph = not is_named and all(b.min() >= 0 and np.mean(b > 0) < 0.5 for b in blocks)
    # No sample is more like another than like itself: the Cauchy-Schwarz inequality.
    bounded = ((b**2 <= 1.0001 * np.outer(np.diag(b).clip(0), np.diag(b))).all() for b in blocks)
    for view in views if is_graph or is_named or all(bounded) else ():
        view.marker, view.samples_in = Graph if is_graph else Kernel, "rows"
        found.note(view.path, f"{view.group or view.name} holds {view.marker.__name__.lower()}s")
