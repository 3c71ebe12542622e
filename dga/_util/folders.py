"""List the data files in a folder."""

import re
from collections.abc import Iterator
from pathlib import Path


def files_under(folder: Path) -> list[Path]:
    """Return the regular files under a folder in natural order, without metadata and hidden ones.

    Links are followed, as Zeek's `current` is one, and each file is listed once. What cannot be examined is
    listed too, so that opening it reports the cause.
    """
    seen: set[Path] = set()

    def walk(path: Path) -> Iterator[Path]:
        try:
            if not path.exists() or (target := path.resolve()) in seen:
                return
            seen.add(target)
            if path.is_file():
                yield path
            elif path.is_dir():
                for entry in sorted(path.iterdir(), key=natural_key):
                    if not is_metadata(entry):
                        yield from walk(entry)
        except OSError:
            yield path

    return list(walk(folder))


def is_metadata(path: Path) -> bool:
    """Return whether a name is hidden, or Spark or Hadoop metadata, like `_SUCCESS` or `.part.crc`."""
    return path.name.startswith(("_", "."))


def natural_key(path: Path) -> tuple[list[int | str], Path]:
    """Return a key that sorts dns.2.log before dns.10.log."""
    parts = re.split(r"(\d+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path
