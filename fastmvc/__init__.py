"""Fast multi-view clustering."""

from importlib import import_module
from importlib.metadata import version
from typing import Any

from fastmvc import metrics, ops
from fastmvc._ccmvc_fsf.estimator import CCMVCFSF
from fastmvc._cicag.estimator import CICAG
from fastmvc._describe import describe
from fastmvc._fastmvc.estimator import FastMVC
from fastmvc._input.markers import Features, Graph, Kernel, Partition
from fastmvc._input.splitting import Views
from fastmvc._io import Dataset, read_views
from fastmvc._load import load

__all__ = [
    "CCMVCFSF",
    "CICAG",
    "Dataset",
    "FastMVC",
    "Features",
    "Graph",
    "Kernel",
    "Partition",
    "Views",
    "describe",
    "load",
    "metrics",
    "ops",
    "read_views",
]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module(".plot", __name__)
    if name == "__version__":
        return version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
