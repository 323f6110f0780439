"""The `fastmvc` command, and `python -m fastmvc`."""

import os
import signal
import sys


def run() -> int:
    # A KeyboardInterrupt inside another library's import can come out as any error, or be lost.
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))
    from fastmvc._cli.main import main

    signal.signal(signal.SIGINT, handler)
    return main()


if __name__ == "__main__":
    sys.exit(run())
