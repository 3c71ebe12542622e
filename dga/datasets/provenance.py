"""Record each input's hash, format and counts of names."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dga._util.files import StrPath
from dga.model.schema import InputProvenance

UNSCORABLE = "not a registrable name"


def provenance_of(path: StrPath, role: str) -> InputProvenance:
    if not Path(path).is_file():  # a pipe can be read only once
        return InputProvenance(Path(path).name, role, None)
    with Path(path).open("rb") as file:
        return InputProvenance(Path(path).name, role, hashlib.file_digest(file, "sha256").hexdigest())


def joint_provenance(source: StrPath, parts: Sequence[InputProvenance]) -> InputProvenance:
    """Return the provenance of a source's files together. Its hash is that of their hashes, in order."""
    if len(parts) == 1:
        return parts[0]
    return InputProvenance(
        f"{Path(source).name} ({len(parts):,} files)",
        parts[0].role,
        hashlib.sha256("".join(f"{part.sha256}\n" for part in parts).encode()).hexdigest(),
        ", ".join(sorted({part.format for part in parts if part.names})),
        sum(part.names for part in parts),
        dict(sum((Counter(part.dropped) for part in parts), Counter[str]())),
    )
