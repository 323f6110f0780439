"""What a new process pays before its first result."""

import os
import subprocess
import sys
import tempfile

_IMPORT = """
import time, sklearn.cluster
start = time.perf_counter()
from fastmvc import FastMVC
print(time.perf_counter() - start)
"""
_FIRST_FIT = """
import time, numpy
from fastmvc import {name}
rng = numpy.random.default_rng(0)
views = [rng.normal(numpy.arange(600)[:, None] % 3, size=(600, width)) for width in (20, 30)]
marks = [time.perf_counter()]
for _ in range(2):
    {name}(3, random_state=0).fit(views)
    marks.append(time.perf_counter())
print(2 * marks[1] - marks[0] - marks[2])
"""


def _printed(code: str, **variables: str) -> float:
    command = [sys.executable, "-c", code]
    return float(subprocess.check_output(command, env=os.environ | variables))


def import_seconds(repeats: int = 3) -> float:
    """Beyond importing sklearn.cluster."""
    return min(_printed(_IMPORT) for _ in range(repeats))


def first_fit_seconds(name: str) -> tuple[float, float]:
    """What a process's first fit takes beyond its second: with an empty cache, and a filled one."""
    code = _FIRST_FIT.format(name=name)
    with tempfile.TemporaryDirectory() as cache:
        return _printed(code, NUMBA_CACHE_DIR=cache), _printed(code, NUMBA_CACHE_DIR=cache)
