"""The entry point: run a subcommand, and turn its failures into one line and a status."""

import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastmvc._cli.arguments import build_parser

# What a shell reports for a process that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    # After `>&-` Python has no standard output.
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    try:
        args = build_parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        _discard_output()
        _complain("error", str(error) or type(error).__name__)
        return 1
    return 0


def _discard_output() -> None:
    """Python flushes standard output once more as it exits, which must not fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    _complain("warning", str(message))


def _complain(kind: str, message: str) -> None:
    print(f"fastmvc: {kind}:", *message.split(), file=sys.stderr)
