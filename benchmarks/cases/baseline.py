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

VERSIONS = ["fast", "plain"]


@cache
def plain() -> ModuleType:
    spec = spec_from_file_location("plain", Path(__file__).parents[2] / "tests" / "plain.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@dataclass(frozen=True)
class Twins:
    """One computation by the library and in plain NumPy."""

    fast: Callable[[], Any]
    plain: Callable[[], Any]
