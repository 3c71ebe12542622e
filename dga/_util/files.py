"""Write files atomically, and one process at a time."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath, access_like: Path | None = None, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once the block ends without an error.

    It gets the mode and owner of `access_like`, or else of the file that it replaces. A new one gets
    `mode`, less the umask.
    """
    target = Path(path)
    if is_special(target):  # a rename would destroy it
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=partial(os.open, mode=mode)) as file:
            with suppress(FileNotFoundError, PermissionError):
                copy_access(access_like or target, temporary)  # first, in case the content is private
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def write_lock(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold an exclusive lock for replacing `path`. If another process has it, call `on_wait` and wait."""
    from filelock import FileLock, Timeout

    if is_special(path):
        yield
        return
    target = path.resolve()
    lock_file = target.with_name(f".{target.name}.lock")
    lock = FileLock(lock_file, mode=0o666)  # other users must be able to wait for it, or take it after a kill
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        # In a folder such as /tmp, another user could neither lock nor remove it.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()


def is_special(path: Path) -> bool:
    """Return whether something other than a regular file is there, such as a device or a pipe."""
    return path.exists() and not path.is_file()


def copy_access(old: Path, new: Path) -> None:
    """Copy mode and owner, so that a service can still read a model that root's nightly job has replaced."""
    shutil.copymode(old, new)
    if sys.platform != "win32":
        os.chown(new, -1, old.stat().st_gid)
        os.chown(new, old.stat().st_uid, -1)  # only root may
