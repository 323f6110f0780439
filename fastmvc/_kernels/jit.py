"""The one place that configures Numba."""

from collections.abc import Callable
from typing import Any

import numba

# Full fastmath would make every test for NaN false.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call, and keep the result on disk where that is possible."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No writable folder for the cache.
        return numba.njit(**_OPTIONS)(function)
