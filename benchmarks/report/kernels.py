"""How near each kernel comes to the machine's limit, on one thread."""

import re
from typing import Any

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cases.kernels import KERNELS
from benchmarks.cases.methods import PLAIN_SAMPLES
from benchmarks.measure import timed
from benchmarks.report.parts import BLANK, Header, Parts, Size, figures

# Packed arithmetic only: scalar code also moves and clears whole registers.
_PACKED = r"\bv?(?:(?:add|sub|mul|max|min|sqrt|cmp\w*|fn?m(?:add|sub)\d+)p[sd]|pminsd)\s.*%"
_WIDTHS = {
    "512 bits": f"{_PACKED}zmm",
    "256 bits": f"{_PACKED}ymm",
    "128 bits": rf"{_PACKED}xmm|\bf(?:add|sub|mul|mla|cmgt)\b.*\.(?:4s|2d)",
}


def _best(action: Any) -> float:
    return timed(action, 50, 0.2)[0]


def _gemm_rate() -> float:
    left, right, out = np.ones((3, 1024, 1024), np.float32)
    return 2 * 1024**3 / _best(lambda: np.matmul(left, right, out=out))


def _bandwidth(n_bytes: int) -> float:
    """The better of reading and of copying this much, in whichever cache it fits."""
    first, second = np.ones((2, n_bytes // 8), np.float32)
    return n_bytes / min(_best(lambda: first @ second), _best(lambda: np.copyto(first, second)))


def _vectors(kernel: Any) -> str:
    """The widest vector arithmetic in a kernel. Code from Numba's cache cannot be inspected."""
    if kernel is None:
        return "no (Cython)"
    fresh = numba.core.registry.CPUDispatcher(kernel.py_func, targetoptions=kernel.targetoptions)
    fresh.compile(kernel.signatures[0])
    code = fresh.inspect_asm(fresh.signatures[0])
    return next((width for width, pattern in _WIDTHS.items() if re.search(pattern, code)), "no")


def run(size: Size) -> Parts:
    with threadpool_limits(1):
        gemm = _gemm_rate()
        columns = ["ms", "GFLOP/s", "GB/s", "Bound by", "Share of the bound", "Vectorized"]
        yield Header(["Kernel, one thread", *columns])
        yield ["float32 GEMM", BLANK, figures(gemm / 1e9), *[BLANK] * 4]
        for name, make in KERNELS.items():
            case = make(size(PLAIN_SAMPLES))
            case.fast()
            seconds, bandwidth = _best(case.fast), _bandwidth(case.n_bytes)
            least, bound = max(
                (case.flops / gemm, "GEMM rate"),
                (case.n_bytes / bandwidth, f"{bandwidth / 1e9:.0f} GB/s"),
            )
            rates = (figures(work / seconds / 1e9) for work in (case.flops, case.n_bytes))
            share, vectors = f"{least / seconds:.0%}", _vectors(case.numba_kernel)
            yield [f"`{name}`", figures(1e3 * seconds), *rates, bound, share, vectors]
