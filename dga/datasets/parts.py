"""Expand a folder or a glob pattern into its files."""

import glob
from pathlib import Path

from dga._util.files import StrPath
from dga.errors import InputError


def part_files(source: StrPath) -> list[Path]:
    """Return the files of a folder or a pattern such as `logs/*.gz`, or else the one file that is named."""
    path = Path(source)
    if path.is_dir():
        found = list(path.rglob("*"))
    elif not path.exists() and set("*?[") & set(str(path)):
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    else:
        return [path]
    folder = path if path.is_dir() else None
    files = sorted(file for file in found if file.is_file() and not is_metadata(file, folder))
    if not files:
        raise InputError(f"{source}: no files there")
    return files


def is_metadata(file: Path, folder: Path | None) -> bool:
    """Return whether a file is Spark or Hadoop metadata, like `_SUCCESS`, `_temporary/*` or `.part.crc`."""
    return any(name.startswith(("_", ".")) for name in file.relative_to(folder or file.parent).parts)
