"""Write files atomically."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once the block ends without an error."""
    target = Path(path)
    if target.exists() and not target.is_file():  # a rename would destroy a device or a pipe
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            with suppress(FileNotFoundError, PermissionError):
                copy_access(target, temporary)  # before writing, in case the content is private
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


def copy_access(old: Path, new: Path) -> None:
    """Copy mode and owner, so that a service can still read a model that root's nightly job has replaced."""
    shutil.copymode(old, new)
    if sys.platform != "win32":
        os.chown(new, -1, old.stat().st_gid)
        os.chown(new, old.stat().st_uid, -1)  # only root may
