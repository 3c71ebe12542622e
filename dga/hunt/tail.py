"""Read a log as it grows, across rotation, and from where an earlier run stopped."""

import glob
import hashlib
import math
import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from dga.errors import DgaWarning, InputError
from dga.readers.binary import binary_format
from dga.readers.stream import Chunks, decompressed_files, read_chunks

HEAD_SIZE = 1 << 14  # bytes that identify a file under any name or compression: more than any header
CONTEXT_SIZE = 1 << 16  # of a text log's start, and before a position, that are read again for their context
POLL_SECONDS = 0.2
TIME_SLACK = 2  # seconds by which a compressor may round a file's time


class Position(NamedTuple):
    """How far a log has been read."""

    head_size: int
    head_digest: str
    offset: int  # in bytes, after decompression
    modified: float  # the file's time when it was read

    def is_in(self, head: bytes) -> bool:
        return digest_of(head[: self.head_size]) == self.head_digest


class Tail:
    """One file of a log, as a stream for a `Reader`.

    A reader needs what came before the position, such as a header or an unanswered query. So the stream
    starts with that, while `is_replaying` is true.
    """

    def __init__(self, name: Path, chunks: Iterator[tuple[bytes, bool]]) -> None:
        self.name = name
        self.is_replaying = True
        self.has_ended = False
        self._chunks = (each for each in chunks if each[0])

    def read(self, size: int = -1) -> bytes:
        chunk, self.is_replaying = next(self._chunks, (b"", self.is_replaying))
        self.has_ended = not chunk
        return chunk


class LogFollower:
    """Yields a log's files in turn, for ever.

    `pause(is_idle)` is called between reads. All that was read up to `position` has then been handed over.
    """

    def __init__(self, path: Path, position: Position | None, pause: Callable[[bool], None]) -> None:
        self.path = path
        self.position = position
        self.pause = pause
        self._finished: Position | None = None  # the end of the last rotated file that was read

    def __iter__(self) -> Iterator[Tail]:
        while True:
            if not (found := self._next_file()):
                # An empty head matches any file, such as one that is filled and rotated during downtime.
                self.position = self.position or Position(0, digest_of(b""), 0, time.time())
                self._wait()
                continue
            path, head, offset = found
            with suppress(FileNotFoundError), path.open("rb", buffering=0) as file:
                if head_of(file).startswith(head):  # or else it has just been rotated
                    self._move_to(file, head, offset)
                    yield Tail(path, self._chunks(file, head, offset, path == self.path))
                    self._finished = None if path == self.path else self.position

    def _next_file(self) -> tuple[Path, bytes, int] | None:
        """Return the oldest file that may have something new, its first bytes, and where to go on."""
        position = self.position
        paths = [*(rotated_files(self.path, position.modified - TIME_SLACK) if position else ()), self.path]
        files = [(path, head) for path in paths if (head := head_at(path))]
        if position is None or not files:
            return (*files[0], 0) if files else None
        matches = [index for index, (_, head) in enumerate(files) if position.is_in(head)]
        if not matches:
            if position is not self._finished:
                self._finished = position
                message = f"{self.path}: the file that was being read is gone, with any later look-ups in it"
                warnings.warn(DgaWarning(message), stacklevel=1)
            later = [each for each in files if each[0] == self.path or modified(each[0]) > position.modified]
            return (*later[0], 0) if later else None
        # A short head may be a header that all the files have.
        path, head = files[index := matches[-1 if position.head_size == HEAD_SIZE else 0]]
        if path == self.path or position is not self._finished:
            return path, head, position.offset
        return next(((*each, 0) for each in files[index + 1 :] if each[1] != head), None)

    def _chunks(
        self, file: IO[bytes], head: bytes, offset: int, is_current: bool
    ) -> Iterator[tuple[bytes, bool]]:
        """Yield a file's chunks, each with whether it lies before the offset."""
        is_plain = start_of(file).startswith(head)
        if binary_format(head) in ("parquet", "sqlite") or (is_current and not is_plain):
            raise InputError("a database, Parquet or a compressed file cannot be followed")
        file.seek(0)
        # Only text can be taken up at any line.
        if is_plain and b"\0" not in head and offset > 2 * CONTEXT_SIZE:
            yield file.read(CONTEXT_SIZE).rpartition(b"\n")[0] + b"\n", True
            file.seek(offset - CONTEXT_SIZE)
            yield file.read(CONTEXT_SIZE).partition(b"\n")[2], True
        done = file.tell()
        chunks = read_chunks(file) if is_plain else next(decompressed_files(file))
        for chunk in chain(chunks, self._additions(file) if is_current else ()):
            old, done = max(offset - done, 0), done + len(chunk)
            yield from ((chunk[:old], True), (chunk[old:], False))
            if done > offset:
                head = start_of(file) if is_plain and len(head) < HEAD_SIZE else head
                self._move_to(file, head, done)
                self.pause(False)

    def _additions(self, file: IO[bytes]) -> Chunks:
        """Yield what is added to the log's current file, until it is rotated."""
        while True:
            self._wait()
            opened = named = os.fstat(file.fileno())
            if opened.st_size < file.tell() or not (self.position and self.position.is_in(start_of(file))):
                return  # it was copied and truncated
            with suppress(FileNotFoundError):
                named = self.path.stat()
            yield from read_chunks(file)
            if (
                not os.path.samestat(named, opened) and named.st_size
            ):  # a server writes to the old one till then
                return

    def _move_to(self, file: IO[bytes], head: bytes, offset: int) -> None:
        self.position = Position(len(head), digest_of(head), offset, os.fstat(file.fileno()).st_mtime)

    def _wait(self) -> None:
        self.pause(True)
        time.sleep(POLL_SECONDS)


def rotated_files(path: Path, since: float) -> list[Path]:
    """Return the files such as dns.log.1 and dns-20240501.log.gz written since then, oldest first."""
    name, stem, suffix = map(glob.escape, (path.name, path.stem, path.suffix))
    patterns = f"{name}[._-][0-9]*", f"{stem}[._-][0-9]*{suffix}*"
    times = {file: modified(file) for pattern in patterns for file in path.parent.glob(pattern)}
    return sorted((file for file in times if times[file] >= since), key=times.__getitem__)


def modified(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return -math.inf


def head_at(path: Path) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return head_of(file)
    return b""


def head_of(file: IO[bytes]) -> bytes:
    """Return a file's first bytes after decompression, or none if it is still being compressed."""
    head = b""
    with suppress(InputError):
        for chunk in chain.from_iterable(decompressed_files(file)):
            if len(head := head + chunk) >= HEAD_SIZE:
                break
    return head[:HEAD_SIZE]


def start_of(file: IO[bytes]) -> bytes:
    offset = file.tell()
    file.seek(0)
    start = file.read(HEAD_SIZE)
    file.seek(offset)
    return start


def digest_of(head: bytes) -> str:
    return hashlib.sha256(head).hexdigest()
