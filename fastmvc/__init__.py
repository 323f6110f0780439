"""Fast multi-view clustering."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastmvc import metrics, ops
    from fastmvc._ccmvc_fsf.estimator import CCMVCFSF
    from fastmvc._cicag.estimator import CICAG
    from fastmvc._describe import describe
    from fastmvc._fastmvc.estimator import FastMVC
    from fastmvc._input.dataset import Dataset
    from fastmvc._input.markers import Features, Graph, Kernel, Partition
    from fastmvc._input.splitting import Views
    from fastmvc._io.read import read_views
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

# Each name is imported when first used, so that the command can take Ctrl-C from its start.
_SUBMODULES = "metrics", "ops", "plot", "tl"
_HOMES = {
    "CCMVCFSF": "_ccmvc_fsf.estimator",
    "CICAG": "_cicag.estimator",
    "Dataset": "_input.dataset",
    "FastMVC": "_fastmvc.estimator",
    **dict.fromkeys(("Features", "Graph", "Kernel", "Partition"), "_input.markers"),
    "Views": "_input.splitting",
    "describe": "_describe",
    "load": "_load",
    "read_views": "_io.read",
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *_SUBMODULES, *_HOMES]
