"""What the parser of a columnar input needs from its `Reader`, besides the bytes."""

import io
from collections.abc import Callable, Sequence
from typing import IO, TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from dga.readers.context import ReadContext


class Origin(NamedTuple):
    """Where an input is, and how to recognise its columns."""

    # Takes the titles and some rows as text. Sets `Reader.format`, and returns the context for that format.
    recognise: Callable[[Sequence[str], Sequence[Sequence[str]]], "ReadContext"]
    field: str | None
    file: IO[bytes] | None = None  # as it was opened, before any decompression
    path: str | None = None

    def plain_file(self, magic: bytes) -> IO[bytes] | None:
        """Return the file if it can be read in place: it allows random access, and starts with `magic`."""
        file = self.file
        if not isinstance(getattr(file, "raw", file), io.FileIO | io.BytesIO) or not (
            file and file.seekable()
        ):
            return None
        position = file.tell()
        file.seek(0)
        start = file.read(len(magic))
        file.seek(position)
        return file if start == magic else None
