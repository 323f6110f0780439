"""Fast multi-view clustering."""

from importlib import import_module
from importlib.metadata import version
from typing import Any

from fastmvc import metrics, ops
from fastmvc._estimators.ccmvc_fsf import CCMVCFSF
from fastmvc._estimators.cicag import CICAG
from fastmvc._estimators.fast_mvc import FastMVC
from fastmvc._files import Dataset, read_views
from fastmvc._storage import load
from fastmvc._views.markers import Features, Graph, Kernel, Partition
from fastmvc._views.splitting import Views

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
