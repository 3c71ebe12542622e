"""Find the files of an input, and record what became of them."""

import glob
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dga.errors import InputError
from dga.files import StrPath

UNSCORABLE = "not a registrable name"


@dataclass
class Receipt:
    """What became of one input."""

    file: str
    role: str
    sha256: str | None
    format: str = ""
    names: int = 0
    dropped: dict[str, int] = field(default_factory=dict)


def receipt_for(path: StrPath, role: str) -> Receipt:
    if not Path(path).is_file():  # a pipe can be read only once
        return Receipt(Path(path).name, role, None)
    with Path(path).open("rb") as file:
        return Receipt(Path(path).name, role, hashlib.file_digest(file, "sha256").hexdigest())


def part_files(source: StrPath) -> list[Path]:
    """Return the files of a folder or a pattern such as `logs/*.gz`, or else the one file that is named."""
    path = Path(source)
    if path.is_dir():
        found = list(path.rglob("*"))
    elif not path.exists() and set("*?[") & set(str(path)):
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    else:
        return [path]
    inside = path if path.is_dir() else None
    files = sorted(file for file in found if file.is_file() and not is_bookkeeping(file, inside))
    if not files:
        raise InputError(f"{source}: no files there")
    return files


def is_bookkeeping(file: Path, folder: Path | None) -> bool:
    """Spark and Hadoop leave `_SUCCESS`, `_temporary/` and `.part.crc` beside the data."""
    return any(name.startswith(("_", ".")) for name in file.relative_to(folder or file.parent).parts)


def joint_receipt(source: StrPath, parts: Sequence[Receipt]) -> Receipt:
    """Return one receipt for all the files of a source. Its hash is that of their hashes, in order."""
    if len(parts) == 1:
        return parts[0]
    return Receipt(
        f"{Path(source).name} ({len(parts):,} files)",
        parts[0].role,
        hashlib.sha256("".join(f"{part.sha256}\n" for part in parts).encode()).hexdigest(),
        ", ".join(sorted({part.format for part in parts if part.names})),
        sum(part.names for part in parts),
        dict(sum((Counter(part.dropped) for part in parts), Counter[str]())),
    )
