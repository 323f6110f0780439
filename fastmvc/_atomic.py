"""Replacing a file all at once."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

_MOST_LINKS = 40


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, which cannot be replaced."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


@contextmanager
def drafted(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A file to write, which takes the place of `path` if the block ends without an error."""
    if is_stream(Path(path)):
        yield Path(path)
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    draft = target.with_name(f".fastmvc-{uuid4().hex}.tmp")
    try:
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield draft
        if target.exists():
            _copy_access(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """`path` for writing, and on the disk after the block."""
    number = _descriptor(path)
    # Opening /dev/stdout anew would empty a file that the shell had opened to append to.
    with path.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as file:
        yield file
        file.flush()
        if not is_stream(path):
            os.fsync(file.fileno())


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on the disk."""
    with drafted(path) as draft, opened(draft) as file:
        yield file


def _descriptor(path: Path) -> int | None:
    """The descriptor of this process that `path` stands for, as /dev/stdout does for 1."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _copy_access(source: Path, draft: Path) -> None:
    """Copy the mode, the access lists, the group and the owner, as far as this user may."""
    old, new = source.stat(), draft.stat()
    shutil.copystat(source, draft)
    os.utime(draft, ns=(new.st_atime_ns, new.st_mtime_ns))
    if old.st_gid != new.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except OSError:  # What the old group could do must not pass to another.
            draft.chmod(old.st_mode & ~stat.S_IRWXG | (old.st_mode & stat.S_IRWXO) << 3)
    if old.st_uid != new.st_uid:
        with suppress(OSError):
            os.chown(draft, old.st_uid, -1)
