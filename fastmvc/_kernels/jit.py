"""The one place that configures Numba."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

# Full fastmath would make every test for NaN false.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # Kernels allocate nothing, so their slices need no reference counts.
}


class _Cache(FunctionCache):
    """Numba's cache, where a full disk or quota costs only the next start its time."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Processes that compile at once may have saved two signatures under one file name."""
        found = super().load_overload(sig, target_context)
        return found if found is not None and found.signature.args == sig else None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            # The index is written first, and may now name the code of an earlier version.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call, and keep the result on disk where that is possible."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No writable folder for the cache.
        dispatcher._cache = _Cache(function)  # As `cache=True` sets it.
    return dispatcher
