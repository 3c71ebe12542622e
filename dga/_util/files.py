"""Write a file whole or not at all."""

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
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError, PermissionError):
                copy_access(target, draft)  # now, or a private file's content would lie open meanwhile
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def copy_access(old: Path, new: Path) -> None:
    """A service must still be able to read a model that root's nightly job has replaced."""
    shutil.copymode(old, new)
    if sys.platform != "win32":
        os.chown(new, -1, old.stat().st_gid)
        os.chown(new, old.stat().st_uid, -1)  # only root may
