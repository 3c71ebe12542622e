"""Decompress and decode a file into chunks of UTF-8, each yielded as soon as it arrives."""

import codecs
import os
import re
import sys
from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING, Any, cast

import numpy as np

from dga.errors import InputError
from dga.readers.split import count_lines

if TYPE_CHECKING:
    from zipfile import ZipFile

CHUNK_SIZE = 1 << 19
MAX_RECORD_SIZE = 16 << 20
MAX_DOCUMENT_SIZE = 256 << 20  # of JSON that is parsed whole
MAX_XZ_MEMORY = 128 << 20  # twice what xz -9 needs
MAX_MAGIC_SIZE = 42  # dnstap's

ZIP_MAGIC = (b"PK\3\4", b"PK\5\6")
PCAPNG_START = b"\n\r\r\n"  # the only magic that holds a line feed; its other half ends at byte 12
# bzip2's goes on to a control byte, so that no name in a log can match it.
COMPRESSION_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9](?:1AY&SY.{4}[\0-\x08]|\x17rE8P\x90\0))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\(\xb5/\xfd|[P-_]\*M\x18)|(?P<zip>PK\x03\x04)",
    re.DOTALL,
)
UNFINISHED_MAGIC = re.compile(
    rb"(\x1f\x8b?|B(Z(h.{,11})?)?|\xfd(7(z(XZ?)?)?)?|\((\xb5/?)?|P(\*M?|K\x03?)?)\Z", re.DOTALL
)
JOINED_ZIP = "a zip archive is joined to another file: give each as an input of its own"

Chunks = Iterator[bytes]


def decoded_files(file: IO[bytes]) -> Iterator[Chunks]:
    """Yield the text of the file, or of each file in it if it is a zip archive."""
    return map(as_text, decompressed_files(file))


def decompressed_files(file: IO[bytes]) -> Iterator[Chunks]:
    """Yield the bytes of the file, or of each file in it if it is a zip archive."""
    head, chunks = peek(read_chunks(file))
    for member in zip_members(chunks) if head.startswith(ZIP_MAGIC) else [chunks]:
        yield decompressed(member)


def as_text(chunks: Chunks) -> Chunks:
    return with_line_feeds(decoded(chunks))


def line_blocks(chunks: Chunks, max_size: int = MAX_RECORD_SIZE) -> Iterator[tuple[int, bytes]]:
    """Regroup chunks into blocks of whole lines, each with the number of its first line."""
    unfinished, line = bytearray(), 1
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if end:
            check_size(len(unfinished) + chunk.find(b"\n"), line, max_size)
            block = b"".join((unfinished, memoryview(chunk)[:end]))
            unfinished.clear()
            yield line, block
            line += count_lines(block)
        unfinished += chunk[end:]
        check_size(len(unfinished), line, max_size)
    if unfinished:
        yield line, bytes(unfinished)


def line_feeds(count: int) -> Chunks:
    """Yield empty lines in place of lines that were consumed, so that line numbers stay right."""
    return (b"\n" * min(CHUNK_SIZE, count - done) for done in range(0, count, CHUNK_SIZE))


def check_size(size: int, line: int, max_size: int = MAX_RECORD_SIZE) -> None:
    if size > max_size:
        raise InputError(f"the record at line {line} is longer than the limit of {max_size >> 20} MB")


def read_chunks(file: IO[bytes]) -> Chunks:
    return iter(partial(getattr(file, "read1", file.read), CHUNK_SIZE), b"")


def peek(chunks: Chunks) -> tuple[bytes, Chunks]:
    """Return enough of a stream to show its magic bytes, and the unconsumed stream."""
    head = read_magic(b"", chunks)
    return head, chain([head], chunks)


def read_magic(head: bytes, chunks: Chunks) -> bytes:
    """Extend `head` until it shows any magic bytes. A whole line of text never waits for more."""
    while len(head) < MAX_MAGIC_SIZE and not COMPRESSION_MAGIC.match(head):
        may_be_pcapng = len(head) < 12 and PCAPNG_START.startswith(head[:4])
        is_text = b"\n" in head and not may_be_pcapng and not UNFINISHED_MAGIC.match(head)
        if is_text or (chunk := next(chunks, None)) is None:
            break
        head += chunk
    return head


def peek_line(chunks: Chunks) -> tuple[bytes, Chunks]:
    """Return the start of a stream, and the unconsumed stream. Never waits for more than one line."""
    head = bytearray()
    for chunk in chunks:
        head += chunk
        if b"\n" in chunk or len(head) >= CHUNK_SIZE:
            break
    return bytes(head[:CHUNK_SIZE]), chain([bytes(head)], chunks)


def decoded(chunks: Chunks) -> Chunks:
    """Convert UTF-16 to UTF-8, and drop any byte order mark."""
    head, chunks = peek(chunks)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))
    return chain([next(chunks).removeprefix(codecs.BOM_UTF8)], chunks)


def with_line_feeds(chunks: Chunks) -> Chunks:
    """Convert CR line endings, which spreadsheets on macOS can write, to LF."""
    head, chunks = peek_line(chunks)
    line, line_feed, _ = head.partition(b"\n")  # a quoted cell may hold one even so
    has_cr = b"\r" in (line.rstrip(b"\r") if line_feed else line)
    return (chunk.replace(b"\r", b"\n") for chunk in chunks) if has_cr else chunks


def decompressed(chunks: Chunks) -> Chunks:
    """Yield the contents of compressed and plain files that follow one another, as `cat` joins them."""
    from dga.readers.binary import binary_format  # which imports this module

    data, last_byte = b"", b"\n"
    previous: str | None = None  # the compression of the part before
    while data := read_magic(data, chunks):
        magic = COMPRESSION_MAGIC.match(data)
        compression = magic.lastgroup if magic else None
        if not compression and binary_format(data):  # its payloads may hold any magic bytes
            yield from chain([data], chunks)
            return
        if previous and not compression:
            check_plain_text(data, previous)
        if not (previous and compression) and last_byte not in b"\r\n\0":
            yield b"\n"  # the last line of the file before has no ending
        part = decompress_member(data, chunks, compression) if compression else plain_text(data, chunks)
        try:
            while True:
                yield (text := next(part))
                last_byte = text[-1:]
        except StopIteration as end:
            data, previous = end.value, compression


def check_plain_text(data: bytes, compression: str) -> None:
    """Raise an error unless what follows a compressed member starts as text does."""
    if UNFINISHED_MAGIC.match(data):
        raise InputError(f"the {compression} data is truncated")
    first_line = next(plain_text(data, iter([])))[:MAX_MAGIC_SIZE].partition(b"\n")[0]
    if re.search(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]", first_line):
        raise InputError(f"the {compression} data is corrupt, or is followed by other binary data")


def plain_text(data: bytes, chunks: Chunks) -> Generator[bytes, None, bytes]:
    """Yield `data` and the chunks up to any compressed member, and return what was read of that."""
    held = b""  # the end of a chunk, if magic bytes may start there
    for chunk in chain([data], chunks):
        text = held + chunk
        # A compressed member soon has a control byte, and those are many times as quick to look for.
        has_control_byte = len(text) > 512 and np.frombuffer(text, np.uint8).min() < ord("\t")
        magic = COMPRESSION_MAGIC.search(text, 0 if has_control_byte else max(len(text) - 512, 0))
        found = magic or UNFINISHED_MAGIC.search(text, max(len(text) - 16, 0))
        end = found.start() if found else len(text)
        if end:
            yield text[:end]
        held = text[end:]
        if magic:
            return held
    if held:
        yield held
    return b""


def decompress_member(data: bytes, chunks: Chunks, compression: str) -> Generator[bytes, None, bytes]:
    """Yield the contents of the member that starts in `data`, and return what was read after it."""
    # The libraries' file objects wait for a full buffer, and lose it if the archive is truncated.
    member, error_type = new_decompressor(compression)
    while not member.eof:
        if not data and member.needs_input and not (data := next(filter(None, chunks), b"")):
            raise InputError(f"the {compression} data is truncated")
        try:
            text, data = member.decompress(data, CHUNK_SIZE), b""
        except error_type as error:
            over_limit = "memory" in str(error).lower()
            fault = "asks for more memory than the limit" if over_limit else "is corrupt"
            raise InputError(f"the {compression} data {fault} ({error})") from error
        if text:
            yield text
    unpadded = (chunk.lstrip(b"\0") for chunk in chain([member.unused_data], chunks))
    return next(filter(None, unpadded), b"")


def new_decompressor(compression: str) -> tuple[Any, type[Exception]]:
    """Return a decompressor for one member, and the error that it raises."""
    if compression == "zip":
        raise InputError(JOINED_ZIP)
    if compression == "gzip":
        from isal import igzip_lib

        return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP), cast(type[Exception], igzip_lib.IsalError)
    if compression == "bzip2":
        import bz2

        return bz2.BZ2Decompressor(), OSError
    if compression == "xz":
        import lzma

        return lzma.LZMADecompressor(memlimit=MAX_XZ_MEMORY), lzma.LZMAError
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor(), zstd.ZstdError


def zip_members(chunks: Chunks) -> Iterator[Chunks]:
    import tempfile
    import zipfile
    import zlib

    errors = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)

    def contents(member: zipfile.ZipInfo) -> Chunks:
        # zipfile puts no bound on what one read of the other methods expands to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("the zip archive uses a method other than deflate: unpack it first")
        try:
            with archive.open(member) as file:
                yield from read_chunks(file)
        except errors as error:
            raise InputError(f"the zip archive cannot be read ({error})") from error

    # The archive's index is at its end, and pipes cannot seek.
    with tempfile.SpooledTemporaryFile(MAX_RECORD_SIZE) as copy:
        for chunk in chunks:
            copy.write(chunk)
        try:
            archive = zipfile.ZipFile(copy)
        except errors as error:
            raise InputError("the zip archive is truncated or corrupt") from error
        if is_joined(archive, copy):
            raise InputError(JOINED_ZIP)
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise InputError("this is a spreadsheet or another office document: save it as CSV")
        for member in archive.infolist():
            if member.file_size and not member.filename.startswith("__MACOSX/"):
                yield contents(member)


def is_joined(archive: "ZipFile", file: IO[bytes]) -> bool:
    """Return whether a file has data before or after its zip archive, which `zipfile` would ignore."""
    file.seek(max(file.seek(0, os.SEEK_END) - (1 << 17), 0))
    trailing = file.read().rpartition(ZIP_MAGIC[1])[2][18 + len(archive.comment) :]  # after the end record
    return (
        bool(trailing.strip(b"\0\r\n"))
        or min((each.header_offset for each in archive.infolist()), default=0) > 0
    )
