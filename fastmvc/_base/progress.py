"""A progress bar for long fits."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastmvc._backend.threads import reporting

_QUIET_SECONDS = 2.0


@contextmanager
def stages(verbose: bool | None, total: int | None) -> Iterator[Callable[[str], None]]:
    """Yields a function to call as each stage begins.

    With `verbose` None the bar appears only in a terminal or a notebook, and only after a while.
    """
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if verbose is None else verbose):
        yield lambda _: None
        return
    from tqdm import tqdm

    delay = _QUIET_SECONDS if verbose is None else 0
    with tqdm(total=total, unit="step", delay=delay, leave=bool(verbose), miniters=0) as bar:

        def begin(stage: str) -> None:
            done = int(bool(bar.desc))
            bar.set_description_str(stage, refresh=False)
            bar.update(done)

        with reporting(lambda: bar.update(0)):
            yield begin
        bar.update(1)
