"""The plain versions kept with the tests.

They are loaded by path: putting the checkout on sys.path would hide the fastmvc that asv built.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from fastmvc._ccmvc_fsf.pair_mining import pair_counts

VERSIONS = ["fast", "plain"]


@cache
def plain() -> ModuleType:
    spec = spec_from_file_location("plain", Path(__file__).parents[2] / "tests" / "plain.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def default_counts(n_samples: int, k: int) -> dict[str, int]:
    """The library's numbers of candidates and pairs, so that a plain version mines as many."""
    counts = pair_counts(n_samples, k, None, None, None)
    return dict(zip(("n_candidates", "n_positive", "n_negative"), counts, strict=True))


@dataclass(frozen=True)
class Twins:
    """One computation by the library and in plain NumPy."""

    fast: Callable[[], Any]
    plain: Callable[[], Any]
