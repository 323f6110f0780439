"""The entry point: run a subcommand, and turn its failures into one line and a status."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from fastmvc._cli.arguments import build_parser

# What a shell reports for a process that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        _complain("error", str(error) or type(error).__name__)
        return 1
    return 0


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    _complain("warning", str(message))


def _complain(kind: str, message: str) -> None:
    print(f"fastmvc: {kind}:", *message.split(), file=sys.stderr)
