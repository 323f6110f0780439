"""Optional dependencies, imported when first needed."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which package is missing or broken, and which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = (error.name or module).partition(".")[0]
        raise ImportError(
            f"this needs the optional package {package}: install fastmvc with the extra [{extra}]"
        ) from error
    # Two packages of versions that do not fit each other fail in any way.
    except Exception as error:
        raise ImportError(
            f"{module} does not import with the packages installed here ({error}): "
            f"install fastmvc again with the extra [{extra}]"
        ) from error
