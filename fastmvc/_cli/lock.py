"""Commands that change a model file in place take turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from fastmvc._cli.destinations import check_writable
from fastmvc._cli.summary import Summary


@contextmanager
def locked(model: Path, summary: Summary) -> Iterator[None]:
    """The lock is a file of its own, because saving replaces the model's."""
    if not model.is_file():
        raise FileNotFoundError(f"{model}: no such model file; `fastmvc cluster --save` makes one")
    check_writable(model)
    target = model.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        summary.say(f"Waiting for another command to finish with {model}")
        held = lock.acquire()
    with held:
        yield
