"""Checks of a SciPy sparse matrix's structure."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def checked_csr(matrix: Any) -> sp.csr_array:
    """`matrix` as CSR. Its indices are checked first: SciPy's loops, like ours, trust them."""
    if matrix.ndim != 2:
        raise ValueError(f"a sparse matrix must be 2-D, not of shape {matrix.shape}")
    try:
        if matrix.format == "coo":
            matrix = sp.coo_array((matrix.data, matrix.coords), matrix.shape)
            # Repeated entries are summed, which must not wrap around in a small integer type.
            matrix = matrix if matrix.dtype.kind in "fc" else matrix.astype(np.float64)
        elif matrix.format == "dia":
            matrix = sp.dia_array((matrix.data, matrix.offsets), matrix.shape)
        elif matrix.format == "lil":
            lengths = [*map(len, matrix.rows)]
            if lengths != [*map(len, matrix.data)] or len(lengths) != matrix.shape[0]:
                raise ValueError("its rows and values differ in length")
        elif matrix.format != "dok":
            matrix = _checked_compressed(matrix)
        return (
            sp.csr_array(matrix) if matrix.format == "csr" else _checked_compressed(matrix.tocsr())
        )
    except (ValueError, IndexError, OverflowError) as error:
        raise ValueError(f"the sparse matrix is malformed: {error}") from None


def _checked_compressed(matrix: Any) -> Any:
    # A new wrapper, because checking may rebind the arrays of the object that it is given.
    arrays = matrix.data, matrix.indices, matrix.indptr
    matrix = getattr(sp, f"{matrix.format}_array")(arrays, matrix.shape)
    matrix.check_format(full_check=True)
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError("indptr must not decrease")
    return matrix
