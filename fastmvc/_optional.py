"""Optional dependencies, imported when first needed."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which extra of fastmvc installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"this needs the optional package {package}: "
            f"pip install {package}, or install fastmvc with the extra [{extra}]"
        ) from error
