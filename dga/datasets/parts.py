"""Expand a folder or a glob pattern into its files."""

import glob
from pathlib import Path

from dga._util.files import StrPath
from dga._util.folders import files_under, is_metadata, natural_key
from dga.errors import InputError


def part_files(source: StrPath) -> list[Path]:
    """Return the files of a folder or a pattern such as `logs/*.gz`, or else the one file that is named."""
    path = Path(source)
    if path.is_dir():
        files = files_under(path)
    elif not path.exists() and set("*?[") & set(str(path)):
        found = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        files = sorted((file for file in found if file.is_file() and not is_metadata(file)), key=natural_key)
    else:
        return [path]
    if not files:
        raise InputError(f"{source}: no files there")
    return files
